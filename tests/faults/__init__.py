"""Faults, struck at real processes. benchmarks/faults.py runs the same harness for longer."""
