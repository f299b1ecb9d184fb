"""The plan: what to do to the pixels of a batch, as plain data that any backend can run.

A job makes one picture (an image, a mask, or one object's mask) by a few passes, in order. A pass reads
one buffer with a *sampler*, applies its *point ops* to the values, and stores them in another buffer:

    source ──sampler──► float32 values ──edges──► ──point ops──► ──round, saturate──► target

Values keep the natural units of the source's dtype (0 to 255 for uint8) until an op rescales them.
Coordinates are continuous, and the centre of pixel i is i + 0.5. The tables refer to each other by index,
so a plan can be copied to a device as it is; the backend fills in only the `address` and `row_stride` of
scratch buffers.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

MAX_EDGES = 16
NONE = -1  # no buffer
LEVELS = 256  # the bins of a histogram
MAX_RADIUS = 512  # of BLUR
MAX_MEDIAN_RADIUS = 7
FEW_PHOTONS = 4  # see SHOT_NOISE
POISSON_TERMS = 16
SOLID = 0.5 - 1e-7  # a pixel this far inside an edge has no fill. The margin is for rounding in the planner
# The polynomial for z / (2u - 1) in -log2(4u(1 - u)), highest power first. The error of z is under 5e-4.
NORMAL_QUANTILE = (
    4.2352356e-08,
    -3.4840156e-06,
    0.00011278597,
    -0.0017303018,
    0.0086358424,
    0.22818734,
    1.2521113,
)


class Dtype(IntEnum):
    UINT8 = 0
    UINT16 = 1
    FLOAT32 = 2
    FLOAT16 = 3
    OTHER = 4  # only MOVE reads or writes it


class Interpolation(IntEnum):
    NEAREST = 0
    BILINEAR = 1
    BICUBIC = 2
    LANCZOS = 3
    AREA = 4


RADIUS = (0.0, 1.0, 2.0, 3.0, 0.5)  # of each interpolation's filter


class Border(IntEnum):
    """What a tap outside the window reads. RESIZE drops such taps and renormalises, as Pillow does."""

    EDGE = 0  # the nearest pixel in it
    REFLECT = 1  # mirrored without repeating the edge: c b | a b c. It repeats at any distance
    SYMMETRIC = 2  # mirrored with the edge repeated: b a | a b c


class FilterBorder(IntEnum):
    """What a filter reads outside its source. The first three are those of `Border`."""

    EDGE = 0
    REFLECT = 1
    SYMMETRIC = 2
    CONSTANT = 3  # zeros
    KEEP = 4  # only for BLUR: a pixel with a tap outside stays as it is


class Sampler(IntEnum):
    """How a pass reads its source. The first four follow `PASS.matrix`; the rest keep the geometry."""

    # Nearest pixel, copied as raw bytes. No point ops, and source and target have one dtype and are
    # interleaved. Any matrix. With `pasted`, pixels outside the edges, or where the one-byte mask in
    # `operand` (of the source's size) is 0, are left as they are in the target.
    MOVE = 0
    NEAREST = 1  # nearest pixel, as float values. Any matrix; most are whole-pixel shifts and flips
    RESIZE = 2  # separable, for a matrix with no rotation, shear or perspective. Scales may be negative
    WARP = 3  # bilinear, bicubic or lanczos at unit width, for any matrix. The planner has prefiltered
    DISPLACE = 4  # like WARP (or, for nearest, like MOVE) at x + offset(x); `operand` is the offsets' grid
    MEAN = 5  # a measurement: reads the whole source and writes a small table into the target
    # More measurements. RANGE writes, for each channel, its lowest and then its highest value.
    RANGE = 6
    # numbers: peak. Writes LEVELS values per channel. A value's level is floor(x * 255 / peak + 0.5), within
    # 0..255. With step = (pixels - the count of the highest level in use) // 255, an entry is peak / 255
    # times min((step // 2 + the count of all lower levels) // step, 255), or times its own level if step is
    # 0.
    EQUALIZE = 7
    # numbers: rows, columns, clip limit, peak, colors (1 or 3), three weights that sum the colours to luma (a
    # gray value serves as all three). Writes a tile's height and width, which are ceil(size / tiles), then
    # LEVELS values per tile, row by row. Tiles that reach past the source read it as REFLECT does. Counts of
    # luma levels are cut to max(floor(limit * area / 256), 1). Each bin gets excess // 256, and the remainder
    # r goes one each to the first r bins whose level is a multiple of 256 // r. An entry is
    # floor(255 * the count up to and including its level / area + 0.5).
    EQUALIZE_TILES = 8
    # Filters. Their numbers start with `colors`, and they copy the channels after those.
    # numbers: colors, FilterBorder, radius, falloff, amount, threshold, low, high. The radius is rounded down
    # into 0..MAX_RADIUS. Along both axes, the tap at distance d weighs exp(-falloff * d²), normalised to a
    # sum of 1. With detail = x - blurred, the result is clip(x + amount * detail, low, high) where
    # |detail| >= threshold, and x elsewhere. So a plain blur has the amount -1, and no limits.
    BLUR = 9
    # numbers: colors, FilterBorder. `operand` holds float32 weights, H×W×1. The weight (j, i) multiplies the
    # source at (y + j - H // 2, x + i - W // 2). Taps of weight 0 are not read.
    CONVOLVE = 10
    MEDIAN = 11  # numbers: colors, radius, rounded down into 0..MAX_MEDIAN_RADIUS. The border is EDGE


class PointOp(IntEnum):
    LINEAR = 0  # numbers: low, high, a scale per channel, a shift per channel. clip(x * scale + shift)
    ROUND = 1  # clip to 0..peak and round to whole numbers, as storing in an integer dtype would
    CHECK_RANGE = 2  # sets `JOB.fault` if a value is above numbers[0] or below minus that
    # The rest leave alpha alone, and clip to 0..peak unless they have a `low` and a `high`. Those that round
    # to a level or a whole number round half up. Positions are the target's, in whole pixels.
    MIX = 3  # three colours. numbers: a 3×3 matrix by rows, from the stored channels to the new ones
    CONTRAST = 4  # numbers: MEAN's, then a factor. `operand` is MEAN's table. mean + (x - mean) * factor
    HUE = 5  # three colours, read as RGB. numbers: turns to add to the HSV hue. It does not clip
    # Three colours. numbers: scales of hue, saturation and value, their shifts, and where red is (0 or 2).
    # All three run from 0 to 1; the hue wraps and the others are clipped. A gray pixel keeps its saturation
    # of 0.
    HSV = 6
    GAMMA = 7  # numbers: gamma. peak * (x / peak) ** gamma, and 0 for x <= 0
    CUBIC = 8  # numbers: a, b, c for each colour. peak * (a t + b t² + c t³), with t = x / peak
    # numbers: threshold, addend, scale, shift. x is rounded first if peak > 1. Where it is below the
    # threshold (compared as float32), x + addend; elsewhere x * scale + shift.
    THRESHOLD = 9
    # numbers: bits, rounded down into 0..16. With n = 2 ** bits: if peak is 1, clip(floor(x n), 0, n - 1) /
    # n. Otherwise n is at most peak + 1, step = (peak + 1) / n, and clip(floor((x + 0.5) / step), 0, n - 1) *
    # step.
    POSTERIZE = 10
    STRETCH = (
        11  # `operand` is RANGE's table. (x - lowest) * peak / (highest - lowest), or x if they are equal
    )
    LOOKUP = 12  # `operand` is EQUALIZE's table. The channel's entry at the value's level
    # numbers and `operand`: those of EQUALIZE_TILES. The tiles' entries at the luma's level are interpolated
    # bilinearly at position / tile size - 0.5, with tile indices clamped. Each colour gains
    # (that - level) * peak / 255.
    CLAHE = 13
    # numbers: weight, low, high. `operand` is a picture like this one. x (1 - weight) + other * weight, alpha
    # too
    BLEND = 14
    # numbers: top, left, height, width, period_y, period_x (all rounded down), low, high, seed, std, n, and n
    # fills. A pixel is inside if 0 <= y - top < height, where y - top is taken modulo period_y if that is
    # above 0, and likewise for x. Its first n channels become clip(clip(fill) + std * z), with z per channel.
    ERASE = 15
    # Noise. In uint32, with mix() the finalizer of MurmurHash3, and index = x * channels + channel if the
    # noise is per channel and otherwise x: bits = mix((index * 0x9E3779B1) ^ mix(mix(floor(seed)) + y)).
    # The uniform draw is u = ((bits >> 9) + 0.5) / 2**23, and z is the normal quantile of u, to within 5e-4.
    GAUSSIAN_NOISE = 16  # numbers: seed, per channel (0 or 1), mean, std, low, high. x + mean + std * z
    SPECKLE_NOISE = 17  # numbers: seed, per channel, a, b. x * (a + (b - a) * u)
    IMPULSE_NOISE = (
        18  # numbers: seed, salt, pepper. Per pixel: peak if u < salt, else 0 if u < salt + pepper
    )
    # numbers: seed, photon. Per channel: photon * k, where k is the Poisson quantile of u for the mean
    # m = max(x / photon, 0). Below FEW_PHOTONS it is exact but at most POISSON_TERMS, and from there on it is
    # floor(m + sqrt(m) z + (z² + 2) / 6).
    SHOT_NOISE = 19


class Fault(IntEnum):
    NONE = 0
    OUT_OF_RANGE = 1


class Slot(IntEnum):
    """Who owns a buffer. Within a job, two scratch buffers with the same slot are never live together."""

    SOURCE = 0  # the engine's, read only. `needed` tells which part: only that part may be backed by memory
    OUTPUT = 1
    SCRATCH_A = 2
    SCRATCH_B = 3
    TABLE = 4  # scratch for a measurement


RECT = [("left", "i8"), ("top", "i8"), ("right", "i8"), ("bottom", "i8")]  # right and bottom are outside

BUFFER = np.dtype(
    [
        ("address", "i8"),  # of pixel (0, 0)
        ("slot", "i8"),
        ("link", "i8"),  # for a source: the engine's name for it
        ("offset", "i8"),  # for a source: bytes from the start of the engine's array, to reach one plane
        ("height", "i8"),
        ("width", "i8"),
        ("channels", "i8"),
        ("dtype", "i8"),
        ("item_size", "i8"),
        ("row_stride", "i8"),  # in bytes, and not negative
        ("plane_stride", "i8"),  # 0 if channels are interleaved. Only an output can be planar
        ("needed", RECT),  # the part that later passes read
    ],
    align=True,
)

PASS = np.dtype(
    [
        ("sampler", "i8"),
        ("source", "i8"),
        ("target", "i8"),
        ("operand", "i8"),  # a buffer that the sampler also reads, or NONE
        ("numbers", "i8"),  # where the sampler's parameters start in `Plan.numbers`
        ("first_op", "i8"),
        ("op_count", "i8"),
        ("region", RECT),  # the part of the target to write. It may be empty
        ("window", RECT),  # the part of the source that taps may read. Never empty
        ("interpolation", "i8"),
        ("border", "i8"),
        ("pasted", "i8"),
        # RESIZE stretches its filter by these, in source pixels. They are 1 unless it antialiases.
        ("stretch_x", "f8"),
        ("stretch_y", "f8"),
        ("matrix", "f8", (9,)),  # from the target's coordinates to the source's, row by row
        # Half-planes (a, b, c) in the target's coordinates, with d = a x + b y + c at a pixel's centre.
        # Its value is fill + (sampled - fill) * the product of clip(d + 0.5, 0, 1).
        # With nearest interpolation it is the fill where any d < 0.
        ("edge_count", "i8"),
        ("edges", "f8", (3 * MAX_EDGES,)),
        ("fill", "i8"),  # where a value per channel starts in `Plan.numbers`
        ("fill_bytes", "i8"),  # where the same fill starts as one raw pixel. Not for float16
    ],
    align=True,
)

OP = np.dtype(
    [
        ("kind", "i8"),
        ("numbers", "i8"),  # where its parameters start in `Plan.numbers`
        ("operand", "i8"),  # a buffer: a second image, a lookup table or a measurement. Or NONE
        ("colors", "i8"),  # how many leading channels are colours. The rest is alpha
        ("peak", "f8"),  # the value of white: 255, 65535 or 1
    ],
    align=True,
)

JOB = np.dtype(
    [
        ("first_pass", "i8"),
        ("pass_count", "i8"),
        ("first_buffer", "i8"),  # jobs share no rows of the buffer table
        ("buffer_count", "i8"),
        ("fault", "i8"),
    ],
    align=True,
)


@dataclass(slots=True)
class Plan:
    """The tables, each as long as what is in use. Jobs are independent of each other."""

    jobs: np.ndarray
    passes: np.ndarray
    ops: np.ndarray
    buffers: np.ndarray
    numbers: np.ndarray  # float64
