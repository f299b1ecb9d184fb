"""Which source pixels each output of a resize reads along one axis, with Pillow's weights."""

import numpy as np

from augkit.backends.cpu.kernels.curves import weigh
from augkit.backends.cpu.task import specialised
from augkit.native.jit import Compiled, helper
from augkit.native.memory import Address, Pointer, Record, pointer, records
from augkit.native.scalars import floor_index, greater, lesser
from augkit.native.vectors import (
    absolute,
    convert,
    floor,
    lane,
    load,
    maximum,
    minimum,
    ramp,
    select,
    splat,
    store,
    to_index,
)
from augkit.plan.tables import RADIUS, Interpolation

GROUP = 8  # outputs whose weights are made together, and interleaved
_MOST_STRETCH = 2.0**20

AXIS = np.dtype(
    [
        ("scale", "f8"),
        ("shift", "f8"),
        ("stretch", "f8"),
        ("support", "f8"),  # how far the filter reaches to each side
        ("start", "i8"),  # the first output
        ("count", "i8"),
        ("low", "i8"),  # with `high`, what may be read. Once the taps are made, what is read
        ("high", "i8"),
        ("most", "i8"),  # taps of any output. Each has this many weights, padded with zeros
        # Addresses of tables: for each output an int64, an int64, and float32 weights.
        ("firsts", "i8"),
        ("counts", "i8"),
        ("weights", "i8"),
        ("end", "i8"),
    ]
)
AXIS_BYTES = AXIS.itemsize
axis_at = records(AXIS)


@helper
def weights_of(axis: Record, output: int) -> Address:
    """The weight of its tap k is `GROUP * k` values further on."""
    return axis.weights + 4 * ((output & -GROUP) * axis.most + (output & (GROUP - 1)))


@helper
def firsts_of(axis: Record) -> Pointer:
    return pointer(axis.firsts, np.int64)


@helper
def counts_of(axis: Record) -> Pointer:
    return pointer(axis.counts, np.int64)


@helper
def lay_out(axis: Record, stretch: float, interpolation: int, free: Address) -> None:
    """Size the filter, and place the tables from `free` to `axis.end`."""
    axis.stretch = lane(minimum(maximum(splat(stretch, np.float64, 1), 1), _MOST_STRETCH), 0)
    covers, radius = interpolation == Interpolation.AREA, greater(int(RADIUS[interpolation]), 1)
    axis.support = axis.stretch / 2 + 0.5 if covers else axis.stretch * radius
    axis.most = lesser(-floor_index(-2 * axis.support), axis.high - axis.low)
    size = 8 * ((axis.count + GROUP - 1) & -GROUP)
    axis.firsts, axis.counts, axis.weights = free, free + size, free + 2 * size
    axis.end = (axis.weights + size // 2 * axis.most + 63) & -64


def tap_maker(interpolation: int) -> Compiled:
    covers = interpolation == Interpolation.AREA
    radius = max(int(RADIUS[interpolation]), 1)

    def make_taps(axis_address: Address) -> None:
        axis = axis_at(axis_address, 0)
        low, high, most, support, pace = axis.low, axis.high, axis.most, axis.support, 1 / axis.stretch
        firsts, counts = firsts_of(axis), counts_of(axis)
        for i in range(0, axis.count, GROUP):
            centre = (ramp(np.float64, GROUP) + (axis.start + i + 0.5)) * axis.scale + axis.shift
            centre = minimum(maximum(centre, low), high)
            first = maximum(floor(centre - support + 0.5), low)
            count = minimum(minimum(0 - floor(0.5 - centre - support), high) - first, most)
            store(firsts, i, to_index(first))
            store(counts, i, to_index(count))
            offset, taps = convert(first + 0.5 - centre, np.float32), convert(count, np.float32)
            weights, sums = pointer(weights_of(axis, i), np.float32), splat(0, np.float32, GROUP)
            for k in range(most):
                if covers:
                    weight = minimum(support - absolute(offset + k), 1)
                else:
                    weight = weigh((offset + k) * pace, radius)
                weight = select(taps > k, weight, 0)
                store(weights, k * GROUP, weight)
                sums += weight
            for k in range(most):
                store(weights, k * GROUP, load(weights, k * GROUP, GROUP) / sums)
        last = axis.count - 1
        axis.low = lesser(firsts[0], firsts[last])
        axis.high = greater(firsts[0] + counts[0], firsts[last] + counts[last])

    return specialised(make_taps, interpolation)
