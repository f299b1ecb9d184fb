"""Serving the samples that stop for Python while a batch is planned."""
