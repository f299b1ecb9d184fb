"""From RGB bytes to a separated block, and from one to a large batch, each in a single sweep.

Converting, scaling and separating cost little more together than one of them alone, since a sweep over the
block is mostly loads and stores. `planes.py` describes the layout.
"""

import numpy as np

from augkit.backends.cpu.kernels.channels import LANES, Lanes, clip, load_eight_pixels, pinned
from augkit.backends.cpu.kernels.nearest import raw_pixels
from augkit.backends.cpu.kernels.planes import in_lane_order, interleaved, load_register, store_separated
from augkit.backends.cpu.task import AHEAD, buffer_at, listed, op_at, taking, task_at
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Pointer, pointer, records
from augkit.native.vectors import (
    REGISTER,
    convert,
    join,
    opaque,
    prefetch,
    reinterpret,
    shuffler,
    splat,
    stream,
)
from augkit.plan import kernels

_CONTRAST = kernels.CONTRAST.code
_contrast_at, _linear_at = records(kernels.CONTRAST.record), records(kernels.LINEAR.record)

# From the groups of `load_eight_pixels`, a word for each pixel.
_to_words = shuffler(i // 16 * 16 + i % 16 // 4 * 3 + i % 4 for i in range(4 * REGISTER))


@helper
def _load_sixteen_pixels(levels: Pointer, start: int) -> Lanes:
    return join(load_eight_pixels(levels, start), load_eight_pixels(levels, start + 24))


_load_pixels = load_eight_pixels if REGISTER == 8 else _load_sixteen_pixels


@helper
def _colors(levels: Pointer, start: int) -> tuple[Lanes, Lanes, Lanes]:
    """Of a register of pixels, in a separated block's order."""
    in_turn = pinned(_to_words(_load_pixels(levels, start)))
    words = reinterpret(opaque(in_lane_order(in_turn)), np.int32)
    red, green, blue = words & 255, words >> 8 & 255, words >> 16 & 255
    return convert(red, np.float32), convert(green, np.float32), convert(blue, np.float32)


@compiled(taking(2))
def sample_separated(address: Address, first_op: Address) -> None:
    """NEAREST without edges, and the pass's first op if that is a CONTRAST."""
    task, op = task_at(address, 0), op_at(first_op, 0)
    pixels, values = raw_pixels(address), pointer(task.values, np.float32)
    levels, count = pointer(pixels, np.uint8), 3 * task.rows * task.width
    if op.kind != _CONTRAST:
        for i in range(0, count, 3 * LANES):
            prefetch(pixels + i + AHEAD)
            for k in range(0, LANES, REGISTER):
                store_separated(values, i + k, *_colors(levels, i + 3 * k))
        return
    scale, peak = splat(_contrast_at(task.numbers + 8 * op.numbers, 0).factor, np.float32, REGISTER), op.peak
    shift = (1 - scale) * pointer(buffer_at(task.buffers, op.operand).address, np.float32)[0]
    black = opaque(splat(0, np.float32, REGISTER))  # with a constant 0, LLVM's maximum takes two instructions
    for i in range(0, count, 3 * LANES):
        prefetch(pixels + i + AHEAD)
        for k in range(0, LANES, REGISTER):
            r, g, b = _colors(levels, i + 3 * k)
            r, g, b = r * scale + shift, g * scale + shift, b * scale + shift
            store_separated(values, i + k, clip(r, black, peak), clip(g, black, peak), clip(b, black, peak))


@compiled(taking(4))
def stream_separated(to: Address, source: Address, size: int, at: Address) -> None:
    """As `stream_scaled`, for whole groups of `LANES` pixels, to the start of a cache line."""
    numbers, values, out = _linear_at(at, 0), pointer(source, np.float32), pointer(to, np.float32)
    scales, shifts = listed(numbers, numbers.scales), listed(numbers, numbers.shifts)
    gains, offsets = (scales[0], scales[1], scales[2]), (shifts[0], shifts[1], shifts[2])
    low, high = numbers.low, numbers.high
    for i in range(0, size // 4, 3 * LANES):
        for k in range(0, LANES, REGISTER):
            r, g, b = load_register(values, i + k)
            r, g, b = r * gains[0] + offsets[0], g * gains[1] + offsets[1], b * gains[2] + offsets[2]
            first, second, third = interleaved(clip(r, low, high), clip(g, low, high), clip(b, low, high))
            stream(out, i + 3 * k, first)
            stream(out, i + 3 * k + REGISTER, second)
            stream(out, i + 3 * k + 2 * REGISTER, third)
