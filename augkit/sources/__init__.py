"""Datasets as sources of samples. Images stay encoded until a pipeline reads them."""

from augkit.sources.shapes import shapes
from augkit.sources.stream import stream

__all__ = [
    "shapes",
    "stream",
]
