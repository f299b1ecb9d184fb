"""What every opened image file can do."""

from abc import ABC, abstractmethod

import numpy as np

from augkit import limits
from augkit.codecs.orientation import Orientation
from augkit.errors import DataError
from augkit.fields import Field

SKIP_IT = 'Replace the file, or leave it out with Loader(on_error="skip").'


class Encoded(ABC):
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

    def decode_reduced(self, factor: int) -> np.ndarray | None:
        """The image at 1/2, 1/4 or 1/8 of its size, rounded up, or None if the file has no such short cut.

        Pixel `i` stands for the pixels from `i * factor` to `(i + 1) * factor` of `decode()`.
        """
        return None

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


def damaged(cause: object, name: str | None) -> DataError:
    return DataError(f"the image is damaged or truncated ({cause}). {SKIP_IT}", file=name)
