"""Image files: in a folder for each class, beside a folder of masks, or on their own."""

import re
from argparse import Namespace
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from augkit import fields as F
from augkit.export.datasets.writer import Sample, Writer, class_number, is_index_mask, is_whole, mask_file
from augkit.graph.types import Type
from augkit.storage.text import clean_name

_UNSAFE = re.compile(r"""[\x00-\x1f/\\:*?"<>|]|^[._]|\.$""")
_LONGEST_NAME = 60


class FolderWriter(Writer):
    def __init__(self, types: Mapping[str, Type], source: Any, options: Namespace) -> None:
        super().__init__(types, source, options)
        self._mask = self.hold(F.Mask, is_index_mask)
        self._label = (
            None if self._mask else self.hold(F.Label, lambda kind: kind.is_scalar and is_whole(kind))
        )
        self._count = len(self.classes)

    @contextmanager
    def open(self, folder: Path) -> Iterator[None]:
        self._folder = folder
        yield
        if self._label:
            # Labels follow the sorted names, so a class without samples needs its folder too.
            for label, name in enumerate(self._class_folders()):
                (self._unnamed(label)).mkdir(exist_ok=True)
                self._unnamed(label).rename(folder / name)

    def encode(self, number: int, sample: Sample) -> int:
        label, folder = -1, self._folder
        if self._label:
            folder = self._unnamed(label := class_number(sample[self._label], self._label))
        elif self._mask:
            _write(folder / "masks" / f"{number:08}.png", mask_file(sample[self._mask], self._mask))
            folder /= "images"
        _write(folder / f"{number:08}{self.suffix}", self.picture(sample, self.image))
        return label

    def add(self, encoded: int) -> None:
        self._count = max(self._count, encoded + 1)

    def source(self, folder: Path) -> dict[str, Any]:
        if self._mask:
            fill = getattr(self.types[self._mask].field, "fill", 0)
            return {"_target_": "augkit.sources.mask_folder", "root": folder, "fill": fill}
        return {"_target_": "augkit.sources.image_folder", "root": folder}

    def _unnamed(self, label: int) -> Path:
        return self._folder / f".{label}"

    def _class_folders(self) -> list[str]:
        """The classes' names if they can be folders that sort as the labels do, and else numbered names."""
        given = self.classes + [""] * (self._count - len(self.classes))
        names = [_UNSAFE.sub("-", clean_name(name)[:_LONGEST_NAME].strip()) for name in given]
        if (
            names == given == sorted(names)
            and all(names)
            and len({n.casefold() for n in names}) == len(names)
        ):
            return names
        digits = len(str(self._count - 1))
        return [f"{label:0{digits}}" + f"_{name}" * bool(name) for label, name in enumerate(names)]


def _write(path: Path, contents: bytes) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(contents)
