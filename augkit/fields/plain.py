"""The kinds that have no place in the picture."""

from typing import Any

import numpy as np

from augkit.fields.arguments import Shape
from augkit.fields.base import Field
from augkit.fields.canvas import Canvas


class PerObject(Field):
    """N×…: a row for each object, such as its class or its track. The row leaves with the object."""

    usual = ("int64", (None,))
    per_object = True
    ignores_moves = True

    def expected(self, dtype: str, shape: Shape) -> str | None:
        return None if shape else "an array with a row per object"

    def padding(self, dtype: str) -> Any:
        """No class has this number."""
        kind = np.dtype(dtype).kind
        return np.iinfo(dtype).max if kind == "u" else -1 if kind in "if" else super().padding(dtype)


class Count(Field):
    """The number of objects, alone or in an array of one. It is kept current as objects leave or come."""

    usual = ("int64", ())
    ignores_moves = True

    def expected(self, dtype: str, shape: Shape) -> str | None:
        return None if shape in ((), (1,)) and "int" in dtype else "one integer"


class Label(Field):
    """The sample's class. Mixing steps return it as weights over the classes."""

    usual = ("int64", ())
    ignores_moves = True
    layer = 7

    def draw(self, canvas: Canvas, value: np.ndarray) -> None:
        """A class, or the two largest of a mixed sample's weights."""
        if value.size == 1:
            canvas.title({value.item(): None})
        elif value.ndim == 1 and value.dtype.kind in "biuf":
            largest = np.argsort(-value.astype(np.float64), kind="stable")[:2].tolist()
            canvas.title({at: float(value[at]) for at in largest if value[at] >= 0.05})


class Value(Field):
    """Anything that no step should change, such as an id. It is passed through as it is."""

    ignores_moves = True

    def varying(self, shape: Shape) -> Shape:
        return (None,) * len(shape)
