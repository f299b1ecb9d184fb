"""Read local files and, through fsspec, remote ones.

Nothing here keeps a file open between calls, so callers pickle, and are safe under threads and `fork`.
"""

import glob
import io
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from augkit.errors import ConfigError, DataError
from augkit.fields.inference import FileValue

Location = str | os.PathLike[str]

_BRACES = re.compile(r"\{(?:(\d+)\.\.(\d+)|([^{}]*,[^{}]*))\}")
_WILDCARD = re.compile(r"[*?[]")
_MOST_EXPANSIONS = 10_000_000


@dataclass(frozen=True, slots=True)
class RemoteFile(FileValue):
    """A file that has not been read yet: what a `Path` is to a local one."""

    url: str

    def __str__(self) -> str:
        return self.url

    def read_bytes(self) -> bytes:
        return read_file(self.url)


def is_remote(path: Location) -> bool:
    return "://" in os.fspath(path)


def lazy_file(path: Location) -> Path | RemoteFile:
    """The value for a sample to hold, so that the file is read only when its pixels are needed."""
    return RemoteFile(os.fspath(path)) if is_remote(path) else Path(path)


def filesystem(url: Location) -> tuple[Any, str]:
    """The fsspec filesystem of a URL, and the path inside it."""
    import fsspec

    try:
        return fsspec.core.url_to_fs(os.fspath(url))
    except (ImportError, ValueError) as error:
        raise ConfigError(f"fsspec cannot open {url}: {error}") from error


def open_file(path: Location) -> BinaryIO:
    """Open for reading bytes. The caller closes it."""
    try:
        if is_remote(path):
            system, inner = filesystem(path)
            if "memory" in system.protocol:
                # This filesystem hands every reader the same file object, with one position.
                return io.BytesIO(system.cat_file(inner))
            return system.open(inner, "rb")
        return open(path, "rb")
    except OSError as error:
        raise _unreadable(path, error) from error


def read_file(path: Location) -> bytes:
    try:
        if is_remote(path):
            system, inner = filesystem(path)
            return system.cat_file(inner)
        with open(path, "rb", buffering=0) as file:
            return file.readall()
    except OSError as error:
        raise _unreadable(path, error) from error


def read_range(path: Location, start: int, length: int) -> bytes:
    """`length` bytes from offset `start`, or fewer where the file ends."""
    try:
        if is_remote(path):
            system, inner = filesystem(path)
            return system.cat_file(inner, start=start, end=start + length)
        with open(path, "rb", buffering=0) as file:
            file.seek(start)
            data = file.read(length)
            while len(data) < length and (more := file.read(length - len(data))):
                data += more
            return data
    except OSError as error:
        raise _unreadable(path, error) from error


def file_size(path: Location) -> int:
    try:
        if is_remote(path):
            system, inner = filesystem(path)
            size = system.size(inner)
            if size is None:
                raise OSError("the server does not tell its size")
            return size
        return os.path.getsize(path)
    except OSError as error:
        raise _unreadable(path, error) from error


def expand_paths(patterns: Location | Iterable[Location], argument: str = "paths") -> list[str]:
    """The files that paths, globs and brace patterns such as `a-{00..15}.tar` or `{a,b}.tar` name.

    Patterns keep their order, and a glob's matches are sorted. `argument` is for messages.
    """
    given = list(patterns) if isinstance(patterns, Iterable) and not isinstance(patterns, str) else [patterns]
    if not given:
        raise ConfigError(f"{argument} is empty. Give a path, a glob or a list of them.")
    found: list[str] = []
    for pattern in given:
        if not isinstance(pattern, str | os.PathLike):
            raise ConfigError(f"{argument} must be a path, a glob or a list of them, not {pattern!r}.")
        text = os.fspath(pattern)
        for one in [text] if os.path.isfile(text) else _expand_braces(text):
            if not (matches := _remote_matches(one) if is_remote(one) else _local_matches(one)):
                hint = (
                    f"It is a folder: add a glob such as {one}/*."
                    if os.path.isdir(one)
                    else "Check the path."
                )
                raise ConfigError(f"{argument}: no file matches {one!r}. {hint}")
            found += matches
    return found


def _expand_braces(pattern: str) -> list[str]:
    expanded, done = [""], 0
    for match in _BRACES.finditer(pattern):
        first, last, words = match.groups()
        count = words.count(",") + 1 if words else int(last) - int(first) + 1
        if not 0 < count * len(expanded) <= _MOST_EXPANSIONS:
            raise ConfigError(
                f"{match[0]} in {pattern!r} must count upwards, to at most {_MOST_EXPANSIONS} files."
            )
        options = words.split(",") if words else [str(int(first) + n).zfill(len(first)) for n in range(count)]
        expanded = [
            start + pattern[done : match.start()] + option for start in expanded for option in options
        ]
        done = match.end()
    return [start + pattern[done:] for start in expanded]


def _local_matches(pattern: str) -> list[str]:
    pattern = os.path.expanduser(pattern)
    names = [pattern] if os.path.isfile(pattern) else sorted(glob.glob(pattern, recursive=True))
    # Absolute, because Hydra and workers may change the working directory.
    return [os.path.abspath(name) for name in names if os.path.isfile(name)]


def _remote_matches(pattern: str) -> list[str]:
    # In a web address, a question mark begins the query.
    if not _WILDCARD.search(pattern.partition("?")[0] if pattern.startswith("http") else pattern):
        return [pattern]
    system, inner = filesystem(pattern)
    try:
        entries = system.glob(inner, detail=True)
    except OSError as error:
        raise _unreadable(pattern, error) from error
    names = sorted(name for name, entry in entries.items() if entry["type"] != "directory")
    # Listings leave out the host and any chain of protocols, so take the fixed folder from the pattern.
    fixed = _WILDCARD.split(inner)[0].rfind("/") + 1
    folder = pattern.removesuffix(inner[fixed:])
    return [folder + name[fixed:] if folder != pattern else system.unstrip_protocol(name) for name in names]


def _unreadable(path: Location, error: OSError) -> DataError:
    if isinstance(error, FileNotFoundError):
        return DataError("the file does not exist. Check the path.", file=os.fspath(path))
    return DataError(f"the file cannot be read: {error.strerror or error}.", file=os.fspath(path))
