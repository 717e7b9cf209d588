"""Jobs, their rows and decisions, and the feed."""
