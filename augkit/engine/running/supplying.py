"""On the CPU, decode each ordinary JPEG just before its job, within the call that runs the plan.

So the GIL is not taken between files, and the job finds the pixels in the processor's cache.
"""

import numpy as np
from numba import int64, void

from augkit.backends import cpu
from augkit.backends.cpu.driver import SUPPLIER
from augkit.codecs.jpeg.batch import JpegBatch
from augkit.codecs.jpeg.ordinary import decode_file
from augkit.codecs.jpeg.structures import FILE
from augkit.native.jit import compiled
from augkit.native.memory import Address, address_of, pointer, records
from augkit.plan.tables import BUFFER, Plan

_WORDS = ("next", "count", "jobs", "files", "setup", "state", "memory", "room")
_DECODER = np.dtype([*SUPPLIER.descr, *((name, "i8") for name in _WORDS)])
_NEXT = len(SUPPLIER.descr)
_decoder_at, _file_at, _buffer_at = records(_DECODER), records(FILE), records(BUFFER)
_FILE_BYTES = FILE.itemsize


@compiled(void(int64, int64, int64), bookkeeping=True)
def supply(address: Address, job: int, source: Address) -> None:
    """A job that is run again, as after a kernel was missing, still has its pixels."""
    decoder = _decoder_at(address, 0)
    if decoder.next == decoder.count or pointer(decoder.jobs, np.int64)[decoder.next] != job:
        return
    at = decoder.files + decoder.next * _FILE_BYTES
    if decode_file(at, decoder.setup, decoder.state, decoder.memory, decoder.room):
        file, buffer = _file_at(at, 0), _buffer_at(source, 0)
        buffer.address, buffer.row_stride = file.origin, file.row_stride
        decoder.next += 1
    else:
        decoder.declines = 1


def run_supplied(plan: Plan, first_job: int, jobs: np.ndarray, rows: np.ndarray, jpegs: JpegBatch) -> int:
    """Run the plan up to the first of `jobs` whose row must be decoded by itself. Returns the rows done."""
    tables = address_of(jobs), address_of(rows)
    decoder = np.array([supply.address, 0, 0, len(jobs), *tables, *jpegs.for_one_window()], np.int64)
    cpu.run(plan, first_job, None, address_of(decoder))
    return int(decoder[_NEXT])
