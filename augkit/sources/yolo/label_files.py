"""Which label file belongs to which image, and which files of a YOLO dataset belong to nothing."""

import posixpath
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from augkit.errors import ConfigError, DataError
from augkit.sources.accounting import (
    LABEL_SUFFIXES,
    Account,
    Omission,
    account_for_strays,
    is_note,
    unused_files,
)
from augkit.sources.yolo.config import YoloConfig
from augkit.storage.files import read_file
from augkit.storage.listing import IMAGE_SUFFIXES, can_list, entries, parent, stem, subfolder

_LAST_IMAGES_FOLDER = re.compile(r"(.*)/(images|JPEGImages)(/.*|)", re.IGNORECASE)

_UNTAKEN = Omission(
    "label files that no image takes", "An image takes one file, named like it and ending in .txt."
)
_UNLISTED = Omission("images that are in no split", "Add them to a split's folder or list.")
_SHARED = Omission("images that share a label file with another", "Give each image its own name.")


def usual_paths(image: str) -> list[str]:
    """Under `labels` in place of `images`, or else beside the image."""
    folder, name = parent(image), f"{stem(posixpath.basename(image))}.txt"
    match = _LAST_IMAGES_FOLDER.fullmatch(folder)
    folders = [f"{match[1]}/labels{match[3]}", folder] if match else [folder]
    return [f"{one}/{name}" for one in folders]


def read_unlisted(image: str) -> tuple[str, bytes]:
    """The path and contents of a label file that no listing showed. Only "not found" means no objects."""
    for path in usual_paths(image):
        try:
            return path, read_file(path)
        except DataError as error:
            if not isinstance(error.__cause__, FileNotFoundError | NotADirectoryError):
                raise
    return image, b""


def find_labels(images: Sequence[str]) -> list[str]:
    """Each image's label file, or an empty string. Every folder is listed once."""
    by_folder: dict[str, set[str]] = {}
    for image in images:
        by_folder.setdefault(parent(image), set()).add(posixpath.basename(image))
    found: dict[tuple[str, str], str] = {}
    for folder, names in by_folder.items():
        for label_folder in _label_folders(folder):
            for name, label in _match(names, _text_files(label_folder)).items():
                found.setdefault((folder, name), f"{label_folder}/{label}")
    return [found.get((parent(image), posixpath.basename(image)), "") for image in images]


def account_for_files(
    account: Account, config: YoloConfig, split: str | None, images: Sequence[str], labels: Sequence[str]
) -> None:
    owners: dict[str, str] = {}
    for image, label in zip(images, labels, strict=True):
        if label and owners.setdefault(label, image) != image:
            account.add(_SHARED, image)
    used = {*images, *owners, *(usual_paths(image)[0] for image in images)}
    tops = _top_folders(images)
    unused = sorted({path for top in tops for path in unused_files(top, used)})
    others = config.other_images(split)
    # A YAML file may also lie in a project's folder, whose other pictures are nothing to the dataset.
    if all(config.folder in (parent(top), parent(parent(top))) for top in tops):
        lists = map(parent, config.lists())
        theirs = {*_top_folders(others), *(folder for folder in lists if folder != config.folder)}
        account_for_strays(account, config.folder, {*tops, *theirs}, [*images, *others])
    if not unused:
        return
    elsewhere = {*others, *find_labels(others), *config.lists()}
    for path in unused:
        if path in elsewhere:
            continue
        if path.lower().endswith(IMAGE_SUFFIXES):
            account.add(_UNLISTED, path)
        elif not path.lower().endswith(LABEL_SUFFIXES):
            account.add_if_picture(path)
        elif not is_note(path):
            account.add(_UNTAKEN, path)


def _top_folders(images: Iterable[str]) -> set[str]:
    """The `images` and `labels` folders of these images, or else the folders that they lie in."""
    tops = set()
    for folder in {parent(image) for image in images}:
        match = _LAST_IMAGES_FOLDER.fullmatch(folder)
        tops.update([f"{match[1]}/{match[2]}", _labels_in(match[1])] if match else [folder])
    return {top for top in tops if parent(top) not in tops}


def _label_folders(folder: str) -> list[str]:
    match = _LAST_IMAGES_FOLDER.fullmatch(folder)
    if not match:
        return [folder]
    found = _labels_in(match[1])
    for part in match[3].split("/")[1:]:
        found = _in_any_case(found, part)
    return [found, folder]


def _labels_in(folder: str) -> str:
    return _in_any_case(folder, "labels")


def _in_any_case(folder: str, name: str) -> str:
    exact = f"{folder}/{name}"
    with suppress(ConfigError):
        if not can_list(exact) and can_list(folder):
            return subfolder(folder, name) or exact
    return exact


def _text_files(folder: str) -> list[str]:
    with suppress(ConfigError):  # its files may still be readable, and are then found by `read_unlisted`
        if can_list(folder):
            return [name for name in entries(folder)[1] if name.lower().endswith(".txt")]
    return []


def _match(images: set[str], files: list[str]) -> dict[str, str]:
    """The file `b.txt` or `b.jpg.txt` for each image `b.jpg`, failing those in another letter case."""
    by_stem = {stem(name): name for name in files}  # of b.TXT and b.txt, the later is the usual one
    stems = Counter(stem(image) for image in images)
    found = {}
    for image in images:
        keys = (stem(image), image) if stems[stem(image)] == 1 else (image, stem(image))
        if key := next((key for key in keys if key in by_stem), None):
            found[image] = by_stem[key]
    taken = set(found.values())
    free = {_folded(key): name for key, name in by_stem.items() if name not in taken}
    for image in images - found.keys() if free else ():
        if name := free.get(_folded(stem(image))) or free.get(_folded(image)):
            found[image] = name
    return found


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
