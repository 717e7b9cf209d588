"""What the other labels say of each label."""
