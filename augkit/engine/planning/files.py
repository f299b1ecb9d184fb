"""What a workspace knows of the image files that its links stand for."""

from array import array
from functools import cached_property

import numpy as np
from numba import int64, void

from augkit.backends.pool import Pool
from augkit.codecs.jpeg.batch import SIZE, WORDS, JpegBatch
from augkit.codecs.jpeg.structures import FILE
from augkit.engine.planning.records import instruction_at, link_at, machine_at
from augkit.fields import Field
from augkit.native.jit import compiled
from augkit.native.memory import Address, address_of, copy_bytes, pointer, records

MOST_KEPT_BYTES = 256 * 10**6  # of pictures that one batch keeps whole, because it reads them several times
_ENOUGH_FILES = 8  # to judge a pipeline by
_file_at, _FILE_BYTES = records(FILE), FILE.itemsize


class Files:
    def __init__(self, link_count: int) -> None:
        self.fields: dict[int, Field] = {}  # by instruction: the inputs that last came as files
        self.drafts: set[int] = set()  # the links whose field lets them be decoded at a reduced scale
        self.jpegs: JpegBatch | None = None
        self.pool = Pool()  # for pixels, which are decoded on the host whatever the device
        self._link_count = link_count
        self.has_windows = False  # whether any have been noted in this batch
        self._kept_bytes, self._batch = 0, 1
        self._totals = array("q", (0, 0))  # of all batches: files, and their windows' area less their own

    @cached_property
    def table(self) -> np.ndarray:
        """By link, the rows that `jpegs` has read. Those of links that hold an `Encoded` have the size 0."""
        return np.zeros((self._link_count, WORDS), np.int64)

    @cached_property
    def table_address(self) -> Address:
        return address_of(self.table)

    @cached_property
    def _last_seen(self) -> "array[int]":
        """By link, the last batch in which a window of it was noted."""
        return array("q", bytes(8 * self._link_count))

    def clear(self) -> None:
        if self.jpegs:
            self.jpegs.clear()
        self.drafts.clear()
        self.has_windows, self._kept_bytes, self._batch = False, 0, self._batch + 1

    def bind(self, machine: Address, index: int, rows: np.ndarray, channels: int) -> None:
        """Note a row for each sample's link of an input, which gets its size from it."""
        _bind.call(machine, index, address_of(rows), len(rows), channels, self.table_address)

    def bind_opened(self, links: np.ndarray, drafts: list[int]) -> None:
        """These links hold an `Encoded`."""
        self.table[links, SIZE] = 0
        self.drafts.update(drafts)

    def may_keep(self, size: int) -> bool:
        """If so, these bytes count as kept."""
        if self._kept_bytes + size > MOST_KEPT_BYTES:
            return False
        self._kept_bytes += size
        return True

    @property
    def keeps(self) -> bool:
        """Whether several plans read so much of a file, as a mosaic's do, that it pays to decode it whole."""
        files_seen, excess = self._totals
        return excess > 0 and files_seen >= _ENOUGH_FILES

    def note_windows(self, machine: Address, links: Address, rows: Address, count: int) -> None:
        """Each of the rows has the window that was decoded of its link."""
        tables = self._last_seen.buffer_info()[0], self._totals.buffer_info()[0]
        _note_windows.call(machine, links, rows, count, self._batch, *tables)
        self.has_windows = True


@compiled(void(int64, int64, int64, int64, int64, int64), bookkeeping=True)
def _bind(
    machine_address: Address, index: int, files: Address, count: int, channels: int, table: Address
) -> None:
    machine = machine_at(machine_address, 0)
    for row in range(count):
        link_id = row * machine.slots + instruction_at(machine.instructions, index).slot
        copy_bytes(table + link_id * _FILE_BYTES, files + row * _FILE_BYTES, _FILE_BYTES)
        link, file = link_at(machine.links, link_id), _file_at(files, row)
        link.frame.height = link.frame.source_height = file.height
        link.frame.width = link.frame.source_width = file.width
        link.channels = channels


@compiled(void(int64, int64, int64, int64, int64, int64, int64), bookkeeping=True)
def _note_windows(
    machine_address: Address,
    ids: Address,
    rows: Address,
    count: int,
    batch: int,
    last_seen_at: Address,
    totals_at: Address,
) -> None:
    last_seen, totals = pointer(last_seen_at, np.int64), pointer(totals_at, np.int64)
    for k in range(count):
        link_id, window = pointer(ids, np.int64)[k], _file_at(rows, k)
        frame = link_at(machine_at(machine_address, 0).links, link_id).frame
        totals[1] += (window.right - window.left) * (window.bottom - window.top)
        if last_seen[link_id] != batch:
            last_seen[link_id] = batch
            totals[0] += 1
            totals[1] -= frame.height * frame.width
