"""The seek index: for files that have been decoded before, where in the data their groups of blocks begin.

A file is found by a hash of all its bytes, so a changed file is another file, whatever its name and its date.
The index is one block of memory that threads share without a lock. Nothing leaves it: an epoch visits every
file once, so the files that came first are as useful as any.
"""

import os

import numpy as np
from numba import int64

from augkit.native.atomics import acquire, add_to, replace_if
from augkit.native.bits import folded_product
from augkit.native.jit import helper
from augkit.native.memory import Address, pointer, records
from augkit.native.scalars import lesser, word_at

MARKS_PER_ROW = 8  # so a crop begins a sixteenth of the width after a mark, on average
_LEAST_BYTES, _MOST_BYTES = 2048, 1 << 28  # of a file: less gains nothing, and more overflows a mark
_BYTES_PER_BUCKET = 4096

# The buckets follow it, each with the address of its newest LANDMARKS.
_INDEX = np.dtype([("used", "i8"), ("room", "i8"), ("buckets", "i8"), ("seeds", "i8", 5)])
# One file's. Its marks follow it: MARKS_PER_ROW for each row, and one for the end of the last.
LANDMARKS = np.dtype(
    [
        ("known", "i8"),  # the groups of whole rows that have been decoded without a fault. It only grows
        ("older", "i8"),
        ("hash", "i8", 2),
        ("groups", "i8"),
        ("rows", "i8"),
    ]
)
# The decoder's state before a group, and before any restart that is due there.
_MARK = np.dtype([("position", "u4"), ("predictions", "i2", 3)])

_index_at, _landmarks_at, _mark_at = records(_INDEX), records(LANDMARKS), records(_MARK)
_INDEX_BYTES, _LANDMARKS_BYTES, _MARK_BYTES = _INDEX.itemsize, LANDMARKS.itemsize, _MARK.itemsize


def new_index(size: int) -> np.ndarray:
    """An empty index of so many bytes. The system provides them only as they are written."""
    memory = np.zeros(max(size, _INDEX_BYTES) // 8, np.int64)
    buckets, seeds = size // _BYTES_PER_BUCKET, np.frombuffer(os.urandom(40), np.int64)
    memory[: _INDEX_BYTES // 8].view(_INDEX)[0] = _INDEX_BYTES + 8 * buckets, memory.nbytes, buckets, seeds
    return memory


@helper
def _absorb(state: int, data: Address, seed: int) -> int:
    return folded_product(word_at(data) ^ seed, word_at(data + 8) ^ state)


@helper
def _hash(address: Address, data: Address, size: int) -> tuple[int, int]:
    """128 bits, from four chains that do not wait for each other. The seeds are this process's secret."""
    seeds = _index_at(address, 0).seeds
    first, second, third, fourth, seed = seeds[0] ^ size, seeds[1], seeds[2], seeds[3], seeds[4]
    for start in range(0, size, 64):
        at = data + lesser(start, size - 64)
        first, second = _absorb(first, at, seed), _absorb(second, at + 16, seed)
        third, fourth = _absorb(third, at + 32, seed), _absorb(fourth, at + 48, seed)
    return folded_product(first, second), folded_product(third, fourth)


@helper
def find_landmarks(address: Address, data: Address, size: int, columns: int, rows: int) -> Address:
    """Those of a file with so many groups across and down: new ones, or 0 if there is no room."""
    index = _index_at(address, 0)
    if (index.buckets == 0) | (size < _LEAST_BYTES) | (size >= _MOST_BYTES):
        return 0
    low, high = _hash(address, data, size)
    bucket = address + _INDEX_BYTES + 8 * (((low ^ high) & 0xFFFFFFFFFFFF) % index.buckets)
    found = newest = acquire(bucket)
    while found:
        landmarks = _landmarks_at(found, 0)
        # With the same shape, not even an equal hash of other bytes could lead outside the marks.
        is_alike = (landmarks.groups == columns * rows) & (landmarks.rows == rows)
        if is_alike & (landmarks.hash[0] == low) & (landmarks.hash[1] == high):
            return found
        found = landmarks.older
    wanted = (_LANDMARKS_BYTES + (rows * MARKS_PER_ROW + 1) * _MARK_BYTES + 7) & -8
    if acquire(address) + wanted > index.room:
        return 0
    start = add_to(address, wanted)
    if start + wanted > index.room:
        return 0
    landmarks = _landmarks_at(address + start, 0)
    landmarks.older, landmarks.groups, landmarks.rows = newest, columns * rows, rows
    landmarks.hash[0], landmarks.hash[1] = low, high
    replace_if(bucket, newest, address + start)  # if another thread came first, these serve only this once
    return address + start


@helper
def write_mark(landmarks: Address, number: int, position: int, predictions: Address) -> None:
    """Threads that decode one file at once write the same values."""
    if number > _landmarks_at(landmarks, 0).rows * MARKS_PER_ROW:
        return
    mark = _mark_at(landmarks + _LANDMARKS_BYTES, number)
    mark.position = position
    for component in range(3):
        mark.predictions[component] = pointer(predictions, np.int64)[component]


@helper
def read_mark(landmarks: Address, number: int, predictions: Address) -> int:
    """Returns the position."""
    mark = _mark_at(landmarks + _LANDMARKS_BYTES, number)
    for component in range(3):
        pointer(predictions, np.int64)[component] = mark.predictions[component]
    return int64(mark.position)
