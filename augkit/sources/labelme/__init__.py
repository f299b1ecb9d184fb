"""labelme's format: a JSON file for each image, with its polygons, rectangles, circles and masks."""

import posixpath
from typing import Any

import numpy as np

from augkit import fields as F
from augkit.errors import ConfigError, DataError, suggestion
from augkit.sources.accounting import Account, Omission
from augkit.sources.alignment import Frame, check_orientation, object_fields
from augkit.sources.arguments import check_flags
from augkit.sources.base import IndexedSource
from augkit.sources.class_lists import sorted_classes
from augkit.sources.labelme.shapes import LabelmeFile, Shape
from augkit.sources.packed import PackedStrings
from augkit.sources.rotation import bounds
from augkit.storage.files import Location
from augkit.storage.listing import is_file, join, locate, parent, stem, walk
from augkit.storage.text import Classes, TextFiles, class_names, labels_by_name
from augkit.terminal import track

BACKGROUND, IGNORE = "_background_", "__ignore__"  # labelme's own names for what is no object
VOID = 255

_UNLABELLED = Omission("images without a label file", "Save one with no shapes for an image without objects.")
_OTHER_JSON = Omission("JSON files that are not labelme's", 'Those have "shapes" and "imagePath".')
_NO_AREA = Omission("shapes without an area, such as points and lines, which are dropped", "Outline them.")
_SHARED = Omission("label files whose image another has too", "Merge them, or correct imagePath.")


def labelme(
    root: Location,
    *,
    mask: bool = False,
    masks: bool = False,
    polygons: bool = False,
    classes: Classes | None = None,
    orientation: str | None = None,
    encoding: str | None = None,
) -> "Labelme":
    """The images that labelme's JSON files under `root` annotate, with `boxes` and `labels`.

    Shapes with the same label and group id are one object. `masks` and `polygons` add each object's, and
    `mask` the semantic mask, in which class 0 is the background. Labels follow the sorted names, or
    `classes`. `orientation` says whether images with an EXIF orientation were annotated "upright" or as
    "stored". `encoding` is that of text files which are not Unicode.
    """
    check_flags(mask=mask, masks=masks, polygons=polygons)
    check_orientation(orientation)
    root = locate(root, "root", "folder")
    text, account = TextFiles(encoding), Account(root)
    pictures = _Pictures([f"{root}/{name}" for name in track(account.images(root), "Listing images")])
    files, images, used = PackedStrings(), PackedStrings(), set()
    places: dict[str, str] = {}
    for name in track(walk(root, (".json",)), "Reading annotations"):
        file = LabelmeFile(f"{root}/{name}", text)
        if not file.is_labelme:
            account.add(_OTHER_JSON, file.path)
            continue
        for number, shape in enumerate(file.shapes(), 1):
            if shape.ring is None:
                account.add(_NO_AREA, f"{file.path} (shape {number})")
            elif shape.name not in (BACKGROUND, IGNORE):
                places.setdefault(shape.name, file.path)
        if (image := pictures.of(file)) and image in used:
            account.add(_SHARED, file.path)
        used.add(image)
        files.append(file.path)
        images.append(image)
    if not len(files):
        raise ConfigError(f"{root} holds no JSON files of labelme. Give the folder that they were saved in.")
    for path in pictures.paths:
        if path not in used:
            account.add(_UNLABELLED, path)
    names = _classes(places, None if classes is None else class_names(classes, text, ids=mask), mask)
    fields = object_fields(masks=masks, polygons=polygons)
    if mask:
        fields["mask"] = F.Mask(fill=VOID, dtype="uint8", shape=(None, None))
    return account.close(Labelme(files, images, names, fields, orientation, text))


class Labelme(IndexedSource):
    fields: dict[str, F.Field]
    classes: tuple[str, ...]

    def __init__(
        self,
        files: PackedStrings,
        images: PackedStrings,
        classes: tuple[str, ...],
        fields: dict[str, F.Field],
        orientation: str | None,
        text: TextFiles,
    ) -> None:
        self._files, self._images, self._orientation, self._text = files, images, orientation, text
        self.classes, self._labels, self.fields = classes, labels_by_name(classes), fields

    def __len__(self) -> int:
        return len(self._files)

    def _read(self, index: int) -> dict[str, Any]:
        file = LabelmeFile(self._files[index], self._text)
        frame = Frame(self.describe(index), self._orientation, None if self._images[index] else file.image())
        if stated := file.stated_size():
            frame.check(stated, "the image is said to be", file.path)
        shapes = [shape for shape in file.shapes() if shape.ring is not None]
        objects = _objects(shapes)
        boxes = [bounds(np.reshape([part.box() for part in parts], (-1, 2))) for parts in objects]
        found: dict[str, Any] = {
            "boxes": np.array(boxes, np.float32).reshape(-1, 4),
            "labels": np.array([self._labels[parts[0].name] for parts in objects], np.int64),
        }
        if "masks" in self.fields:
            found["masks"] = np.zeros((len(objects), *frame.size), np.uint8)
            for parts, mask in zip(objects, found["masks"], strict=True):
                for part in parts:
                    mask |= part.mask(*frame.size)
        if "polygons" in self.fields:
            found["polygons"] = [
                [ring for part in parts for ring in part.rings(*frame.size)] for parts in objects
            ]
        if "mask" in self.fields:
            values = {**self._labels, BACKGROUND: 0, IGNORE: VOID}
            found["mask"] = np.zeros(frame.size, np.uint8)
            for shape in shapes:
                found["mask"][shape.mask(*frame.size) > 0] = values[shape.name]
        return frame.sample(found)

    def _labels_only(self, index: int) -> dict[str, Any]:
        objects = _objects(LabelmeFile(self._files[index], self._text).shapes())
        return {"labels": [self._labels[parts[0].name] for parts in objects]}

    def describe(self, index: int) -> str:
        return self._images[index] or self._files[index]


class _Pictures:
    """The images under the root, and which of them a file means."""

    def __init__(self, paths: list[str]) -> None:
        self.paths, self._known = paths, set(paths)
        self._by_path: dict[str, list[str]] = {}
        self._by_name: dict[str, list[str]] = {}
        for path in paths:
            self._by_path.setdefault(stem(path), []).append(path)
            self._by_name.setdefault(_name(path), []).append(path)

    def of(self, file: LabelmeFile) -> str:
        """Empty for the image inside the file. Renaming leaves imagePath stale, so the file's name wins."""
        stated = join(parent(file.path), file.image_path)
        exists = stated in self._known or (bool(file.image_path) and is_file(stated))
        if exists and _name(stated) == _name(file.path):
            return stated
        if len(beside := self._by_path.get(stem(file.path), [])) == 1:
            return beside[0]
        if len(anywhere := self._by_name.get(_name(file.path), [])) == 1 and not exists:
            return anywhere[0]
        if file.has_image or exists:
            return stated if exists else ""
        raise DataError(
            f"its imagePath {file.image_path!r} does not exist, and {len(anywhere)} images are named like "
            "it. Put its image beside it, or correct imagePath.",
            file=file.path,
        )


def _name(path: str) -> str:
    return stem(posixpath.basename(path))


def _objects(shapes: list[Shape]) -> list[list[Shape]]:
    objects: dict[int | tuple[str, str], list[Shape]] = {}
    for place, shape in enumerate(shapes):
        if shape.ring is not None and shape.name not in (BACKGROUND, IGNORE):
            objects.setdefault(place if shape.group is None else (shape.name, shape.group), []).append(shape)
    return list(objects.values())


def _classes(places: dict[str, str], given: tuple[str, ...] | None, mask: bool) -> tuple[str, ...]:
    if given is None:
        names = (BACKGROUND, *sorted_classes(places)) if mask else sorted_classes(places)
    else:
        names = tuple(name for name in given if name != IGNORE)
    for name, path in places.items():
        if name not in names:
            raise ConfigError(f"classes lacks {name!r}, which {path} uses. {suggestion(name, names)}")
    if mask and names and names[0] in places and names[0].lower() != "background":
        raise ConfigError(
            f"A mask's 0 is the ground, but class 0 is {names[0]!r}. Put {BACKGROUND!r} first in classes."
        )
    if mask and len(names) > VOID:
        raise ConfigError(f"A mask holds {VOID} classes, and there are {len(names)}. Use masks=True.")
    return names
