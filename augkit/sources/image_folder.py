"""A folder of images, with or without a folder for each class."""

from array import array
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

from augkit import fields as F
from augkit.errors import ConfigError, suggestion
from augkit.sources.accounting import Account
from augkit.sources.arguments import check_flags
from augkit.sources.base import IndexedSource
from augkit.sources.packed import PackedStrings
from augkit.sources.splits import SPLITS
from augkit.storage.files import FileNames, Location, is_remote, lazy_file
from augkit.storage.flat import FlatSamples, Picked
from augkit.storage.listing import IMAGE_SUFFIXES, entries, locate, no_images, walk
from augkit.storage.text import Classes, TextFiles, class_names, clean_name, labels_by_name
from augkit.terminal import Progress, track


def image_folder(
    root: Location, *, classes: Classes | None = None, labels: bool = True, encoding: str | None = None
) -> "ImageFolder":
    """The images under `root`. If they lie in folders, each folder is a class and gives the `label`.

    Labels follow the folders' sorted names, or `classes`. With `labels=False`, folders mean nothing.
    `encoding` is that of a `classes` file which is not Unicode.
    """
    check_flags(labels=labels)
    root = locate(root, "root", "folder")
    text, account = TextFiles(encoding), Account(root)
    folders, files = entries(root)
    loose = [name for name in files if name.lower().endswith(IMAGE_SUFFIXES)]
    nested = next((name for name in folders if any(walk(f"{root}/{name}"))), None)
    if not loose and nested is None:
        raise no_images(root)
    if classes is not None and not (labels and nested):
        raise ConfigError(f"classes needs labels=True and a folder of images for each class in {root}.")
    if not labels or nested is None:
        return account.close(ImageFolder(root, PackedStrings(track(account.images(root), "Listing images"))))
    if loose:
        raise ConfigError(
            f"{root} has class folders such as {nested!r}, and images of no class such as {loose[0]!r}. "
            "Move those into a class folder, or pass labels=False to read all images without labels."
        )
    for name in files:
        account.add_if_picture(f"{root}/{name}")
    names = class_names(folder_classes(root, folders) if classes is None else classes, text, ids=False)
    return account.close(_labelled(root, folders, names, account))


def folder_classes(root: str, folders: Sequence[str]) -> list[str]:
    """An empty folder counts too, so that the splits of a dataset number their classes alike."""
    if "train" in (lowered := {name.lower() for name in folders}) and lowered <= set(SPLITS):
        raise ConfigError(
            f"The folders in {root} are named like splits ({', '.join(folders)}), not classes. "
            "Give one of them as root, or list them as classes=[...] if they are classes."
        )
    return sorted(map(clean_name, folders))


class ImageFolder(IndexedSource):
    _key: str = "image"
    _field: F.Field = F.Image()

    def __init__(
        self,
        root: str,
        names: PackedStrings,
        labels: "array[int] | None" = None,
        classes: tuple[str, ...] | None = None,
    ) -> None:
        self._root, self._names, self._labels = root, names, labels
        self.classes = classes
        label = {} if labels is None else {"label": F.Label(dtype="int64", shape=())}
        self.fields = {self._key: self._field, **label}

    def __len__(self) -> int:
        return len(self._names)

    def _read(self, index: int) -> dict[str, Any]:
        return {self._key: lazy_file(self.describe(index)), **self._labels_only(index)}

    def _read_columns(self, indices: Sequence[int], trusting: bool) -> Mapping[str, list[Any]] | None:
        if type(self) is not ImageFolder or is_remote(self._root):
            return None
        return Picked(self._flat, indices, self._listed) if trusting and self._flat else self._listed(indices)

    @cached_property
    def _flat(self) -> FlatSamples | None:
        paths = self._names.as_paths(f"{self._root}/")
        return FlatSamples(paths, {} if self._labels is None else {"label": self._labels}) if paths else None

    def _listed(self, indices: Sequence[int]) -> dict[str, list[Any]]:
        files = FileNames(self._names.take(indices, f"{self._root}/"))
        if self._labels is None:
            return {"image": files}
        return {"image": files, "label": list(map(self._labels.__getitem__, indices))}

    def _labels_only(self, index: int) -> dict[str, Any]:
        return {} if self._labels is None else {"label": self._labels[index]}

    def describe(self, index: int) -> str:
        return f"{self._root}/{self._names[index]}"


def _labelled(root: str, folders: list[str], classes: tuple[str, ...], account: Account) -> ImageFolder:
    label_of = labels_by_name(classes)
    names, labels = PackedStrings(), array("q")
    with Progress("Listing images") as progress:
        for folder in folders:
            label = label_of.get(clean_name(folder))
            for name in account.images(f"{root}/{folder}"):
                if label is None:
                    raise ConfigError(f"classes lacks {root}/{folder}. {suggestion(folder, classes)}")
                names.append(f"{folder}/{name}")
                labels.append(label)
                progress.advance()
    return ImageFolder(root, names, labels, classes)
