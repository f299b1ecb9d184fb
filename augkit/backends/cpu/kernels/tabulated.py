"""From bytes to bytes through a table: a pass's point ops run once on each level, not on each pixel.

The table has a row for each channel. It lies in `task.fill_row`, which a pass without edges does not need.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from augkit.backends.cpu.kernels.channels import Lanes
from augkit.backends.cpu.kernels.erase_bytes import is_plain_hole
from augkit.backends.cpu.kernels.mix_bytes import is_moderate_mix
from augkit.backends.cpu.task import (
    AHEAD,
    BODIES,
    ERASE_BYTES,
    MAP_BYTES,
    MIX_BYTES,
    STORE,
    buffer_at,
    find,
    op_at,
    pass_at,
    taking,
    task_at,
)
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Pointer, call, pointer
from augkit.native.vectors import (
    FEATURES,
    PERMUTES_BYTES,
    Vector,
    convert,
    join,
    load,
    prefetch,
    ramp,
    reinterpret,
    select,
    store,
)
from augkit.plan import kernels
from augkit.plan.kernels import LEVELS
from augkit.plan.tables import OP, Dtype

_OP_BYTES = OP.itemsize
_GAMMA, _LOOKUP = kernels.GAMMA.code, kernels.LOOKUP.code  # they are slower than a table
_BY_VALUE = tuple(
    getattr(kernels.KERNELS.get(code), "by_value", False) for code in range(max(kernels.KERNELS) + 1)
)
_RUN = 96  # bytes: three vectors, and a whole number of pixels
# A lookup beats converting to floats with `PERMUTES_BYTES`, and with this if the channels have one table.
_SHUFFLES = "+avx2" in FEATURES


@intrinsic(prefer_literal=True)
def _look_up(context: Any, table: Any, pixels: Any, start: Any, channel: Any) -> Any:
    """The entries for 16 bytes of RGB that begin with this channel. One store is cheaper than 16."""
    if not isinstance(channel, types.IntegerLiteral):
        return None
    result = Vector(types.uint8, 16)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        entries, index = context.get_constant_null(result), args[2].type
        for i in range(result.lanes):
            level = builder.load(builder.gep(args[1], [builder.add(args[2], index(i))]))
            row = builder.gep(args[0], [index((channel.literal_value + i) % 3 * LEVELS)])
            entry = builder.load(builder.gep(row, [builder.zext(level, index)]))
            entries = builder.insert_element(entries, entry, index(i))
        return entries

    return result(table, pixels, types.int64, channel), build


@intrinsic
def _permute(context: Any, low: Any, high: Any, levels: Any) -> Any:
    """The entries for 64 levels, modulo 128, from two vectors. Portable IR has no shuffle by a variable."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(args[0].type, [args[0].type] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx512.vpermi2var.qi.512")
        return builder.call(function, [args[0], args[2], args[1]])

    return levels(low, high, levels), build


@intrinsic
def _shuffle(context: Any, entries: Any, levels: Any) -> Any:
    """The entries for 32 levels, modulo 16, from a vector that has them twice. Levels from 128 give 0."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(args[0].type, [args[0].type] * 2)
        return builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.avx2.pshuf.b"), args
        )

    return levels(entries, levels), build


@helper
def _among_16(table: Pointer, start: int, levels: Lanes) -> Lanes:
    """Right for the 16 levels from `start`, and for those that are 128 higher."""
    low, high = load(table, start, 16), load(table, start + 128, 16)
    return _shuffle(join(low, low), levels) | _shuffle(join(high, high), levels ^ 128)


@helper
def _by_bit(levels: Lanes, bit: int, if_clear: Lanes, if_set: Lanes) -> Lanes:
    return select(reinterpret(reinterpret(levels, np.uint16) << (7 - bit), np.int8) < 0, if_set, if_clear)


@helper
def _among_32(table: Pointer, start: int, levels: Lanes) -> Lanes:
    return _by_bit(levels, 4, _among_16(table, start, levels), _among_16(table, start + 16, levels))


@helper
def _among_64(table: Pointer, start: int, levels: Lanes) -> Lanes:
    return _by_bit(levels, 5, _among_32(table, start, levels), _among_32(table, start + 32, levels))


@helper
def _by_shuffles(table: Pointer, source: Address, out: Pointer, count: int, channels: int) -> None:
    """For a table that is the same for all channels."""
    for i in range(0, count, 32):
        prefetch(source + i + AHEAD)
        levels = load(pointer(source, np.uint8), i, 32)
        store(out, i, _by_bit(levels, 6, _among_64(table, 0, levels), _among_64(table, 64, levels)))


@helper
def _one_by_one(table: Pointer, source: Address, out: Pointer, count: int, channels: int) -> None:
    pixels = pointer(source, np.uint8)
    if channels == 3:
        for i in range(0, count, 48):
            prefetch(source + i + AHEAD)
            store(out, i, _look_up(table, pixels, i, 0))
            store(out, i + 16, _look_up(table, pixels, i + 16, 1))
            store(out, i + 32, _look_up(table, pixels, i + 32, 2))
    else:
        for channel in range(channels):
            for i in range(channel, count, channels):
                out[i] = table[channel * LEVELS + pixels[i]]


_look_up_alike = _by_shuffles if _SHUFFLES else _one_by_one


@compiled(taking(2))
def tabulate(address: Address, ops: Address) -> None:
    """Set `task.on_bytes`, if the ops allow it and that is quicker than they are. It may make the table."""
    task = task_at(address, 0)
    step, values, width = pass_at(task.step, 0), pointer(task.values, np.float32), task.width
    channels, by_value, is_slow, are_holes = buffer_at(task.source, 0).channels, True, False, True
    for index in range(step.first_op, step.first_op + step.op_count):
        kind = op_at(ops, index).kind
        by_value &= _BY_VALUE[kind]
        is_slow |= (kind == _GAMMA) | (kind == _LOOKUP)
        are_holes &= is_plain_hole(task, op_at(ops, index), channels)
    if step.op_count == 1 and channels == 3 and is_moderate_mix(task, op_at(ops, step.first_op)):
        task.on_bytes = find(task, MIX_BYTES)
    elif step.op_count > 0 and are_holes:
        task.on_bytes = find(task, ERASE_BYTES)
    if not by_value:
        return
    for channel in range(channels):
        for level in range(LEVELS):
            values[level * channels + channel] = level
    task.width, task.rows, task.channels = LEVELS, 1, channels
    for index in range(step.first_op, step.first_op + step.op_count):
        kernel = find(task, BODIES + op_at(ops, index).kind)
        if kernel:
            call(kernel, (address, ops + index * _OP_BYTES, task.numbers + 8 * op_at(ops, index).numbers))
    task.width, kernel = width, find(task, STORE + Dtype.UINT8.value)
    if kernel:
        call(kernel, (task.spare, task.values, LEVELS * channels))
    table, levels = pointer(task.fill_row, np.uint8), pointer(task.spare, np.uint8)
    task.bitwise = task.uniform = 1
    for channel in range(channels):
        black, white = levels[channel], levels[(LEVELS - 1) * channels + channel]
        for level in range(LEVELS):
            entry = table[channel * LEVELS + level] = levels[level * channels + channel]
            task.bitwise &= entry == (level & (black ^ white)) ^ black
            task.uniform &= entry == table[level]
    if PERMUTES_BYTES | (_SHUFFLES & task.uniform) | task.bitwise | is_slow:
        task.on_bytes = find(task, MAP_BYTES)


@compiled(taking(2))
def look_up_bytes(address: Address, _: Address) -> None:
    """Take the raw pixels through the table."""
    task = task_at(address, 0)
    channels, table = buffer_at(task.target, 0).channels, pointer(task.fill_row, np.uint8)
    count, source, out = task.rows * task.width * channels, task.pixels, pointer(task.values, np.uint8)
    if task.bitwise:
        masks = pointer(task.spare, np.uint8)
        for channel in range(channels):
            black, white = table[channel * LEVELS], table[channel * LEVELS + LEVELS - 1]
            for i in range(channel, _RUN, channels):
                masks[i], masks[_RUN + i] = black ^ white, black
        for i in range(0, count, _RUN):
            for k in range(0, _RUN, 32):
                prefetch(source + i + k + AHEAD)
                levels = load(pointer(source, np.uint8), i + k, 32)
                store(out, i + k, (levels & load(masks, k, 32)) ^ load(masks, _RUN + k, 32))
    elif task.uniform:
        _look_up_alike(table, source, out, count, channels)
    else:
        _one_by_one(table, source, out, count, channels)


@compiled(taking(2))
def permute_bytes(address: Address, _: Address) -> None:
    """The same, where a row of the table fits in four registers. Each sweep does one channel's lanes."""
    task = task_at(address, 0)
    channels, out = buffer_at(task.target, 0).channels, pointer(task.values, np.uint8)
    count, sweeps = task.rows * task.width * channels, 1 if task.uniform else channels
    lanes, step = ramp(np.uint8, 64), 64 % sweeps
    # The channel of each lane of the first vector. 86 / 256 is near enough to a third.
    thirds = convert(convert(lanes, np.uint16) * 86 >> 8, np.uint8)
    firsts = lanes - thirds * 3 if sweeps == 3 else lanes & (sweeps - 1)
    for channel in range(sweeps):
        row, wanted = pointer(task.fill_row + channel * LEVELS, np.uint8), channel
        a, b, c, d = load(row, 0, 64), load(row, 64, 64), load(row, 128, 64), load(row, 192, 64)
        source = task.values if channel else task.pixels
        for i in range(0, count, 64):
            prefetch(source + i + AHEAD)
            levels = load(pointer(source, np.uint8), i, 64)
            entries = select(levels < 128, _permute(a, b, levels), _permute(c, d, levels))
            store(out, i, select(firsts == wanted, entries, levels))
            wanted = wanted - step if wanted >= step else sweeps - 1


map_bytes = permute_bytes if PERMUTES_BYTES else look_up_bytes
