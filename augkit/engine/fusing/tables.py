"""A plan's tables while they are being written. They grow as needed, and are used again."""

import numpy as np

from augkit.engine.fusing.fuse import fuse
from augkit.engine.fusing.passes import BUILDER, TABLES
from augkit.native.memory import address_of
from augkit.plan.tables import BUFFER, JOB, OP, PASS, Plan

_DTYPES = (JOB, PASS, OP, BUFFER, np.dtype(np.float64))
_PENDING = (BUILDER.names or ()).index("pending_sources")


class PlanTables:
    def __init__(self, most_numbers: int) -> None:
        builder = np.zeros(1, BUILDER)
        builder["most_numbers"] = most_numbers
        self._address = address_of(builder)
        self._words = builder.view(np.int64)  # used, room and address of each table, as in BUILDER
        self._tables = [np.zeros(0, dtype) for dtype in _DTYPES]

    def add(
        self, machine: int, ids: np.ndarray, target: int, strides: tuple[int, ...] = (0, 0, 0, 0)
    ) -> None:
        """Add the jobs that write these links. `target` and `strides` are described at `fuse`."""
        count = len(TABLES)
        used, pending = self._words[:count].copy(), self._words[_PENDING]
        while not fuse.call(machine, self._address, address_of(ids), len(ids), target, *strides):
            self._words[:count], self._words[_PENDING] = used, pending
            for place, table in enumerate(self._tables):
                grown = np.zeros(max(2 * len(table), 512 if table.dtype == np.float64 else 32), table.dtype)
                grown[: len(table)] = table
                self._tables[place] = grown
                self._words[count + place], self._words[2 * count + place] = len(grown), address_of(grown)

    def take(self) -> tuple[Plan, bool]:
        """The plan so far, valid until the next `add`, and whether it reads images that are still encoded."""
        used, pending = self._words[: len(TABLES)].tolist(), bool(self._words[_PENDING])
        self.reset()
        return Plan(*(table[:count] for table, count in zip(self._tables, used, strict=True))), pending

    def reset(self) -> None:
        self._words[: len(TABLES)] = self._words[_PENDING] = 0
