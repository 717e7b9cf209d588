"""The Python interface. The command line and the HTTP server are built on it."""
