"""COCO's JSON format, with the images in a folder beside it."""

import json
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from pycocotools import mask as coco_mask

from augkit import fields as F
from augkit.errors import ConfigError, DataError
from augkit.export.datasets.writer import Sample, Writer, class_number, is_whole
from augkit.graph.types import Type
from augkit.sources.coco import flip_pairs

ANNOTATIONS = "annotations.json"
_OWN_KEYS = (
    "id",
    "file_name",
    "width",
    "height",
    "category_id",
    "bbox",
    "area",
    "segmentation",
    "num_keypoints",
)


class CocoWriter(Writer):
    """Further numbers of an image or an object go under their own names, which COCO's readers ignore."""

    def __init__(self, types: Mapping[str, Type], source: Any, options: Namespace) -> None:
        super().__init__(types, source, options)
        if (boxes := self.hold(F.Boxes)) is None:
            raise ConfigError(
                "--format coco needs boxes. Add the step boxes_from_masks, or choose another format."
            )
        self._boxes = boxes
        self._labels = self.hold(F.PerObject, lambda kind: is_whole(kind) and len(kind.shape) == 1, "labels")
        self._masks = self.hold(F.Masks, is_whole)
        self._polygons = None if self._masks else self.hold(F.Polygons)
        self._keypoints = self.hold(F.Keypoints, lambda kind: kind.is_per_object)
        free = {
            key: kind
            for key, kind in types.items()
            if key not in (*self.held, *_OWN_KEYS, "labels")
            and kind.dtype != "object"
            and not kind.is_spatial
        }
        self._of_objects = [key for key, kind in free.items() if kind.is_per_object and key != "image_id"]
        self._of_images = [
            key for key, kind in free.items() if kind.is_scalar and not isinstance(kind.field, F.Count)
        ]
        self.held += self._of_objects + self._of_images
        self._ids = list(getattr(source, "category_ids", ()))
        if not all(isinstance(one, int) for one in self._ids):
            self._ids = []
        self._point_names = tuple(getattr(source, "keypoint_names", ()))
        self._images: list[str] = []
        self._objects, self._count = 0, max(len(self.classes), 1)

    @contextmanager
    def open(self, folder: Path) -> Iterator[None]:
        """Annotations are written as they come, since a dataset's masks may not fit in memory."""
        self._folder = folder / "images"
        self._folder.mkdir()
        with (folder / ANNOTATIONS).open("x", encoding="ascii") as self._file:
            self._file.write('{"info": {}, "annotations": [')
            yield
            images, categories = ",\n".join(self._images), json.dumps(self._categories())
            self._file.write(f'\n], "images": [\n{images}\n], "categories": {categories}}}\n')

    def encode(self, number: int, sample: Sample) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        name, (width, height) = f"{number:08}{self.suffix}", self.width_and_height(sample)
        (self._folder / name).write_bytes(self.picture(sample, self.image))
        image = {"id": number + 1, "file_name": name, "width": width, "height": height}
        image |= {"source_id" if key == "image_id" else key: sample[key].item() for key in self._of_images}
        boxes = self.corners(sample, self._boxes).tolist()
        return image, [
            {"image_id": number + 1, **self._object(sample, row, *box)} for row, box in enumerate(boxes)
        ]

    def add(self, encoded: tuple[dict[str, Any], list[dict[str, Any]]]) -> None:
        self._images.append(json.dumps(encoded[0]))
        for one in encoded[1]:
            label = one.pop("label")
            self._count, self._objects = max(self._count, label + 1), self._objects + 1
            record = {"id": self._objects, "category_id": self._category_id(label), **one}
            self._file.write(f"{',' * (self._objects > 1)}\n{json.dumps(record)}")

    def source(self, folder: Path) -> dict[str, Any]:
        flags = {"masks": self._masks, "polygons": self._polygons, "keypoints": self._keypoints}
        asked = {name: True for name, key in flags.items() if key}
        return {"_target_": "augkit.sources.coco", "annotations": folder / ANNOTATIONS, **asked}

    def _object(
        self, sample: Sample, row: int, left: float, top: float, right: float, bottom: float
    ) -> dict[str, Any]:
        found: dict[str, Any] = {key: sample[key][row].tolist() for key in self._of_objects}
        found["label"] = class_number(sample[self._labels][row], self._labels) if self._labels else 0
        found["iscrowd"] = int(found.get("iscrowd", 0))
        found["bbox"] = _rounded([left, top, right - left, bottom - top])
        area = (right - left) * (bottom - top)
        if self._masks:
            runs = coco_mask.encode(np.asfortranarray(self._mask(sample, self._masks, row)))
            found["segmentation"], area = {**runs, "counts": runs["counts"].decode()}, coco_mask.area(runs)
        elif self._polygons:
            rings = [ring[~np.isnan(ring[:, 0])].astype(np.float64) for ring in sample[self._polygons][row]]
            if rings := [ring for ring in rings if len(ring) > 2]:
                area = sum(
                    abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 for x, y in map(np.transpose, rings)
                )
            found["segmentation"] = [_rounded(ring.ravel()) for ring in rings]
            if not rings:  # a crowd, or an outline that a crop has cut away. Readers refuse an empty list
                width, height = self.width_and_height(sample)
                nothing = {"size": [height, width], "counts": [height * width]}
                found["segmentation"] = nothing if found["iscrowd"] else [_rounded([left, top] * 3)]
        if self._keypoints:
            found |= self._points(sample, self._keypoints, row)
        return {**found, "area": round(float(area), 3)}

    def _mask(self, sample: Sample, key: str, row: int) -> np.ndarray:
        if (mask := sample[key][row]).shape != sample[self.image].shape[:2]:
            raise DataError("COCO's masks have their image's size. Move both together.", field=key)
        return (mask != 0).astype(np.uint8)

    def _points(self, sample: Sample, key: str, row: int) -> dict[str, Any]:
        points = sample[key][row].astype(np.float64)
        pixels = points[:, :2] * (self.width_and_height(sample) if self.types[key].normalized else 1)
        flags = np.where(np.isfinite(points).all(1), np.ceil(points[:, 2]) if points.shape[1] > 2 else 2, 0)
        triples = [
            (*_rounded(xy), int(flag)) if flag > 0 else (0, 0, 0)
            for xy, flag in zip(pixels, flags, strict=True)
        ]
        return {
            "keypoints": [number for triple in triples for number in triple],
            "num_keypoints": int((flags > 0).sum()),
        }

    def _category_id(self, label: int) -> int:
        """The source's own where it has them. They ascend, so labels read back as they were."""
        return (
            self._ids[label]
            if label < len(self._ids)
            else label - len(self._ids) + max(self._ids, default=0) + 1
        )

    def _categories(self) -> list[dict[str, Any]]:
        names = self.classes + [str(label) for label in range(len(self.classes), self._count)]
        points = {"keypoints": self._keypoint_names(self.types[self._keypoints])} if self._keypoints else {}
        return [{"id": self._category_id(label), "name": name, **points} for label, name in enumerate(names)]

    def _keypoint_names(self, kind: Type) -> list[str]:
        """Readers find the flip pairs by the names."""
        pairs, given = getattr(kind.field, "flip_pairs", ()), self._point_names
        if len(given) == kind.shape[1] and set(map(frozenset, flip_pairs(given))) == set(
            map(frozenset, pairs)
        ):
            return list(given)
        names = [f"point_{place}" for place in range(kind.shape[1] or 0)]
        for first, second in pairs:
            names[first], names[second] = f"left_{first}", f"right_{first}"
        return names


def _rounded(numbers: Any) -> list[float]:
    return [round(float(number), 3) for number in numbers]
