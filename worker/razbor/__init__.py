"""Classify texts on CPU at an error rate you choose, and pass the unsure ones to people."""
