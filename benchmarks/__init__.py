"""Timings. `python -m benchmarks --help` lists the suites; docs/performance.md has the results."""
