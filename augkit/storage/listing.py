"""Find the files of a dataset, on a local disk or through fsspec.

Paths here are strings with forward slashes: absolute, since Hydra and workers may change the working
directory, or URLs.
"""

import glob
import os
import posixpath
import sys
from collections.abc import Callable, Iterable, Iterator
from difflib import get_close_matches
from pathlib import Path

from augkit.errors import ConfigError
from augkit.storage.files import Location, expand_paths, filesystem, is_remote

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp", ".gif"),
    *(".avif", ".ppm", ".pgm", ".pbm", ".pnm"),
)
ANY_SUFFIX = ("",)
_SYSTEM_FOLDERS = {"__MACOSX", "__pycache__", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}
_MOST_SPELLINGS = 20_000  # comparing more names would make an error slow


def locate(path: Location, argument: str, kind: str | None = None) -> str:
    """The full form of a path that the user gave. It must exist, and be a `kind`: "file" or "folder"."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise ConfigError(f"{argument} must be a path, not {path!r}.")
    text = os.fspath(path)
    if is_remote(text):
        full = text if text.endswith("://") else text.rstrip("/")
    else:
        text = text if os.path.exists(text) else os.path.expanduser(text.replace("\\", "/"))
        full = Path(absolute(text)).as_posix()
    found = "folder" if is_folder(full) else "file" if is_file(full) else None
    if found is None:
        raise ConfigError(f"{argument}: {full} does not exist. {nearest_path(full)}")
    if kind not in (None, found):
        raise ConfigError(f"{argument} must be a {kind}, but {full} is a {found}.")
    return full


def absolute(path: str) -> str:
    """A local path from the working directory or, if it is not there, from Hydra's launch folder."""
    launch = _launch_folder()
    if launch is not None and not os.path.exists(path):
        path = os.path.join(launch, path)
    return os.path.abspath(path)


def locate_all(patterns: Location | Iterable[Location], argument: str = "paths") -> list[str]:
    """The files of `expand_paths`, which are looked for as `absolute` looks for one."""
    launch = _launch_folder()
    if launch is None:
        return expand_paths(patterns, argument)
    given = list(patterns) if isinstance(patterns, Iterable) and not isinstance(patterns, str) else [patterns]
    return expand_paths([_launch_pattern(pattern, launch) for pattern in given], argument)


def _launch_pattern(pattern: Location, launch: str) -> Location:
    if not isinstance(pattern, str | os.PathLike) or is_remote(pattern):
        return pattern
    try:
        expand_paths(pattern)
    except ConfigError:
        return os.path.join(glob.escape(launch), os.path.expanduser(pattern))
    return pattern


def _launch_folder() -> str | None:
    """Where the program started, inside a Hydra job: `hydra.job.chdir` leaves that folder."""
    module = sys.modules.get("hydra.core.hydra_config")  # no job runs without it, and it is slow to import
    if module is None or not module.HydraConfig.initialized():
        return None
    return module.HydraConfig.get().runtime.cwd


def nearest_path(path: str) -> str:
    """A sentence with the existing path that is spelled most like a missing one."""
    missing: list[str] = []
    while not is_folder(path) and parent(path) != path:
        missing.insert(0, posixpath.basename(path))
        path = parent(path)
    for part in missing:
        names = [name for group in entries(path) for name in group] if is_folder(path) else []
        if (near := nearest_name(part, names)) is None:
            shown = ", ".join(names[:8]) + (", …" if len(names) > 8 else "")
            return f"{path} holds {shown or 'nothing'}."
        path = join(path, near)
    return f"Did you mean {path!r}?"


def nearest_name(wrong: str, names: Iterable[str]) -> str | None:
    folded = {name.casefold(): name for name in names}
    if wrong.casefold() in folded:
        return folded[wrong.casefold()]
    near = get_close_matches(wrong.casefold(), list(folded)[:_MOST_SPELLINGS], n=1)
    return folded[near[0]] if near else None


def join(folder: str, relative: str) -> str:
    """A path that a dataset's file gives from `folder`. It stays on that folder's filesystem."""
    protocol, separator, inner = folder.rpartition("://")
    return protocol + separator + posixpath.normpath(posixpath.join(inner, relative.replace("\\", "/")))


def parent(path: str) -> str:
    protocol, separator, inner = path.rpartition("://")
    return protocol + separator + posixpath.dirname(inner)


def stem(path: str) -> str:
    """The path without its extension."""
    return posixpath.splitext(path)[0]


def is_file(path: str) -> bool:
    if not is_remote(path):
        return os.path.isfile(path)
    system, inner = filesystem(path)
    return system.isfile(inner)


def is_folder(path: str) -> bool:
    if not is_remote(path):
        return os.path.isdir(path)
    system, inner = filesystem(path)
    return system.isdir(inner)


def can_list(path: str) -> bool:
    """Whether this is a folder whose listing can be trusted. A web server's is a page, or is forbidden."""
    return not path.startswith(("http://", "https://")) and is_folder(path)


def entries(folder: str) -> tuple[list[str], list[str]]:
    """The sorted names of the folders and the files in a folder, without hidden ones and system litter."""
    folders: list[str] = []
    files: list[str] = []
    try:
        for name, is_directory in _scan(folder):
            if not name.startswith(".") and name not in _SYSTEM_FOLDERS:
                (folders if is_directory else files).append(name)
    except OSError as error:
        raise ConfigError(f"{folder} cannot be listed: {error.strerror or error}.") from error
    folders.sort()
    files.sort()
    return folders, files


def subfolder(folder: str, *names: str) -> str | None:
    """The first of the named folders that exists, in any letter case."""
    present = {name.casefold(): name for name in entries(folder)[0]}
    return next(
        (f"{folder}/{present[name.casefold()]}" for name in names if name.casefold() in present), None
    )


def walk(
    folder: str, suffixes: tuple[str, ...] = IMAGE_SUFFIXES, skip: Callable[[str], bool] | None = None
) -> Iterator[str]:
    """The files with such endings at any depth, relative to `folder`, in the same order on every machine.

    Folders for whose names `skip` is true are not entered.
    """
    return _walk(folder, "", suffixes, skip, ())


def _walk(
    folder: str,
    prefix: str,
    suffixes: tuple[str, ...],
    skip: Callable[[str], bool] | None,
    above: tuple[str, ...],
) -> Iterator[str]:
    real = folder if is_remote(folder) else os.path.realpath(folder)
    if real in above:  # a link back to a folder that is being walked
        return
    folders, files = entries(folder)
    yield from (prefix + name for name in files if name.lower().endswith(suffixes))
    for name in folders:
        if skip is None or not skip(name):
            yield from _walk(f"{folder}/{name}", f"{prefix}{name}/", suffixes, skip, (*above, real))


def _scan(folder: str) -> Iterator[tuple[str, bool]]:
    if not is_remote(folder):
        with os.scandir(folder) as scan:
            yield from ((entry.name, entry.is_dir()) for entry in scan)
        return
    system, inner = filesystem(folder)
    for entry in system.ls(inner, detail=True):
        if entry["name"].strip("/") != inner.strip("/"):  # object stores may list the folder itself
            yield posixpath.basename(entry["name"].rstrip("/")), entry["type"] == "directory"


def no_images(folder: str) -> ConfigError:
    return ConfigError(f"{folder} holds no images. Their names must end in {', '.join(IMAGE_SUFFIXES)}.")
