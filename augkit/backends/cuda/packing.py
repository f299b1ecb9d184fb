"""Write a plan that has been laid out into pinned memory, as the kernels will read it on the device."""

import struct
from array import array
from operator import mul

import numpy as np
from numba import int64, void

from augkit.backends.cuda import layout as laying
from augkit.backends.cuda.layout import Home, buffer_at, job_at, layout_at, op_at, pass_at, place_at, work_at
from augkit.backends.cuda.narrowing import narrow_numbers, narrow_op, narrow_pass, needs_doubles
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Record, address_of, copy_bytes, pointer
from augkit.plan.tables import BUFFER, BYTES_BEFORE_EDGES, EDGE_BYTES, JOB, OP, PASS, TABLES, Plan

# The parts of an upload. All but the pixels are the kernels' arguments, in this order.
JOBS, PASSES, OPS, BUFFERS, NUMBERS, DOUBLES, WORKS, PIXELS = range(8)

_JOB, _PASS, _OP, _BUFFER, _WORK = (table.itemsize for table in (JOB, PASS, OP, BUFFER, laying.WORK))
_PLACE, _LAUNCH = laying.PLACE.itemsize, laying.LAUNCH.itemsize
_LAUNCHES = struct.Struct(f"{_LAUNCH // 8}q")


class Layout:
    """Where all goes for some jobs of a plan. `mirrors` are sorted, and kept by the caller."""

    def __init__(self, plan: Plan, first_job: int, stop_job: int, mirrors: np.ndarray) -> None:
        _, passes, _, buffers, numbers = used = plan.header[: len(TABLES)]
        # The places, the works, and the launches. No job has more turns than there are passes.
        (_, works_at, launches_at), size = laying.packed(
            [buffers * _PLACE, 2 * passes * _WORK, laying.ENTRIES * passes * _LAUNCH]
        )
        self._tables = np.empty(size, np.uint8)
        start = address_of(self._tables)
        given = address_of(mirrors), len(mirrors), first_job, stop_job
        tables, found = (start, start + works_at, start + launches_at), [0] * len(laying.FOUND)
        self._words = plan.header + array("q", (*given, *tables, *found))
        self._address, _ = self._words.buffer_info()
        laying.lay_out.call(self._address)
        found = self._words[-len(found) :].tolist()
        self.checks_ranges, count, pixel_bytes, self.scratch_bytes, self.zeroed_bytes = found
        rows = _LAUNCHES.iter_unpack(self._tables.data[launches_at : launches_at + count * _LAUNCH])
        # The kernel, its first work, the number of its works, and its blocks.
        self.launches = [(index % laying.ENTRIES, *launch) for index, launch in enumerate(rows) if launch[1]]
        self._work_count = sum(launch[2] for launch in self.launches)
        sizes = map(mul, used, (_JOB, _PASS, _OP, _BUFFER, 8))
        self.offsets, self.upload_bytes = laying.packed(
            [*sizes, 8 * numbers, self._work_count * _WORK, pixel_bytes]
        )

    def pack(self, pinned: Address, device: Address, scratch: Address) -> None:
        """`pinned` is going to be copied to `device`."""
        parts, pixels = array("q", [pinned + offset for offset in self.offsets]), self.offsets[PIXELS]
        pack_tables.call(self._address, parts.buffer_info()[0], self._work_count, device + pixels, scratch)
        pack_pixels.call(self._address, pinned + pixels)


@compiled(void(int64, int64, int64, int64, int64), bookkeeping=True)
def pack_tables(
    address: Address, parts_at: Address, work_count: int, pixels: Address, scratch: Address
) -> None:
    layout, parts = layout_at(address, 0), pointer(parts_at, np.int64)
    copy_bytes(parts[JOBS], layout.jobs, layout.jobs_used * _JOB)
    copy_bytes(parts[OPS], layout.ops, layout.ops_used * _OP)
    copy_bytes(parts[BUFFERS], layout.buffers, layout.buffers_used * _BUFFER)
    copy_bytes(parts[DOUBLES], layout.numbers, layout.numbers_used * 8)
    copy_bytes(parts[WORKS], layout.works, work_count * _WORK)
    narrow_numbers(parts[NUMBERS], layout.numbers, layout.numbers_used)
    for index in range(layout.ops_used):
        narrow_op(op_at(parts[OPS], index))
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
                to = pixels + place.offset + picture * rows * row
                start = source + picture * buffer.repeat_stride
                for y in range(rows):
                    copy_bytes(to + y * row, start + y * buffer.row_stride, row)
