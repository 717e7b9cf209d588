"""What razbor learns from labels, beside its peers. Run `python -m benchmarks.learning --help`."""
