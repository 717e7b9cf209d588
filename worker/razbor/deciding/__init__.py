"""Scores in, probabilities and accept-or-review out. Arrays only, no I/O."""
