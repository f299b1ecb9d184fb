"""YOLO's format: a text file for each image, with a row of normalized numbers for each object."""

import re
from typing import Any, NamedTuple

import numpy as np

from augkit import fields as F
from augkit.errors import ConfigError
from augkit.sources.alignment import Frame, check_orientation, object_fields
from augkit.sources.arguments import check_flags
from augkit.sources.base import IndexedSource
from augkit.sources.packed import PackedStrings
from augkit.sources.run_lengths import paint, polygon_runs
from augkit.sources.yolo.config import YoloConfig
from augkit.storage.files import Location
from augkit.storage.listing import is_file, locate, stem
from augkit.storage.text import Classes, at_line, class_names, lines, parse_number, read_text
from augkit.terminal import track

_LAST_IMAGES_FOLDER = re.compile(r"(.*)/(images|Images|JPEGImages)/")
_LOWEST, _HIGHEST = -1, 2  # a coordinate may be sloppy, but one beyond these is not normalized
_VISIBLE = 2


def yolo(
    root: Location,
    *,
    split: str | None = None,
    masks: bool = False,
    keypoints: bool = False,
    polygons: bool = False,
    classes: Classes | None = None,
    orientation: str | None = None,
) -> "Yolo":
    """The images of a YOLO dataset, with `boxes` in pixels and `labels`.

    `root` is the dataset's YAML file or its folder. `split` is "train" by default, if there are splits.
    `masks` and `polygons` need segmentation rows, and `keypoints` pose rows. `orientation` says whether
    images with an EXIF orientation were annotated "upright", as YOLO's tools do, or as "stored".
    """
    check_flags(masks=masks, keypoints=keypoints, polygons=polygons)
    check_orientation(orientation)
    config = YoloConfig(locate(root, "root"))
    names = config.classes() if classes is None else class_names(classes)
    count, numbers, pairs = config.keypoints()
    if keypoints and not count:
        raise ConfigError(f"keypoints=True, but {config.path or config.folder} has no kpt_shape.")
    points = F.Keypoints(pairs, dtype="float32", shape=(None, count, 3))
    fields = object_fields(masks=masks, polygons=polygons, keypoints=points if keypoints else None)
    images = PackedStrings(track(config.images(None if split is None else str(split)), "Listing images"))
    if not any(is_file(path) for image in images for path in _label_paths(image)):
        example = f", such as {_label_paths(images[0])[0]}" if len(images) else ""
        raise ConfigError(
            f"No image of this split has a label file{example}. For images without labels, use image_folder."
        )
    return Yolo(images, names, fields, (count, numbers), points.flip_pairs, orientation)


class Row(NamedTuple):
    """One object, still normalized."""

    label: int
    corners: np.ndarray  # 2×2
    ring: np.ndarray | None
    keypoints: np.ndarray | None


class Yolo(IndexedSource):
    fields: dict[str, F.Field]
    classes: tuple[str, ...]

    def __init__(
        self,
        images: PackedStrings,
        classes: tuple[str, ...],
        fields: dict[str, F.Field],
        keypoint_shape: tuple[int, int],
        flip_pairs: tuple[tuple[int, int], ...],
        orientation: str | None,
    ) -> None:
        self._images, self.classes, self.fields = images, classes, fields
        self._keypoint_shape, self._flip_pairs, self._orientation = keypoint_shape, flip_pairs, orientation

    def __len__(self) -> int:
        return len(self._images)

    def _read(self, index: int) -> dict[str, Any]:
        frame = Frame(self._images[index], self._orientation)
        height, width = frame.size
        rows = self._rows(self._images[index])
        corners = np.array([row.corners for row in rows]).reshape(-1, 2, 2) * (width, height)
        found: dict[str, Any] = {
            "boxes": corners.reshape(-1, 4).astype(np.float32),
            "labels": np.array([row.label for row in rows], np.int64),
        }
        rings = [row.ring * (width, height) for row in rows if row.ring is not None]
        if "masks" in self.fields:
            found["masks"] = np.zeros((len(rows), height, width), np.uint8)
            for ring, mask in zip(rings, found["masks"], strict=True):
                paint(polygon_runs([ring], height, width), mask)
        if "polygons" in self.fields:
            found["polygons"] = [[ring.astype(np.float32)] for ring in rings]
        if "keypoints" in self.fields:
            points = np.array([row.keypoints for row in rows]).reshape(-1, self._keypoint_shape[0], 3)
            found["keypoints"] = (points * (width, height, 1)).astype(np.float32)
        return frame.sample(found, self._flip_pairs)

    def describe(self, index: int) -> str:
        return self._images[index]

    def _rows(self, image: str) -> list[Row]:
        """An image without a label file has no objects."""
        path, rows = next(filter(is_file, _label_paths(image)), None), []
        for number, line in lines(read_text(path)) if path else ():
            try:
                if row := line.partition("#")[0].strip(" ,;"):
                    rows.append(self._row(_numbers(row)))
            except ValueError as error:
                raise at_line(str(path), number, str(error)) from None
        return rows

    def _row(self, numbers: np.ndarray) -> Row:
        label, values = numbers[0], numbers[1:]
        count, each = self._keypoint_shape
        is_polygon = not count and len(values) >= 6 and len(values) % 2 == 0
        if not is_polygon and len(values) != 4 + count * each:
            expected = (
                f"a box and {count}×{each} for keypoints" if count else "4 for a box, or 3 or more x y pairs"
            )
            raise ValueError(
                f"the class is followed by {len(values)} numbers, and must be by {expected}. Remove any "
                "confidence or track id; keypoints need kpt_shape in the YAML file."
            )
        if label % 1 or not 0 <= label < len(self.classes):
            raise ValueError(
                f"{label:g} is not a class: the {len(self.classes)} names have the ids 0 to "
                f"{len(self.classes) - 1}. Correct the row or the names."
            )
        if not self.classes[int(label)]:
            raise ValueError(f"the names skip the id {label:g}. Check that both count from the same number.")
        if is_polygon:
            ring = _normalized(values).reshape(-1, 2)
            return Row(int(label), np.array([ring.min(axis=0), ring.max(axis=0)]), ring, None)
        if "masks" in self.fields or "polygons" in self.fields:
            raise ValueError("this is a box, not a polygon. Read the dataset without masks and polygons.")
        centre, size = _normalized(values[:4]).reshape(2, 2)
        if size.min() < 0:
            raise ValueError(
                "the box has a negative side. A row is: class, centre x, centre y, width, height."
            )
        points = _keypoints(values[4:].reshape(count, each)) if count else None
        return Row(int(label), np.array([centre - size / 2, centre + size / 2]), None, points)


def _label_paths(image: str) -> list[str]:
    """Under `labels` in place of `images`, or else beside the image."""
    beside = stem(image) + ".txt"
    return list(dict.fromkeys([_LAST_IMAGES_FOLDER.sub(r"\1/labels/", beside, count=1), beside]))


def _numbers(line: str) -> np.ndarray:
    words = [word.rstrip(",") for word in line.replace(";", " ").split()]
    if len(words) == 1:  # with nothing else between the numbers, a comma is no decimal mark
        words = words[0].split(",")
    return np.array([parse_number(word) for word in words or [line]])


def _normalized(values: np.ndarray) -> np.ndarray:
    if len(wrong := values[(values < _LOWEST) | (values > _HIGHEST)]):
        raise ValueError(
            f"{wrong[0]:g} is not between 0 and 1. Divide pixels by the image's width and height."
        )
    return values


def _keypoints(given: np.ndarray) -> np.ndarray:
    """Without a visibility, a keypoint that was not annotated is at (0, 0) or negative."""
    points = _normalized(given[:, :2])
    placed = (points >= 0).all(axis=1) & points.any(axis=1)
    return np.column_stack([points, given[:, 2] if given.shape[1] == 3 else placed * _VISIBLE])
