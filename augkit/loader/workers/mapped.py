"""An array in a mapped file may be larger than the memory, so a worker gets only its place in the file."""

import os
from typing import Any, NamedTuple

import numpy as np

LEAST_BYTES = 2**24  # a smaller array is copied, since each map holds an open file
_SPOTS = 256  # values of the array that are compared with the file's


class Place(NamedTuple):
    path: str
    inode: int  # a file that takes this one's name makes another job
    is_writable: bool
    kind: type[np.ndarray]
    shape: tuple[int, ...]
    dtype: np.dtype
    offset: int
    strides: tuple[int, ...]


def place_in_file(value: Any) -> Place | None:
    """None unless it is a large mapped array whose file is still there, and has all its changes."""
    if type(value) not in (np.ndarray, np.memmap) or value.nbytes < LEAST_BYTES:
        return None
    whole = value
    while isinstance(whole.base, np.ndarray):
        whole = whole.base
    if not isinstance(whole, np.memmap) or whole.filename is None or whole.mode == "c":
        return None
    offset = whole.offset + value.ctypes.data - whole.ctypes.data
    spots = np.linspace(0, value.size - 1, _SPOTS).astype(np.int64)
    try:
        file = whole.filename, os.stat(whole.filename).st_ino, value.flags.writeable
        place = Place(*file, type(value), value.shape, value.dtype, offset, value.strides)
        is_same_file = from_file(place).flat[spots].tobytes() == value.flat[spots].tobytes()
    except (OSError, TypeError, ValueError):  # it is gone, or another and shorter one has its name
        return None
    return place if is_same_file else None


def from_file(place: Place) -> np.ndarray:
    if os.stat(place.path).st_ino != place.inode:
        raise OSError(f"{place.path} has been replaced since the epoch began")
    memory = np.memmap(place.path, np.uint8, "r+" if place.is_writable else "r")
    return np.ndarray(place.shape, place.dtype, memory, place.offset, place.strides).view(place.kind)
