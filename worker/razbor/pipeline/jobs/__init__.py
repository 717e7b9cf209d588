"""A producer's side of a job: submitting it, following it, and reading what came of it."""
