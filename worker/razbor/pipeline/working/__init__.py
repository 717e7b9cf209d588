"""A worker's side of a job: claiming its rows, deciding them, and deciding them again."""
