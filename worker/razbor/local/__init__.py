"""Private Postgres, Redis and workers for one machine."""
