"""The HTTP API and the desk, against a real server."""
