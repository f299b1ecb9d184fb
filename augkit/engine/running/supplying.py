"""On the CPU, decode each ordinary JPEG just before its job, within the call that runs the plan.

So the GIL is not taken between files, and the job finds the pixels in the processor's cache.
"""

from array import array

import numpy as np
from numba import int64, void

from augkit.backends import cpu
from augkit.backends.cpu.driver import SUPPLIER
from augkit.codecs.jpeg.batch import JpegBatch
from augkit.codecs.jpeg.ordinary import decode_file
from augkit.codecs.jpeg.structures import FILE
from augkit.engine.fusing.decodes import Decodes
from augkit.native.jit import compiled
from augkit.native.memory import Address, pointer, records
from augkit.plan.tables import BUFFER, Plan

_WORDS = ("next", "count", "jobs", "files", "setup", "state", "memory", "room")
DECODER = np.dtype([*SUPPLIER.descr, *((name, "i8") for name in _WORDS)])
_NEXT = len(SUPPLIER.descr)
_decoder_at, _file_at, _buffer_at = records(DECODER), records(FILE), records(BUFFER)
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


def run_supplied(plan: Plan, first_job: int, decodes: Decodes, first_row: int, jpegs: JpegBatch) -> int:
    """Run the plan up to the first job whose row must be decoded by itself. Returns the rows that it did."""
    tables = decodes.jobs_address, decodes.rows_address
    decoder = array("q", (supply.address, 0, first_row, decodes.count, *tables, *jpegs.for_one_window()))
    cpu.run(plan, first_job, None, decoder.buffer_info()[0])
    return decoder[_NEXT] - first_row
