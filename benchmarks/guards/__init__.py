"""Whether the error rate holds in ordinary use."""
