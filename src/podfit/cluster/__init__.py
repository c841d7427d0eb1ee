"""What a cluster offers and allows, from a dump, a live watch or declarations."""
