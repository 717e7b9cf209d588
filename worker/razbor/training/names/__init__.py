"""Training the name encoder."""
