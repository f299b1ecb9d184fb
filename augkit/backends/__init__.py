"""Backends run a plan. They know nothing of graphs, fields or samples."""
