"""The type rule of every primitive, a file per family. Importing this package registers them all."""

from augkit.graph.rules import color, control, filters, numbers

__all__ = ["color", "control", "filters", "numbers"]
