"""Between the dtypes of buffers and the float32 values that kernels work on."""

from typing import Any

import numpy as np
from numba.core import types
from numba.extending import overload

from augkit.backends.cpu.kernels.channels import pinned
from augkit.backends.cpu.task import AHEAD, SAMPLER, specialised, taking, task_at
from augkit.native.jit import Compiled, compiled, helper
from augkit.native.memory import Address, copy_bytes, pointer
from augkit.native.scalars import lesser
from augkit.native.vectors import (
    REGISTER,
    convert,
    join,
    load,
    maximum,
    minimum,
    opaque,
    part,
    prefetch,
    reinterpret,
    select,
    shuffler,
    splat,
    store,
    stream,
)
from augkit.plan.tables import Dtype

# numba has no float16 on the CPU, and LLVM's needs a library where F16C is missing. So its bits go as int16.
STORAGE: dict[int, Any] = {
    Dtype.UINT8: np.uint8,
    Dtype.UINT16: np.uint16,
    Dtype.FLOAT32: np.float32,
    Dtype.FLOAT16: np.int16,
}

_REBIAS = 112  # between the exponents of float32 and float16
_INLINE = {"forceinline": True, "_nrt": False, "error_model": "numpy"}
_by_halves, _in_order = shuffler([0, 2, 1, 3]), shuffler([0, 4, 1, 5, 2, 6, 3, 7])


def widen(vector: Any) -> Any:
    """A vector of a `STORAGE` type as float32. For compiled code."""
    raise TypeError("only compiled code can call this")


def narrow(vector: Any, storage: Any) -> Any:
    """A float32 vector as a `STORAGE` type. Integers round half up and saturate, and NaN becomes 0."""
    raise TypeError("only compiled code can call this")


@overload(widen, jit_options=_INLINE, strict=False)
def _widen(vector: Any) -> Any:
    def from_half(vector: Any) -> Any:
        bits = convert(vector, np.int32)
        size = (bits & 0x7FFF) << 13
        finite = reinterpret(reinterpret(size, np.float32) * 2.0**_REBIAS, np.int32)
        value = select(size >= 0x7C00 << 13, size | 0x7F800000, finite)
        return reinterpret(value | (bits & -0x80000000), np.float32)

    return from_half if vector.dtype == types.int16 else lambda vector: convert(vector, np.float32)


@helper
def _packed(first: Any, second: Any, dtype: type, low: int, high: int) -> Any:
    """Both, saturated to half their width, with each half's lanes together. It is one x86 instruction."""
    narrowed = convert(minimum(maximum(join(first, second), low), high), dtype)
    return reinterpret(_by_halves(reinterpret(narrowed, np.int64)), dtype)


@helper
def packed_bytes(a: Any, b: Any, c: Any, d: Any) -> Any:
    """Four times eight int32, saturated: the first four of each, and then the last four of each."""
    first, second = _packed(a, b, np.int16, -32768, 32767), _packed(c, d, np.int16, -32768, 32767)
    return _packed(first, second, np.uint8, 0, 255)


@helper
def saturated_bytes(whole: Any) -> Any:
    """32 int32 as bytes. With AVX2, LLVM would cross the halves of a register three times, and not once."""
    if REGISTER > 8:
        return convert(minimum(maximum(whole, 0), 255), np.uint8)
    fours = packed_bytes(part(whole, 0, 8), part(whole, 8, 8), part(whole, 16, 8), part(whole, 24, 8))
    return reinterpret(_in_order(pinned(fours)), np.uint8)


@overload(narrow, jit_options=_INLINE, strict=False)
def _narrow(vector: Any, storage: Any) -> Any:
    def to_half(vector: Any, storage: Any) -> Any:
        bits = reinterpret(vector, np.int32)
        size = bits & 0x7FFFFFFF
        # Adding 0.5 leaves the bits of a subnormal half, rounded to even, at the end of the mantissa.
        subnormal = reinterpret(reinterpret(size, np.float32) + 0.5, np.int32) - 0x3F000000
        normal = (size - (_REBIAS << 23) + 0xFFF + ((size >> 13) & 1)) >> 13
        value = select(size < (_REBIAS + 1) << 23, subnormal, minimum(normal, 0x7C00))
        return convert(select(size > 0x7F800000, 0x7E00, value) | ((bits >> 16) & 0x8000), storage)

    if storage.dtype == types.int16:
        return to_half
    peak = 2**storage.dtype.bitwidth - 1

    def to_whole(vector: Any, storage: Any) -> Any:
        whole = convert(minimum(maximum(vector + 0.5, 0.5), peak), np.int32)
        # LLVM turns this second clamp and the conversion into the CPU's packing instructions.
        return convert(minimum(maximum(whole, 0), peak), storage)

    def to_32_bytes(vector: Any, storage: Any) -> Any:
        # One pair of units adds, compares and converts floats. A product and an integer minimum use others.
        positive = maximum(vector * opaque(splat(1, np.float32, 32)) + 0.5, 0.5)
        limit = reinterpret(splat(peak, np.float32, 32), np.int32)
        bounded = reinterpret(minimum(reinterpret(positive, np.int32), limit), np.float32)
        return saturated_bytes(convert(bounded, np.int32))

    return to_32_bytes if (REGISTER, vector.lanes, peak) == (8, 32, 255) else to_whole


@compiled(taking(3))
def _copy_floats(target: Address, source: Address, count: int) -> None:
    copy_bytes(target, source, 4 * count)


def loader(dtype: int) -> Compiled:
    storage = STORAGE[dtype]
    item_size = np.dtype(storage).itemsize

    def load_values(target: Address, source: Address, count: int) -> None:
        values, stored = pointer(target, np.float32), pointer(source, storage)
        if count < 32:
            for i in range(count):
                store(values, i, widen(load(stored, i, 1)))
            return
        for i in range(0, count - 32, 32):
            prefetch(source + i * item_size + AHEAD)
            store(values, i, widen(load(stored, i, 32)))
        store(values, count - 32, widen(load(stored, count - 32, 32)))

    return _copy_floats if dtype == Dtype.FLOAT32 else specialised(load_values, dtype)


def storer(dtype: int) -> Compiled:
    storage = STORAGE[dtype]

    def store_values(target: Address, source: Address, count: int) -> None:
        stored, values = pointer(target, storage), pointer(source, np.float32)
        if count < 32:
            for i in range(count):
                store(stored, i, narrow(load(values, i, 1), storage))
            return
        for i in range(0, count - 32, 32):
            store(stored, i, narrow(load(values, i, 32), storage))
        store(stored, count - 32, narrow(load(values, count - 32, 32), storage))

    return _copy_floats if dtype == Dtype.FLOAT32 else specialised(store_values, dtype)


@compiled(taking(3))
def stream_bytes(target: Address, source: Address, size: int) -> None:
    """Copy past the cache."""
    head = lesser(-target & 63, size)
    tail = head + ((size - head) & -64)
    copy_bytes(target, source, head)
    for offset in range(head, tail, 64):
        stream(pointer(target + offset, np.float32), 0, load(pointer(source + offset, np.float32), 0, 16))
    copy_bytes(target + tail, source + tail, size - tail)


# From 24 interleaved values, the 8 of one channel.
reds, greens, blues = (shuffler(range(channel, 24, 3)) for channel in range(3))


@compiled(SAMPLER)
def split_planes(address: Address) -> None:
    """Copy the block to `task.spare`, one channel after another."""
    task = task_at(address, 0)
    values, planes = pointer(task.values, np.float32), pointer(task.spare, np.float32)
    count, channels = task.rows * task.width, task.channels
    done = count & -8 if channels == 3 else 0
    for i in range(0, done, 8):
        pixels = load(values, 3 * i, 24)
        store(planes, i, reds(pixels))
        store(planes, count + i, greens(pixels))
        store(planes, 2 * count + i, blues(pixels))
    for channel in range(channels):
        for i in range(done, count):
            store(planes, channel * count + i, load(values, i * channels + channel, 1))
