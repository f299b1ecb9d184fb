"""Count the classes in a window of a mask."""

import numpy as np
from numba import int64, void

from augkit.native.jit import compiled
from augkit.native.memory import Address, address_of, pointer
from augkit.native.vectors import everywhere, load

_RUN = 32


def count_classes(window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes, and how many pixels each has. Runs of one class are far quicker to count than pixels."""
    if window.dtype == np.uint8:
        counts = np.zeros(256, np.int64)
        count_bytes.call(
            address_of(window), window.strides[0], len(window), window[0].size, address_of(counts)
        )
        return np.arange(256), counts
    pixels = window.ravel()
    ends = np.append(np.flatnonzero(pixels[1:] != pixels[:-1]), pixels.size - 1)
    classes, class_of_run = np.unique(pixels[ends], return_inverse=True)
    return classes, np.bincount(class_of_run, np.diff(ends, prepend=-1))


@compiled(void(int64, int64, int64, int64, int64))
def count_bytes(start: Address, row_stride: int, height: int, width: int, target: Address) -> None:
    """Add to the 256 int64 counts at `target`. Masks are mostly long runs of one class."""
    counts = pointer(target, np.int64)
    for y in range(height):
        row = pointer(start + y * row_stride, np.uint8)
        for x in range(0, width, _RUN):
            if x + _RUN <= width and everywhere(load(row, x, _RUN) == row[x]):
                counts[row[x]] += _RUN
            else:
                for i in range(x, min(x + _RUN, width)):
                    counts[row[i]] += 1
