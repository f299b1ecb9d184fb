"""What Python finds under a link: its array, or its image while that is still encoded."""

import ctypes
import math
from typing import Any

import numpy as np

from augkit.engine.planning.program import Program
from augkit.native.memory import address_of


class Values(dict[int, Any]):
    """Most are never asked for, so they are looked up or made on demand."""

    def __init__(self, links: np.ndarray, program: Program) -> None:
        self._links, self._types, self._slots = links, program.types, program.slots
        self.columns: dict[int, Any] = {}  # by slot: a value for each sample
        self.holders: dict[int, np.ndarray] = {}  # by link: the bytes among which its file was decoded

    def is_bound(self, link_id: int) -> bool:
        """Whether Python has given it a value."""
        return link_id in self or link_id % self._slots in self.columns

    def __missing__(self, link_id: int) -> Any:
        row, slot = divmod(link_id, self._slots)
        holder = self.holders.get(link_id)
        if holder is None and slot in self.columns:
            return self.columns[slot][row]
        link = self._links[link_id]
        address, kind, frame = int(link["address"]), self._types[link["instruction"]], link["frame"]
        if not address:
            raise KeyError(link_id)
        if holder is not None:
            shape = frame["height"], frame["width"], link["channels"]
            self[link_id] = np.ndarray(shape, np.uint8, holder, address - address_of(holder))
            return self[link_id]
        # A shortcut has made it, in memory that goes with the batch.
        sizes = (frame["height"], frame["width"]) if kind.has_planes else (frame["width"], link["channels"])
        sides, dtype = (link["count"], *sizes)[: len(kind.shape)], np.dtype(kind.dtype)
        memory = (ctypes.c_ubyte * int(math.prod(sides) * dtype.itemsize)).from_address(address)
        self[link_id] = np.frombuffer(memoryview(memory), dtype).reshape(sides).copy()
        return self[link_id]

    def keep_only(self, columns: dict[int, Any]) -> None:
        self.clear()
        self.columns, self.holders = columns.copy(), {}
