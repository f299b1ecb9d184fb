"""Read local files from compiled code, through the C library of a 64-bit Unix."""

import ctypes
import os
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from augkit.native.jit import helper
from augkit.native.memory import Address, pointer

_FUNCTIONS = ("open", "lseek", "pread", "close")
_OPEN, _SEEK, _READ, _CLOSE, _FLAGS = range(5)
_FROM_END = os.SEEK_END


@cache
def file_functions() -> np.ndarray:
    """What `read_file` needs. By address, so that it compiles also where the system lacks them."""
    library = ctypes.CDLL(None)
    addresses = [ctypes.cast(library[name], ctypes.c_void_p).value for name in _FUNCTIONS]
    return np.array([*addresses, os.O_RDONLY | os.O_CLOEXEC | os.O_NONBLOCK], np.int64)


@intrinsic
def _call(context: Any, function: Any, arguments: Any) -> Any:
    """Call a C function with a tuple of int64. Of a result that is an `int`, only the lower half counts."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values, word = cgutils.unpack_tuple(builder, args[1]), ir.IntType(64)
        kind = ir.FunctionType(word, [word] * len(values))
        return builder.call(builder.inttoptr(args[0], kind.as_pointer()), values)

    return types.int64(types.int64, types.UniTuple(types.int64, len(arguments))), build


@helper
def read_file(functions: Address, name: Address, target: Address, room: int) -> int:
    """The file's size, or -1 on any failure. It is read only if there is room, and a byte to spare."""
    table = pointer(functions, np.int64)
    file = np.int64(np.int32(_call(table[_OPEN], (name, table[_FLAGS]))))
    if file < 0:
        return -1
    size = _call(table[_SEEK], (file, np.int64(0), np.int64(_FROM_END)))
    # The spare byte shows a file that is longer than it claims.
    if 0 <= size < room and _call(table[_READ], (file, target, size + 1, np.int64(0))) != size:
        size = -1
    _call(table[_CLOSE], (file,))
    return size
