"""A COCO annotation file as a few flat arrays."""

import marshal
import re
from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from augkit.errors import ConfigError, DataError, suggestion
from augkit.sources.accounting import Account
from augkit.sources.coco.boxes import (
    BoxReader,
    with_rotation,
)
from augkit.sources.coco.json_tables import read_tables
from augkit.sources.coco.segmentations import PackedSegmentations
from augkit.sources.coco.values import Item, numbers_of, required
from augkit.sources.packed import PackedBytes, PackedStrings
from augkit.storage.text import TextFiles, at_line, clean_name, parse_flag

Id = int | str

_WHOLE_NUMBER = re.compile(r"-?\d{1,18}(\.0*)?")


class CocoIndex:
    """Images in the file's order, and each one's objects in the file's order.

    Segmentations and keypoints are kept only if asked for, packed, and are checked when they are read.
    """

    labels: np.ndarray

    def __init__(
        self,
        path: str,
        *,
        segmentations: bool,
        keypoints: bool,
        crowds: bool,
        boxes: str,
        text: TextFiles,
        account: Account,
    ) -> None:
        self.path = path
        self.names = PackedStrings()
        self.sizes = array("q")  # each image's stated height and width, or 0
        self._image_lines = array("q")
        self._boxes, self._crowds, self._lines = array("f"), array("B"), array("q")
        self._details = {
            key: PackedBytes()
            for key, wanted in [("segmentation", segmentations), ("keypoints", keypoints)]
            if wanted
        }
        self.segmentations = PackedSegmentations()  # `_details` has the others
        self._keep_crowds = crowds
        reader = BoxReader(boxes == "segmentation", segmentations, account)

        # The three lists come in any order, so ids are joined only at the end.
        images, categories = _Join("image"), _Join("category")
        self.categories: list[Item] = []
        readers: dict[str, Callable[[Item, int], None]] = {
            "images": lambda item, line: self._add_image(item, line, images),
            "categories": lambda item, line: self._add_category(item, categories),
            "annotations": lambda item, line: self._add_object(item, line, images, categories, reader),
        }
        others = set()
        for key, item, line in read_tables(path, text):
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
        self._check_box_format(reader)

    def stated_size(self, index: int) -> tuple[tuple[int, int] | None, int]:
        """The size that the file gives an image, if any, and the line on which it does."""
        height, width = self.sizes[2 * index : 2 * index + 2]
        return (height, width) if height and width else None, self._image_lines[index]

    @property
    def has_only_packed_segmentations(self) -> bool:
        return self._details["segmentation"].size == 0

    def sizes_of(self, indices: Sequence[int]) -> list[int]:
        """The images' heights and widths, in turns."""
        return [side for index in indices for side in self.sizes[2 * index : 2 * index + 2]]

    def take(self, indices: Sequence[int]) -> tuple[list[Id], list[slice], list[int], list[int]]:
        """The images' ids and spans, and their heights and widths, which are 0 where the file gives none."""
        ids: list[Id] = []
        spans, heights, widths = [], [], []
        for index in indices:
            ids.append(self.image_ids[index])
            spans.append(self.span(index))
            heights.append(self.sizes[2 * index])
            widths.append(self.sizes[2 * index + 1])
        return ids, spans, heights, widths

    def span(self, index: int) -> slice:
        """An image's objects in `boxes`, `labels`, `iscrowd` and `rows`."""
        return slice(self.starts[index], self.starts[index + 1])

    def detail(self, key: str, row: int) -> Any:
        packed = self._details[key][row]
        return marshal.loads(packed) if packed else self.segmentations[row]

    def relabel(self, classes: tuple[str, ...]) -> None:
        """Number the categories by their names' places in `classes`. Repeated names match in order."""
        places: dict[str, list[int]] = {}
        for label, name in enumerate(classes):
            places.setdefault(name, []).append(label)
        counts = Counter(category["name"] for category in self.categories)
        used = np.bincount(self.labels, minlength=len(self.categories))
        aligned: list[Item] = [{"id": None, "name": name} for name in classes]
        new = np.zeros(len(self.categories), np.int64)
        matching = {name: iter(found) for name, found in places.items() if len(found) == counts[name]}
        for old, category in enumerate(self.categories):
            name = category["name"]
            if name in matching:
                new[old] = label = next(matching[name])
                aligned[label] = category
            elif used[old] and name in places:
                raise ConfigError(
                    f"classes has {name!r} {len(places[name])} times and {self.path} {counts[name]} times, "
                    "so its label is ambiguous. Give each category its own name."
                )
            elif used[old]:
                raise ConfigError(
                    f"classes lacks {name!r}, which {self.path} uses. {suggestion(name, classes)}"
                )
        self.categories, self.labels = aligned, new[self.labels]

    def error(self, row: int, cause: str) -> DataError:
        return at_line(self.path, self._lines[row], cause)

    def _add_image(self, item: Item, line: int, images: "_Join") -> None:
        # LVIS names an image only by its address, which ends in the split's folder and the file's name.
        name = item.get("file_name") or "/".join(str(item.get("coco_url", "")).split("/")[-2:])
        if not isinstance(name, str) or not name.strip():
            raise ValueError("it needs a file_name")
        images.define(required(item, "id"))
        self.names.append(name.strip().replace("\\", "/"))
        self.sizes.extend(
            round(side) for side in numbers_of([item.get("height") or 0, item.get("width") or 0])
        )
        self._image_lines.append(line)

    def _add_category(self, item: Item, categories: "_Join") -> None:
        key = categories.define(required(item, "id"))
        self.categories.append({**item, "id": key, "name": clean_name(item.get("name") or key)})

    def _add_object(
        self, item: Item, line: int, images: "_Join", categories: "_Join", reader: BoxReader
    ) -> None:
        if "segments_info" in item or "caption" in item:
            raise ValueError("it is a panoptic or caption annotation. Give an instances or keypoints file")
        crowd = parse_flag(item.get("iscrowd"))
        if crowd and not self._keep_crowds:
            return
        image, category = required(item, "image_id"), required(item, "category_id")
        item = with_rotation(item)
        if (box := reader.read(item, line)) is None:
            return
        images.refer(image)
        categories.refer(category)
        self._boxes.extend(box)
        self._crowds.append(crowd)
        self._lines.append(line)
        for key, packed in self._details.items():
            is_packed = key == "segmentation" and self.segmentations.append(item.get(key))
            packed.append(b"" if is_packed else marshal.dumps(item.get(key)))

    def _check_lists(self, others: set[str]) -> None:
        if not len(self.names):
            raise DataError("it lists no images. Give a file in COCO's format.", file=self.path)
        if not self._lines and (near := [key for key in others if key.lower().startswith("annot")]):
            raise DataError(f"it has {near[0]!r}, where COCO has 'annotations'. Rename it.", file=self.path)

    def _join(self, images: "_Join", categories: "_Join") -> None:
        self.has_numeric_ids = all(isinstance(key, int) for key in images.rows)
        self.image_ids: array[int] | PackedStrings = (
            array("q", map(int, images.rows))
            if self.has_numeric_ids
            else PackedStrings(map(str, images.rows))
        )
        if all(isinstance(key, int) for key in categories.rows):
            self.categories.sort(key=lambda category: category["id"])
            categories.rows = {category["id"]: label for label, category in enumerate(self.categories)}
        labels, owners = categories.resolve(self.error), images.resolve(self.error)
        self.rows = np.argsort(
            owners, kind="stable"
        )  # in the file, for `detail`, `segmentations` and `error`
        self.labels, self.iscrowd = labels[self.rows], np.frombuffer(self._crowds, np.uint8)[self.rows]
        self.boxes = np.frombuffer(self._boxes, np.float32).reshape(-1, 4)[self.rows]
        del self._boxes, self._crowds
        self.starts = array("q", [0, *np.bincount(owners, minlength=len(self.names)).cumsum().tolist()])

    def _check_box_format(self, reader: BoxReader) -> None:
        """Refuse the two wrong conventions that converters leave in `bbox`, when the whole file shows one."""
        sizes = np.frombuffer(self.sizes, np.int64).reshape(-1, 2)[:, ::-1]
        sizes = np.repeat(sizes, np.diff(self.starts), axis=0)
        low, high = self.boxes[:, :2], self.boxes[:, 2:]
        extent = high - low
        if 0 < extent.max(initial=0) <= 1 and low.max() <= 1 and (extent % 1).any():
            raise reader.disagreement(self.path) or self.error(
                0, "every bbox lies between 0 and 1. COCO's are x, y, width and height in pixels."
            )
        if reader.agreeing and not reader.disagreeing:
            return  # the segmentations show that the objects do lie there
        outside = (high > 1.05 * sizes).any(axis=1)
        if outside.sum() >= max(2, len(low) / 4) and (low < extent).all() and (extent <= sizes + 1).all():
            raise reader.disagreement(self.path) or self.error(
                int(self.rows[outside.argmax()]),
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


def _id(given: object) -> Id:
    """One id for 7, 7.0 and "7". Numbers too long for 64 bits count as text."""
    if type(given) is int and abs(given) < 10**18:
        return given
    if isinstance(given, bool) or not isinstance(given, int | float | str):
        raise ValueError(f"an id must be a number or a string, not {given!r:.60}")
    text = str(given).strip()
    return int(text.partition(".")[0]) if _WHOLE_NUMBER.fullmatch(text) else text
