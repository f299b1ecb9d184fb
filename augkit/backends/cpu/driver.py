"""The loop over jobs, passes and blocks. `task.py` describes what it expects of kernels."""

import numpy as np
from numba import int64

from augkit.backends.cpu.blocks import finish_block, run_kernel, separates_soon
from augkit.backends.cpu.task import (
    BODIES,
    LOAD,
    LOOKUP_BYTES,
    ROW_GROUP,
    SAMPLE_SEPARATED,
    SLACK,
    SPAN,
    SPANS,
    STREAM,
    TABULATE,
    TASK,
    buffer_at,
    find,
    job_at,
    pass_at,
    pixel_address,
    task_at,
    workspace,
)
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Record, call, records
from augkit.native.scalars import greater, lesser
from augkit.native.vectors import fence, prefetch
from augkit.plan.tables import BUFFER, HEADER, JOB, NONE, OP, PASS, Dtype, Sampler, Slot

BLOCK_VALUES = 4096  # half of a small L1 cache
STREAM_BYTES = 16 << 20  # a picture of this size will not stay in the cache, so it is written past it
STREAM_BATCH_BYTES = 4 << 20  # nor will several that wait for their consumer
STREAM_FLOAT_BYTES = 2 << 20  # floats need no staging for that, and so gain from here on

# What makes a job's source just in time. `function` takes this record, the job's number and its first buffer.
SUPPLIER = np.dtype([("function", "i8"), ("declines", "i8")])

_header_at, _supplier_at = records(HEADER), records(SUPPLIER)
_TASK_BYTES, _SPAN_BYTES, _JOB_BYTES = TASK.itemsize, SPAN.itemsize, JOB.itemsize
_PASS_BYTES, _OP_BYTES, _BUFFER_BYTES = PASS.itemsize, OP.itemsize, BUFFER.itemsize
_MOVE, _NEAREST, _UINT8 = Sampler.MOVE.value, Sampler.NEAREST.value, Dtype.UINT8.value


@helper
def _aligned(address: Address) -> Address:
    return (address + 63) & -64


@helper
def _place_buffers(task: Record, job: Record, free: Address) -> Address:
    """Give the job's scratch buffers addresses from `free` on. Returns where they end."""
    first, stop = job.first_buffer, job.first_buffer + job.buffer_count
    last_slot = 0
    for index in range(first, stop):
        buffer = buffer_at(task.buffers, index)
        last_slot = greater(last_slot, buffer.slot)
        if buffer.dtype != Dtype.OTHER:
            find(task, LOAD + buffer.dtype)
    for slot in range(Slot.OUTPUT.value + 1, last_slot + 1):
        end = free
        for index in range(first, stop):
            buffer = buffer_at(task.buffers, index)
            if buffer.slot != slot:
                continue
            needed = buffer.needed
            if slot == Slot.TABLE:
                needed.left, needed.top, needed.right, needed.bottom = 0, 0, buffer.width, buffer.height
                free = end
            pixel = buffer.channels * buffer.item_size
            buffer.row_stride = greater(needed.right - needed.left, 0) * pixel
            buffer.address = free - needed.top * buffer.row_stride - needed.left * pixel
            end = greater(end, _aligned(free + greater(needed.bottom - needed.top, 0) * buffer.row_stride))
        free = end
    return free


@helper
def _may_tabulate(step: Record, source: Record, target: Record) -> bool:
    """Whether a large picture goes from bytes to bytes, pixel for pixel."""
    is_plain = (step.sampler == _NEAREST) & (step.edge_count + target.plane_stride == 0)
    is_bytes = (source.dtype == _UINT8) & (target.dtype == _UINT8) & (source.channels <= 4)
    return is_plain & is_bytes & (target.height * target.width > 4096)


@helper
def _is_plain_rgb(step: Record, source: Record) -> bool:
    """Whether the pass reads RGB bytes, with no fill and no mask."""
    return (step.edge_count == 0) & (step.operand == NONE) & (source.dtype == _UINT8) & (source.channels == 3)


@helper
def _goes_by_rows(step: Record, source: Record) -> bool:
    """Whether the sampler loses nothing with a block of fewer rows than `ROW_GROUP`."""
    is_moderate = (abs(step.matrix[0]) <= 2) & (abs(step.matrix[4]) <= 2) & (step.matrix[0] != 0)
    return (step.sampler <= Sampler.WARP) & is_moderate & (source.dtype == _UINT8) & (source.channels <= 4)


@helper
def _place_block(task: Record, source: Record, target: Record, region: Record) -> int:
    """Give the block and the spans their memory. Returns the rows of a block."""
    width, channels = region.right - region.left, greater(source.channels, target.channels)
    rows = greater(BLOCK_VALUES // (width * greater(channels, 1) * ROW_GROUP), 1) * ROW_GROUP
    row_bytes = width * greater(4 * greater(channels, 4), source.channels * source.item_size)
    block_bytes = _aligned(greater(rows * row_bytes, 4 * LOOKUP_BYTES) + 4 * SLACK)
    task.values = task.free
    task.spare = task.values + block_bytes
    task.fill_row = task.spare + block_bytes
    task.spans = task.fill_row + _aligned(greater(row_bytes, LOOKUP_BYTES)) - region.top * _SPAN_BYTES
    task.free = _aligned(task.spans + region.bottom * _SPAN_BYTES)
    task.left, task.width, task.finished, task.on_bytes = region.left, width, 0, 0
    if (
        (rows == ROW_GROUP)
        & (width * channels <= BLOCK_VALUES)
        & _goes_by_rows(pass_at(task.step, 0), source)
    ):
        return lesser(BLOCK_VALUES // (width * greater(channels, 1)), rows)
    return rows


@helper
def _run_pass(address: Address, ops: Address, job_count: int, is_last: bool) -> None:
    task = task_at(address, 0)
    step, source, target = pass_at(task.step, 0), buffer_at(task.source, 0), buffer_at(task.target, 0)
    region, readable, numbers = step.region, task.readable, task.numbers + 8 * step.numbers
    readable.left = greater(step.window.left, source.needed.left)
    readable.top = greater(step.window.top, source.needed.top)
    readable.right = lesser(step.window.right, source.needed.right)
    readable.bottom = lesser(step.window.bottom, source.needed.bottom)
    if target.slot == Slot.TABLE:
        run_kernel(task, BODIES + step.sampler, address, numbers, 0)
        return
    if (region.right <= region.left) | (region.bottom <= region.top):
        return
    rows = _place_block(task, source, target, region)
    if workspace(task, 0) == 0:
        return
    run_kernel(task, SPANS, address, 0, 0)

    planes = target.channels if target.plane_stride else 1
    for_several = STREAM_FLOAT_BYTES if target.dtype == Dtype.FLOAT32 else STREAM_BATCH_BYTES
    least = for_several if job_count > 1 else STREAM_BYTES
    large = job_count * target.height * target.width * target.channels * target.item_size >= least
    stream = find(task, STREAM) if large & is_last & (target.slot == Slot.OUTPUT) & (step.pasted == 0) else 0
    blank = (readable.left >= readable.right) | (readable.top >= readable.bottom)
    if _may_tabulate(step, source, target) and not blank:
        run_kernel(task, TABULATE, address, ops, 0)
    # A transposition works in tiles, which are higher than a block.
    task.staged = (task.on_bytes != 0) | ((stream != 0) & (step.sampler == _MOVE) & (step.matrix[0] != 0))
    sampler, second = BODIES + (_MOVE if task.on_bytes else step.sampler), numbers
    task.separated = (
        sampler == BODIES + _NEAREST
        and not blank
        and _is_plain_rgb(step, source)
        and separates_soon(task, ops)
    )
    if task.separated:
        sampler, second = SAMPLE_SEPARATED, ops + step.first_op * _OP_BYTES
    prefetches = (step.op_count > 0) & (target.slot == Slot.OUTPUT) & (stream == 0) & (planes == 1)
    for top in range(region.top, region.bottom, rows):
        task.top, task.rows = top, lesser(rows, region.bottom - top)
        task.channels, task.first = source.channels, top == region.top
        if prefetches:  # the target arrives while the block is made
            start = pixel_address(target, region.left, top)
            for line in range(start, start + lesser(task.rows * target.row_stride, 4 * BLOCK_VALUES), 64):
                prefetch(line)
        run_kernel(task, sampler, address, second, 0)
        if task.finished | task.wanted_kernel | task.wanted_end:
            return
        finish_block(address, ops, blank, stream, planes)


@compiled(int64(int64, int64, int64, int64, int64), bookkeeping=True, both_ways=True)
def drive(plan_address: Address, address: Address, first_job: int, stop_job: int, supplier: Address) -> int:
    """Run jobs with the task at `address`. Returns `stop_job`, or the job that wants something."""
    plan, task = _header_at(plan_address, 0), task_at(address, 0)
    task.buffers, task.numbers = plan.buffers, plan.numbers
    task.wanted_kernel = task.wanted_end = 0
    for index in range(first_job, stop_job):
        task.job = plan.jobs + index * _JOB_BYTES
        job = job_at(task.job, 0)
        if supplier:
            source = task.buffers + job.first_buffer * _BUFFER_BYTES
            call(_supplier_at(supplier, 0).function, (supplier, index, source))
            if _supplier_at(supplier, 0).declines:
                return index
        free = task.free = _place_buffers(task, job, _aligned(address + _TASK_BYTES))
        workspace(task, 0)
        last_pass = job.first_pass + job.pass_count - 1
        for number in range(job.first_pass, last_pass + 1):
            if task.wanted_kernel | task.wanted_end:
                break
            task.step = plan.passes + number * _PASS_BYTES
            step = pass_at(task.step, 0)
            task.source = task.buffers + step.source * _BUFFER_BYTES
            task.target = task.buffers + step.target * _BUFFER_BYTES
            task.operand = 0 if step.operand == NONE else task.buffers + step.operand * _BUFFER_BYTES
            task.free = free
            _run_pass(address, plan.ops, plan.jobs_used, number == last_pass)
        if task.wanted_kernel | task.wanted_end:
            return index
        if job.fault:
            plan.has_faults = 1
    fence()
    return stop_job
