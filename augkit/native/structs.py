"""Where CPython and NumPy keep what compiled code reads of a list of arrays.

The places are those of their C headers. A self-test holds them against the public interfaces. Where it fails,
compiled code reads replicas in the expected layout, which costs some microseconds an array.
"""

import ctypes
from functools import cache
from typing import Any

import numpy as np

HEAD = object.__basicsize__  # of every object. Its last word is the type
LIST_ITEMS = HEAD + 8
ARRAY_DATA, ARRAY_RANK, ARRAY_SHAPE, ARRAY_DTYPE, ARRAY_FLAGS = (HEAD + 8 * word for word in (0, 1, 2, 5, 6))
DTYPE_BYTE_ORDER, DTYPE_NUMBER = HEAD + 10, HEAD + 12
CONTIGUOUS_AND_ALIGNED = 0x101

_MOST_AXES = 64  # NumPy's limit
# An array's struct, and after it what it points to: a dtype's struct and the sides.
_DTYPE_AT, _SIDES_AT = HEAD + 64, 2 * (HEAD + 64)
_MEMBERS: Any = {
    "type": ("i8", HEAD - 8),
    "data": ("i8", ARRAY_DATA),
    "rank": ("i4", ARRAY_RANK),
    "shape": ("i8", ARRAY_SHAPE),
    "dtype": ("i8", ARRAY_DTYPE),
    "flags": ("i4", ARRAY_FLAGS),
    "byte_order": ("u1", _DTYPE_AT + DTYPE_BYTE_ORDER),
    "number": ("i4", _DTYPE_AT + DTYPE_NUMBER),
    "sides": (np.dtype(("i8", _MOST_AXES)), _SIDES_AT),
}
_REPLICA = np.dtype(_MEMBERS)


def _read(address: int, kind: type[ctypes.c_int64 | ctypes.c_int32 | ctypes.c_uint8] = ctypes.c_int64) -> int:
    return int(kind.from_address(address).value)


@cache
def are_as_expected() -> bool:
    """A pointer is followed only once the plain members around it have been found in their places."""
    array = np.zeros((3, 5), ">u2")
    items, at, dtype = [array], id(array), id(array.dtype)
    return (
        np.ndarray.__basicsize__ > ARRAY_FLAGS
        and _read(at + HEAD - 8) == id(np.ndarray)
        and _read(at + ARRAY_DATA) == array.ctypes.data
        and _read(at + ARRAY_RANK, ctypes.c_int32) == array.ndim
        and _read(at + ARRAY_DTYPE) == dtype
        and _read(at + ARRAY_FLAGS, ctypes.c_int32) == array.flags.num
        and _read(dtype + DTYPE_BYTE_ORDER, ctypes.c_uint8) == ord(array.dtype.byteorder)
        and _read(dtype + DTYPE_NUMBER, ctypes.c_int32) == array.dtype.num
        and tuple(_read(_read(at + ARRAY_SHAPE) + 8 * axis) for axis in range(2)) == array.shape
        and list.__basicsize__ == LIST_ITEMS + 16  # the length, the items and the capacity
        and _read(id(items) + HEAD) == len(items)
        and _read(_read(id(items) + LIST_ITEMS)) == at
    )


class Replica:
    """What compiled code would find at `id(values)`, made through public interfaces alone."""

    def __init__(self, values: list[object]) -> None:
        self._objects = np.zeros(len(values), _REPLICA)
        self._items = self._objects.ctypes.data + _REPLICA.itemsize * np.arange(len(values), dtype=np.int64)
        for record, at, value in zip(self._objects, self._items.tolist(), values, strict=True):
            record["type"] = id(type(value))
            if isinstance(value, np.ndarray):
                record["data"], record["rank"], record["flags"] = (
                    value.ctypes.data,
                    value.ndim,
                    value.flags.num,
                )
                record["shape"], record["dtype"] = at + _SIDES_AT, at + _DTYPE_AT
                record["byte_order"], record["number"] = ord(value.dtype.byteorder), value.dtype.num
                record["sides"][: value.ndim] = value.shape
        self._list = np.zeros(LIST_ITEMS // 8 + 1, np.int64)
        self._list[-1] = self._items.ctypes.data
        self.address = self._list.ctypes.data
