"""How the driver calls kernels, and how they call each other.

The driver cuts a pass's region into blocks of whole rows. A block is `task.rows` × `task.width` pixels of
`task.channels` float32 values each, with no gaps, at `task.values`. Its first pixel is (`task.left`,
`task.top`) of the target. `SLACK` values after it may be read and overwritten.

| kernel | signature | called | does |
|---|---|---|---|
| sampler | (task's address) | per block, top to bottom | fills the block |
| filter | (task's address, numbers) | per block, top to bottom | fills the block |
| measurement | (task's address, numbers) | once | writes the target, a `Slot.TABLE` |
| point kernel | (task, op, numbers) | per block | changes the block in place |

`numbers` is the record of the kernel's parameters; `listed` gives one of its lists. A sampler may instead
write the whole region of the target itself, and set `task.finished`. A sampler or point kernel that changes
the number of channels sets `task.channels`: the block has room for the source's, the target's, and four.

A kernel that lacks memory (`workspace`) or another kernel (`find`) just returns. The driver's caller then
provides it, and the job starts again.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import types

from augkit.native.jit import Compiled, compiled, helper
from augkit.native.memory import Address, Pointer, Record, address_of_record, call, pointer, records
from augkit.native.scalars import lesser
from augkit.plan.kernels import Kernel, PointKernel
from augkit.plan.tables import BUFFER, JOB, OP, PASS, RECT, Border, Dtype

SLACK = 64
ROW_GROUP = 4  # a block has room for a multiple of this many rows
VARIANTS = 256
LOOKUP_BYTES = 4 * 256  # a byte for each level of each channel
AHEAD = 8192  # bytes that a source is prefetched by: the next block then arrives while this one is made

# Places in the kernel table. Those with variants are followed by them: the comments say what to add.
BODIES = 0  # a Sampler, or a kernel's code
LOAD = 1 * VARIANTS  # Dtype
STORE = 2 * VARIANTS  # Dtype
GATHER = 3 * VARIANTS  # bytes in a pixel, or 0 for any number
REVERSE = 4 * VARIANTS  # bytes in a pixel
TAPS = 5 * VARIANTS  # Interpolation
BLEND_ROWS = 6 * VARIANTS  # Dtype
BLEND_VECTORS = 7 * VARIANTS  # 8 * taps + channels, with 0 for any number of taps
WARP_WEIGHTS = 8 * VARIANTS  # the filter's radius
WARP_PIXELS = 9 * VARIANTS  # a mix of Dtype, radius and channels
RESAMPLE_BY_TAPS = 10 * VARIANTS  # taps, or 0 for any number
RESAMPLE_BY_PAIRS = 11 * VARIANTS  # pairs of taps, or 0 for any number
(
    SPANS,
    BLEND_EDGES,
    SEPARATE_COLORS,
    INTERLEAVE_COLORS,
    SPLIT_PLANES,
    STREAM,
    STREAM_SCALED,
    STREAM_SEPARATED,
    SAMPLE_SEPARATED,
    HALVE_RGB,
    RESIZE_RGB,
    RESIZE_STRIPS,
    RESIZE_LINES,
    BLEND_COLUMNS,
    BLEND_VALUES,
    PICK_SHIFTED,
    PICK_SCALED,
    PICK_SCATTERED,
    GATHER_MASK,
    PROJECT,
    DISPLACE,
    MIRROR,
    FADE,
    WARP_RGB,
    WARP_RGB_LINE,
    WARP_BY_PAIRS,
    TABULATE,
    MAP_BYTES,
    MIX_BYTES,
    ERASE_BYTES,
    TABLE_SIZE,
) = range(12 * VARIANTS, 12 * VARIANTS + 31)

TASK = np.dtype(
    [
        # Addresses of records of the plan. `operand` is the pass's, or 0.
        ("job", "i8"),
        ("step", "i8"),  # the pass
        ("source", "i8"),
        ("target", "i8"),
        ("operand", "i8"),
        # Addresses of tables.
        ("buffers", "i8"),
        ("numbers", "i8"),
        ("kernels", "i8"),
        # The pass.
        ("readable", RECT),  # the window, cut to what the source has in memory
        ("visible", RECT),  # bounds what the edges leave of the region. Samplers may skip the rest
        ("spans", "i8"),  # a SPAN for each row, by the target's y
        ("fill_row", "i8"),  # room for one row of the fill
        ("finished", "i8"),
        ("on_bytes", "i8"),  # a point op that does all of the pass's on raw pixels, or 0
        ("separated", "i8"),  # SAMPLE_SEPARATED makes the blocks
        ("bitwise", "i8"),  # a table of bytes only masks and flips bits, as inverting and posterizing do
        ("uniform", "i8"),  # it is the same for all channels
        ("staged", "i8"),  # the block holds raw pixels, from MOVE or from a sampler that nothing follows
        # The block.
        ("values", "i8"),
        ("pixels", "i8"),  # where `on_bytes` reads the block's raw pixels: at `values`, or in the source
        ("spare", "i8"),  # as large as `values`. Any kernel may use it until it returns
        ("left", "i8"),
        ("top", "i8"),
        ("width", "i8"),
        ("rows", "i8"),
        ("channels", "i8"),
        ("first", "i8"),  # 1 for the first block of a pass
        # The thread's scratch memory.
        ("free", "i8"),
        ("end", "i8"),
        # Why the driver stopped, or 0.
        ("wanted_end", "i8"),
        ("wanted_kernel", "i8"),  # its place in the table, plus 1
    ],
    align=True,
)

# Columns of the target. Outside left..right a row is all fill; within solid_left..solid_right it has none.
SPAN = np.dtype([("left", "i8"), ("solid_left", "i8"), ("solid_right", "i8"), ("right", "i8")])


def taking(count: int) -> Any:
    """The signature of a kernel: it takes this many integers and returns nothing."""
    return types.void(*[types.int64] * count)


SAMPLER = taking(1)

# Each takes a table's address and an index: `task_at(address, 0)`, `buffer_at(task.buffers, op.operand)`.
task_at = records(TASK)
job_at = records(JOB)
pass_at = records(PASS)
op_at = records(OP)
buffer_at = records(BUFFER)
span_at = records(SPAN)


IMPLEMENTED: dict[int, Compiled] = {}  # by the kernel's code


def implements(kernel: Kernel) -> Callable[[Callable[..., None]], Compiled]:
    """Decorate the CPU's body of a kernel."""
    is_point = isinstance(kernel, PointKernel)
    first = [numba.from_dtype(TASK), numba.from_dtype(OP)] if is_point else [types.int64]

    def register(function: Callable[..., None]) -> Compiled:
        IMPLEMENTED[kernel.code] = compiled(types.void(*first, numba.from_dtype(kernel.record)))(function)
        return IMPLEMENTED[kernel.code]

    return register


@helper
def listed(numbers: Record, start: float) -> Pointer:
    """A list among a kernel's parameters: `listed(numbers, numbers.scales)`."""
    return pointer(address_of_record(numbers) + 8 * int(start), np.float64)


def specialised(function: Callable[..., None], *variant: int) -> Compiled:
    """Compile a closure as a kernel. Its cells must hold only numbers and NumPy types, or it is never cached.

    Machine code is found by name, so each variant needs a name of its own.
    """
    function.__qualname__ = function.__name__ = "_".join([function.__name__, *(str(int(v)) for v in variant)])
    return compiled(taking(function.__code__.co_argcount))(function)


@helper
def find(task: Record, entry: int) -> Address:
    """The kernel at this place in the table, or 0: then return. `find(task, LOAD + dtype)`."""
    address = pointer(task.kernels, np.int64)[entry]
    if address == 0:
        task.wanted_kernel = entry + 1
    return address


@helper
def workspace(task: Record, size: int) -> Address:
    """`size` bytes for a sampler or a measurement, or 0: then return. They last for the whole pass."""
    if task.free + size > task.end:
        task.wanted_end = task.free + size
        return 0
    return task.free


@helper
def ends_in_bytes(task: Record) -> bool:
    """Whether the sampler's values are only rounded and stored. It may then do so, and set `task.staged`."""
    step, target = pass_at(task.step, 0), buffer_at(task.target, 0)
    return (target.dtype == Dtype.UINT8) & (step.op_count + step.edge_count + target.plane_stride == 0)


@helper
def pixel_address(buffer: Record, x: int, y: int) -> Address:
    """In an interleaved buffer."""
    return buffer.address + y * buffer.row_stride + x * buffer.channels * buffer.item_size


@helper
def load_pixels(task: Record, buffer: Record, x: int, y: int, count: int, values: Address) -> None:
    """Copy `count` pixels of a row to float32 values. The buffer is any of the job's but `Dtype.OTHER`."""
    kernel = pointer(task.kernels, np.int64)[LOAD + buffer.dtype]
    call(kernel, (values, pixel_address(buffer, x, y), count * buffer.channels))


@helper
def border_index(index: int, start: int, stop: int, border: int) -> int:
    """The index within start..stop that a tap at `index` reads."""
    if start <= index < stop:
        return index
    if border == Border.EDGE or stop - start == 1:
        return start if index < start else stop - 1
    if border == Border.WRAP:
        return start + (index - start) % (stop - start)
    repeat = 1 if border == Border.SYMMETRIC else 0
    period = 2 * (stop - start - 1 + repeat)
    phase = (index - start) % period
    return start + lesser(phase, period - repeat - phase)
