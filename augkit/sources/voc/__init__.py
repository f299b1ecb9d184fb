"""Pascal VOC: an XML file for each image, palette masks and image sets."""

import re
from contextlib import suppress
from typing import Any

import numpy as np

from augkit import fields as F
from augkit.errors import ConfigError, DataError, suggestion
from augkit.sources.accounting import Account
from augkit.sources.alignment import Frame, check_orientation, object_fields
from augkit.sources.arguments import check_flags, whole_number
from augkit.sources.base import IndexedSource
from augkit.sources.class_lists import sorted_classes
from augkit.sources.voc.layout import Layout
from augkit.sources.voc.xml import VocFile, VocObject
from augkit.storage.files import Location
from augkit.storage.listing import entries, is_file, locate, subfolder
from augkit.storage.text import Classes, TextFiles, at_line, class_names, labels_by_name
from augkit.terminal import track

VOID = 255
VOC_CLASSES = (
    *("background", "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow"),
    *("diningtable", "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train"),
    "tvmonitor",
)
_COLORED_CLASS = re.compile(r"(.+?):(?: *(\d+) *, *(\d+) *, *(\d+) *)?:.*")  # a line of CVAT's labelmap.txt
_BARE_NAME = re.compile(r"\w[^:,;]*")

Palette = dict[int, int]  # from 0xRRGGBB to an index


def voc(
    root: Location,
    *,
    split: str | None = None,
    mask: bool | str = False,
    masks: bool = False,
    difficult: bool = True,
    classes: Classes | None = None,
    first_pixel: int = 1,
    orientation: str | None = None,
    encoding: str | None = None,
) -> "Voc":
    """The images of a Pascal VOC folder, with `boxes`, `labels` and `difficult`.

    `split` names an image set, such as "trainval", or a folder. `mask` adds the semantic mask from
    SegmentationClass, or from the folder that it names; `masks` adds one for each object from
    SegmentationObject. VOC counts pixels from 1: give `first_pixel=0` for files that count from 0.
    `orientation` says whether images with an EXIF orientation were annotated "upright" or as "stored".
    `classes` has the names in label order, as a list or a text file.
    `encoding` is that of text files which are not Unicode.
    """
    check_flags(masks=masks, difficult=difficult, **({} if isinstance(mask, str) else {"mask": mask}))
    check_orientation(orientation)
    if whole_number("first_pixel", first_pixel, 0) > 1:
        raise ConfigError(f"first_pixel must be 0 or 1, not {first_pixel}.")
    folder = _dataset_folder(locate(root, "root", "folder"))
    text, account = TextFiles(encoding), Account(folder)
    layout = Layout(folder, split, mask, masks, text, account)
    names, palette = (
        (class_names(classes, text, ids=bool(mask)), {}) if classes is not None else _find_classes(layout)
    )
    return account.close(Voc(layout, names, palette, difficult, first_pixel, orientation))


class Voc(IndexedSource):
    fields: dict[str, F.Field]
    classes: tuple[str, ...]

    def __init__(
        self,
        layout: Layout,
        classes: tuple[str, ...],
        palette: Palette,
        difficult: bool,
        first_pixel: int,
        orientation: str | None,
    ) -> None:
        self._layout, self.classes, self._labels = layout, classes, labels_by_name(classes)
        self._palette = palette or _VOC_PALETTE
        self._difficult, self._first_pixel, self._orientation = difficult, first_pixel, orientation
        self.fields = object_fields("difficult", masks="masks" in layout.mask_folders)
        if "mask" in layout.mask_folders:
            self.fields["mask"] = F.Mask(fill=VOID, dtype="uint8", shape=(None, None))

    def __len__(self) -> int:
        return len(self._layout.keys)

    def _read(self, index: int) -> dict[str, Any]:
        frame = Frame(self.describe(index), self._orientation)
        objects = self._objects(index, frame)
        boxes = np.array([item.box for item in objects], np.float32).reshape(-1, 4)
        boxes[:, :2] = np.maximum(boxes[:, :2] - self._first_pixel, 0)
        found: dict[str, Any] = {
            "boxes": boxes,
            "labels": np.array([self._labels[item.name] for item in objects], np.int64),
            "difficult": np.array([item.difficult for item in objects], np.uint8),
        }
        paths = {key: f"{at}/{self._layout.keys[index]}.png" for key, at in self._layout.mask_folders.items()}
        if "masks" in paths:
            found["masks"] = _object_masks(frame, paths["masks"], boxes)
        if not self._difficult:
            found = {name: rows[found["difficult"] == 0] for name, rows in found.items()}
        if "mask" in paths:
            mask = frame.open_mask(paths["mask"])
            found["mask"] = (
                mask if len(mask.shape) == 2 else _indices(mask.decode(), self._palette, paths["mask"])
            )
        return frame.sample(found)

    def _labels_only(self, index: int) -> dict[str, Any]:
        objects = [item for item in self._objects(index, None) if self._difficult or not item.difficult]
        return {"labels": [self._labels[item.name] for item in objects]}

    def describe(self, index: int) -> str:
        return f"{self._layout.image_folder}/{self._layout.images[index]}"

    def _objects(self, index: int, frame: Frame | None) -> list[VocObject]:
        if not (name := self._layout.xmls[index]):
            return []
        file = VocFile(f"{self._layout.xml_folder}/{name}", self._layout.text)
        stated, line = file.stated_size()
        if stated and frame:
            frame.check(stated, f"line {line}: the image is said to be", file.path)
        objects = file.objects()
        for item in objects:
            if item.name not in self._labels:
                cause = f"{item.name!r} is not one of the classes. {suggestion(item.name, self.classes)}"
                raise at_line(file.path, item.line, cause)
            if max(item.box) <= 1 and any(corner % 1 for corner in item.box):
                raise at_line(file.path, item.line, "the box lies between 0 and 1. VOC's are in pixels.")
        return objects


def _dataset_folder(root: str) -> str:
    """Step down from a folder such as VOCdevkit."""
    if subfolder(root, "JPEGImages", "Annotations"):
        return root
    inner = [name for name in entries(root)[0] if name.upper().startswith("VOC")]
    if len(inner) > 1:
        raise ConfigError(f"{root} holds several datasets: {', '.join(inner)}. Give one of them as root.")
    return _dataset_folder(f"{root}/{inner[0]}") if inner else root


def _find_classes(layout: Layout) -> tuple[tuple[str, ...], Palette]:
    """From a list beside the data, or else from every XML file, so that all splits have the same labels."""
    for name in ("labelmap.txt", "class_names.txt", "classes.txt"):
        if is_file(path := f"{layout.root}/{name}"):
            return _read_class_list(class_names(path, layout.text, ids="mask" in layout.mask_folders), path)
    found: dict[str, str] = {}
    official = False
    for name in track(layout.all_xmls, "Reading class names"):
        with suppress(DataError):  # its sample reports a damaged file, and can be skipped
            file = VocFile(f"{layout.xml_folder}/{name}", layout.text)
            official |= file.is_official
            found.update(dict.fromkeys(file.names() - found.keys(), file.path))
    if (official or not len(layout.all_xmls)) and found.keys() <= set(VOC_CLASSES):
        return VOC_CLASSES, {}
    return ("background", *(name for name in sorted_classes(found, str.casefold) if name != "background")), {}


def _read_class_list(rows: tuple[str, ...], path: str) -> tuple[tuple[str, ...], Palette]:
    names: list[str] = []
    palette: Palette = {}
    is_cvats = path.endswith("labelmap.txt") and any(row.count(":") > 2 for row in rows)
    for row in rows:
        colored = _COLORED_CLASS.fullmatch(row)
        is_sound = (colored[2] or ":" not in colored[1]) if colored else _BARE_NAME.fullmatch(row)
        if is_cvats and not is_sound:
            raise DataError(f"{row!r} is not like CVAT's 'name:128,0,0::'. Correct or remove it.", file=path)
        if colored and colored[2]:
            palette[int(colored[2]) << 16 | int(colored[3]) << 8 | int(colored[4])] = len(names)
        names.append(colored[1] if colored else row)
    return tuple(names), palette


def _voc_color(index: int) -> int:
    """VOC deals an index's bits out to red, green and blue in turn, from their highest bits down."""
    return sum((index >> bit & 1) << (23 - 8 * (bit % 3) - bit // 3) for bit in range(8))


_VOC_PALETTE = {_voc_color(index): index for index in range(256)}


def _indices(mask: np.ndarray, palette: Palette, path: str) -> np.ndarray:
    """A mask's indices, also when a tool saved their colours."""
    if mask.ndim == 2 or mask.shape[2] < 3:
        return mask if mask.ndim == 2 else mask[..., 0].copy()
    colors, places = np.unique(mask[..., :3] @ np.array([1 << 16, 1 << 8, 1]), return_inverse=True)
    if unknown := [color for color in colors.tolist() if color not in palette]:
        cause = f"the colour #{unknown[0]:06x} belongs to no class. Save the mask as a palette or gray PNG."
        raise DataError(cause, file=path)
    return np.array([palette[color] for color in colors.tolist()], np.uint8)[places]


def _object_masks(frame: Frame, path: str, boxes: np.ndarray) -> np.ndarray:
    """Index n marks the n-th object of the XML file."""
    indices = _indices(frame.open_mask(path).decode(), _VOC_PALETTE, path)
    masks = (indices == np.arange(1, len(boxes) + 1)[:, None, None]).view(np.uint8)
    remedy = "Number the mask's objects from 1 in the order of the XML file."
    if (highest := indices[indices != VOID].max(initial=0)) > len(boxes):
        raise DataError(f"it marks object {highest}, but the XML file has {len(boxes)}. {remedy}", file=path)
    for number, (mask, (left, top, right, bottom)) in enumerate(
        zip(masks, boxes.astype(int), strict=True), 1
    ):
        if 2 * np.count_nonzero(mask[top : bottom + 1, left : right + 1]) < np.count_nonzero(mask):
            raise DataError(f"most of object {number} lies outside its box. {remedy}", file=path)
    return masks
