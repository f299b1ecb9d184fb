"""Raw memory for compiled code.

Kernels take addresses, not arrays. One signature then serves every shape, nothing is reference-counted,
and indexing has no wrap-around for negative numbers, which would keep LLVM from vectorising.
"""

import ctypes
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from augkit.native.structs import ARRAY_DATA, are_as_expected

Address = int
Pointer = Any  # a typed pointer: p[i] reads and writes
Record = Any  # a row of a structured array, by reference

# All memory from the second word on, since a buffer cannot begin at 0. It is read faster than through ctypes.
_WORDS = memoryview((ctypes.c_ubyte * (1 << 62)).from_address(8)).cast("B").cast("q")
_READS_HEADERS = are_as_expected()


@intrinsic
def pointer(context: Any, address: Any, dtype: Any) -> Any:
    """`pointer(address, np.float32)`."""
    result = types.CPointer(dtype.dtype)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(result))

    return result(types.int64, dtype), build


def records(dtype: np.dtype) -> Any:
    """Make `at(address, index)`, which gives one record of a table with this dtype, by reference."""
    record = numba.from_dtype(dtype)

    @intrinsic
    def at(context: Any, address: Any, index: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            offset = builder.mul(args[1], ir.Constant(args[1].type, dtype.itemsize))
            return builder.inttoptr(builder.add(args[0], offset), context.get_value_type(record))

        return record(types.int64, types.int64), build

    return at


@intrinsic
def address_of_record(context: Any, record: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(args[0], context.get_value_type(types.int64))

    return types.int64(record), build


@intrinsic
def copy_bytes(context: Any, target: Any, source: Any, count: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        to, origin = (builder.inttoptr(address, cgutils.voidptr_t) for address in args[:2])
        cgutils.raw_memcpy(builder, to, origin, args[2], 1)

    return types.void(types.int64, types.int64, types.int64), build


@intrinsic
def set_bytes(context: Any, target: Any, value: Any, count: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.memset(builder, builder.inttoptr(args[0], cgutils.voidptr_t), args[2], args[1])

    return types.void(types.int64, types.uint8, types.int64), build


def _caller(result: Any) -> Any:
    @intrinsic
    def call(context: Any, kernel: Any, arguments: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            values = [
                context.cast(builder, builder.extract_value(args[1], i), kind, types.int64)
                for i, kind in enumerate(signature.args[1])
            ]
            returned = ir.VoidType() if result == types.void else context.get_value_type(result)
            function = ir.FunctionType(returned, [value.type for value in values])
            answer = builder.call(builder.inttoptr(args[0], function.as_pointer()), values)
            return None if result == types.void else answer

        return result(types.int64, arguments), build

    return call


# `call(kernel, (a, b))` calls a kernel by its address, with a tuple of integers. `ask` returns its int64.
call, ask = _caller(types.void), _caller(types.int64)


def address_of(array: np.ndarray) -> Address:
    """The caller keeps the array alive for as long as the address is in use."""
    if type(array) is np.ndarray and _READS_HEADERS:
        return _WORDS[(id(array) + ARRAY_DATA) // 8 - 1]  # `array.ctypes` is built in Python, and far slower
    return array.ctypes.data
