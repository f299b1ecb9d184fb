"""COCO's JSON format: boxes, polygons, run-length masks, crowds and keypoints."""

import json
import posixpath
import re
from array import array
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from itertools import islice
from types import ModuleType
from typing import Any

import numpy as np

from augkit import fields as F
from augkit.backends.pool import Pool
from augkit.errors import ConfigError, DataError, check_choice
from augkit.sources.accounting import Account, Omission, files_beside, unlisted_images
from augkit.sources.alignment import Frame, check_orientation, object_fields
from augkit.sources.arguments import check_flags
from augkit.sources.base import IndexedSource
from augkit.sources.coco.index import CocoIndex
from augkit.sources.coco.values import mask_size, number_array, rings_of
from augkit.sources.keypoint_names import flip_pairs
from augkit.sources.packed import PackedStrings
from augkit.sources.run_lengths import outlines, paint, polygon_runs, read_runs
from augkit.storage.files import AnnotatedFiles, Location, is_remote, read_file
from augkit.storage.flat import FlatSamples, Picked
from augkit.storage.listing import is_file, join, locate, nearest_path, parent, stem
from augkit.storage.text import Classes, TextFiles, class_names

_PROBES = 50  # how many images may be missing before a folder counts as the wrong one
_LONGEST_TRUSTED = 4096  # pixels: masks take their memory before their stated size is checked
_FILE_NAME = re.compile(rb'"(?:file_name|coco_url)"\s*:\s*("(?:[^"\\]|\\.)*")')
_UNLISTED = Omission(
    "images that the file does not list", "Add them to it, unless they belong to another split."
)


def coco(
    annotations: Location,
    *,
    images: Location | None = None,
    masks: bool = False,
    keypoints: bool = False,
    polygons: bool = False,
    crowds: bool = True,
    orientation: str | None = None,
    classes: Classes | None = None,
    boxes: str = "bbox",
    encoding: str | None = None,
) -> "Coco":
    """The images of a COCO file, with `boxes`, `labels`, `iscrowd` and `image_id`.

    `annotations` is the JSON file. `masks`, `polygons` and `keypoints` each add that annotation.

    `images` is the folder; by default it is looked for beside the file. Labels count from 0 in the order
    of the category ids, which `category_ids` lists. `crowds=False` leaves crowd regions out. `orientation`
    says whether images with an EXIF orientation were annotated "upright" or as "stored".
    `classes` numbers the categories by name instead, so that splits agree. `boxes="segmentation"` takes
    boxes from the segmentations. `encoding` is that of text files which are not Unicode.
    """
    check_flags(masks=masks, keypoints=keypoints, polygons=polygons, crowds=crowds)
    check_orientation(orientation)
    check_choice("boxes", boxes, ("bbox", "segmentation"))
    text = TextFiles(encoding)
    names = None if classes is None else class_names(classes, text, ids=False)
    path = locate(annotations, "annotations", "file")
    folders = _usual_folders(path) if images is None else [locate(images, "images", "folder")]
    account = Account(path)
    index = CocoIndex(
        path,
        segmentations=masks or polygons,
        keypoints=keypoints,
        crowds=crowds,
        boxes=boxes,
        text=text,
        account=account,
    )
    if names is not None:
        index.relabel(names)
    folder, prefix = _find_images(index, folders)
    source = Coco(index, folder, prefix, masks, polygons, keypoints, orientation)
    _account_for_images(account, path, folder, {source.describe(place) for place in range(len(source))})
    return account.close(source)


class Coco(IndexedSource):
    fields: dict[str, F.Field]

    def __init__(
        self,
        index: CocoIndex,
        folder: str,
        prefix: str,
        masks: bool,
        polygons: bool,
        keypoints: bool,
        orientation: str | None,
    ) -> None:
        self._index, self._folder, self._prefix, self._orientation = index, folder, prefix, orientation
        self._pool = Pool()  # for the masks of batches
        self.classes = tuple(category["name"] for category in index.categories)
        self.category_ids = tuple(category["id"] for category in index.categories)
        self.keypoint_names = _keypoint_names(index) if keypoints else ()
        shape = (None, len(self.keypoint_names), 3)
        self._points = F.Keypoints(flip_pairs(self.keypoint_names), dtype="float32", shape=shape)
        self.fields = object_fields(
            "iscrowd", masks=masks, polygons=polygons, keypoints=self._points if keypoints else None
        )
        self.fields["image_id"] = F.Value(dtype="int64", shape=()) if index.has_numeric_ids else F.Value()

    def __len__(self) -> int:
        return len(self._index.names)

    def _read(self, index: int) -> dict[str, Any]:
        index = range(len(self))[index]
        table, image_id = self._index, self._index.image_ids[index]
        frame = Frame(self.describe(index), self._orientation)
        stated, line = table.stated_size(index)
        if stated:
            frame.check(stated, f"line {line}: image {image_id!r} is said to be", table.path)
        span = table.span(index)
        rows = table.rows[span]
        found: dict[str, Any] = {
            "boxes": table.boxes[span].copy(),
            "labels": table.labels[span].copy(),
            "iscrowd": table.iscrowd[span].copy(),
        }
        unread: Collection[int] = ()  # the places of the objects whose outlines Python must read
        if "masks" in self.fields:
            found["masks"], unread = _filling().filled_masks(table.segmentations, rows, frame.size)
        if "polygons" in self.fields:
            found["polygons"], unread = [[] for _ in rows], range(len(rows))
        if "keypoints" in self.fields:
            found["keypoints"] = np.zeros((len(rows), len(self.keypoint_names), 3), np.float32)
        for place, row in enumerate(rows.tolist() if unread or "keypoints" in found else ()):
            try:
                if place in unread:
                    self._read_outline(row, place, frame, found)
                self._read_keypoints(row, place, found)
            except ValueError as error:
                cause = error.reason if isinstance(error, DataError) else f"{error}."
                raise table.error(row, f"object {place + 1} of image {image_id!r}: {cause}") from None
        return frame.sample({**found, "image_id": image_id}, self._points.flip_pairs)

    def _read_columns(self, indices: Sequence[int], trusting: bool) -> Mapping[str, list[Any]] | None:
        """No file is opened: the pipeline reads the headers anyway, and does what `Frame` would."""
        if not (trusting and self._has_columns):
            return None
        if self._flat:
            return Picked(self._flat, indices, self._listed)
        if not self._are_trusted(self._index.sizes_of(indices)):
            return None
        try:
            return self._listed(indices)
        except DataError:
            return None  # it comes again when the samples are read one by one, and is that sample's

    @property
    def _has_columns(self) -> bool:
        is_plain = type(self) is Coco and not ("polygons" in self.fields or "keypoints" in self.fields)
        return is_plain and not is_remote(self._folder)

    @staticmethod
    def _are_trusted(sides: Sequence[int]) -> bool:
        return 0 < min(sides) <= max(sides) <= _LONGEST_TRUSTED

    @cached_property
    def _flat(self) -> FlatSamples | None:
        """None if some batches would need Python for their names, ids, sizes or masks."""
        table, has_masks = self._index, "masks" in self.fields
        if not (isinstance(table.image_ids, array) and self._are_trusted(table.sizes)):
            return None
        if has_masks and not table.has_only_packed_segmentations:
            return None
        prefix = f"{self._folder}/"
        found = self._paths(range(len(self)))
        are_joined = found == table.names.take(range(len(self)), prefix)
        paths = table.names.as_paths(prefix) if are_joined else PackedStrings(found).as_paths()
        if paths is None:
            return None
        objects = {"boxes": table.boxes, "labels": table.labels, "iscrowd": table.iscrowd}
        filler = partial(_filling().filler, table.segmentations, table.rows) if has_masks else None
        return FlatSamples(paths, {"image_id": table.image_ids}, table.sizes, table.starts, objects, filler)

    def _listed(self, indices: Sequence[int]) -> dict[str, list[Any]]:
        table = self._index
        ids, spans, heights, widths = table.take(indices)
        columns: dict[str, list[Any]] = {
            "image": AnnotatedFiles(self._paths(indices), heights, widths),
            "boxes": list(map(table.boxes.__getitem__, spans)),
            "labels": list(map(table.labels.__getitem__, spans)),
            "iscrowd": list(map(table.iscrowd.__getitem__, spans)),
            "image_id": ids,
        }
        if "masks" in self.fields:
            columns["masks"] = self._masks(indices, spans, heights, widths)
        return columns

    def _paths(self, indices: Sequence[int]) -> list[str]:
        paths = self._index.names.take(indices, f"{self._folder}/")
        text = "".join(paths)
        return list(map(self.describe, indices)) if self._prefix or "/." in text or "//" in text else paths

    def _masks(
        self, indices: Sequence[int], spans: list[slice], heights: list[int], widths: list[int]
    ) -> list[np.ndarray]:
        table = self._index
        masks, unfinished = _filling().filled_batch(
            table.segmentations, table.rows, spans, heights, widths, self._pool
        )
        for place in unfinished:
            masks[place] = self._read(indices[place])["masks"]
        return masks

    def _labels_only(self, index: int) -> dict[str, Any]:
        return {"labels": self._index.labels[self._index.span(index)].copy()}

    def describe(self, index: int) -> str:
        return join(self._folder, self._index.names[index].removeprefix(self._prefix))

    def _read_outline(self, row: int, place: int, frame: Frame, found: dict[str, Any]) -> None:
        segmentation = self._index.detail("segmentation", row)
        if not segmentation or segmentation == [[]]:
            raise ValueError("it has no segmentation. Add one, or read the file without masks and polygons")
        if not isinstance(segmentation, dict):
            rings = rings_of(segmentation)
            if "masks" in found:
                paint(polygon_runs(rings, *frame.size), found["masks"][place])
            if "polygons" in found:
                found["polygons"][place] = [ring.astype(np.float32) for ring in rings]
            return
        frame.check(mask_size(segmentation), "its mask is", self._index.path, pixels=True)
        runs = read_runs(segmentation.get("counts"), *frame.size)
        if "masks" in found:
            paint(runs, found["masks"][place])
        if "polygons" in found:
            found["polygons"][place] = outlines(runs, frame.size[0])

    def _read_keypoints(self, row: int, place: int, found: dict[str, Any]) -> None:
        if "keypoints" in found and (given := self._index.detail("keypoints", row)):
            numbers, count = number_array(given), len(self.keypoint_names)
            if len(numbers) != 3 * count:
                raise ValueError(
                    f"it needs x, y and visibility for {count} keypoints, not {len(numbers)} numbers"
                )
            found["keypoints"][place] = numbers.reshape(count, 3)


@cache
def _filling() -> ModuleType:
    from augkit.sources.coco import filling  # numba is slow to import

    return filling


def _keypoint_names(index: CocoIndex) -> tuple[str, ...]:
    given = (category.get("keypoints") for category in index.categories)
    lists = {tuple(map(str, names)) for names in given if names and isinstance(names, list)}
    if not lists:
        raise ConfigError(
            f"keypoints=True, but no category of {index.path} names its keypoints. "
            "COCO's own are in the person_keypoints files."
        )
    if len(lists) > 1:
        raise DataError(
            "its categories have different keypoints. Make a file for each kind.", file=index.path
        )
    return lists.pop()


def _account_for_images(account: Account, path: str, folder: str, used: set[str]) -> None:
    """Splits may share a folder, so an image that a file beside this one lists is not counted."""
    unlisted = unlisted_images(account, folder, used)
    for other in files_beside(path, ".json"):
        if unlisted:
            listed = _listed_names(other)
            unlisted = [image for image in unlisted if posixpath.basename(image) not in listed]
    for image in unlisted:
        account.add(_UNLISTED, image)


def _listed_names(path: str) -> set[str]:
    """By a search, which takes a fraction of the time that parsing another split would."""
    with suppress(ValueError):  # a damaged file is reported when its own split is opened
        names = (json.loads(found[1]) for found in _FILE_NAME.finditer(read_file(path)))
        return {posixpath.basename(name.strip().replace("\\", "/")) for name in names}
    return set()


def _usual_folders(path: str) -> list[str]:
    """Where COCO itself and the common exporters put the images of an annotation file."""
    split = stem(posixpath.basename(path)).rpartition("_")[2]
    near = [
        ".",
        "images",
        "data",
        split,
        f"images/{split}",
        "..",
        "../images",
        f"../{split}",
        f"../images/{split}",
    ]
    return list(dict.fromkeys(join(parent(path), folder) for folder in near))


def _find_images(index: CocoIndex, folders: list[str]) -> tuple[str, str]:
    """The images' folder, and the start of their names that only made sense on the annotator's machine.

    One prefix serves the whole file, so two names never come to mean the same image.
    """
    for name in islice(index.names, _PROBES):
        for prefix in _prefixes(name):
            paths = {join(folder, name.removeprefix(prefix)): folder for folder in folders}
            found = [folder for path, folder in paths.items() if is_file(path)]
            if len(found) == 1:
                return found[0], prefix
            if found:
                raise ConfigError(f"{name} is in both {found[0]} and {found[1]}. Choose one with images=.")
    name = index.names[0]
    hint = nearest_path(join(folders[0], name)) if len(folders) == 1 else "Give their folder as images=."
    place = f"in {folders[0]}" if len(folders) == 1 else "beside it"
    raise ConfigError(f"The images of {index.path}, such as {name!r}, are not {place}. {hint}")


def _prefixes(name: str) -> Iterator[str]:
    yield ""
    yield from (name[: slash.end()] for slash in re.finditer("/", name))
