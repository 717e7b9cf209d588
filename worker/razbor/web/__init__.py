"""The HTTP API and the review desk. Both are thin layers over `Client`."""
