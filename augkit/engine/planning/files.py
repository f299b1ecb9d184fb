"""What a workspace knows of the image files that its links stand for."""

from functools import cached_property

import numpy as np
from numba import int64, void

from augkit.backends.pool import Pool
from augkit.codecs.jpeg.batch import SIZE, WORDS, JpegBatch
from augkit.codecs.jpeg.structures import FILE
from augkit.engine.planning.records import instruction_at, link_at, machine_at
from augkit.fields import Field
from augkit.native.jit import compiled
from augkit.native.memory import Address, address_of, copy_bytes, records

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
        self._seen: set[int] = set()  # the links of which windows have been decoded
        self._kept_bytes = 0
        self._files_seen = self._excess = 0  # over all batches: the area of windows, less that of their files

    @cached_property
    def table(self) -> np.ndarray:
        """By link, the rows that `jpegs` has read. Those of links that hold an `Encoded` have the size 0."""
        return np.zeros((self._link_count, WORDS), np.int64)

    def clear(self) -> None:
        if self.jpegs:
            self.jpegs.clear()
        self.drafts.clear()
        self._seen.clear()
        self._kept_bytes = 0

    def bind(self, machine: Address, index: int, rows: np.ndarray, channels: int) -> None:
        """Note a row for each sample's link of an input, which gets its size from it."""
        _bind.call(machine, index, address_of(rows), len(rows), channels, address_of(self.table))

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
    def has_windows(self) -> bool:
        return bool(self._seen)

    @property
    def keeps(self) -> bool:
        """Whether several plans read so much of a file, as a mosaic's do, that it pays to decode it whole."""
        return self._excess > 0 and self._files_seen >= _ENOUGH_FILES

    def note_windows(self, links: list[int], areas: list[int], decoded_area: int) -> None:
        """`areas` are those of the whole pictures."""
        new = {link: area for link, area in zip(links, areas, strict=True) if link not in self._seen}
        self._seen.update(new)
        self._files_seen += len(new)
        self._excess += decoded_area - sum(new.values())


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
