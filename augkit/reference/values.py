"""The values that the reference works on, and the table of meanings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from augkit.graph.primitive import Primitive
from augkit.graph.types import Type

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Frame:
    """Sizes are (height, width). `matrix` leads from the source's pixels, or is None if no matrix does."""

    size: tuple[int, int]
    source: tuple[int, int]
    matrix: np.ndarray | None

    @classmethod
    def of_source(cls, height: int, width: int) -> "Frame":
        return cls((int(height), int(width)), (int(height), int(width)), np.eye(3))

    def moved(self, matrix: np.ndarray | None, size: tuple[int, int]) -> "Frame":
        return Frame(
            size, self.source, None if matrix is None or self.matrix is None else matrix @ self.matrix
        )

    @property
    def extent(self) -> np.ndarray:
        """The width and the height."""
        return np.array(self.size[::-1], np.float64)


@dataclass(frozen=True)
class Value:
    """`data` is as a step sees it. `state` is what annotations remember beyond that."""

    data: Any
    frame: Frame | None = None
    state: Any = None


@dataclass(frozen=True)
class Sample:
    """What draws depend on. One for the whole batch depends on `first_index` in place of `index`."""

    seed: int
    epoch: int
    index: int
    first_index: int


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
    """Integers round half up, and saturate."""
    if values.dtype.kind == "f" and np.dtype(dtype).kind in "iu":
        values = np.floor(np.clip(np.nan_to_num(values), np.iinfo(dtype).min, np.iinfo(dtype).max) + 0.5)
    return values.astype(dtype)
