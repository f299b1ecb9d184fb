"""DOTA's format: a text file for each image, with four corners, a class and a flag for each object."""

import re
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from augkit import fields as F
from augkit.errors import ConfigError, DataError, suggestion
from augkit.sources.accounting import LABEL_SUFFIXES, Account, Omission, account_for_strays, is_note
from augkit.sources.alignment import Frame, check_orientation, object_fields
from augkit.sources.arguments import check_flags
from augkit.sources.base import IndexedSource
from augkit.sources.class_lists import sorted_classes
from augkit.sources.packed import PackedStrings
from augkit.sources.rotation import rectangles_around
from augkit.sources.splits import SPLITS, spellings
from augkit.storage.files import Location
from augkit.storage.listing import entries, is_file, join, locate, no_images, stem, subfolder, walk
from augkit.storage.text import (
    Classes,
    TextFiles,
    at_line,
    class_names,
    clean_name,
    labels_by_name,
    lines,
    parse_number,
)
from augkit.terminal import track

DOTA_CLASSES = (
    *("plane", "baseball-diamond", "bridge", "ground-track-field", "small-vehicle", "large-vehicle", "ship"),
    *("tennis-court", "basketball-court", "storage-tank", "soccer-ball-field", "roundabout", "harbor"),
    *("swimming-pool", "helicopter", "container-crane", "airport", "helipad"),
)
_VERSIONS = (15, 16, 18)  # how many of them DOTA 1.0, 1.5 and 2.0 have
_HEADING = re.compile(r"\W*(imagesource|gsd|acquisition dates)\W*:", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[\d.,]*\d")
_ROW = "A row is x1 y1 x2 y2 x3 y3 x4 y4, the class, and 0 or 1 for difficult."

_UNLABELLED = Omission("images without a label file", "Give an image that has no objects an empty file.")
_UNTAKEN = Omission(
    "label files that no image takes", "An image takes one file, named like it and ending in .txt."
)
_TWIN = Omission("images that share their name with another", "Give each image its own name.")


def dota(
    root: Location,
    *,
    split: str | None = None,
    labels: str | None = None,
    polygons: bool = False,
    difficult: bool = True,
    classes: Classes | None = None,
    orientation: str | None = None,
    encoding: str | None = None,
) -> "Dota":
    """The images of a DOTA folder, with `rotated_boxes`, `labels` and `difficult`.

    `root`, or its folder `split`, has `images` and `labelTxt`; `labels` names another folder of label files.
    `polygons` adds each object's own four corners. `difficult=False` leaves difficult objects out.
    `orientation` says whether images with an EXIF orientation were annotated "upright" or as "stored".
    `classes` has the names in label order, as a list or a text file.
    `encoding` is that of text files which are not Unicode.
    """
    check_flags(polygons=polygons, difficult=difficult)
    check_orientation(orientation)
    root = locate(root, "root", "folder")
    top = _split_folder(root, split)
    image_folder = subfolder(top, "images") or top
    label_folder = (
        _label_folder(top) or image_folder
        if labels is None
        else locate(join(top, str(labels)), "labels", "folder")
    )
    text, account = TextFiles(encoding), Account(top)
    images, files = _pairs(image_folder, label_folder, account)
    account_for_strays(account, top, (image_folder, label_folder), images)
    if classes is None:
        classes = next(filter(is_file, (f"{top}/classes.txt", f"{root}/classes.txt")), None)
    names = _find_classes(files, text) if classes is None else class_names(classes, text, ids=False)
    return account.close(Dota(images, files, names, polygons, difficult, orientation, text))


class Row(NamedTuple):
    corners: list[float]
    name: str
    difficult: int
    line: int


class Dota(IndexedSource):
    fields: dict[str, F.Field]
    classes: tuple[str, ...]

    def __init__(
        self,
        images: PackedStrings,
        label_files: PackedStrings,
        classes: tuple[str, ...],
        polygons: bool,
        difficult: bool,
        orientation: str | None,
        text: TextFiles,
    ) -> None:
        self._images, self._label_files, self._text = images, label_files, text
        self.classes, self._labels = classes, labels_by_name(classes)
        self._difficult, self._orientation = difficult, orientation
        self.fields = object_fields("difficult", polygons=polygons, rotated=True)

    def __len__(self) -> int:
        return len(self._images)

    def _read(self, index: int) -> dict[str, Any]:
        rows = self._rows(index)
        corners = np.array([row.corners for row in rows]).reshape(-1, 4, 2)
        found: dict[str, Any] = {
            "rotated_boxes": rectangles_around(corners),
            "labels": np.array([self._labels[row.name] for row in rows], np.int64),
            "difficult": np.array([row.difficult for row in rows], np.uint8),
        }
        if "polygons" in self.fields:
            found["polygons"] = [[ring] for ring in corners.astype(np.float32)]
        return Frame(self._images[index], self._orientation).sample(found)

    def _labels_only(self, index: int) -> dict[str, Any]:
        return {"labels": [self._labels[row.name] for row in self._rows(index)]}

    def describe(self, index: int) -> str:
        return self._images[index]

    def _rows(self, index: int) -> list[Row]:
        path = self._label_files[index]
        rows = _read_rows(path, self._text)
        for row in rows:
            if row.name not in self._labels:
                cause = f"{row.name!r} is not one of the classes. {suggestion(row.name, self.classes)}"
                raise at_line(path, row.line, cause)
        return [row for row in rows if self._difficult or not row.difficult]


def _read_rows(path: str, text: TextFiles) -> list[Row]:
    rows = []
    for number, line in lines(text.read(path)):
        if not _HEADING.match(line) and (words := _words(line)):
            try:
                rows.append(_row(words, number))
            except ValueError as error:
                raise at_line(path, number, f"{error} {_ROW}") from None
    return rows


def _words(line: str) -> list[str]:
    line = line.partition(" #")[0]
    words = [word.strip(",") for word in line.replace(";", " ").split()]
    if len(words) <= 8:  # with nothing else between the numbers, a comma is no decimal mark
        words = line.replace(",", " ").replace(";", " ").split()
    return [word for word in (word.strip('"') for word in words) if word]


def _row(words: list[str], line: int) -> Row:
    if len(words) < 9:
        raise ValueError(f"it has only {len(words)} values.")
    corners, name, flag = [parse_number(word) for word in words[:8]], words[8:], 0.0
    if len(name) > 1 and _NUMBER.fullmatch(name[-1]):
        flag = parse_number(name.pop())
    if flag not in (0, 1, 2):  # the devkit writes 2 for an object that a patch cuts
        raise ValueError(f"it ends in {flag:g}, which is no flag.")
    if len(name) > 1 and _NUMBER.fullmatch(name[0]):
        raise ValueError("it has more than 8 numbers before the class.")
    if max(corners) <= 1 and any(corner % 1 for corner in corners):
        raise ValueError("the corners lie between 0 and 1, and must be in pixels. For YOLO's, use yolo.")
    return Row(corners, clean_name(" ".join(name)), int(flag), line)


def _split_folder(root: str, split: str | None) -> str:
    folders = entries(root)[0]
    if split is None and (subfolder(root, "images") or not subfolder(root, *SPLITS)):
        return root
    wanted = "train" if split is None else str(split)
    if found := subfolder(root, *spellings(wanted)):
        return found
    raise ConfigError(f"split: {root} has no folder {wanted!r}. {suggestion(wanted, folders)}".strip())


def _label_folder(top: str) -> str | None:
    versions = [name for name in entries(top)[0] if name.lower().startswith("labeltxt")]
    if len(versions) > 1 and not subfolder(top, "labelTxt"):
        raise ConfigError(f"{top} has {', '.join(versions)}. Choose one with labels=.")
    return subfolder(top, "labelTxt", *versions, "annfiles", "labels", "annotations")


def _pairs(image_folder: str, label_folder: str, account: Account) -> tuple[PackedStrings, PackedStrings]:
    names = list(track(account.images(image_folder), "Listing images"))
    if not names:
        raise no_images(image_folder)
    listed = [name for name in walk(label_folder, LABEL_SUFFIXES) if not is_note(name)]
    by_stem = {stem(name): name for name in walk(label_folder, (".txt",))}
    images, files, taken = PackedStrings(), PackedStrings(), set()
    for name in names:
        file = by_stem.get(stem(name))
        if file is None or file in taken:
            account.add(_UNLABELLED if file is None else _TWIN, f"{image_folder}/{name}")
            continue
        taken.add(file)
        images.append(f"{image_folder}/{name}")
        files.append(f"{label_folder}/{file}")
    if not taken:
        raise ConfigError(
            f"No image has a label file, such as {label_folder}/{stem(names[0])}.txt. Give their folder as "
            "labels=. For images without labels, use image_folder."
        )
    for name in listed:
        if name not in taken:
            account.add(_UNTAKEN, f"{label_folder}/{name}")
    return images, files


def _find_classes(files: PackedStrings, text: TextFiles) -> tuple[str, ...]:
    places: dict[str, str] = {}
    for path in track(files, "Reading class names"):
        with suppress(DataError):  # its sample reports a damaged file, and can be skipped
            for row in _read_rows(path, text):
                places.setdefault(row.name, path)
    # Any dataset may have a "ship", but only DOTA has a "small-vehicle".
    if any("-" in name for name in places):
        for count in _VERSIONS:
            if places.keys() <= set(DOTA_CLASSES[:count]):
                return DOTA_CLASSES[:count]
    return sorted_classes(places)
