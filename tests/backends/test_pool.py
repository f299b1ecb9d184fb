"""Memory is lent again only when nothing can reach it."""

import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from augkit.backends.pool import ALIGNMENT, Pool

SHAPE, FLOAT = (20, 30), np.dtype(np.float32)
HOLDERS = {
    "the array": lambda array: array,
    "a view of a view": lambda array: array[2:].T[1],
    "another dtype": lambda array: array.view(np.uint8),
    "a subclass": lambda array: array.view(np.recarray)[1:],
    "a memoryview": memoryview,
    "an array on its buffer": lambda array: np.frombuffer(array.data, np.uint8)[4:],
    "strides": lambda array: np.lib.stride_tricks.sliding_window_view(array, 2, 0),
    "DLPack": np.from_dlpack,
    "its base": lambda array: array.base,
}


@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
def test_a_block_is_lent_again_once_its_last_holder_is_gone(hold):
    pool = Pool()
    array, address = pool.take(SHAPE, FLOAT)
    assert address == array.ctypes.data and address % ALIGNMENT == 0 and array.flags.writeable
    holder = hold(array)
    del array
    other, _ = pool.take(SHAPE, FLOAT)
    assert other.ctypes.data != address
    del holder
    assert pool.take(SHAPE, FLOAT)[1] == address


@pytest.mark.parametrize("count", [1, 100])
def test_it_does_not_matter_how_the_interpreter_counts_references(count, monkeypatch):
    monkeypatch.setattr(sys, "getrefcount", lambda value: count)
    pool = Pool()
    held = [pool.take(SHAPE, FLOAT) for _ in range(3)]
    addresses = {address for _, address in held}
    assert len(addresses) == 3
    del held
    assert pool.take(SHAPE, FLOAT)[1] in addresses


def test_an_array_keeps_its_memory_after_the_pool_and_then_frees_it():
    pool = Pool()
    array, _ = pool.take(SHAPE, FLOAT)
    memory = weakref.ref(pool._blocks[0]._memory)
    del pool
    assert memory() is not None
    del array
    assert memory() is None


def test_threads_never_get_the_same_block():
    pool = Pool()

    def keeps_its_values(number):
        held = []
        for _ in range(500):
            array, _ = pool.take(SHAPE, FLOAT)
            array[...] = number
            held = [*held[-2:], array[1:]]
            if not all((view == number).all() for view in held):
                return False
        return True

    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(keeps_its_values, range(4)))
