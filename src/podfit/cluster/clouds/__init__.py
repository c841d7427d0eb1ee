"""How each cloud gets from an instance type to what its node offers."""
