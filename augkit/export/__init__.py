"""Batches for TensorFlow, torch and Ray. Each module imports its framework, so this one imports none."""
