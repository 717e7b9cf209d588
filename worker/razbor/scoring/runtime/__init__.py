"""Running an encoder quickly on a CPU."""
