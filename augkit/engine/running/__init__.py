"""Run a plan on a backend, decoding what it reads, and hand out the values."""
