"""Keys, and the workers that are alive."""
