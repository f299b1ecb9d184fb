"""The type rule of every primitive, a file per family. Importing this package registers them all."""

from augkit.graph.rules import annotations, arrays, control, custom, geometry, numbers, objects

__all__ = ["annotations", "arrays", "control", "custom", "geometry", "numbers", "objects"]
