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
    select,
    shuffler,
    splat,
    store,
)

Lanes = Any  # a vector

# Alpha comes only with 2 or 4 channels. Both divide this, so alpha is in the same lanes of every vector.
LANES = 16
_THREE, _FOUR = 3 * LANES, 4 * LANES

# Three runs of 8 values hold 8 pixels, and their reds are all in different lanes. Leaving each red in its
# lane takes blends, where putting the pixels in order would take shuffles.
_REDS = [24 * (k // 8) + next(i for i in range(k % 8, 24, 8) if i % 3 == 0) for k in range(LANES)]
_first_of_3 = shuffler(_REDS)
# On the way back, greens move up by one lane and blues by two, and then blends are enough again.
_up_1, _up_2 = (shuffler(k // 8 * 8 + (k - step) % 8 for k in range(LANES)) for step in (1, 2))
_merge_3 = shuffler(i % 3 * LANES + i // 24 * 8 + i % 8 for i in range(3 * LANES))
_red_of_4, _green_of_4, _blue_of_4, _alpha_of_4 = (shuffler(range(c, 4 * LANES, 4)) for c in range(4))
_merge_4 = shuffler(i % 4 * LANES + i // 4 for i in range(4 * LANES))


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
def numbers_of(task: Record, record: Record) -> Pointer:
    """The parameters of an op or a pass."""
    return pointer(task.numbers + 8 * record.numbers, np.float64)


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


@helper
def load_rgb(values: Pointer, start: int, channels: int) -> tuple[Lanes, Lanes, Lanes]:
    """The three colours of `LANES` pixels with 3 or 4 channels. Only `store_rgb` knows their order."""
    if channels == 3:
        red, green = _first_of_3(load(values, start, _THREE)), _first_of_3(load(values, start + 1, _THREE))
        return red, green, _first_of_3(load(values, start + 2, _THREE))
    four = load(values, start, _FOUR)
    return _red_of_4(four), _green_of_4(four), _blue_of_4(four)


@helper
def store_rgb(values: Pointer, start: int, channels: int, red: Lanes, green: Lanes, blue: Lanes) -> None:
    if channels == 3:
        green, blue = opaque(_up_1(green)), opaque(_up_2(blue))
        store(values, start, _merge_3(join(join(red, green), join(blue, blue))))
    else:
        alpha = _alpha_of_4(load(values, start, _FOUR))
        store(values, start, _merge_4(join(join(red, green), join(blue, alpha))))
