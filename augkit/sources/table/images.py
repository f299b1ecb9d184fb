"""The images of a table: the files that its names and ids mean, or the bytes in its cells."""

import hashlib
import posixpath
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from augkit.errors import DataError
from augkit.sources.packed import PackedStrings
from augkit.sources.table.columns import Columns
from augkit.storage.files import RemoteFile, is_remote, lazy_file
from augkit.storage.listing import can_list, entries, join, nearest_name, parent, stem, walk
from augkit.storage.text import clean_name

_ZEROS = re.compile(r"(?<![^/])0+(?=\d+(\.[a-z]+)?$)|(?<=\d)\.0$")

Index = dict[str, list[str]]


class Images:
    """For each row a path, which is empty where the table holds the image itself."""

    def __init__(self, columns: Columns, name: str, root: str) -> None:
        from pyarrow import compute, types

        column = columns.arrow(name)
        self._data: Any = None
        names: Iterator[Any] = columns.cells(name)
        if types.is_struct(column.type) and {"bytes", "path"} <= {field.name for field in column.type}:
            self._data = compute.struct_field(column, "bytes")
            names = iter(compute.struct_field(column, "path").to_pylist())
        elif "binary" in str(column.type):
            self._data, names = column, iter([None] * len(column))
        held = [False] * len(column) if self._data is None else self._data.is_valid().to_pylist()
        finder = Finder(root)
        self.paths = PackedStrings()
        for row, (given, is_held) in enumerate(zip(names, held, strict=True)):
            try:
                self.paths.append("" if is_held else finder.find(given))
            except ValueError as error:
                raise columns.error(row, str(error)) from None

    def data(self, row: int) -> bytes | None:
        return None if self.paths[row] else self._data[row].as_py()

    def digest(self, row: int) -> bytes:
        """The same for rows that hold the same image."""
        return hashlib.sha256(self.data(row) or b"").digest()

    def file(self, row: int) -> bytes | Path | RemoteFile:
        data = self.data(row)
        return lazy_file(self.paths[row]) if data is None else data


class Finder:
    """A name is a path from `root`. Failing that, it may lack its extension, folders or leading zeros, or
    begin with the folders of another machine, if just one file under `root` fits."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._found: dict[str, str] = {}
        self._listings: dict[str, set[str]] = {}
        self._indexes: dict[tuple[bool, bool], tuple[Index, Index]] = {}
        self._claims: dict[str, str] = {}

    def find(self, given: object) -> str:
        """The ValueError's text is for the user."""
        if given is None or not str(given).strip():
            raise ValueError("the image's cell is empty. Fill it, or remove the row.")
        if not isinstance(given, str | int | float):
            raise ValueError(f"an image must be a file's name, an id or bytes, not {given!r:.60}.")
        name = str(given).strip().replace("\\", "/")
        if name not in self._found:
            path = self._found[name] = self._literal(name) or self._search(posixpath.normpath(name))
            spelling = stem(posixpath.basename(name)) if name.lower().endswith(path[-4:].lower()) else name
            other = self._claims.setdefault(path, posixpath.basename(spelling))
            if other != posixpath.basename(spelling):
                raise ValueError(f"{other!r} and {name!r} would both be {path}. Write each name as it is.")
        return self._found[name]

    def _literal(self, name: str) -> str | None:
        path = name if is_remote(name) else join(self._root, name)
        if is_remote(name) or path.startswith(("http://", "https://")):
            return path
        if (folder := parent(path)) not in self._listings:
            self._listings[folder] = set(entries(folder)[1]) if can_list(folder) else set()
        return path if posixpath.basename(path) in self._listings[folder] else None

    def _search(self, name: str) -> str:
        for loose, bare in product((False, True), repeat=2):
            whole, tails = self._index(loose, bare)
            key = _loosened(name) if loose else name
            shorter = (whole[tail] for tail in _tails(key) if tail in whole)
            files = whole.get(key) or tails.get(key) or next(shorter, [])
            if len(files) > 1:
                raise ValueError(
                    f"{name!r} could be {files[0]} or {files[1]}, in {self._root}. Give their folder "
                    "as root=, or write the files' whole names."
                )
            if files:
                return f"{self._root}/{files[0]}"
        near = nearest_name(name, self._files)
        hint = f"The nearest is {near!r}. " if near else ""
        raise ValueError(
            f"{self._root} has no image {name!r}. {hint}Give the images' folder as root=, or remove the row."
        )

    @cached_property
    def _files(self) -> list[str]:
        return list(walk(self._root))

    def _index(self, loose: bool, bare: bool) -> tuple[Index, Index]:
        """The files by their paths, and by those without their first folders."""
        if (loose, bare) not in self._indexes:
            whole: Index = {}
            tails: Index = {}
            for file in self._files:
                key = stem(file) if bare else file
                key = _loosened(key) if loose else key
                whole.setdefault(key, []).append(file)
                for tail in _tails(key):
                    tails.setdefault(tail, []).append(file)
            self._indexes[loose, bare] = whole, tails
        return self._indexes[loose, bare]


def named_files(columns: Columns, name: str, root: str) -> Iterator[str]:
    """The files under `root` that a column names in full or by their ids, whatever is wrong with the rest."""
    try:
        cells = {_loosened(str(cell).strip().replace("\\", "/")) for cell in columns.cells(name)}
    except DataError:
        return
    known = cells | {posixpath.basename(cell) for cell in cells}
    for file in walk(root):
        short = posixpath.basename(file)
        if _loosened(short) in known or _loosened(stem(short)) in known:
            yield f"{root}/{file}"


def _loosened(name: str) -> str:
    """As Windows compares names, and as a spreadsheet rewrites ids that are numbers."""
    return _ZEROS.sub("", clean_name(name).casefold())


def _tails(path: str) -> Iterator[str]:
    return (path[slash.end() :] for slash in re.finditer("/", path))
