"""What people do with rows."""
