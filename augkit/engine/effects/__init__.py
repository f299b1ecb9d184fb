"""Ops that keep the geometry, as backend work, a file per family. Importing this package registers them."""

from augkit.engine.effects import color, conversions, filters  # noqa: F401
from augkit.engine.effects.base import EFFECTS, Effect, Term

__all__ = ["EFFECTS", "Effect", "Term"]
