"""Ops that keep the geometry, as backend work, a file per family. Importing this package registers them."""

from augkit.engine.effects import color, conversions, filters  # noqa: F401
from augkit.engine.effects.base import EFFECTS, Effect, Term
from augkit.graph.rules.color import colors_of, peak_of

__all__ = ["EFFECTS", "Effect", "Term", "colors_of", "peak_of"]
