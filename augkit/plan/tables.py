"""The plan: what to do to the pixels of a batch, as plain data that any backend can run.

A job makes one picture (an image, a mask, or one object's mask) by a few passes, in order. A pass reads
one buffer with a *sampler*, applies its *point ops* to the values, and stores them in another buffer:

    source ──sampler──► float32 values ──edges──► ──point ops──► ──round, saturate──► target

Values keep the natural units of the source's dtype (0 to 255 for uint8) until an op rescales them.
Coordinates are continuous, and the centre of pixel i is i + 0.5. The tables refer to each other by index,
so a plan can be copied to a device as it is; the backend fills in only the `address` and `row_stride` of
scratch buffers.
"""

from array import array
from enum import IntEnum

import numpy as np

MAX_EDGES = 16
PREFILTER_ABOVE = 1.2  # a warp that shrinks by less aliases too little to be worth a second sweep
NONE = -1  # no buffer
SOLID = 0.5 - 1e-7  # a pixel this far inside an edge has no fill. The margin is for rounding in the planner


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
    WRAP = 5  # tiled: b c | a b c. Filters have no such border, and the numbers between are theirs


FILTER_BORDERS = ("constant", "edge", "reflect", "symmetric")  # as users name them
BORDERS = (*FILTER_BORDERS, "wrap")


class FilterBorder(IntEnum):
    """What a filter reads outside its source. The first three are those of `Border`."""

    EDGE = 0
    REFLECT = 1
    SYMMETRIC = 2
    CONSTANT = 3  # zeros
    KEEP = 4  # only for BLUR: a pixel with a tap outside stays as it is


class Sampler(IntEnum):
    """How a pass that moves pixels reads its source. Any other has a filter or a measurement of `kernels`."""

    # Nearest pixel, copied as raw bytes. No point ops, and source and target have one dtype and are
    # interleaved. Any matrix. With `pasted`, pixels outside the edges, or where the one-byte mask in
    # `operand` (of the source's size) is 0, are left as they are in the target.
    MOVE = 0
    NEAREST = 1  # nearest pixel, as float values. Any matrix; most are whole-pixel shifts and flips
    RESIZE = 2  # separable, for a matrix with no rotation, shear or perspective. Scales may be negative
    WARP = 3  # bilinear, bicubic or lanczos at unit width, for any matrix. The planner has prefiltered
    DISPLACE = 4  # like WARP (or, for nearest, like MOVE) at x + offset(x); `operand` is the offsets' grid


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
        # Only on a device: a MOVE also makes as many more pictures, each this many bytes after the last.
        ("repeats", "i8"),
        ("repeat_stride", "i8"),
        ("needed", RECT),  # the part that later passes read
    ],
    align=True,
)

PASS = np.dtype(
    [
        ("sampler", "i8"),  # a Sampler, or a kernel's code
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
        ("fades", "i8"),  # DISPLACE blends into the fill where it looks beyond the window
        # RESIZE stretches its filter by these, in source pixels. They are 1 unless it antialiases.
        ("stretch_x", "f8"),
        ("stretch_y", "f8"),
        ("matrix", "f8", (9,)),  # from the target's coordinates to the source's, row by row
        ("fill", "i8"),  # where a value per channel starts in `Plan.numbers`
        ("fill_bytes", "i8"),  # where the same fill starts as one raw pixel. Not for float16
        # Half-planes (a, b, c) in the target's coordinates, with d = a x + b y + c at a pixel's centre.
        # Its value is fill + (sampled - fill) * the product of clip(d + 0.5, 0, 1).
        # With nearest interpolation it is the fill where any d < 0.
        ("edge_count", "i8"),
        ("edges", "f8", (3 * MAX_EDGES,)),  # last, so that a copy can leave out those not in use
    ],
    align=True,
)
EDGE_BYTES = 3 * 8
BYTES_BEFORE_EDGES = PASS.itemsize - MAX_EDGES * EDGE_BYTES

OP = np.dtype(
    [
        ("kind", "i8"),  # the code of a point kernel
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


TABLES = ("jobs", "passes", "ops", "buffers", "numbers")  # the numbers are float64

# A plan as compiled code finds it.
HEADER = np.dtype(
    [
        *((f"{table}_used", "i8") for table in TABLES),
        ("has_faults", "i8"),  # whether any job has one
        *((table, "i8") for table in TABLES),
    ]
)
_HAS_FAULTS = len(TABLES)


class _InUse:
    """A plan's table, as long as what is in use."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._place = TABLES.index(name)

    def __get__(self, plan: "Plan", owner: type) -> np.ndarray:
        return plan.tables[self._place][: plan.header[self._place]]


class Plan:
    """Jobs are independent of each other. At first all rows of the tables are in use."""

    jobs, passes, ops, buffers, numbers = (_InUse() for _ in TABLES)

    def __init__(self, *tables: np.ndarray) -> None:
        self.tables = tables
        self.header = array("q", [*map(len, tables), False, *(table.ctypes.data for table in tables)])
        self.address, _ = self.header.buffer_info()

    @property
    def job_count(self) -> int:
        return self.header[0]

    @property
    def has_faults(self) -> bool:
        return bool(self.header[_HAS_FAULTS])

    def set_faults(self, jobs: slice, faults: np.ndarray) -> None:
        self.jobs["fault"][jobs] = faults
        self.header[_HAS_FAULTS] |= bool(faults.any())
