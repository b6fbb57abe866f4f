"""Timings and fault drills. `python -m benchmarks --help` lists the suites."""
