"""A source's annotated images in a few flat arrays, so that compiled code can read a batch by its indices."""

import os
from array import array
from collections.abc import Callable, Iterator, KeysView, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

IMAGE, MASKS = "image", "masks"


class FlatPaths:
    """As the system takes them, each with a zero after it."""

    def __init__(self, paths: Sequence[str]) -> None:
        """A ValueError if no file could have one of them."""
        self.data = np.frombuffer(os.fsencode("\0".join([*paths, ""])), np.uint8)
        self.starts = np.concatenate([[0], np.flatnonzero(self.data == 0) + 1])
        if len(self.starts) != len(paths) + 1:
            raise ValueError("a path holds a zero")

    def __getitem__(self, index: int) -> str:
        return os.fsdecode(self.data[self.starts[index] : self.starts[index + 1] - 1].tobytes())


@dataclass(frozen=True, eq=False)
class FlatSamples:
    """The annotations hold if an image is upright and has its stated size. Nobody changes the arrays.

    `filler` gives the address of a C function and its first argument. Its others are an image's first object,
    their count, a height and a width, the place for their masks, and spare memory of a mask and one row.
    It returns 0 on any doubt.
    """

    paths: FlatPaths
    sizes: "array[int]"  # a height and a width for each image
    starts: "array[int]"  # of each image's objects, and then their end
    objects: Mapping[str, np.ndarray]  # with a row for each object
    numbers: Mapping[str, "array[int]"]  # with one for each image
    filler: Callable[[], tuple[int, "array[int]"]] | None = None

    @cached_property
    def keys(self) -> dict[str, None]:
        return dict.fromkeys([IMAGE, *self.objects, *self.numbers, *([MASKS] if self.filler else [])])


class Picked(Mapping[str, list[Any]]):
    """A batch's columns. `read` makes them in Python, but only if they are asked for."""

    def __init__(
        self,
        flat: FlatSamples,
        indices: Sequence[int],
        read: Callable[[Sequence[int]], dict[str, list[Any]]],
    ) -> None:
        self.flat, self.indices, self._read = flat, indices, read
        self._columns: dict[str, list[Any]] | None = None

    def __getitem__(self, key: str) -> list[Any]:
        if self._columns is None:  # in Python 3.11, a `cached_property` has one lock for all instances
            self._columns = self._read(self.indices)
        return self._columns[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.flat.keys)

    def __len__(self) -> int:
        return len(self.flat.keys)

    def keys(self) -> KeysView[str]:
        return self.flat.keys.keys()


class PickedColumn:
    """The paths or one of the `objects` of a batch, each made when it is asked for."""

    __slots__ = ("_key", "_picked")

    def __init__(self, picked: Picked, key: str) -> None:
        self._picked, self._key = picked, key

    def __len__(self) -> int:
        return len(self._picked.indices)

    def __getitem__(self, row: int) -> Any:
        flat, index = self._picked.flat, self._picked.indices[row]
        if self._key == IMAGE:
            return flat.paths[index]
        return flat.objects[self._key][flat.starts[index] : flat.starts[index + 1]]
