"""Memory for the arrays that compiled code makes while a batch is planned. It all goes with the batch."""

import numpy as np

from augkit.engine.planning.records import word_of
from augkit.native.jit import helper
from augkit.native.memory import Address, Record, address_of

FIRST_BYTES = 1 << 20
KEPT_BYTES = 256 << 20  # one huge batch must not hold more than this for good
SLACK = 64  # vectors may read this far past an array
_FREE, _END, _LACKING = map(word_of, ("free", "end", "lacking"))


@helper
def allocate(machine: Record, size: int) -> Address:
    """`size` bytes, or 0: then give up. Python provides them, and calls again."""
    address, size = machine.free, (size + 15) & -16
    if address + size >= machine.end:
        machine.lacking = size + 1
        return 0
    machine.free = address + size
    return address


class Arena:
    def __init__(self, machine: memoryview) -> None:
        self._machine = machine
        self._blocks: list[np.ndarray] = []
        self._start = self._size = 0  # of the last block, and of all

    def grow(self) -> bool:
        """Whether compiled code has lacked memory, which it now has."""
        if lacking := self._machine[_LACKING]:
            self._add(max(FIRST_BYTES, 2 * lacking, self._size))
        return lacking > 0

    def clear(self) -> None:
        if len(self._blocks) > 1 or self._size > KEPT_BYTES:
            size, self._blocks, self._size = self._size, [], 0
            self._add(min(size, KEPT_BYTES))
        self._machine[_FREE] = self._start

    def _add(self, size: int) -> None:
        self._blocks.append(np.empty(size + SLACK, np.uint8))
        self._start = self._machine[_FREE] = address_of(self._blocks[-1])
        self._machine[_END], self._machine[_LACKING], self._size = self._start + size, 0, self._size + size
