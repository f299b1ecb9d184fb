"""TFRecord files. What the TF Object Detection layout has a name for is stored under that name."""

import glob
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from augkit import fields as F
from augkit.export.datasets.writer import Sample, Writer, is_index_mask, is_storable, is_whole, mask_file
from augkit.graph.types import Type
from augkit.sources.tfrecord import framing
from augkit.sources.tfrecord.example import serialize_example
from augkit.sources.tfrecord.layouts import NAMES, SIDES

_STORED_AS = {key: name for name, key in NAMES.items()}


class RecordWriter(Writer):
    def __init__(self, types: Mapping[str, Type], source: Any, options: Namespace) -> None:
        super().__init__(types, source, options)
        self._boxes = self.hold(F.Boxes)
        self._masks = self._boxes and self.hold(F.Masks, is_whole, "masks")
        self._files = [key for key, kind in types.items() if key not in self.held and _is_file(kind)]
        self._plain = [key for key, kind in types.items() if key not in self.held and _is_plain(kind)]
        self.held += self._files + self._plain
        self._written = 0

    @contextmanager
    def open(self, folder: Path) -> Iterator[None]:
        self._folder = folder
        with ExitStack() as self._shard:
            yield

    def encode(self, number: int, sample: Sample) -> bytes:
        width, height = self.width_and_height(sample)
        example: dict[str, Any] = {self._name("image"): self.picture(sample, self.image)}
        if self._boxes:
            shares = self.corners(sample, self._boxes) / (width, height, width, height)
            example |= {
                "image/height": height,
                "image/width": width,
                **dict(zip(SIDES, shares.T, strict=True)),
            }
        if self._masks:
            files = [mask_file(mask != 0, self._masks) for mask in sample[self._masks]]
            example[_STORED_AS["masks"]] = np.array(files, object)
        for key in self._files:
            is_image = self.types[key].is_image
            example[self._name(key)] = self.picture(sample, key) if is_image else mask_file(sample[key], key)
        example |= {self._name(key): sample[key] for key in self._plain}
        return framing.frame(serialize_example(example))

    def add(self, encoded: bytes) -> None:
        shard, place = divmod(self._written, self.options.shard_size)
        if not place:
            self._shard.close()
            self._file = self._shard.enter_context((self._folder / f"{shard:05}.tfrecord").open("xb"))
        self._file.write(encoded)
        self._written += 1

    def source(self, folder: Path) -> dict[str, Any]:
        features: dict[str, Any] = dict.fromkeys(
            [self._name("image"), *map(self._name, self._files)], "string"
        )
        features |= {side: {"dtype": "float32", "shape": [-1]} for side in SIDES if self._boxes}
        if self._masks:
            features[_STORED_AS["masks"]] = {"dtype": "string", "shape": [-1]}
        for key in self._plain:
            kind = self.types[key]
            dtype = "string" if kind.dtype == "object" else "int64" if is_whole(kind) else "float32"
            features[self._name(key)] = {
                "dtype": dtype,
                "shape": [-1 if n is None else n for n in kind.shape],
            }
        paths = f"{glob.escape(str(folder))}/*.tfrecord"
        return {"_target_": "augkit.sources.tfrecord", "paths": paths, "features": features}

    def fields(self) -> dict[str, F.Field]:
        fields = {key: self.types[key].field or F.Value() for key in self._files + self._plain}
        for key in self._files:
            if self.types[key].is_image:
                fields[key] = F.Image({1: "gray", 4: "rgba"}.get(self.types[key].channels, "rgb"))
        return super().fields() | {
            key: field for key, field in fields.items() if field != F.DEFAULT_FIELDS.get(key)
        }

    def _name(self, key: str) -> str:
        """Without boxes there is no such layout, and features have their fields' names."""
        return _STORED_AS.get(key, key) if self._boxes else key


def _is_file(kind: Type) -> bool:
    return is_storable(kind) if kind.is_image else isinstance(kind.field, F.Mask) and is_index_mask(kind)


def _is_plain(kind: Type) -> bool:
    """A feature is a flat list, so only its first size can vary."""
    return not (kind.is_pixels or isinstance(kind.field, F.Polygons | F.Count)) and None not in kind.shape[1:]
