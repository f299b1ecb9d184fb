"""The links of a planned batch's outputs and their sizes, gathered in one compiled call."""

from typing import NamedTuple

import numpy as np
from numba import int64, void

from augkit.engine.planning.records import Layout, instruction_at, link_at, machine_at
from augkit.native.jit import compiled
from augkit.native.memory import Address, address_of, pointer


class Links(NamedTuple):
    """Some links, with the largest of their counts, heights and widths."""

    ids: np.ndarray
    most: int
    height: int
    width: int
    are_alike: int = True  # in size, and objects' masks also in their count


class Survey:
    """Of the instructions `indices`. What it tells is good until the next `take`."""

    def __init__(self, indices: list[int], capacity: int) -> None:
        self._places = {index: place for place, index in enumerate(indices)}
        self._indices = np.array(indices, np.int64)
        self._ids, self._counts = np.zeros((2, len(indices), capacity), np.int64)
        self._sizes = np.zeros((len(indices), capacity, 2), np.int64)
        self._largest = np.zeros((len(indices), capacity, 4), np.int64)
        tables = self._indices, self._ids, self._counts, self._sizes, self._largest
        self._arguments = len(indices), capacity, *map(address_of, tables)
        self._size = 0
        self._views: dict[int, tuple[np.ndarray, memoryview]] = {}  # of ids, and the first batch's largest

    def take(self, machine: Address, size: int, batch_size: int) -> None:
        """Of `size` samples, which may be several batches."""
        if size != self._size:
            self._size = size
            self._views = {
                index: (self._ids[place, :size], self._largest[place, 0].data)
                for index, place in self._places.items()
            }
        _take.call(machine, size, batch_size, *self._arguments)

    def links(self, index: int) -> Links:
        ids, largest = self._views[index]
        return Links(ids, *largest.tolist())

    def links_by_batch(self, index: int, spans: list[slice]) -> list[Links]:
        place = self._places[index]
        ids, largest = self._ids[place], self._largest[place, : len(spans)].tolist()
        return [Links(ids[span], *own) for span, own in zip(spans, largest, strict=True)]

    def counts(self, index: int) -> np.ndarray:
        return self._counts[self._places[index], : self._size].copy()

    def sizes(self, index: int) -> np.ndarray:
        """A height and a width for each sample."""
        return self._sizes[self._places[index], : self._size].copy()


@compiled(void(int64, int64, int64, int64, int64, int64, int64, int64, int64, int64), bookkeeping=True)
def _take(
    machine_address: Address,
    size: int,
    batch_size: int,
    places: int,
    capacity: int,
    indices: Address,
    ids: Address,
    counts: Address,
    sizes: Address,
    largest: Address,
) -> None:
    machine = machine_at(machine_address, 0)
    for place in range(places):
        registers = pointer(machine.registers + 8 * pointer(indices, np.int64)[place], np.float64)
        for first in range(0, size, batch_size):
            most, height, width, are_alike = 0, 0, 0, True
            for row in range(first, min(first + batch_size, size)):
                at, link_id = place * capacity + row, int(registers[row * machine.length])
                link = link_at(machine.links, link_id)
                pointer(ids, np.int64)[at], pointer(counts, np.int64)[at] = link_id, link.count
                own = pointer(sizes + 16 * at, np.int64)
                own[0], own[1] = link.frame.height, link.frame.width
                has_planes = instruction_at(machine.instructions, link.instruction).layout == Layout.PLANES
                is_like = (own[0] == height) & (own[1] == width) & ((link.count == most) | (not has_planes))
                are_alike &= (row == first) | is_like
                most, height, width = max(most, link.count), max(height, own[0]), max(width, own[1])
            found = pointer(largest + 32 * (place * capacity + first // batch_size), np.int64)
            found[0], found[1], found[2], found[3] = most, height, width, are_alike
