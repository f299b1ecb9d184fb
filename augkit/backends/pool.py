"""Host memory for results. Fresh pages cost as much as writing them, so memory is used again."""

import ctypes
import itertools
import math
import weakref
from collections import deque
from typing import Any

import numpy as np

ALIGNMENT = 64  # TensorFlow shares a buffer that is aligned so, and copies any other
MOST_BLOCKS = 48
MOST_EXCESS = 3  # times the size asked for. A closer fit takes more blocks, and so more memory in all
MOST_IDLE_TURNS = 64  # then a block is let go, so that sizes that no longer occur do not pile up


class _Block:
    """Memory that is lent to one array at a time.

    The array is built on a lease: a new object that NumPy takes for the owner of the memory, and so keeps
    alive for the array and all its views. The block is free once the lease is gone. An array or a memoryview
    would not do as a lease, since NumPy looks through those and holds what is behind them.
    """

    __slots__ = ("_lease_type", "_memory", "address", "last_turn", "lease", "size")

    last_turn: int
    lease: weakref.ref[ctypes.Array[ctypes.c_ubyte]]

    def __init__(self, size: int) -> None:
        memory = np.empty(size, np.uint8)
        offset = -memory.ctypes.data % ALIGNMENT
        self.size, self.address = size, memory.ctypes.data + offset
        self._memory, self._lease_type = memory, ctypes.c_ubyte * (size - offset)

    def lend(self, shape: tuple[int, ...], dtype: np.dtype, turn: int) -> np.ndarray:
        lease: Any = self._lease_type.from_address(self.address)
        lease.memory = self._memory  # the array may outlive the pool
        self.lease, self.last_turn = weakref.ref(lease), turn
        return np.ndarray(shape, dtype, lease)


class Pool:
    """A block is out of the deque while a thread looks at it, which is all the locking that is needed.

    `ahead` is how many batches a loader may have made before the first comes back. Each has an array or two.
    """

    def __init__(self, ahead: int = 0) -> None:
        self._blocks: deque[_Block] = deque(maxlen=MOST_BLOCKS + 2 * ahead)
        self._most_idle_turns = MOST_IDLE_TURNS + 3 * ahead
        self._turns = itertools.count()

    def __reduce__(self) -> tuple[type["Pool"], tuple[()]]:
        """A copy starts with no memory."""
        return Pool, ()

    def take(self, shape: tuple[int, ...], dtype: np.dtype) -> tuple[np.ndarray, int]:
        """An uninitialised array that nobody else holds, and its address."""
        size, turn = math.prod(shape) * dtype.itemsize + ALIGNMENT, next(self._turns)
        block = self._free_block(size, turn)
        if block is None:
            block = _Block(size + size // 2)  # sizes may vary, and pages cost nothing until written
        array = block.lend(shape, dtype, turn)
        self._blocks.append(block)
        return array, block.address

    def _free_block(self, size: int, turn: int) -> _Block | None:
        for _ in range(len(self._blocks)):
            try:
                block = self._blocks.popleft()
            except IndexError:
                break
            if size <= block.size <= MOST_EXCESS * size and block.lease() is None:
                return block
            if turn - block.last_turn < self._most_idle_turns:
                self._blocks.append(block)
        return None
