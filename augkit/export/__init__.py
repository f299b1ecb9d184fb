"""Augmented data and pipelines, for use elsewhere."""
