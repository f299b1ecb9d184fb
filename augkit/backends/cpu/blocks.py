"""What the driver does with a block that a sampler has filled: the edges, the point ops, and storing it."""

from augkit.backends.cpu.task import (
    BLEND_EDGES,
    BODIES,
    INTERLEAVE_COLORS,
    SEPARATE_COLORS,
    SPLIT_PLANES,
    STORE,
    STREAM_SCALED,
    STREAM_SEPARATED,
    buffer_at,
    find,
    listed,
    op_at,
    pass_at,
    task_at,
)
from augkit.native.jit import helper
from augkit.native.memory import Address, Record, call, copy_bytes, records
from augkit.native.vectors import CACHE_LINE
from augkit.plan import kernels
from augkit.plan.tables import OP, Dtype

_OP_BYTES = OP.itemsize
_LINEAR, _CONTRAST = kernels.LINEAR.code, kernels.CONTRAST.code
_ON_SEPARATED = (kernels.MIX.code, kernels.HUE.code, kernels.HSV.code)
_linear_at = records(kernels.LINEAR.record)


@helper
def run_kernel(task: Record, entry: int, address: Address, second: Address, third: Address) -> None:
    """Call a kernel, unless one is missing. It ignores arguments that it lacks, as C functions can."""
    kernel = find(task, entry)
    if task.wanted_kernel == 0:
        call(kernel, (address, second, third))


@helper
def _scales_rgb_alike(task: Record, op: Record) -> bool:
    """Whether the op does the same to a block of RGB whether or not that is separated."""
    if op.kind != _LINEAR:
        return False
    numbers = _linear_at(task.numbers + 8 * op.numbers, 0)
    scales, shifts = listed(numbers, numbers.scales), listed(numbers, numbers.shifts)
    return (scales[0] == scales[1] == scales[2]) & (shifts[0] == shifts[1] == shifts[2])


@helper
def _after_contrast(step: Record, ops: Address) -> int:
    """The first op that SAMPLE_SEPARATED leaves to do."""
    has_contrast = step.op_count > 0 and op_at(ops, step.first_op).kind == _CONTRAST
    return step.first_op + 1 if has_contrast else step.first_op


@helper
def separates_soon(task: Record, ops: Address) -> bool:
    """Whether the first of the pass's ops to mind the layout of RGB needs it separated."""
    step = pass_at(task.step, 0)
    for index in range(_after_contrast(step, ops), step.first_op + step.op_count):
        if not _scales_rgb_alike(task, op_at(ops, index)):
            return op_at(ops, index).kind in _ON_SEPARATED
    return False


@helper
def _apply_ops(address: Address, ops: Address, stop: int) -> bool:
    """The pass's ops before `stop`. Returns whether they leave the block separated."""
    task = task_at(address, 0)
    step, is_separated = pass_at(task.step, 0), task.separated != 0
    for index in range(_after_contrast(step, ops) if is_separated else step.first_op, stop):
        op = op_at(ops, index)
        may_stay = is_separated and task.channels == 3 and _scales_rgb_alike(task, op)
        if (op.kind in _ON_SEPARATED) != is_separated and not may_stay:
            run_kernel(task, INTERLEAVE_COLORS if is_separated else SEPARATE_COLORS, address, 0, 0)
            is_separated = not is_separated
        run_kernel(task, BODIES + op.kind, address, ops + index * _OP_BYTES, task.numbers + 8 * op.numbers)
    return is_separated


@helper
def _fills_cache_lines(task: Record, target: Record) -> bool:
    """Whether the block is whole rows of interleaved RGB floats, each of which is whole cache lines."""
    is_rows = (target.channels == 3) & (target.row_stride == 12 * task.width) & (target.plane_stride == 0)
    return is_rows & ((target.address | target.row_stride) % CACHE_LINE == 0)


@helper
def _store(task: Record, kernel: Address, stream: Address, scaling: Address, planes: int) -> None:
    """`kernel` converts the block to the target's dtype, and `stream` copies it there. Both may be 0."""
    target = buffer_at(task.target, 0)
    values, staging = (task.spare, task.values) if planes > 1 else (task.values, task.spare)
    size, per_pixel = target.item_size, target.channels if planes == 1 else 1
    rows, count = task.rows, task.width * per_pixel
    if stream and kernel:
        call(kernel, (staging, values, planes * rows * count))
        values = staging
    if target.row_stride == count * size:
        rows, count = 1, rows * count
    for plane in range(planes):
        start = target.address + plane * target.plane_stride + task.top * target.row_stride
        for row in range(rows):
            to = start + row * target.row_stride + task.left * per_pixel * size
            if stream:
                call(stream, (to, values, count * size, scaling, plane, per_pixel))
            elif kernel:
                call(kernel, (to, values, count))
            else:
                copy_bytes(to, values, count * size)
            values += count * (4 if kernel and not stream else size)


@helper
def finish_block(address: Address, ops: Address, blank: bool, stream: Address, planes: int) -> None:
    task = task_at(address, 0)
    step, target = pass_at(task.step, 0), buffer_at(task.target, 0)
    stop, scaling = step.first_op + step.op_count, 0
    streams_floats = (stream != 0) & (target.dtype == Dtype.FLOAT32)
    if task.on_bytes:
        call(task.on_bytes, (address, ops + step.first_op * _OP_BYTES))
    elif not task.staged:
        # Streaming waits for the memory, so a last LINEAR, as in normalizing, costs nothing on the way.
        if streams_floats & (target.channels <= 4) and step.op_count and op_at(ops, stop - 1).kind == _LINEAR:
            stop -= 1
            stream, scaling = find(task, STREAM_SCALED), task.numbers + 8 * op_at(ops, stop).numbers
        if (step.edge_count > 0) | blank:
            run_kernel(task, BLEND_EDGES, address, 0, 0)
        is_separated = _apply_ops(address, ops, stop)
        if is_separated and scaling and _fills_cache_lines(task, target):
            stream = find(task, STREAM_SEPARATED)
        elif is_separated:
            run_kernel(task, INTERLEAVE_COLORS, address, 0, 0)
        if planes > 1:
            run_kernel(task, SPLIT_PLANES, address, 0, 0)
    kernel = 0 if task.staged | streams_floats else find(task, STORE + target.dtype)
    if task.wanted_kernel == 0:
        _store(task, kernel, stream, scaling, planes)
