"""What every opened image file can do."""

import warnings
from abc import ABC, abstractmethod

import numpy as np

from augkit import limits
from augkit.codecs.orientation import Orientation
from augkit.errors import DataError
from augkit.fields import Field
from augkit.fields.inference import FileValue

SKIP_IT = 'Replace the file, or leave it out with Loader(on_error="skip").'


class Encoded(FileValue, ABC):
    """An image file in memory, of which only the header has been read.

    It never changes, so threads may share it. `shape` and `dtype` are those of `decode()`: upright, H×W×C
    for an image, and H×W for a mask or a raster with one channel.
    """

    __slots__ = ("data", "dtype", "field", "name", "orientation", "shape")

    data: bytes
    field: Field
    name: str | None
    shape: tuple[int, ...]
    dtype: str
    orientation: Orientation  # how decoding turns the stored pixels

    @abstractmethod
    def decode(self) -> np.ndarray:
        """All pixels, as a new C-contiguous array."""

    def decode_window(self, left: int, top: int, right: int, bottom: int) -> tuple[np.ndarray, int, int]:
        """A C-contiguous array that covers at least the window's part of the image, and its left and top.

        Inside the window, the pixels are those of `decode()`. Columns beside it may differ slightly.
        """
        return self.decode(), 0, 0

    def can_reduce(self, factor: int) -> bool:
        """Whether the file has a short cut to `decode_reduced`."""
        return False

    def decode_reduced(self, factor: int) -> np.ndarray:
        """The image at 1/2, 1/4 or 1/8 of its size, rounded up.

        Pixel `i` stands for the pixels from `i * factor` to `(i + 1) * factor` of `decode()`.
        """
        pixels = self.decode()
        rows, columns = (np.arange(0, side, factor) for side in pixels.shape[:2])
        sums = np.add.reduceat(np.add.reduceat(pixels, rows, 0, np.float64), columns, 1)
        areas = np.outer(np.diff(rows, append=pixels.shape[0]), np.diff(columns, append=pixels.shape[1]))
        means = (sums.T / areas.T).T
        return np.ascontiguousarray(means if pixels.dtype.kind == "f" else np.rint(means), pixels.dtype)

    def __repr__(self) -> str:
        return f"<encoded {self.dtype} {'×'.join(map(str, self.shape))}, {self.name or 'from bytes'}>"


def check_size(height: int, width: int, name: str | None) -> None:
    """Refuse a header's size before anything is allocated for it."""
    if height < 1 or width < 1:
        raise damaged(f"its header claims {height}×{width} pixels", name)
    if height * width > limits.max_pixels():
        raise DataError(
            f"the header claims {height}×{width} pixels, over the limit of {limits.max_pixels():,}. "
            + limits.REMEDY,
            file=name,
        )


def warn_of_lossy_mask() -> None:
    """It names no file, so that Python shows it once and not for every sample."""
    warnings.warn(
        "a mask is stored as JPEG or with another lossy compression, which invents classes along its edges. "
        "Export the masks again as PNG from the tool that drew them; converting these files keeps the "
        "damage. If its values are amounts and not classes, declare it as ak.Raster().",
        stacklevel=1,
    )


def damaged(cause: object, name: str | None) -> DataError:
    return DataError(f"the image is damaged or truncated ({cause}). {SKIP_IT}", file=name)
