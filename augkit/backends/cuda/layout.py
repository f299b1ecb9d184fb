"""Lay a plan out for a device: what to upload, where scratch buffers go, and which launches run it.

The nth passes of all jobs share a launch of each kernel that they need. So the number of launches follows the
longest job, whatever the size of the batch.
"""

from enum import IntEnum

import numpy as np
from numba import int64, void

from augkit.backends.cuda.narrowing import needs_doubles
from augkit.backends.memory import ON_DEVICE
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Record, records, set_bytes
from augkit.plan import kernels
from augkit.plan.tables import BUFFER, HEADER, JOB, OP, PASS, Interpolation, Sampler, Slot

TILE_WIDTH, TILE_HEIGHT = 32, 8  # a block's pixels
THREADS = TILE_WIDTH * TILE_HEIGHT
MOST_STRETCH = 1 << 20  # of a resize's filter
_MOST_DIRECT_TAPS = 16  # a resize with more takes two launches
_PIXELS_PER_THREAD, _MOST_BLOCKS = 64, 16  # of a measurement
_ALIGNMENT = 64
_BLUR, _EQUALIZE, _EQUALIZE_TILES = kernels.BLUR.code, kernels.EQUALIZE.code, kernels.EQUALIZE_TILES.code
_CHECK_RANGE = kernels.CHECK_RANGE.code


class Entry(IntEnum):
    """The kernels in `passes.cu`, in the order in which they are launched for the nth passes."""

    PREPARE = 0
    FINISH = 1
    EXACT = 2


class Home(IntEnum):
    """What a buffer's place is counted from."""

    DEVICE = 0
    UPLOAD = 1
    SCRATCH = 2


ENTRIES = len(Entry)


def _words(*names: str) -> np.dtype:
    return np.dtype([(name, "i8") for name in names], align=True)


# `step` is the pass. `memory` holds its first half, if it has one, and `parts` threads share a measurement.
WORK = _words("step", "job", "first_block", "memory", "parts")
LAUNCH = _words("first_work", "work_count", "blocks")
PLACE = _words("home", "offset")  # of a buffer
MIRROR = _words("start", "stop", "device")  # host memory that has a copy on the device
# What `lay_out` finds. Histograms are counted in the first `zeroed_bytes` of the scratch memory.
FOUND = ("checks_ranges", "launch_count", "upload_bytes", "scratch_bytes", "zeroed_bytes")
LAYOUT = _words(
    # What it is given: the plan's header, and addresses and counts.
    *(HEADER.names or ()),
    *("mirrors", "mirror_count", "first_job", "stop_job"),
    # Tables that it fills: a place for each buffer, two works for each pass, ENTRIES launches for each turn.
    *("places", "works", "launches"),
    *FOUND,
)

layout_at, job_at, pass_at, buffer_at = records(LAYOUT), records(JOB), records(PASS), records(BUFFER)
work_at, place_at, _launch_at, _mirror_at = records(WORK), records(PLACE), records(LAUNCH), records(MIRROR)
op_at = records(OP)
_LAUNCH_SIZE = LAUNCH.itemsize


def packed(sizes: list[int]) -> tuple[list[int], int]:
    """Aligned offsets for things of these sizes, and the size of them all."""
    offsets, end = [], 0
    for size in sizes:
        offsets.append(end)
        end += (size + _ALIGNMENT - 1) & -_ALIGNMENT
    return offsets, end


@compiled(void(int64), bookkeeping=True)
def lay_out(address: Address) -> None:
    layout = layout_at(address, 0)
    layout.upload_bytes, layout.zeroed_bytes, turns = 0, 0, 0
    layout.scratch_bytes = _ALIGNMENT  # so that 0 can stand for no memory
    for number in range(layout.first_job, layout.stop_job):
        turns = max(turns, job_at(layout.jobs, number).pass_count)
    for index in range(layout.ops_used):
        layout.checks_ranges |= op_at(layout.ops, index).kind == _CHECK_RANGE
    layout.launch_count = turns * ENTRIES
    set_bytes(layout.launches, np.uint8(0), layout.launch_count * _LAUNCH_SIZE)
    for number in range(layout.first_job, layout.stop_job):
        _count_works(layout, job_at(layout.jobs, number))
    total = 0
    for index in range(layout.launch_count):
        launch = _launch_at(layout.launches, index)
        launch.first_work, total, launch.work_count = total, total + launch.work_count, 0
    measured = _ALIGNMENT
    for number in range(layout.first_job, layout.stop_job):
        _place_buffers(layout, job_at(layout.jobs, number))
        measured = _add_works(layout, number, measured)


@helper
def _count_works(layout: Record, job: Record) -> None:
    """It also makes room for the measurements' first halves, at the start of the scratch memory."""
    for turn in range(job.pass_count):
        step = pass_at(layout.passes, job.first_pass + turn)
        first, entry, last, size = _needs(layout, step)
        _launch_at(layout.launches, turn * ENTRIES + Entry.PREPARE.value).work_count += first > 0
        _launch_at(layout.launches, turn * ENTRIES + entry).work_count += last > 0
        if _measures(layout, step):
            layout.scratch_bytes += size
            if _counts(step):
                layout.zeroed_bytes = layout.scratch_bytes


@helper
def _add_works(layout: Record, number: int, measured: int) -> int:
    """`measured` is where the next measurement's memory starts. A job's other halves share one place."""
    job, shared = job_at(layout.jobs, number), layout.scratch_bytes
    for turn in range(job.pass_count):
        index = job.first_pass + turn
        step = pass_at(layout.passes, index)
        first, entry, last, size = _needs(layout, step)
        memory = shared if size else 0
        if _measures(layout, step):
            memory, measured = measured, measured + size
        else:
            layout.scratch_bytes = max(layout.scratch_bytes, shared + size)
        for kernel, blocks in ((Entry.PREPARE.value, first), (entry, last)):
            if blocks:
                launch = _launch_at(layout.launches, turn * ENTRIES + kernel)
                work = work_at(layout.works, launch.first_work + launch.work_count)
                work.step, work.job, work.first_block = index, number, launch.blocks
                work.memory, work.parts = memory, first * THREADS
                launch.work_count += 1
                launch.blocks += blocks
    return measured


@helper
def _needs(layout: Record, step: Record) -> tuple[int, int, int, int]:
    """The blocks of its first half, the kernel and the blocks of its last, and the bytes between them."""
    source, target = buffer_at(layout.buffers, step.source), buffer_at(layout.buffers, step.target)
    width, height = _sides(source.needed)
    if _measures(layout, step):
        blocks = min(max(width * height // (THREADS * _PIXELS_PER_THREAD), 1), _MOST_BLOCKS)
        size = _size(target) if _counts(step) else blocks * THREADS * 8 * max(source.channels, 2)
        return blocks, Entry.EXACT.value, 1, size
    region_width, rows = _sides(step.region)
    columns = 0
    if height and region_width and (step.sampler == _BLUR or _is_separated(step)):
        columns = max(
            min(step.window.right, source.needed.right) - max(step.window.left, source.needed.left), 0
        )
        columns *= min(step.window.bottom, source.needed.bottom) > max(step.window.top, source.needed.top)
    entry = Entry.EXACT.value if needs_doubles(step) else Entry.FINISH.value
    return (
        _tiles(columns, rows),
        entry,
        _tiles(region_width, rows),
        _aligned(columns * rows * source.channels * 4),
    )


@helper
def _is_separated(step: Record) -> bool:
    if step.sampler != Sampler.RESIZE or step.interpolation == Interpolation.NEAREST:
        return False
    return (
        _taps(step.interpolation, step.stretch_x) * _taps(step.interpolation, step.stretch_y)
        > _MOST_DIRECT_TAPS
    )


@helper
def _taps(interpolation: int, stretch: float) -> float:
    stretch = max(stretch, 1.0)
    if interpolation == Interpolation.AREA:
        return stretch + 1
    return stretch * (
        4 if interpolation == Interpolation.BICUBIC else 6 if interpolation == Interpolation.LANCZOS else 2
    )


@helper
def _place_buffers(layout: Record, job: Record) -> None:
    largest_a = largest_b = 0
    for index in range(job.first_buffer, job.first_buffer + job.buffer_count):
        buffer, place = buffer_at(layout.buffers, index), place_at(layout.places, index)
        if buffer.slot == Slot.SCRATCH_A:
            largest_a = max(largest_a, _size(buffer))
        elif buffer.slot == Slot.SCRATCH_B:
            largest_b = max(largest_b, _size(buffer))
        elif buffer.slot == Slot.TABLE:
            place.home, place.offset = Home.SCRATCH.value, layout.scratch_bytes
            layout.scratch_bytes += _size(buffer)
        elif buffer.address >= ON_DEVICE // 2:
            place.home, place.offset = Home.DEVICE.value, buffer.address - ON_DEVICE
        else:
            _place_source(layout, buffer, place)
    for index in range(job.first_buffer, job.first_buffer + job.buffer_count):
        slot, place = buffer_at(layout.buffers, index).slot, place_at(layout.places, index)
        if slot == Slot.SCRATCH_A or slot == Slot.SCRATCH_B:
            place.home = Home.SCRATCH.value
            place.offset = layout.scratch_bytes + (largest_a if slot == Slot.SCRATCH_B else 0)
    layout.scratch_bytes += largest_a + largest_b


@helper
def _place_source(layout: Record, buffer: Record, place: Record) -> None:
    shift = _to_mirror(layout, buffer)
    if shift:
        place.home, place.offset = Home.DEVICE.value, buffer.address + shift
    else:
        place.home, place.offset = Home.UPLOAD.value, layout.upload_bytes
        layout.upload_bytes += _size(buffer)


@helper
def _to_mirror(layout: Record, buffer: Record) -> int:
    """From a source on the host to its copy on the device, or 0. Its (0, 0) may lie anywhere."""
    first = buffer.address + buffer.needed.top * buffer.row_stride
    first += buffer.needed.left * buffer.channels * buffer.item_size
    low, high = 0, layout.mirror_count
    while low < high:
        middle = (low + high) // 2
        mirror = _mirror_at(layout.mirrors, middle)
        if first < mirror.start:
            high = middle
        elif first >= mirror.stop:
            low = middle + 1
        else:
            return mirror.device - mirror.start
    return 0


@helper
def _measures(layout: Record, step: Record) -> bool:
    return buffer_at(layout.buffers, step.target).slot == Slot.TABLE


@helper
def _counts(step: Record) -> bool:
    return (step.sampler == _EQUALIZE) | (step.sampler == _EQUALIZE_TILES)


@helper
def _sides(rect: Record) -> tuple[int, int]:
    return max(rect.right - rect.left, 0), max(rect.bottom - rect.top, 0)


@helper
def _size(buffer: Record) -> int:
    width, height = _sides(buffer.needed)
    return _aligned(width * height * buffer.channels * buffer.item_size * (1 + buffer.repeats))


@helper
def _aligned(size: int) -> int:
    return (size + _ALIGNMENT - 1) & -_ALIGNMENT


@helper
def _tiles(width: int, height: int) -> int:
    return ((width + TILE_WIDTH - 1) // TILE_WIDTH) * ((height + TILE_HEIGHT - 1) // TILE_HEIGHT)
