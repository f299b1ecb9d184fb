"""A COCO annotation file as a few flat arrays."""

import marshal
import math
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from augkit.codecs.encoded import check_size
from augkit.errors import DataError
from augkit.sources.coco.json_tables import read_tables
from augkit.sources.packed import PackedBytes, PackedStrings
from augkit.sources.run_lengths import paint, read_runs
from augkit.storage.text import at_line, clean_name, parse_flag, parse_number

Id = int | str
Item = dict[str, Any]

_WHOLE_NUMBER = re.compile(r"-?\d{1,18}(\.0*)?")


class CocoIndex:
    """Images in the file's order, and each one's objects in the file's order.

    Segmentations and keypoints are kept only if asked for, packed, and are checked when they are read.
    """

    def __init__(self, path: str, *, segmentations: bool, keypoints: bool, crowds: bool) -> None:
        self.path = path
        self.names, self._ids = PackedStrings(), PackedStrings()
        self._stated, self._image_lines = array("q"), array("q")
        self._boxes, self._crowds, self._lines = array("f"), array("B"), array("q")
        self._details = {
            key: PackedBytes()
            for key, wanted in [("segmentation", segmentations), ("keypoints", keypoints)]
            if wanted
        }
        self._keep_crowds = crowds

        # The three lists come in any order, so ids are joined only at the end.
        images, categories = _Join("image"), _Join("category")
        self.categories: list[Item] = []
        readers: dict[str, Callable[[Item, int], None]] = {
            "images": lambda item, line: self._add_image(item, line, images),
            "categories": lambda item, line: self._add_category(item, categories),
            "annotations": lambda item, line: self._add_object(item, line, images, categories),
        }
        others = set()
        for key, item, line in read_tables(path):
            if key not in readers:
                others.add(key)
                continue
            try:
                if not isinstance(item, dict):
                    raise ValueError("it is not a JSON object")
                readers[key](item, line)
            except (ValueError, OverflowError) as error:
                which = f"id {item['id']!r}" if isinstance(item, dict) and "id" in item else "an item"
                raise at_line(path, line, f"{which} of {key}: {str(error).rstrip('.')}.") from None
        self._check_lists(others)
        self._join(images, categories)
        self._check_box_format()

    def stated_size(self, index: int) -> tuple[tuple[int, int] | None, int]:
        """The size that the file gives an image, if any, and the line on which it does."""
        height, width = self._stated[2 * index : 2 * index + 2]
        return (height, width) if height and width else None, self._image_lines[index]

    def image_id(self, index: int) -> Id:
        return int(self._ids[index]) if self.has_numeric_ids else self._ids[index]

    def objects(self, index: int) -> np.ndarray:
        """The rows of an image's objects, in `boxes`, `labels`, `iscrowd` and `detail`."""
        return self._order[self._starts[index] : self._starts[index + 1]]

    @property
    def boxes(self) -> np.ndarray:
        return np.frombuffer(self._boxes, np.float32).reshape(-1, 4)

    @property
    def iscrowd(self) -> np.ndarray:
        return np.frombuffer(self._crowds, np.uint8)

    def detail(self, key: str, row: int) -> Any:
        return marshal.loads(self._details[key][row])

    def error(self, row: int, cause: str) -> DataError:
        return at_line(self.path, self._lines[row], cause)

    def _add_image(self, item: Item, line: int, images: "_Join") -> None:
        # LVIS names an image only by its address, which ends in the split's folder and the file's name.
        name = item.get("file_name") or "/".join(str(item.get("coco_url", "")).split("/")[-2:])
        if not isinstance(name, str) or not name.strip():
            raise ValueError("it needs a file_name")
        self._ids.append(str(images.define(_required(item, "id"))))
        self.names.append(name.strip().replace("\\", "/"))
        self._stated.extend(
            round(side) for side in _numbers([item.get("height") or 0, item.get("width") or 0])
        )
        self._image_lines.append(line)

    def _add_category(self, item: Item, categories: "_Join") -> None:
        key = categories.define(_required(item, "id"))
        self.categories.append({**item, "id": key, "name": clean_name(item.get("name") or key)})

    def _add_object(self, item: Item, line: int, images: "_Join", categories: "_Join") -> None:
        if "segments_info" in item or "caption" in item:
            raise ValueError("it is a panoptic or caption annotation. Give an instances or keypoints file")
        crowd = parse_flag(item.get("iscrowd"))
        if crowd and not self._keep_crowds:
            return
        images.refer(_required(item, "image_id"))
        categories.refer(_required(item, "category_id"))
        self._boxes.extend(_box(item))
        self._crowds.append(crowd)
        self._lines.append(line)
        for key, packed in self._details.items():
            packed.append(marshal.dumps(item.get(key)))

    def _check_lists(self, others: set[str]) -> None:
        if not len(self.names):
            raise DataError("it lists no images. Give a file in COCO's format.", file=self.path)
        if not self._lines and (near := [key for key in others if key.lower().startswith("annot")]):
            raise DataError(f"it has {near[0]!r}, where COCO has 'annotations'. Rename it.", file=self.path)

    def _join(self, images: "_Join", categories: "_Join") -> None:
        self.has_numeric_ids = all(isinstance(key, int) for key in images.rows)
        if all(isinstance(key, int) for key in categories.rows):
            self.categories.sort(key=lambda category: category["id"])
            categories.rows = {category["id"]: label for label, category in enumerate(self.categories)}
        self.labels = categories.resolve(self.error)
        owners = images.resolve(self.error)
        self._order = np.argsort(owners, kind="stable")
        self._starts = np.concatenate([[0], np.bincount(owners, minlength=len(self.names)).cumsum()])

    def _check_box_format(self) -> None:
        """Refuse the two wrong conventions that converters leave in `bbox`, when the whole file shows one."""
        sizes = np.frombuffer(self._stated, np.int64).reshape(-1, 2)[:, ::-1]
        sizes = np.repeat(sizes, np.diff(self._starts), axis=0)
        low, high = self.boxes[self._order, :2], self.boxes[self._order, 2:]
        extent = high - low
        if 0 < extent.max(initial=0) <= 1 and low.max() <= 1 and (extent % 1).any():
            raise self.error(
                0, "every bbox lies between 0 and 1. COCO's are x, y, width and height in pixels."
            )
        outside = (high > 1.05 * sizes).any(axis=1)
        if outside.sum() >= max(2, len(low) / 4) and (low < extent).all() and (extent <= sizes + 1).all():
            raise self.error(
                int(self._order[outside.argmax()]),
                "this bbox and many others reach outside their images, and all would fit as two corners. "
                "COCO's are x, y, width and height: convert them.",
            )


class _Join:
    """The rows of one list, and the annotations' references to them."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.rows: dict[Id, int] = {}
        self._slots: dict[Id, int] = {}
        self._references = array("i")

    def define(self, given: object) -> Id:
        if (key := _id(given)) in self.rows:
            raise ValueError(f"another {self.kind} has the same id. Give each its own")
        self.rows[key] = len(self.rows)
        return key

    def refer(self, given: object) -> None:
        self._references.append(self._slots.setdefault(_id(given), len(self._slots)))

    def resolve(self, error: Callable[[int, str], DataError]) -> np.ndarray:
        for key, slot in self._slots.items():
            if key not in self.rows:
                raise error(
                    self._references.index(slot),
                    f"an annotation has {self.kind}_id {key!r}, and no {self.kind} has that id. "
                    f"Add the {self.kind}, or remove its annotations.",
                )
        return np.array([self.rows[key] for key in self._slots], np.int64)[np.asarray(self._references)]


def rings_of(segmentation: object) -> list[np.ndarray]:
    """Polygons as M×2 doubles. A ring of fewer than three points has no area, and is left out."""
    if not isinstance(segmentation, list):
        raise ValueError("a segmentation must be a list of polygons or a run-length mask")
    if segmentation and not isinstance(segmentation[0], list):
        segmentation = [segmentation]  # one polygon, without the list around it
    rings = [number_array(ring) for ring in segmentation]
    if any(len(ring) % 2 for ring in rings):
        raise ValueError("a polygon has an odd count of numbers")
    if len(rings) > 2 and all(len(ring) == 2 for ring in rings):
        rings = [np.concatenate(rings)]  # one polygon, as a list of points
    return [ring.reshape(-1, 2) for ring in rings if len(ring) >= 6]


def mask_size(segmentation: Item) -> tuple[int, int]:
    height, width = (round(side) for side in _numbers(_required(segmentation, "size"), "size", 2))
    check_size(height, width, None)
    return height, width


def number_array(values: object) -> np.ndarray:
    try:
        numbers = np.array(values, np.float64).ravel()
    except (TypeError, ValueError, OverflowError):
        numbers = np.array([np.nan])
    if not np.isfinite(numbers).all():
        raise ValueError(f"{values!r:.60} is not a list of finite numbers")
    return numbers


def _box(item: Item) -> Sequence[float]:
    if bbox := item.get("bbox"):
        x, y, width, height = _numbers(bbox, "bbox", 4)
        # A box that was dragged up or to the left has a negative side.
        return min(x, x + width), min(y, y + height), max(x, x + width), max(y, y + height)
    segmentation = item.get("segmentation")
    if isinstance(segmentation, dict):
        mask = np.zeros(mask_size(segmentation), np.uint8)
        paint(read_runs(segmentation.get("counts"), *mask.shape), mask)
        xs, ys = np.flatnonzero(mask.any(axis=0)), np.flatnonzero(mask.any(axis=1))
        return (xs[0], ys[0], xs[-1] + 1, ys[-1] + 1) if len(xs) else (0, 0, 0, 0)
    if not (rings := rings_of(segmentation or [])):
        raise ValueError("it needs a bbox or a segmentation")
    points = np.concatenate(rings)
    return [*points.min(axis=0), *points.max(axis=0)]


def _numbers(values: object, name: str = "the size", count: int = 2) -> Iterator[float]:
    if not isinstance(values, list) or len(values) != count:
        raise ValueError(f"{name} must be a list of {count} numbers, not {values!r:.60}")
    for value in values:
        try:
            yield value if type(value) in (int, float) and math.isfinite(value) else parse_number(str(value))
        except ValueError as error:
            raise ValueError(f"in {name}, {error}") from None


def _required(item: Item, key: str) -> Any:
    if item.get(key) is None:
        raise ValueError(f"it needs {key}, and has only {', '.join(name for name in item if name != key)}")
    return item[key]


def _id(given: object) -> Id:
    """One id for 7, 7.0 and "7". Numbers too long for 64 bits count as text."""
    if type(given) is int and abs(given) < 10**18:
        return given
    if isinstance(given, bool) or not isinstance(given, int | float | str):
        raise ValueError(f"an id must be a number or a string, not {given!r:.60}")
    text = str(given).strip()
    return int(text.partition(".")[0]) if _WHOLE_NUMBER.fullmatch(text) else text
