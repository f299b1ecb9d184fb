"""Host memory for results. Fresh pages cost as much as writing them, so memory is used again."""

import itertools
import math
import sys
from collections import deque

import numpy as np

ALIGNMENT = 64  # TensorFlow shares a buffer that is aligned so, and copies any other
MOST_BLOCKS = 48
MOST_IDLE_TURNS = 64  # then a block is let go, so that sizes that no longer occur do not pile up
# Within `take`: the deque's tuple, the local name, and getrefcount's own argument.
_UNSHARED = 3


class Pool:
    """Every view of a block refers to it, so a block is free exactly when nothing else does.

    A block is out of the deque while a thread looks at it, which is all the locking that is needed.
    """

    def __init__(self) -> None:
        self._blocks: deque[tuple[np.ndarray, int, int, int]] = deque(maxlen=MOST_BLOCKS)
        self._turns = itertools.count()

    def take(self, shape: tuple[int, ...], dtype: np.dtype) -> tuple[np.ndarray, int]:
        """An uninitialised array that nobody else holds, and its address."""
        size, turn = math.prod(shape) * dtype.itemsize + ALIGNMENT, next(self._turns)
        for _ in range(len(self._blocks)):
            try:
                entry = self._blocks.popleft()
            except IndexError:
                break
            block, offset, address, last_turn = entry
            if size <= block.size <= size + size // 2 and sys.getrefcount(block) <= _UNSHARED:
                array = np.ndarray(shape, dtype, block, offset)
                self._blocks.append((block, offset, address, turn))
                return array, address
            if turn - last_turn < MOST_IDLE_TURNS:
                self._blocks.append(entry)
        block = np.empty(size + size // 8, np.uint8)  # sizes may vary, and pages cost nothing until written
        offset = -block.ctypes.data % ALIGNMENT
        array, address = np.ndarray(shape, dtype, block, offset), block.ctypes.data + offset
        self._blocks.append((block, offset, address, turn))
        return array, address
