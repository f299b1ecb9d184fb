"""Write a plan that has been laid out into pinned memory, as the kernels will read it on the device."""

import numpy as np
from numba import int64, void

from augkit.backends.cuda import layout as laying
from augkit.backends.cuda.layout import Home, buffer_at, job_at, layout_at, pass_at, place_at, work_at
from augkit.backends.cuda.narrowing import narrow_numbers, narrow_op, narrow_pass, needs_doubles
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Record, address_of, copy_bytes, pointer, records
from augkit.plan.tables import BUFFER, BYTES_BEFORE_EDGES, EDGE_BYTES, JOB, OP, PASS, Plan

# The parts of an upload. All but the pixels are the kernels' arguments, in this order.
JOBS, PASSES, OPS, BUFFERS, NUMBERS, DOUBLES, WORKS, PIXELS = range(8)

_op_at = records(OP)
_JOB, _PASS, _OP, _BUFFER, _WORK = (table.itemsize for table in (JOB, PASS, OP, BUFFER, laying.WORK))


class Layout:
    """Where all goes for some jobs of a plan. `mirrors` are sorted, and kept by the caller."""

    def __init__(self, plan: Plan, first_job: int, stop_job: int, mirrors: np.ndarray) -> None:
        given = plan.jobs, plan.passes, plan.ops, plan.buffers, plan.numbers, mirrors
        most_turns = int(plan.jobs["pass_count"].max(initial=0))
        launches = np.empty(laying.ENTRIES * most_turns, laying.LAUNCH)
        self._tables = np.empty(len(plan.buffers), laying.PLACE), np.empty(2 * len(plan.passes), laying.WORK)
        addresses = map(address_of, (*self._tables, launches))
        self._words = np.array(
            [*map(address_of, given), *map(len, given), first_job, stop_job, *addresses, 0, 0, 0, 0], np.int64
        )
        laying.lay_out.call(address_of(self._words))
        count, pixel_bytes, self.scratch_bytes, self.zeroed_bytes = self._words[-4:].tolist()
        rows = enumerate(launches[:count].tolist())
        # The kernel, its first work, the number of its works, and its blocks.
        self.launches = [(index % laying.ENTRIES, *launch) for index, launch in rows if launch[1]]
        self._work_count = sum(launch[2] for launch in self.launches)
        sizes = [table.nbytes for table in given[:5]]
        self.offsets, self.upload_bytes = laying.packed(
            [*sizes, plan.numbers.nbytes, self._work_count * _WORK, pixel_bytes]
        )

    def pack(self, pinned: Address, device: Address, scratch: Address) -> None:
        """`pinned` is going to be copied to `device`."""
        parts, layout = np.array(self.offsets, np.int64) + pinned, address_of(self._words)
        pack_tables.call(layout, address_of(parts), self._work_count, device + self.offsets[PIXELS], scratch)
        pack_pixels.call(layout, pinned + self.offsets[PIXELS])


@compiled(void(int64, int64, int64, int64, int64), bookkeeping=True)
def pack_tables(
    address: Address, parts_at: Address, work_count: int, pixels: Address, scratch: Address
) -> None:
    layout, parts = layout_at(address, 0), pointer(parts_at, np.int64)
    copy_bytes(parts[JOBS], layout.jobs, layout.job_count * _JOB)
    copy_bytes(parts[OPS], layout.ops, layout.op_count * _OP)
    copy_bytes(parts[BUFFERS], layout.buffers, layout.buffer_count * _BUFFER)
    copy_bytes(parts[DOUBLES], layout.numbers, layout.number_count * 8)
    copy_bytes(parts[WORKS], layout.works, work_count * _WORK)
    narrow_numbers(parts[NUMBERS], layout.numbers, layout.number_count)
    for index in range(layout.op_count):
        narrow_op(_op_at(parts[OPS], index))
    for index in range(work_count):
        work = work_at(parts[WORKS], index)
        work.memory += scratch if work.memory else 0
    for number in range(layout.first_job, layout.stop_job):
        job = job_at(layout.jobs, number)
        for index in range(job.first_pass, job.first_pass + job.pass_count):
            step = pass_at(layout.passes, index)
            size = BYTES_BEFORE_EDGES + step.edge_count * EDGE_BYTES
            copy_bytes(parts[PASSES] + index * _PASS, layout.passes + index * _PASS, size)
            if not needs_doubles(step):
                narrow_pass(pass_at(parts[PASSES], index))
        for index in range(job.first_buffer, job.first_buffer + job.buffer_count):
            _relocate(buffer_at(parts[BUFFERS], index), place_at(layout.places, index), pixels, scratch)


@helper
def _relocate(buffer: Record, place: Record, pixels: Address, scratch: Address) -> None:
    """In the upload and in scratch memory, only a buffer's needed part has a place."""
    if place.home == Home.DEVICE:
        buffer.address = place.offset
        return
    needed, pixel = buffer.needed, buffer.channels * buffer.item_size
    start = place.offset + (pixels if place.home == Home.UPLOAD else scratch)
    buffer.row_stride = (needed.right - needed.left) * pixel
    buffer.repeat_stride = (needed.bottom - needed.top) * buffer.row_stride
    buffer.address = start - needed.top * buffer.row_stride - needed.left * pixel


@compiled(void(int64, int64), bookkeeping=True)
def pack_pixels(address: Address, pixels: Address) -> None:
    layout = layout_at(address, 0)
    for number in range(layout.first_job, layout.stop_job):
        job = job_at(layout.jobs, number)
        for index in range(job.first_buffer, job.first_buffer + job.buffer_count):
            buffer, place = buffer_at(layout.buffers, index), place_at(layout.places, index)
            needed, pixel = buffer.needed, buffer.channels * buffer.item_size
            row = (needed.right - needed.left) * pixel
            if place.home != Home.UPLOAD or row <= 0 or needed.bottom <= needed.top:
                continue
            source, rows = (
                buffer.address + needed.top * buffer.row_stride + needed.left * pixel,
                needed.bottom - needed.top,
            )
            if row == buffer.row_stride:
                row, rows = row * rows, 1
            for picture in range(1 + buffer.repeats):
                to, start = pixels + place.offset + picture * rows * row, source + picture * buffer.repeat_stride
                for y in range(rows):
                    copy_bytes(to + y * row, start + y * buffer.row_stride, row)
