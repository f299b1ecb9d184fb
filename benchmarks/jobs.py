"""The four jobs that every benchmark runs. Each ends in a normalized float32 batch.

Samples are plain dicts of bytes and NumPy arrays, so that other libraries can be given the same ones.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import augkit as ak
from augkit import augmentations as A

OBJECTS = 7
TILE = 32

Sample = dict[str, Any]


def find_photos(folder: str | Path, count: int | None = None) -> list[Path]:
    """The RGB JPEGs under a folder, in the order of their paths."""

    def is_rgb_jpeg(path: Path) -> bool:
        if path.suffix.lower() not in (".jpg", ".jpeg") or path.name.startswith("."):
            return False
        with Image.open(path) as image:
            return image.format == "JPEG" and image.mode == "RGB"

    photos = list(islice(filter(is_rgb_jpeg, sorted(Path(folder).rglob("*"))), count))
    if not photos:
        raise SystemExit(f"There are no RGB JPEG files under {folder}.")
    return photos


def _decode(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        return np.array(image)


def _encoded(photos: Sequence[Path]) -> Iterator[Sample]:
    return ({"image": path.read_bytes()} for path in photos)


def _decoded(photos: Sequence[Path]) -> Iterator[Sample]:
    return ({"image": _decode(path)} for path in photos)


def _annotated(photos: Sequence[Path]) -> Iterator[Sample]:
    """Each object is an ellipse in a box whose sides are a tenth to a half of the photo's."""
    rng = np.random.default_rng(0)
    for image in map(_decode, photos):
        height, width = image.shape[:2]
        sides = rng.uniform(0.1, 0.5, (OBJECTS, 2)) * (width, height)
        corners = rng.uniform(0, 1, (OBJECTS, 2)) * ((width, height) - sides)
        y, x = np.ogrid[0.5:height, 0.5:width]
        masks = [
            ((x - left) / w - 0.5) ** 2 + ((y - top) / h - 0.5) ** 2 <= 0.25
            for (left, top), (w, h) in zip(corners, sides, strict=True)
        ]
        yield {
            "image": image,
            "boxes": np.hstack([corners, corners + sides]).astype(np.float32),
            "labels": rng.integers(0, 80, OBJECTS),
            "masks": np.array(masks, np.uint8),
        }


def _tiles(photos: Sequence[Path]) -> Iterator[Sample]:
    """Up to 32 tiles of each photo, and 2,048 in all: in so short an epoch, its start counts too."""
    tiles = (tile for image in map(_decode, photos) for tile in islice(_cut_up(image), 32))
    return ({"image": tile.copy()} for tile in islice(tiles, 2048))


def _cut_up(image: np.ndarray) -> Iterator[np.ndarray]:
    rows, columns = (range(0, side - TILE + 1, TILE) for side in image.shape[:2])
    return (image[top : top + TILE, left : left + TILE] for top in rows for left in columns)


@dataclass(frozen=True)
class Job:
    batch_size: int
    size: int  # of the output's sides
    read: Callable[[Sequence[Path]], Iterator[Sample]]
    steps: Callable[[], list[Any]]

    def samples(self, photos: Sequence[Path], count: int | None = None) -> list[Sample]:
        """By default, all that the photos give. A larger `count` goes round them again."""
        samples = self.read(photos)
        return list(samples if count is None else islice(cycle(samples), count))

    def pipeline(self, **arguments: Any) -> ak.Pipeline:
        return ak.Pipeline(self.steps(), seed=0, **arguments)

    def loader(self, samples: Sequence[Sample], **arguments: Any) -> ak.Loader:
        return ak.Loader(samples, self.pipeline(), **{"batch_size": self.batch_size, **arguments})


def _classify() -> list[Any]:
    return [A.random_resized_crop(size=224), A.horizontal_flip(), A.normalize()]


def _heavy() -> list[Any]:
    return [
        A.random_resized_crop(size=224),
        A.horizontal_flip(),
        A.rotate(degrees=15, interpolation="bilinear", p=0.5),
        A.color_jitter(brightness=0.4, contrast=0.4, saturation=0.4, hue=0.1, p=0.8),
        A.grayscale(p=0.2),
        A.normalize(),
        A.erasing(p=0.25),
    ]


def _instances() -> list[Any]:
    return [
        A.horizontal_flip(),
        A.random_scale(scale_limit=(-0.5, 1)),
        A.random_crop(size=512, pad_if_needed=True),
        A.normalize(),
    ]


def _small() -> list[Any]:
    return [A.pad(padding=4), A.random_crop(size=TILE), A.horizontal_flip(), A.erasing(), A.normalize()]


JOBS = {
    "classify": Job(32, 224, _encoded, _classify),
    "heavy": Job(32, 224, _decoded, _heavy),
    "instances": Job(32, 512, _annotated, _instances),
    "small": Job(256, TILE, _tiles, _small),
}
