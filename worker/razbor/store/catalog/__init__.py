"""Tasks and their registries."""
