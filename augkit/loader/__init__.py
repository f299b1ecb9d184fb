"""Samples in, batches out."""

from augkit.loader.loader import Loader

__all__ = ["Loader"]
