"""Trees of options: how much is accepted on real requests, and what a very large one costs."""
