"""Which lane of a vector holds which channel, in a block of interleaved pixels."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from augkit.native.jit import helper
from augkit.native.memory import Pointer, Record, pointer
from augkit.native.vectors import (
    convert,
    floor,
    join,
    load,
    maximum,
    minimum,
    opaque,
    ramp,
    reinterpret,
    select,
    splat,
    store,
)

Lanes = Any  # a vector

# Alpha comes only with 2 or 4 channels. Both divide this, so alpha is in the same lanes of every vector.
LANES = 16


@intrinsic
def _disguised(context: Any, pointer: Any) -> Any:
    """The same pointer, through an empty piece of assembly, so that LLVM cannot tell that it is."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.asm(ir.FunctionType(args[0].type, [args[0].type]), "", "=r,0", args, False)

    return pointer(pointer), build


@helper
def store_where(values: Pointer, start: int, condition: Lanes, new: Lanes) -> None:
    """Store some lanes. Left to itself, LLVM would use a masked store, which is slow on AMD's CPUs."""
    store(_disguised(values), start, select(condition, new, load(values, start, LANES)))


@helper
def pinned(vector: Lanes) -> Lanes:
    """Its bits as float32. Left to merge the shuffles before and after, LLVM would need more of them."""
    return opaque(reinterpret(vector, np.float32))


@helper
def load_eight_pixels(levels: Pointer, start: int) -> Lanes:
    """Of RGB bytes, four in each group of sixteen. Shuffles that stay within a group are the cheap ones."""
    return join(load(levels, start, 16), load(levels, start + 12, 16))


@helper
def block_of(task: Record) -> tuple[Pointer, int]:
    """The block's values, and how many they are."""
    return pointer(task.values, np.float32), task.rows * task.width * task.channels


@helper
def clip(values: Lanes, low: Any, high: Any) -> Lanes:
    """NaN stays NaN."""
    return minimum(high, maximum(low, values))


@helper
def color_lanes(channels: int, colors: int) -> Lanes:
    """Which lanes are not alpha, in a vector that starts a multiple of `LANES` after a pixel does."""
    return (ramp(np.int32, LANES) & (channels - 1)) < (colors if colors < channels else channels)


@helper
def lane_channels(start: int, channels: int) -> Lanes:
    """The channel of each lane, in the vector that starts `start` values after a pixel does."""
    index = ramp(np.float32, LANES) + start
    return convert(index - floor((index + 0.5) / channels) * channels, np.int32)


@helper
def per_lane(table: Pointer, start: int, step: int, colors: int, channel: Lanes) -> Lanes:
    """`table[start + step * channel]` as float32, and 0 for alpha."""
    result = splat(0, np.float32, LANES)
    for color in range(colors):
        result = select(channel == color, table[start + step * color], result)
    return result
