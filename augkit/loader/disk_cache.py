"""Decoded pictures on disk, each under the digest of its file's bytes.

The source is still read for every sample, and only its image files are exchanged for their pixels. So no
label is ever stale, and jobs share a picture however their sources list, split or name it.
"""

import os
import time
import warnings
from collections.abc import Hashable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import PIL
from xxhash import xxh3_128

from augkit import codecs
from augkit.engine.inputs.samples import columns_of
from augkit.errors import ConfigError, DataError
from augkit.fields import Field, Frames, declarations
from augkit.fields.carrying import carried_fields, like
from augkit.fields.forms import Key, in_form
from augkit.fields.inference import infer_field, is_decodable
from augkit.loader.readers import Fields, Reader
from augkit.storage.files import LocalFile
from augkit.storage.store import Store, Stored

SETTLED = 2 * 10**9  # nanoseconds. A younger file could change again within one tick of its times
_PATHS = (type(Path()), LocalFile)


class DiskCache:
    def __init__(self, reader: Reader, fields: Fields, folder: Path, budget: int) -> None:
        self._reader, self._fields, self._folder, self._budget = reader, fields, folder, budget
        self._declared: Mapping[Key, Field] = declarations(reader.fields) | declarations(fields)
        self._store = Store(folder, budget)
        self._shelves: dict[Field, _Shelf] = {}
        self._has_warned = False

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._reader, self._fields, self._folder, self._budget)

    def reading(self, reader: Reader) -> "DiskCache":
        return DiskCache(reader, self._fields, self._folder, self._budget)

    def read(self, indices: Sequence[int], samples: Sequence[Any]) -> list[Any]:
        found = self._reader.read(indices, samples)
        self._store.keep_in_use()
        declared = {**carried_fields(found, self._declared), **self._declared}
        try:
            form, columns = columns_of(found, declared)
        except DataError:
            return found  # it is for the pipeline to report
        has_pictures = False
        for key, values in columns.items():
            field = infer_field(form, key, values[0], declared)
            has_frames = isinstance(field, Frames)
            field = field.field if isinstance(field, Frames) else field
            # A draft's pixels depend on the scale that is drawn, so the whole picture would change a batch.
            if is_decodable(field) and not getattr(field, "draft", False):
                if field not in self._shelves:
                    self._shelves[field] = _Shelf(self._store, field)
                shelf = self._shelves[field]
                columns[key] = list(map(shelf.frames if has_frames else shelf.pixels, values))
                has_pictures |= shelf.has_met_files
        if self._store.refusal:
            self._warn(f"{self._store.refusal}. Pictures that it lacks are decoded each time")
        if not has_pictures:
            self._warn(
                "has nothing to keep. It takes images and masks that a source gives as paths or bytes, "
                "without draft=True, and no video files. For a source that decodes by itself, use "
                "cache='memory'"
            )
            return found
        rows = zip(found, zip(*columns.values(), strict=True), strict=True)
        return [like(sample, in_form(dict(zip(columns, row, strict=True)), form)) for sample, row in rows]

    def _warn(self, text: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(f"the disk cache in {self._folder} {text}.", stacklevel=1)


class _Shelf:
    """The pictures of one field, which decides how they are decoded."""

    def __init__(self, store: Store, field: Field) -> None:
        self._store, self._field = store, field
        self.has_met_files = False
        self._salt = f"{_decoders()} {type(field).__module__} {field!r}".encode()
        self._by_file: dict[Hashable, Stored | bytes] = {}  # or only the key, until the entry is checked

    def pixels(self, value: Any) -> Any:
        """An array, or else something that the pipeline treats just as it would `value`."""
        try:
            file = value if type(value) in _PATHS else codecs.as_file(value, self._field)
        except DataError:
            return value
        identity, is_settled = _identity(file)
        known = self._by_file.get(identity)
        if type(known) is Stored:
            return known.view()
        if not codecs.is_encoded(file):
            return value
        self.has_met_files = True
        store, key = self._store, known if isinstance(known, bytes) else None
        try:
            if key is None:
                file = codecs.open_encoded(file, self._field)
                key = self._key(file.data)
            if (stored := store.get(key)) is None and store.takes_more():
                store.refresh()
                stored = store.get(key)
            if is_settled:
                self._by_file[identity] = stored or key
            if stored is not None:
                return stored.view()
            # Left encoded, a picture is decoded only as far as the pipeline needs it.
            return self._decoded(file) if store.takes_more() else file
        except DataError:  # it is for the pipeline to report, which may not even need the damaged part
            return value

    def frames(self, value: Any) -> Any:
        """A clip may be a list of image files. A video stays as it is: a plan reads little of it."""
        return list(map(self.pixels, value)) if isinstance(value, list | tuple) else value

    def _decoded(self, value: Any) -> np.ndarray:
        """The key is taken from the very bytes that are decoded: the file may have changed just now."""
        encoded = codecs.open_encoded(value, self._field)
        pixels = encoded.decode()
        self._store.put(self._key(encoded.data), pixels)
        return pixels

    def _key(self, data: bytes) -> bytes:
        digest = xxh3_128(self._salt)
        digest.update(data)
        return digest.hexdigest().encode()


def cache_folder(chosen: str | os.PathLike[str] | None) -> Path:
    if chosen is None:
        from augkit.native.cache import cache_folder as kernel_folder  # numba is slow to import

        return kernel_folder() / "pictures"
    if not isinstance(chosen, str | os.PathLike) or "://" in os.fspath(chosen) or not os.fspath(chosen):
        raise ConfigError(f"cache_dir must be the path of a local folder, not {chosen!r}.")
    folder = Path(chosen).expanduser().absolute()  # Hydra may change the working directory
    if os.path.isfile(folder):  # unlike `Path.is_file`, it is False where a parent may not be entered
        raise ConfigError(f"cache_dir must be a folder, but {folder} is a file.")
    return folder


def _identity(value: Any) -> tuple[Hashable, bool]:
    """What tells that a file is the one that was read before, and whether it can be relied on yet."""
    if isinstance(value, os.PathLike):
        path = os.fspath(value)
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            return None, False
        changed = status.st_ctime_ns  # unlike the time of modification, no tool can set it back
        identity = path, status.st_ino, status.st_size, status.st_mtime_ns, changed
        return identity, time.time_ns() - changed > SETTLED
    return (value.url, True) if isinstance(value, codecs.RemoteFile) else (None, False)


@cache
def _decoders() -> str:
    """Changes with the code that decodes, so that an upgrade never serves the pixels of an older one."""
    digest = xxh3_128(PIL.__version__.encode())
    for file in sorted(Path(codecs.__file__).parent.rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()
