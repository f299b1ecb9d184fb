"""Host memory for results. Fresh pages cost as much as writing them, so memory is used again."""

import math
import sys
from collections import deque

import numpy as np

ALIGNMENT = 64  # TensorFlow shares a buffer that is aligned so, and copies any other
MOST_BLOCKS = 48
# Within `take`: the deque's tuple, the local name, and getrefcount's own argument.
_UNSHARED = 3


class Pool:
    """Every view of a block refers to it, so a block is free exactly when nothing else does.

    A block is out of the deque while a thread looks at it, which is all the locking that is needed.
    """

    def __init__(self) -> None:
        self._blocks: deque[tuple[np.ndarray, int, int]] = deque(maxlen=MOST_BLOCKS)

    def take(self, shape: tuple[int, ...], dtype: np.dtype) -> tuple[np.ndarray, int]:
        """An uninitialised array that nobody else holds, and its address."""
        size = math.prod(shape) * dtype.itemsize + ALIGNMENT
        outgrown: list[tuple[np.ndarray, int, int]] = []
        for _ in range(len(self._blocks)):
            try:
                entry = self._blocks.popleft()
            except IndexError:
                break
            block, offset, address = entry
            fits = size <= block.size <= size + size // 2
            is_free = size - size // 4 <= block.size and sys.getrefcount(block) <= _UNSHARED
            array = np.ndarray(shape, dtype, block, offset) if fits and is_free else None
            if is_free and block.size < size and not outgrown:
                outgrown.append(entry)
            else:
                self._blocks.append(entry)
            if array is not None:
                self._blocks.extend(outgrown)
                return array, address
        # Where sizes vary, the new block has room to spare and replaces a smaller one, lest they pile up.
        block = np.empty(size + size // 8 * len(outgrown), np.uint8)
        offset = -block.ctypes.data % ALIGNMENT
        array, address = np.ndarray(shape, dtype, block, offset), block.ctypes.data + offset
        self._blocks.append((block, offset, address))
        return array, address
