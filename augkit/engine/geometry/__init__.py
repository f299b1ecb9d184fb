"""Boxes and points follow the chains of their links."""
