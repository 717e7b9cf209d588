"""The extraction type on real log-probabilities."""
