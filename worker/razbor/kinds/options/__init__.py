"""Scoring and fitting for the types that choose among options."""
