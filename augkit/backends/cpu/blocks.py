"""What the driver does with a block that a sampler has filled: the edges, the point ops, and storing it."""

from augkit.backends.cpu.task import (
    BLEND_EDGES,
    BODIES,
    INTERLEAVE_COLORS,
    SEPARATE_COLORS,
    SPLIT_PLANES,
    STORE,
    STREAM_SCALED,
    buffer_at,
    find,
    op_at,
    pass_at,
    task_at,
)
from augkit.native.jit import helper
from augkit.native.memory import Address, Record, call, copy_bytes
from augkit.plan import kernels
from augkit.plan.tables import OP, Dtype

_OP_BYTES = OP.itemsize
_LINEAR = kernels.LINEAR.code
_ON_SEPARATED = (kernels.MIX.code, kernels.HUE.code, kernels.HSV.code)


@helper
def run_kernel(task: Record, entry: int, address: Address, second: Address, third: Address) -> None:
    """Call a kernel, unless one is missing. It ignores arguments that it lacks, as C functions can."""
    kernel = find(task, entry)
    if task.wanted_kernel == 0:
        call(kernel, (address, second, third))


@helper
def _apply_ops(address: Address, ops: Address, start: int, stop: int) -> None:
    task, is_separated = task_at(address, 0), False
    for index in range(start, stop):
        op = op_at(ops, index)
        if (op.kind in _ON_SEPARATED) != is_separated:
            run_kernel(task, INTERLEAVE_COLORS if is_separated else SEPARATE_COLORS, address, 0, 0)
            is_separated = not is_separated
        run_kernel(task, BODIES + op.kind, address, ops + index * _OP_BYTES, task.numbers + 8 * op.numbers)
    if is_separated:
        run_kernel(task, INTERLEAVE_COLORS, address, 0, 0)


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
        _apply_ops(address, ops, step.first_op, stop)
        if planes > 1:
            run_kernel(task, SPLIT_PLANES, address, 0, 0)
    kernel = 0 if task.staged | streams_floats else find(task, STORE + target.dtype)
    if task.wanted_kernel == 0:
        _store(task, kernel, stream, scaling, planes)
