"""Which rows must reach a person first."""
