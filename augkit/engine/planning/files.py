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
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Record, address_of, copy_bytes, pointer, records

MOST_KEPT_BYTES = 256 * 10**6  # of pictures that one batch keeps whole, because it reads them several times
_ENOUGH_FILES = 8  # to judge a pipeline by
# Totals: all batches' files, their windows' area less their own, this batch, and the last one with windows.
_SEEN, _EXCESS, _BATCH, _NOTED = range(4)
_file_at, _FILE_BYTES = records(FILE), FILE.itemsize


class Files:
    def __init__(self, link_count: int) -> None:
        self.fields: dict[int, Field] = {}  # by instruction: the inputs that last came as files
        self.drafts: set[int] = set()  # the links whose field lets them be decoded at a reduced scale
        self.jpegs: JpegBatch | None = None
        self.pool = Pool()  # for pixels, which are decoded on the host whatever the device
        self._link_count = link_count
        self._kept_bytes = 0
        self._totals = array("q", (0, 0, 1, 0))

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

    @cached_property
    def notes(self) -> tuple[Address, Address]:
        """The last arguments of `note_windows`."""
        return self._last_seen.buffer_info()[0], self._totals.buffer_info()[0]

    @property
    def has_windows(self) -> bool:
        """Whether any have been noted in this batch."""
        return self._totals[_NOTED] == self._totals[_BATCH]

    def clear(self) -> None:
        if self.jpegs:
            self.jpegs.clear()
        self.drafts.clear()
        self._kept_bytes = 0
        self._totals[_BATCH] += 1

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
        return self._totals[_EXCESS] > 0 and self._totals[_SEEN] >= _ENOUGH_FILES


@helper
def size_link(machine: Record, link_id: int, file: Record, channels: int) -> None:
    link = link_at(machine.links, link_id)
    link.frame.height = link.frame.source_height = file.height
    link.frame.width = link.frame.source_width = file.width
    link.channels = channels


@compiled(void(int64, int64, int64, int64, int64, int64), bookkeeping=True)
def _bind(
    machine_address: Address, index: int, files: Address, count: int, channels: int, table: Address
) -> None:
    machine = machine_at(machine_address, 0)
    for row in range(count):
        link_id = row * machine.slots + instruction_at(machine.instructions, index).slot
        copy_bytes(table + link_id * _FILE_BYTES, files + row * _FILE_BYTES, _FILE_BYTES)
        size_link(machine, link_id, _file_at(files, row), channels)


@compiled(void(int64, int64, int64, int64, int64, int64), bookkeeping=True, both_ways=True)
def note_windows(
    machine_address: Address,
    ids: Address,
    rows: Address,
    count: int,
    last_seen_at: Address,
    totals_at: Address,
) -> None:
    """Each of the rows has the window that was decoded of its link."""
    last_seen, totals = pointer(last_seen_at, np.int64), pointer(totals_at, np.int64)
    batch = totals[_NOTED] = totals[_BATCH]
    for k in range(count):
        link_id, window = pointer(ids, np.int64)[k], _file_at(rows, k)
        frame = link_at(machine_at(machine_address, 0).links, link_id).frame
        totals[_EXCESS] += (window.right - window.left) * (window.bottom - window.top)
        if last_seen[link_id] != batch:
            last_seen[link_id] = batch
            totals[_SEEN] += 1
            totals[_EXCESS] -= frame.height * frame.width
