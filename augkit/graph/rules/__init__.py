"""The type rule of every primitive, a file per family. Importing this package registers them all."""

from augkit.graph.rules import control, numbers

__all__ = ["control", "numbers"]
