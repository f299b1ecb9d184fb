"""What the formats have in common: choosing the fields that they hold, and encoding pictures."""

import io
from abc import ABC, abstractmethod
from argparse import Namespace
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from augkit import fields as F
from augkit.errors import ConfigError, DataError
from augkit.fields.boxes import to_corners
from augkit.graph.types import Type

Sample = Mapping[str, Any]
MOST_CLASSES = 100_000  # every label up to the largest gets a folder or a category


class Writer(ABC):
    """`held` names the fields that it writes, and `image` is the first picture among them."""

    def __init__(self, types: Mapping[str, Type], source: Any, options: Namespace) -> None:
        self.types, self.options = types, options
        self.held: list[str] = []
        self.classes = [str(name) for name in getattr(source, "classes", None) or ()]
        self.suffix = ".png" if options.images == "png" else ".jpg"
        if (image := self.hold(F.Image, is_storable, "image" if "image" in types else None)) is None:
            found = ", ".join(f"{name} is {kind}" for name, kind in types.items() if kind.is_image)
            raise ConfigError(
                f"export needs one image of 1, 3 or 4 channels, but {found or 'there is none'}."
            )
        self.image = image

    def hold(
        self, field: type[F.Field], test: Callable[[Type], bool] = bool, name: str | None = None
    ) -> str | None:
        """Take on the first such field that is not held yet."""
        for key, kind in self.types.items():
            if isinstance(kind.field, field) and key not in self.held and name in (None, key) and test(kind):
                self.held.append(key)
                return key
        return None

    @abstractmethod
    def open(self, folder: Path) -> AbstractContextManager[None]:
        """Samples are written inside it. Leaving it without an error completes the files."""

    @abstractmethod
    def encode(self, number: int, sample: Sample) -> Any:
        """The work on one sample that several threads may do at once."""

    @abstractmethod
    def add(self, encoded: Any) -> None:
        """The rest, in the samples' order."""

    @abstractmethod
    def source(self, folder: Path) -> dict[str, Any]:
        """The config of the source that reads the files back."""

    def fields(self) -> dict[str, F.Field]:
        """What that source cannot know, for the pipeline's `fields`."""
        color = {1: "gray", 4: "rgba"}.get(self.types[self.image].channels)
        return {"image": F.Image(color)} if color else {}

    def picture(self, sample: Sample, key: str) -> bytes:
        pixels, kind = sample[key], self.types[key]
        if kind.channels == 4 and self.options.images == "jpeg":
            raise ConfigError(f"JPEG cannot hold the four channels of field {key!r}. Use --images png.")
        if getattr(kind.field, "color", None) == "bgr" and kind.channels > 1:
            pixels = pixels[..., [2, 1, 0, 3][: kind.channels]]
        if self.options.images == "png":
            return _file(pixels, "PNG")
        return _file(pixels, "JPEG", quality=self.options.quality, subsampling=0)

    def corners(self, sample: Sample, key: str) -> np.ndarray:
        """Boxes as left, top, right and bottom, in pixels."""
        field = self.types[key].field
        assert isinstance(field, F.Boxes)
        corners = to_corners(sample[key].astype(np.float64), field.format)
        return corners * np.tile(self.width_and_height(sample), 2) if field.normalized else corners

    def width_and_height(self, sample: Sample) -> tuple[int, int]:
        return sample[self.image].shape[1::-1]


def is_storable(image: Type) -> bool:
    return not image.is_stack and image.channels in (1, 3, 4)


def is_whole(kind: Type) -> bool:
    return np.dtype(kind.dtype).kind in "biu"


def is_index_mask(mask: Type) -> bool:
    return is_whole(mask) and (mask.channels == 1 or (mask.channels == 3 and mask.dtype == "uint8"))


def mask_file(mask: np.ndarray, key: str) -> bytes:
    low, high = int(mask.min()), int(mask.max())
    if low < 0 or high > np.iinfo(np.uint16).max:
        raise DataError(f"a PNG holds 0 to 65535, but this mask runs from {low} to {high}.", field=key)
    return _file(mask.astype(np.uint16 if high > 255 or mask.dtype == np.uint16 else np.uint8), "PNG")


def class_number(label: Any, key: str) -> int:
    if not 0 <= label < MOST_CLASSES:
        raise DataError(f"this format holds classes from 0 to {MOST_CLASSES - 1:,}, not {label}.", field=key)
    return int(label)


def _file(pixels: np.ndarray, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels).save(file, kind, **options)
    return file.getvalue()
