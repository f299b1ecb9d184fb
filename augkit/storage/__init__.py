"""Files, on a local disk or behind fsspec."""
