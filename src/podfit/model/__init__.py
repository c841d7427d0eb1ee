"""Plain values that every other part shares. Imports no other part."""
