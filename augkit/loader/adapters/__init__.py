"""A loader's batches in TensorFlow and torch."""
