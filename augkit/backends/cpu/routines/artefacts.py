"""The picture that libjpeg's encoder and decoder make of another, without the file between them.

Huffman coding loses nothing, and is a good part of a round trip's time. What is left is here, with libjpeg's
rounding: YCbCr with 4:2:0 chroma, the blocks of `cosines.py`, and chroma enlarged by a triangle filter.
"""

import numpy as np

from augkit.backends.cpu.kernels.channels import Lanes
from augkit.backends.cpu.routines.cosines import SIDE, quantize_blocks
from augkit.backends.cpu.task import AHEAD, taking
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Pointer, address_of, copy_bytes, pointer
from augkit.native.scalars import greater, lesser
from augkit.native.vectors import convert, join, load, maximum, minimum, prefetch, ramp, shuffler, store

LEAST_WIDTH = 5  # libjpeg enlarges the chroma of a narrower picture without a filter
_GROUP = 2 * SIDE  # the pixels along a block of chroma
_HALF = 1 << 15  # factors have 16 bits of fraction
_NEUTRAL = 128

_reds, _greens, _blues = (shuffler(range(color, 3 * _GROUP, 3)) for color in range(3))
_evens, _odds = (shuffler(range(start, _GROUP, 2)) for start in range(2))
_alternating = shuffler(i // 2 + i % 2 * SIDE for i in range(_GROUP))
_to_pixels = shuffler(i // 3 + i % 3 * _GROUP for i in range(3 * _GROUP))


@helper
def _padded(side: int) -> int:
    return (side + _GROUP - 1) & -_GROUP


@helper
def _split_row(row: Address, width: int, line: Address, luma: Pointer, blue: Pointer, red: Pointer) -> None:
    """Into luma, and the two chromas at full width. The last pixel is repeated to the end of its group."""
    copy_bytes(line, row, 3 * width)
    for x in range(width, _padded(width)):
        copy_bytes(line + 3 * x, row + 3 * (width - 1), 3)
    for x in range(0, width, _GROUP):
        prefetch(row + 3 * x + AHEAD)
        pixels = load(pointer(line, np.uint8), 3 * x, 48)
        r, g = convert(_reds(pixels), np.int32), convert(_greens(pixels), np.int32)
        b, offset = convert(_blues(pixels), np.int32), (_NEUTRAL << 16) + _HALF - 1
        store(luma, x, convert((r * 19595 + g * 38470 + b * 7471 + _HALF) >> 16, np.uint8))
        store(blue, x, (b * _HALF - r * 11059 - g * 21709 + offset) >> 16)
        store(red, x, (r * _HALF - g * 27439 - b * 5329 + offset) >> 16)


@compiled(taking(6))
def _split(
    source: Address, height: int, width: int, luma: Address, chroma: Address, scratch: Address
) -> None:
    """Each plane's last row is repeated to the end of its group."""
    rows, columns = _padded(height), _padded(width)
    line, size = scratch + 16 * columns, 4 * columns
    for y in range(height + height % 2):
        blue = scratch + y % 2 * size
        row, out = source + 3 * width * lesser(y, height - 1), pointer(luma + y * columns, np.uint8)
        _split_row(row, width, line, out, pointer(blue, np.int32), pointer(blue + 2 * size, np.int32))
        for plane in range(2 * (y % 2)):
            pair = pointer(scratch + 2 * size * plane, np.int32)
            out = pointer(chroma + (plane * rows + y - 1) * columns // 4, np.uint8)
            for x in range(0, columns, _GROUP):
                sums = load(pair, x, _GROUP) + load(pair, columns + x, _GROUP)
                bias = (ramp(np.int32, SIDE) & 1) + 1  # halves go down and up in turn
                store(out, x // 2, convert((_evens(sums) + _odds(sums) + bias) >> 2, np.uint8))
    for y in range(height + height % 2, rows):
        copy_bytes(luma + y * columns, luma + (y - 1) * columns, columns)
        for plane in range(2 * (y % 2)):
            to = chroma + (plane * rows + y - 1) * columns // 4
            copy_bytes(to, to - columns // 2, columns // 2)


@helper
def _enlarge_row(near: Address, far: Address, width: int, sums: Pointer, out: Pointer) -> None:
    """A row of chroma at full width, about 0. `sums` is scratch with room for one value before it."""
    count = (width + 1) // 2
    for i in range(0, count, SIDE):
        own = convert(load(pointer(near, np.uint8), i, SIDE), np.int32)
        store(sums, i, own * 3 + convert(load(pointer(far, np.uint8), i, SIDE), np.int32))
    sums[-1], sums[count] = sums[0], sums[count - 1]
    for i in range(0, count, SIDE):
        own = load(sums, i, SIDE) * 3
        pairs = join(own + load(sums, i - 1, SIDE) + 8, own + load(sums, i + 1, SIDE) + 7)
        store(out, 2 * i, (_alternating(pairs) >> 4) - _NEUTRAL)


@helper
def _level(luma: Lanes, difference: Lanes) -> Lanes:
    return convert(minimum(maximum(luma + ((difference + _HALF) >> 16), 0), 255), np.uint8)


@compiled(taking(6))
def _merge(
    target: Address, height: int, width: int, luma: Address, chroma: Address, scratch: Address
) -> None:
    rows, columns = _padded(height), _padded(width)
    enlarged, line = pointer(scratch, np.int32), scratch + 16 * columns
    sums = pointer(scratch + 8 * columns + 4 * SIDE, np.int32)
    for y in range(height):
        near, far = y // 2, lesser(greater(y // 2 + (1 if y % 2 else -1), 0), (height - 1) // 2)
        for plane in range(2):
            start, out = (
                chroma + plane * rows * columns // 4,
                pointer(scratch + 4 * plane * columns, np.int32),
            )
            _enlarge_row(start + near * columns // 2, start + far * columns // 2, width, sums, out)
        for x in range(0, width, _GROUP):
            gray = convert(load(pointer(luma, np.uint8), y * columns + x, _GROUP), np.int32)
            blue, red = load(enlarged, x, _GROUP), load(enlarged, columns + x, _GROUP)
            r, b = _level(gray, red * 91881), _level(gray, blue * 116130)
            g = _level(gray, blue * -22554 - red * 46802)
            store(pointer(line, np.uint8), 3 * x, _to_pixels(join(join(r, g), join(b, b))))
        copy_bytes(target + 3 * y * width, line, 3 * width)


def with_artefacts(levels: np.ndarray, luma_steps: np.ndarray, chroma_steps: np.ndarray) -> np.ndarray:
    """For bytes: H×W gray, or H×W×3 RGB of at least `LEAST_WIDTH`. The steps are quantization tables."""
    height, width = levels.shape[:2]
    rows, columns = map(_padded.py_func, (height, width))
    if levels.ndim == 2:
        luma = np.ascontiguousarray(np.pad(levels, [(0, rows - height), (0, columns - width)], "edge"))
        quantize_blocks(luma, luma_steps)
        return np.ascontiguousarray(luma[:height, :width])
    levels, result = np.ascontiguousarray(levels), np.empty(levels.shape, np.uint8)
    luma, chroma = np.empty((rows, columns), np.uint8), np.empty((rows, columns // 2), np.uint8)
    scratch = np.empty((5, columns), np.int32)  # two rows of each chroma, and a line of pixels
    planes = height, width, address_of(luma), address_of(chroma), address_of(scratch)
    _split.call(address_of(levels), *planes)
    quantize_blocks(luma, luma_steps)
    quantize_blocks(chroma, chroma_steps)
    _merge.call(address_of(result), *planes)
    return result
