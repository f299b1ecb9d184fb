"""The values that the reference works on, and the table of meanings."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from augkit.graph.primitive import Primitive
from augkit.graph.types import Type
from augkit.reference.portable import array, is_known, whole

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Frame:
    """Sizes are (height, width). `matrix` leads from the source's pixels, as long as `bend` is 0.

    `bend` stands for all moves that have no matrix. It is NaN once nobody knows how the picture moved.
    """

    size: tuple[int, int]
    source: tuple[int, int]
    matrix: np.ndarray
    bend: float = 0.0

    @classmethod
    def of_source(cls, height: int, width: int) -> "Frame":
        return cls((whole(height), whole(width)), (whole(height), whole(width)), np.eye(3))

    def moved(self, matrix: np.ndarray, size: tuple[int, int]) -> "Frame":
        return Frame(size, self.source, matrix @ self.matrix, self.bend)

    def bent(self, mark: Any) -> "Frame":
        return replace(self, bend=self.bend + mark)

    @property
    def extent(self) -> np.ndarray:
        """The width and the height."""
        return array(self.size[::-1])


@dataclass(frozen=True)
class Value:
    """`data` is as a step sees it. `state` is what annotations remember beyond that.

    Between ops that the backends fuse, they do not round. An export follows them with `unrounded`.
    """

    data: Any
    frame: Frame | None = None
    state: Any = None
    unrounded: Any = None

    @property
    def finest(self) -> Any:
        return self.data if self.unrounded is None else self.unrounded


@dataclass(frozen=True)
class Sample:
    """What draws depend on. One for the whole batch depends on `first_index` in place of `index`."""

    seed: int
    epoch: Any  # an int, or an export's symbol for one
    index: Any
    first_index: Any
    is_alone: bool = False  # in its batch


# `meaning(node, sample, *values)`. For any other primitive, its `fold`, `compute` or `effects` serve.
MEANINGS: dict[Primitive, Callable[..., Value]] = {}


def means(*primitives: Primitive) -> Callable[[F], F]:
    def register(meaning: F) -> F:
        MEANINGS.update(dict.fromkeys(primitives, meaning))
        return meaning

    return register


def channels_last(data: np.ndarray, kind: Type) -> np.ndarray:
    """One picture as height × width × channels."""
    return np.moveaxis(data, 0, -1) if kind.channels_first else np.atleast_3d(data)


def in_layout(picture: np.ndarray, kind: Type) -> np.ndarray:
    """The inverse of `channels_last`."""
    if kind.channels_first:
        return np.moveaxis(picture, -1, 0)
    return picture[..., 0] if len(kind.shape) == len(kind.leading) + 2 else picture


def stored(values: np.ndarray, dtype: str) -> np.ndarray:
    """Integers round half up, and saturate. NaN becomes 0."""
    if values.dtype.kind == "f" and np.dtype(dtype).kind in "iu":
        values = np.floor(np.clip(np.nan_to_num(values), np.iinfo(dtype).min, np.iinfo(dtype).max) + 0.5)
    return values.astype(dtype)


def pixels_value(values: np.ndarray, kind: Type, frame: Frame | None, state: Any = None) -> Value:
    rounds = values.dtype.kind == "f" and np.dtype(kind.dtype).kind in "iu"
    return Value(
        stored(values, kind.dtype), frame, state, values if rounds and not is_known(values) else None
    )
