"""CSV files, Parquet files and data frames, with a row for each image or for each box."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from augkit import fields as F
from augkit.errors import AugkitError, ConfigError
from augkit.sources.accounting import Account, Omission, files_beside, unlisted_images
from augkit.sources.alignment import Frame, check_orientation, object_fields
from augkit.sources.arguments import check_flags
from augkit.sources.base import IndexedSource
from augkit.sources.table.boxes import box_columns, read_boxes, stated_sizes
from augkit.sources.table.columns import Columns
from augkit.sources.table.images import Images, named_files
from augkit.sources.table.labels import Labels, column_weights
from augkit.sources.table.values import kept_values
from augkit.storage.files import Location
from augkit.storage.listing import locate, parent
from augkit.storage.text import Classes, TextFiles, class_names

_LABEL_COLUMNS = ("label", "labels", "class", "class_name", "category")

_UNLISTED = Omission("images that no row names", "Add their rows, unless they belong to another split.")
_WITHOUT_BOXES = Omission("images that no row names", "If they have no objects, pass unlisted=True.")
_REPEATED = Omission(
    "rows that repeat an image, and are samples of their own", "If each row is a box, name boxes=."
)
_UNREAD = Omission("columns, though none gives a label", "Name one as label=, or pass keep=[] for none.")


def table(
    table: Any,
    *,
    root: Location | None = None,
    image: str = "image",
    label: str | Sequence[str] | None = None,
    separator: str | None = None,
    boxes: str | Sequence[str] | None = None,
    box_format: str | None = None,
    normalized: bool = False,
    unlisted: bool = False,
    keep: Sequence[str] | None = None,
    classes: Classes | None = None,
    orientation: str | None = None,
    encoding: str | None = None,
) -> "ImageTable | BoxTable":
    """The rows of a CSV file, of Parquet files or of a data frame: each an image, or each a box.

    The column `image` holds files' names or ids under `root`, or the files' bytes. `label` is a column of
    classes, with `separator` between several, or a list of columns with one for each class. `boxes` is one
    column or four, in `box_format`, in pixels unless `normalized`; `unlisted` adds the images that no row
    names, without objects. `keep` lists further columns for the samples. `orientation` says whether images
    with an EXIF orientation were annotated "upright" or as "stored". `encoding` is that of text files which
    are not Unicode.
    """
    check_flags(normalized=normalized, unlisted=unlisted)
    check_orientation(orientation)
    if separator is not None and not (isinstance(separator, str) and separator):
        raise ConfigError(f"separator must be the text between two classes, such as ' ', not {separator!r}.")
    text = TextFiles(encoding)
    names = None if classes is None else class_names(classes, text, ids=True)
    columns = Columns(table, str(image), text)
    image = columns.require("image", image)
    root = locate(root or (parent(columns.paths[0]) if columns.paths else "."), "root", "folder")
    kept = [columns.require("keep", name) for name in ([keep] if isinstance(keep, str) else keep or ())]
    box_names = box_columns(columns, boxes)
    if box_names and (separator or not isinstance(label, str | None)):
        raise ConfigError("A box has one class. Give one column as label, and no separator.")
    if not box_names and (box_format or normalized or unlisted):
        raise ConfigError("box_format, normalized and unlisted need boxes. Name their columns as boxes=.")
    if label is None:
        label = columns.find(*(name for name in _LABEL_COLUMNS if columns.find(name) not in kept))
    if label is None and (separator or (names and (not box_names or len(names) > 1))):
        raise ConfigError(f"Name the column of classes as label=. Choose from: {', '.join(columns.names)}.")
    images, account = Images(columns, image, root), Account(root)
    others = _unlisted(columns, image, images, root, text, account) if columns.paths or unlisted else []
    for path in () if unlisted else others:
        account.add(_WITHOUT_BOXES if box_names else _UNLISTED, path)
    values = {name: kept_values(columns, name) for name in kept}
    if label is None and keep is None:
        for name in columns.names:
            if name and name != image and not (box_names and _is_size(name)) and name not in box_names:
                account.add(_UNREAD, name)
    if not box_names:
        _account_for_repeats(columns, images, account)
        names, labels = (None, None) if label is None else _image_labels(columns, label, separator, names)
        return account.close(ImageTable(columns.where, images, labels, names, values))
    corners, rows = read_boxes(columns, box_names, box_format, normalized)
    names, labels = _box_labels(columns, label, rows, names)
    sizes = np.zeros((len(columns), 2)) if normalized else stated_sizes(columns, box_names, corners, rows)
    objects = Objects(corners, labels, rows, normalized)
    extra = others if unlisted else []
    return account.close(BoxTable(columns.where, images, extra, objects, sizes, names, values, orientation))


class ImageTable(IndexedSource):
    fields: dict[str, F.Field]

    def __init__(
        self,
        where: str,
        images: Images,
        labels: np.ndarray | None,
        classes: tuple[str, ...] | None,
        kept: dict[str, np.ndarray],
    ) -> None:
        self._where, self._images, self._labels, self._kept = where, images, labels, kept
        self.classes, self.fields = classes, {"image": F.Image()}
        if labels is not None:
            self.fields["label"] = F.Label(
                dtype="float32" if labels.ndim > 1 else "int64", shape=labels.shape[1:]
            )
        _declare_kept(self.fields, kept, F.Value())

    def __len__(self) -> int:
        return len(self._images.paths)

    def _read(self, index: int) -> dict[str, Any]:
        kept = {name: column[index] for name, column in self._kept.items()}
        return {"image": self._images.file(index), **self._labels_only(index), **kept}

    def _labels_only(self, index: int) -> dict[str, Any]:
        if self._labels is None:
            return {}
        label = self._labels[index]
        return {"label": label.astype(np.float32) if label.ndim else int(label)}

    def describe(self, index: int) -> str:
        return self._images.paths[index] or f"row {index} of {self._where}"


class Objects(NamedTuple):
    corners: np.ndarray
    labels: np.ndarray
    rows: np.ndarray
    normalized: bool


class BoxTable(IndexedSource):
    """Images in the order of their first rows."""

    fields: dict[str, F.Field]

    def __init__(
        self,
        where: str,
        images: Images,
        unlisted: list[str],
        objects: Objects,
        sizes: np.ndarray,
        classes: tuple[str, ...] | None,
        kept: dict[str, np.ndarray],
        orientation: str | None,
    ) -> None:
        self._where, self._images, self._objects, self._kept = where, images, objects, kept
        self.classes, self._orientation = classes, orientation
        for path in unlisted:
            images.paths.append(path)
        first: dict[str | bytes, int] = {}
        owners = [first.setdefault(path or images.digest(row), row) for row, path in enumerate(images.paths)]
        self._first_rows, samples = np.unique(owners, return_inverse=True)
        self._sizes = np.pad(sizes, ((0, len(unlisted)), (0, 0)))[self._first_rows].round().astype(np.int64)
        self._order = np.argsort(samples[objects.rows], kind="stable")
        self._starts = np.searchsorted(samples[objects.rows][self._order], np.arange(len(self) + 1))
        self.fields = object_fields()
        _declare_kept(self.fields, kept, F.PerObject())

    def __len__(self) -> int:
        return len(self._first_rows)

    def _read(self, index: int) -> dict[str, Any]:
        frame = Frame(self.describe(index), self._orientation, self._images.data(self._first_rows[index]))
        height, width = self._sizes[index].tolist()
        if height and width:
            frame.check((height, width), "the image is said to be", self._where)
        own = self._own(index)
        scale = frame.size[::-1] * 2 if self._objects.normalized else 1
        found = {
            "boxes": (self._objects.corners[own] * scale).astype(np.float32),
            "labels": self._objects.labels[own],
            **{name: column[self._objects.rows[own]] for name, column in self._kept.items()},
        }
        return frame.sample(found)

    def _labels_only(self, index: int) -> dict[str, Any]:
        return {"labels": self._objects.labels[self._own(index)]}

    def describe(self, index: int) -> str:
        row = self._first_rows[index]
        return self._images.paths[row] or f"row {row} of {self._where}"

    def _own(self, index: int) -> np.ndarray:
        index = range(len(self))[index]
        return self._order[self._starts[index] : self._starts[index + 1]]


def _image_labels(
    columns: Columns, label: str | Sequence[str], separator: str | None, classes: tuple[str, ...] | None
) -> tuple[tuple[str, ...] | None, np.ndarray]:
    if not isinstance(label, str) and isinstance(label, Sequence):
        if not label or (classes is not None and len(classes) != len(label)):
            raise ConfigError("A list as label needs a column for each class, in the order of classes.")
        names = tuple(columns.require("label", name) for name in label)
        return classes or tuple(map(str, label)), column_weights(columns, names)
    name = columns.require("label", label)
    labels = Labels(columns, name, classes)
    if separator or any(isinstance(cell, list) for cell in columns.cells(name)):
        found = labels.weights(columns.cells(name), separator)
    else:
        slots = [labels.slot(cell, row) for row, cell in enumerate(columns.cells(name))]
        found = labels.numbers()[slots]
    return labels.classes, found


def _box_labels(
    columns: Columns, label: object, rows: np.ndarray, classes: tuple[str, ...] | None
) -> tuple[tuple[str, ...] | None, np.ndarray]:
    """A row without a box may say "No finding", which is no class."""
    if label is None:
        return classes or ("object",), np.zeros(len(rows), np.int64)
    name = columns.require("label", label)
    labels, slots = Labels(columns, name, classes), []
    counts = np.bincount(rows, minlength=len(columns)).tolist()
    for row, (cell, count) in enumerate(zip(columns.cells(name), counts, strict=True)):
        if isinstance(cell, list) and len(cell) != count:
            raise columns.error(row, f"it has {count} boxes and {len(cell)} classes. Give each box one.")
        slots += [labels.slot(one, row) for one in (cell if isinstance(cell, list) else [cell] * count)]
    numbers = labels.numbers()[slots]
    return labels.classes, numbers


def _declare_kept(fields: dict[str, F.Field], kept: dict[str, np.ndarray], field: F.Field) -> None:
    for name in kept:
        if name in fields:
            raise ConfigError(f"keep: the samples have {name!r} already. Leave it out, or rename the column.")
        fields[name] = field


def _is_size(column: str) -> bool:
    return column.lower().endswith(("width", "height"))


def _account_for_repeats(columns: Columns, images: Images, account: Account) -> None:
    seen = set()
    for row, path in enumerate(images.paths):
        if path and path in seen:
            account.add(_REPEATED, columns.place(row))
        seen.add(path)


def _unlisted(
    columns: Columns, image: str, images: Images, root: str, text: TextFiles, account: Account
) -> list[str]:
    """The images among the table's own that neither it nor a table beside it names."""
    used = {path for path in images.paths if path.startswith(f"{root}/")}
    found = unlisted_images(account, root, used)
    if not found or not columns.paths:
        return found
    suffix = posixpath.splitext(columns.paths[0])[1].lower()
    beside = [path for path in files_beside(columns.paths[0], suffix) if path not in columns.paths]
    elsewhere = set(chain.from_iterable(_named_in(path, image, root, text) for path in beside))
    return [path for path in found if path not in elsewhere]


def _named_in(path: str, image: str, root: str, text: TextFiles) -> Iterator[str]:
    with suppress(AugkitError):  # it is some other table
        yield from named_files(Columns(path, image, text), image, root)
