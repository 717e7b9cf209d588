"""Names in any script: their words, their vectors, and a search among them."""
