"""Run these from the repository's root, as modules: `python -m benchmarks.compare --help`."""
