"""Compiled kernels on disk, a file for each.

numba's own cache must be writable to be read, trusts damaged files, and notices a change only in a function's
own file, not in the helpers that it inlines. Here a kernel's folder is named after a digest of its module and
of all that the module imports from augkit. The cache is never in the package, which may be read-only.
"""

import hashlib
import os
import re
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path

import llvmlite
import numba
from filelock import FileLock

_IMPORT = re.compile(r"^from (augkit[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_SUFFIX = ".kernel"
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class Entry:
    """One kernel's file. It is read from any of the roots, and written to the first that takes it."""

    def __init__(self, module: str, name: str, variant: object) -> None:
        """`variant` is whatever else decides the machine code, and has the same `repr` in every process."""
        file = re.sub(r"\W", "_", name) + f"-{_short_hash(variant)}{_SUFFIX}"
        self._paths = [root / _digest(module) / file for root in _roots()]

    def read(self) -> bytes | None:
        """The contents, if a file has them whole. Damaged machine code could crash, or give wrong pixels."""
        for path in self._paths:
            with suppress(OSError):
                stored = path.read_bytes()
                checksum, contents = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
                if hashlib.sha256(contents).digest() == checksum:
                    return contents
        return None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """One process of a sweep compiles and the others read its result, wherever a lock can be had."""
        with ExitStack() as stack:
            for path in self._paths:
                with suppress(OSError, NotImplementedError):  # the latter where the disk has no locks
                    path.parent.mkdir(parents=True, exist_ok=True)
                    stack.enter_context(FileLock(path.with_suffix(".lock")))
                    break
            yield

    def destination(self) -> Path | None:
        """The root that a new file would go to."""
        return next((path.parents[1] for path in self._paths if _can_write(path.parent)), None)

    def write(self, contents: bytes) -> bool:
        """Whether it is kept. The file is renamed into place, so readers need no lock."""
        for path in self._paths:
            unfinished = path.with_suffix(f".{uuid.uuid4().hex}")
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                unfinished.write_bytes(hashlib.sha256(contents).digest() + contents)
                unfinished.replace(path)
                return True
            except OSError:
                with suppress(OSError):
                    unfinished.unlink()
        return False


@cache
def cache_folder() -> Path:
    """The first root that holds kernels or can be written. Where there is none, the first root."""
    for root in _roots():
        with suppress(OSError):
            if any(root.glob(f"*/*{_SUFFIX}")) or _can_write(root):
                return root
    return _roots()[0]


def writable_folder() -> Path | None:
    """The root that takes new kernels."""
    return next(filter(_can_write, _roots()), None)


def folder_for(module: str) -> Path:
    """This module's folder in `cache_folder()`, in its present version. An OSError if it cannot be made."""
    folder = cache_folder() / _digest(module)
    folder.mkdir(exist_ok=True)
    return folder


@cache
def _roots() -> list[Path]:
    """$AUGKIT_CACHE_DIR and the user's cache folder. One that can be written needs no other behind it."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    roots = [Path(user_cache, "augkit").absolute()]
    if chosen := os.environ.get("AUGKIT_CACHE_DIR"):
        root = Path(chosen).absolute()
        # Another user's folders may lie in a root that all can write to.
        is_enough = _can_write(root) and all(os.access(folder, os.W_OK) for folder in root.glob("*/"))
        return [root] if is_enough else [root, *roots]
    return roots


def _can_write(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


@cache
def _digest(module: str) -> str:
    sources: dict[str, str] = {}
    todo = [module]
    while todo:
        name = todo.pop()
        if name not in sources and (file := getattr(sys.modules.get(name), "__file__", None)):
            sources[name] = Path(file).read_text(encoding="utf-8")
            for package, names in _IMPORT.findall(sources[name]):
                todo += [package, *(f"{package}.{word}" for word in re.findall(r"\w+", names))]
    versions = (numba.__version__, llvmlite.__version__, sys.version)
    return _short_hash((versions, sorted(sources.items())))


def _short_hash(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
