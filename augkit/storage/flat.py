"""A source's images and annotations in a few flat arrays, for compiled code to read by their indices."""

import os
from array import array
from collections.abc import Callable, Iterator, KeysView, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

IMAGE, MASKS = "image", "masks"


class FlatPaths(NamedTuple):
    """Each is the `prefix` and one of the `names`, as the system takes them."""

    prefix: bytes
    names: bytearray
    starts: "array[int]"  # of each name, and then their end

    def path(self, index: int) -> str:
        return os.fsdecode(self.prefix + self.names[self.starts[index] : self.starts[index + 1]])


@dataclass(frozen=True, eq=False)
class FlatSamples:
    """With `sizes`, the rest holds only if an image is upright and has its size. Nobody changes the arrays.

    `filler` gives the address of a C function and its first argument. Its others are an image's first object,
    their count, a height and a width, the place for their masks, and spare memory of a mask and one row.
    It returns 0 on any doubt.
    """

    paths: FlatPaths
    numbers: Mapping[str, "array[int]"]  # with one for each image
    sizes: "array[int] | None" = None  # a height and a width for each image
    starts: "array[int] | None" = None  # of each image's objects, and then their end
    objects: Mapping[str, np.ndarray] = field(default_factory=dict)  # with a row for each object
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
            return flat.paths.path(index)
        assert flat.starts is not None
        return flat.objects[self._key][flat.starts[index] : flat.starts[index + 1]]
