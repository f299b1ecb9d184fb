"""YOLO's format: a text file for each image, with a row of normalized numbers for each object."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from augkit import fields as F
from augkit.errors import ConfigError, DataError
from augkit.sources.accounting import Account
from augkit.sources.alignment import Frame, check_orientation, object_fields
from augkit.sources.arguments import check_flags
from augkit.sources.base import IndexedSource
from augkit.sources.packed import PackedStrings
from augkit.sources.rotation import rectangles_around
from augkit.sources.run_lengths import paint, polygon_runs
from augkit.sources.yolo import poses
from augkit.sources.yolo.config import YoloConfig
from augkit.sources.yolo.label_files import account_for_files, find_labels, read_unlisted, usual_paths
from augkit.storage.files import Location, read_file
from augkit.storage.listing import is_file, locate
from augkit.storage.text import Classes, TextFiles, at_line, class_names, lines, parse_number
from augkit.terminal import track

_LOWEST, _HIGHEST = -1, 2  # a coordinate may be sloppy, but one beyond these is not normalized
_PROBES = 32  # how many label files are looked at for pose rows


def yolo(
    root: Location,
    *,
    split: str | None = None,
    masks: bool = False,
    keypoints: bool = False,
    polygons: bool = False,
    rotated: bool = False,
    classes: Classes | None = None,
    orientation: str | None = None,
    encoding: str | None = None,
) -> "Yolo":
    """The images of a YOLO dataset, with `boxes` in pixels and `labels`.

    `root` is the dataset's YAML file or its folder. `split` is "train" by default, if there are splits.
    `masks` and `polygons` need segmentation rows, and `keypoints` pose rows. `rotated` reads rows of four
    corners as `rotated_boxes`, in place of `boxes`. `orientation` says whether
    images with an EXIF orientation were annotated "upright", as YOLO's tools do, or as "stored".
    `classes` has the names in label order, as a list or a text file.
    `encoding` is that of text files which are not Unicode.
    """
    check_flags(masks=masks, keypoints=keypoints, polygons=polygons, rotated=rotated)
    check_orientation(orientation)
    split = None if split is None else str(split)
    text = TextFiles(encoding)
    config = YoloConfig(locate(root, "root"), text)
    names = config.classes(split) if classes is None else class_names(classes, text, ids=True)
    count, numbers, pairs = config.keypoints()
    if rotated and count:
        raise ConfigError(f"rotated=True, but {config.path} has kpt_shape, so its rows are poses.")
    if keypoints and not count:
        raise ConfigError(f"keypoints=True, but {config.path or config.folder} has no kpt_shape.")
    if keypoints and pairs is None and count > 1:
        warnings.warn(
            f"{config.path} has no flip_idx, and no kpt_names with left and right, so a flip will not swap "
            "the keypoints' sides. Add flip_idx, which lists each point's mirror image: [0, 1, 2, …] if "
            "each is its own.",
            stacklevel=2,
        )
    points = F.Keypoints(pairs or (), dtype="float32", shape=(None, count, 3))
    fields = object_fields(
        masks=masks, polygons=polygons, keypoints=points if keypoints else None, rotated=rotated
    )
    images = list(track(config.images(split), "Listing images"))
    if not images:
        raise ConfigError(f"The list of images for this split of {config.folder} is empty. Write one a line.")
    labels = find_labels(images)
    if not any(labels) and not any(is_file(path) for image in images for path in usual_paths(image)):
        raise ConfigError(
            f"No image of this split has a label file, such as {usual_paths(images[0])[0]}. For images "
            "without labels, use image_folder."
        )
    if not (count or masks or polygons or rotated):
        _refuse_poses([path for path in labels if path], text)
    account = Account(config.folder)
    account_for_files(account, config, split, images, labels)
    source = Yolo(
        PackedStrings(images),
        names,
        fields,
        (count, numbers),
        points.flip_pairs,
        orientation,
        PackedStrings(labels),
        text,
    )
    return account.close(source)


class Row(NamedTuple):
    """One object, still normalized."""

    label: int
    corners: np.ndarray  # 2×2
    ring: np.ndarray | None
    keypoints: np.ndarray | None


class Yolo(IndexedSource):
    fields: dict[str, F.Field]
    classes: tuple[str, ...]
    _label_files: PackedStrings | None = None
    _text = TextFiles()

    def __init__(
        self,
        images: PackedStrings,
        classes: tuple[str, ...],
        fields: dict[str, F.Field],
        keypoint_shape: tuple[int, int],
        flip_pairs: tuple[tuple[int, int], ...],
        orientation: str | None,
        label_files: PackedStrings,
        text: TextFiles,
    ) -> None:
        self._label_files, self._text = label_files, text
        self._images, self.classes, self.fields = images, classes, fields
        self._keypoint_shape, self._flip_pairs, self._orientation = keypoint_shape, flip_pairs, orientation

    def __len__(self) -> int:
        return len(self._images)

    def _read(self, index: int) -> dict[str, Any]:
        frame = Frame(self._images[index], self._orientation)
        height, width = frame.size
        rows = self._rows(index)
        corners = np.array([row.corners for row in rows]).reshape(-1, 2, 2) * (width, height)
        found: dict[str, Any] = {
            "boxes": corners.reshape(-1, 4).astype(np.float32),
            "labels": np.array([row.label for row in rows], np.int64),
        }
        rings = [row.ring * (width, height) for row in rows if row.ring is not None]
        if "rotated_boxes" in self.fields:
            del found["boxes"]
            found["rotated_boxes"] = rectangles_around(np.array(rings))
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

    def _labels_only(self, index: int) -> dict[str, Any]:
        return {"labels": [row.label for row in self._rows(index)]}

    def describe(self, index: int) -> str:
        return self._images[index]

    def _rows(self, index: int) -> list[Row]:
        """An image without a label file has no objects."""
        path = self._label_files[index] if self._label_files else ""
        path, data = (path, read_file(path)) if path else read_unlisted(self._images[index])
        rows = []
        for number, line in _row_lines(self._text.decode(data, path)):
            try:
                rows.append(self._row(_numbers(line)))
            except ValueError as error:
                raise at_line(path, number, str(error)) from None
        return rows

    def _row(self, numbers: np.ndarray) -> Row:
        label, values = numbers[0], numbers[1:]
        count, each = self._keypoint_shape
        if "rotated_boxes" in self.fields:
            if len(values) != 8:
                raise ValueError(
                    f"the class is followed by {len(values)} numbers, and a rotated box is the x and y of "
                    "four corners. Correct the row, or read the dataset without rotated=True."
                )
        elif not count and poses.has_visibilities(values):
            raise ValueError(f"this is a box with keypoints. {poses.advice((len(values) - 4) // 3, 3)}")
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


def _refuse_poses(label_files: list[str], text: TextFiles) -> None:
    """Look at files from all over the split. A damaged one fails later, when its sample is read."""
    rows: dict[str, list[np.ndarray]] = {}
    for path in label_files[:: max(1, len(label_files) // _PROBES)]:
        with suppress(DataError, ValueError):
            rows[path] = [_numbers(line)[1:] for _, line in _row_lines(text.read(path))]
    if shape := poses.likely_shape([row for found in rows.values() for row in found]):
        raise DataError(
            f"the rows of this split look like boxes with keypoints. {poses.advice(*shape)} "
            "If they are polygons, pass polygons=True.",
            file=next(path for path, found in rows.items() if found),
        )


def _row_lines(text: str) -> Iterator[tuple[int, str]]:
    for number, line in lines(text):
        if row := line.partition("#")[0].strip(" ,;"):
            yield number, row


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
    return np.column_stack([points, given[:, 2] if given.shape[1] == 3 else placed * poses.VISIBLE])
