"""What a workspace knows of the image files that its links stand for."""

import numpy as np

from augkit.backends.pool import Pool
from augkit.codecs.jpeg.batch import SIZE, WORDS, JpegBatch
from augkit.fields import Field

MOST_KEPT_BYTES = 256 * 10**6  # of pictures that one batch keeps whole, because it reads them several times
_ENOUGH_FILES = 8  # to judge a pipeline by


class Files:
    def __init__(self) -> None:
        self.fields: dict[int, Field] = {}  # by instruction: the inputs that last came as files
        self.jpegs: JpegBatch | None = None
        self.pool = Pool()  # for pixels, which are decoded on the host whatever the device
        self._table = np.zeros((0, WORDS), np.int64)  # by link
        self._bound: list[np.ndarray] = []
        self._seen: set[int] = set()  # the links of which windows have been decoded
        self._kept_bytes = 0
        self._files_seen = self._excess = 0  # over all batches: the area of windows, less that of their files

    def clear(self) -> None:
        for links in self._bound:
            self._table[links, SIZE] = 0
        if self.jpegs:
            self.jpegs.clear()
        self._bound, self._seen, self._kept_bytes = [], set(), 0

    def bind(self, links: np.ndarray, rows: np.ndarray, link_count: int) -> None:
        """Note the rows that `jpegs` has read for these links."""
        if not len(self._table):
            self._table = np.zeros((link_count, WORDS), np.int64)
        self._table[links] = rows
        self._bound.append(links)

    def rows(self, links: np.ndarray) -> np.ndarray:
        """A copy. Those of links that hold an `Encoded` have the size 0."""
        return self._table.take(links, 0) if self._bound else np.zeros((len(links), WORDS), np.int64)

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
