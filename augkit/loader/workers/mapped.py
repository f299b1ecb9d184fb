"""An array in a mapped file may be larger than the memory, so a worker gets only its place in the file."""

from typing import Any

import numpy as np

LEAST_BYTES = 2**24  # a smaller array is copied, since each map holds an open file
_SPOTS = 256  # values of the array that are compared with the file's


def place_in_file(value: Any) -> tuple[Any, ...] | None:
    """The arguments of `from_file`, unless it may have changes of its own, or its file is gone."""
    if type(value) not in (np.ndarray, np.memmap) or value.nbytes < LEAST_BYTES:
        return None
    whole = value
    while isinstance(whole.base, np.ndarray):
        whole = whole.base
    if not isinstance(whole, np.memmap) or whole.filename is None or whole.mode == "c":
        return None
    offset, mode = whole.offset + value.ctypes.data - whole.ctypes.data, "c" if value.flags.writeable else "r"
    place = whole.filename, mode, value.shape, value.dtype, offset, value.strides
    spots = np.linspace(0, value.size - 1, _SPOTS).astype(np.int64)
    try:  # another file may have taken its name
        return place if from_file(*place).flat[spots].tobytes() == value.flat[spots].tobytes() else None
    except (OSError, TypeError, ValueError):
        return None


def from_file(
    path: str, mode: Any, shape: tuple[int, ...], dtype: np.dtype, offset: int, strides: tuple[int, ...]
) -> np.ndarray:
    return np.ndarray(shape, dtype, np.memmap(path, np.uint8, mode), offset, strides)
