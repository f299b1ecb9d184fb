"""Count the files and objects of a dataset that a reader does not use, and name them in one warning."""

import os
import posixpath
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple, TypeVar

from augkit.codecs.pillow import is_image_file
from augkit.errors import ConfigError, DataError
from augkit.sources.base import Source
from augkit.storage.files import is_remote, read_range
from augkit.storage.listing import ANY_SUFFIX, IMAGE_SUFFIXES, can_list, entries, is_file, parent, stem, walk

SomeSource = TypeVar("SomeSource", bound=Source)

LABEL_SUFFIXES = (".txt", ".xml", ".json")
_OTHER_PICTURES = (
    *(".heic", ".heif", ".hif", ".jxl", ".jp2", ".j2k", ".jpx", ".jxr", ".exr", ".hdr", ".pfm", ".pam"),
    *(".tga", ".pcx", ".dds", ".qoi", ".ico", ".psd", ".svg", ".dcm", ".nii", ".nii.gz", ".fits"),
    *(".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".raf", ".rw2"),
)
_NEVER_PICTURES = (*LABEL_SUFFIXES, ".yaml", ".yml", ".csv", ".md", ".npy", ".npz", ".mat", ".cache")
_SPLIT_FOLDER = re.compile(r"(?<![a-z])(train(ing|val)?|val(id|idation)?|test(ing)?)(?![a-z])", re.IGNORECASE)
_NOTES = re.compile(
    r"readme.*|licen[cs]e.*|source\.txt|_?classes\.txt|notes\.json|(train|val|test)[a-z]*\d*\.txt",
    re.IGNORECASE,
)
_OUTPUT_FOLDERS = ("runs", "outputs", "multirun", "wandb", "lightning_logs", "venv")
_HEADER_SIZE = 32
_MOST_NAMED = 5


class Omission(NamedTuple):
    """A reason for which something is not used, and what the user can do."""

    what: str
    remedy: str


UNREADABLE = Omission(
    "pictures whose format or ending is not read", "Save them as PNG or JPEG, with that ending."
)
_STRAY = Omission(
    "pictures and label files outside the dataset's folders", "Move in those that belong to it."
)


class Account:
    """What one reader leaves out while it opens a dataset."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._counts: Counter[Omission] = Counter()
        self._names: dict[Omission, list[str]] = {}

    def add(self, omission: Omission, name: str) -> None:
        self._counts[omission] += 1
        if self._counts[omission] <= _MOST_NAMED:
            self._names.setdefault(omission, []).append(name.removeprefix(f"{self._root}/"))

    def images(self, folder: str) -> Iterator[str]:
        """The images that `walk` gives. Other pictures are counted."""
        for name in walk(folder, ANY_SUFFIX):
            if name.lower().endswith(IMAGE_SUFFIXES):
                yield name
            else:
                self.add_if_picture(f"{folder}/{name}")

    def add_if_picture(self, path: str) -> None:
        """For a file that has none of the endings of images."""
        if _is_picture(path):
            self.add(UNREADABLE, path)

    def lines(self) -> tuple[str, ...]:
        found = []
        for omission, count in self._counts.items():
            more = f" and {count - _MOST_NAMED:,} more" if count > _MOST_NAMED else ""
            found.append(
                f"{omission.what} ({count:,}): {', '.join(self._names[omission])}{more}. {omission.remedy}"
            )
        return tuple(found)

    def close(self, source: SomeSource) -> SomeSource:
        """Warn at the line that called the reader, and leave the same facts with its source."""
        source.left_out = self.lines()
        if source.left_out:
            listed = "\n- ".join(source.left_out)
            warnings.warn(f"Not everything in {self._root} is used as it stands:\n- {listed}", stacklevel=3)
        return source


def unused_files(folder: str, used: set[str]) -> Iterator[str]:
    """The paths under `folder` that are not in `used`, except in the folders of other splits."""
    if not can_list(folder):
        return
    ours = _with_parents({posixpath.dirname(path) for path in used})
    splits = {posixpath.basename(one).casefold() for one in ours if len(one) > len(folder)}

    def is_other_split(name: str) -> bool:
        return bool(_SPLIT_FOLDER.search(name)) and name.casefold() not in splits

    # A folder that is closed to this user holds nothing of the split, or reading it would have failed.
    with suppress(ConfigError):
        for name in walk(folder, ANY_SUFFIX, skip=is_other_split):
            if f"{folder}/{name}" not in used:
                yield f"{folder}/{name}"


def unlisted_images(account: Account, folder: str, used: set[str]) -> list[str]:
    """The other images under the deepest folder that holds all the `used` ones.

    Beside that folder may lie masks or other splits. Pictures that cannot be read are counted here.
    """
    if not used:
        return []
    shared, last = parent(min(used)), max(used)
    while not last.startswith(f"{shared}/") and len(shared) > len(folder):
        shared = parent(shared)
    found = []
    for path in unused_files(shared, used):
        if path.lower().endswith(IMAGE_SUFFIXES):
            found.append(path)
        else:
            account.add_if_picture(path)
    return found


def account_for_strays(account: Account, root: str, folders: Iterable[str], images: Iterable[str]) -> None:
    """Count the pictures and label files under `root` that lie in none of the reader's `folders`.

    Not those in a folder that is named like a split, or holds a trainer's output. Nor those named like one of
    the `images`, which are other kinds of its data, such as masks or depth.
    """
    own = set(folders)
    if root in own or not can_list(root):
        return
    names = {stem(posixpath.basename(image)) for image in images}
    pending, seen = [root], set()
    while pending:
        folder = pending.pop()
        if (real := folder if is_remote(folder) else os.path.realpath(folder)) in seen:
            continue
        seen.add(real)
        with suppress(ConfigError):  # a folder that is closed to this user
            inner, files = entries(folder)
            inner = [name for name in inner if not (_SPLIT_FOLDER.search(name) or name in _OUTPUT_FOLDERS)]
            pending += [path for name in reversed(inner) if (path := f"{folder}/{name}") not in own]
            for name in files:
                is_label = folder != root and name.lower().endswith((".txt", ".xml")) and not is_note(name)
                if (is_label or name.lower().endswith(IMAGE_SUFFIXES + _OTHER_PICTURES)) and stem(
                    name
                ) not in names:
                    account.add(_STRAY, f"{folder}/{name}")


def files_beside(path: str, suffix: str) -> list[str]:
    """The other files with that ending in a file's folder, which may list other splits."""
    folder = parent(path)
    with suppress(ConfigError):
        paths = [f"{folder}/{name}" for name in entries(folder)[1]] if can_list(folder) else []
        return [other for other in paths if other != path and other.lower().endswith(suffix)]
    return []


def is_note(path: str) -> bool:
    """Whether a text file is one that datasets bring along, and holds no labels."""
    return bool(_NOTES.fullmatch(posixpath.basename(path)))


def _with_parents(folders: Iterable[str]) -> set[str]:
    found = set()
    for folder in folders:
        while folder not in found:
            found.add(folder)
            folder = posixpath.dirname(folder)
    return found


def _is_picture(path: str) -> bool:
    if path.lower().endswith(_OTHER_PICTURES):
        return True
    if path.lower().endswith(_NEVER_PICTURES) or is_remote(path) or not is_file(path):
        return False
    try:
        return is_image_file(read_range(path, 0, _HEADER_SIZE))
    except DataError:
        return False
