"""Saved pipelines. docs/saving.md describes the format."""
