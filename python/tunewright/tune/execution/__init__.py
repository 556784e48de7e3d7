"""How trials ask for resources."""
