"""Columns in memory, or in NumPy's files, as a source."""

import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from augkit import fields as F
from augkit.errors import ConfigError, suggestion
from augkit.fields.inference import LOOSE_NAMES, default_field
from augkit.sources.base import IndexedSource
from augkit.storage.files import is_remote, lazy_file, open_file
from augkit.storage.listing import absolute, locate


def arrays(**columns: Any) -> "Arrays":
    """Sample `i` holds row `i` of every column, under the column's name.

    A column is an array, a list, the path of a `.npy` file, which is memory-mapped, or a member of an
    archive, as in `"mnist.npz:x"`.
    """
    if not columns:
        raise ConfigError("arrays needs columns, as in arrays(image=images, label=labels).")
    return Arrays(
        {
            name: _File(name, column) if isinstance(column, str | os.PathLike) else _column(name, column)
            for name, column in columns.items()
        }
    )


class Arrays(IndexedSource):
    def __init__(self, given: dict[str, Any]) -> None:
        self._given = given
        self._columns = [
            (name, _with_paths(name, column.load() if isinstance(column, _File) else column))
            for name, column in self._given.items()
        ]
        if len({len(column) for _, column in self._columns}) > 1:
            lengths = ", ".join(f"{name} has {len(column)}" for name, column in self._columns)
            raise ConfigError(f"Every column needs one row for each sample, but {lengths}.")
        declared = {name: _field(name, column) for name, column in self._columns}
        self.fields = {name: field for name, field in declared.items() if field is not None}

    def __reduce__(self) -> tuple[Any, ...]:
        return Arrays, (self._given,)  # files travel by name, or a worker would copy a whole memory map

    def __len__(self) -> int:
        return len(self._columns[0][1])

    def _read(self, index: int) -> dict[str, Any]:
        return {name: column[index] for name, column in self._columns}

    def describe(self, index: int) -> str | None:
        files = (column.path for column in self._given.values() if isinstance(column, _File))
        return next((f"row {index} of {path}" for path in files), None)


class _File:
    """A column in a `.npy` file or in a member of a `.npz` file."""

    def __init__(self, name: str, location: str | os.PathLike[str]) -> None:
        path, archive, self.member = os.fspath(location).partition(".npz:")
        self.name, self.path = name, locate(path + archive[:-1], name, "file")

    def load(self) -> np.ndarray:
        try:
            if self.path.endswith(".npy") and not is_remote(self.path):
                column = np.asarray(np.load(self.path, mmap_mode="r"))
            else:
                with open_file(self.path) as file:
                    loaded = np.load(file)
                    column = loaded if isinstance(loaded, np.ndarray) else loaded[self._choose(loaded.files)]
        except ConfigError:
            raise
        except (ValueError, OSError, EOFError, zipfile.BadZipFile) as error:
            raise ConfigError(
                f"{self.name}: {self.path} is damaged, or is not a .npy or .npz file of plain arrays. "
                "Write it with numpy.save or numpy.savez, without Python objects."
            ) from error
        return _column(self.name, column)

    def _choose(self, members: list[str]) -> str:
        member = self.member or (members[0] if len(members) == 1 else self.name)
        if member not in members:
            raise ConfigError(
                f"{self.name}: {self.path} has no member {member!r}. Name one after a colon, as in "
                f"data.npz:x. {suggestion(member, members)}"
            )
        return member


def _column(name: str, column: Any) -> Any:
    if hasattr(column, "__array__") and len(getattr(column, "shape", ())) > 0:
        return np.asarray(column)
    if isinstance(column, Sequence) and not isinstance(column, bytes):
        return column
    raise ConfigError(f"{name} must be an array or a list with a row for each sample, not {column!r:.60}.")


def _with_paths(name: str, column: Any) -> Any:
    """Strings in a column of pictures are their files' names."""
    if (
        len(column)
        and isinstance(column[0], str)
        and isinstance(default_field(name, Path(column[0])), F.Grid)
    ):
        return [lazy_file(path if is_remote(path) else absolute(path)) for path in column]
    return column


def _field(name: str, column: Any) -> F.Field | None:
    """None for arrays under an unknown name: calling them plain values could leave annotations behind."""
    field = default_field(name, column[0] if name in LOOSE_NAMES and len(column) else None)
    if not isinstance(column, np.ndarray) or column.dtype.kind not in "biuf" or isinstance(field, F.Polygons):
        return field
    if field is None and column.ndim > 1:
        return None
    shape: list[int | None] = list(column.shape[1:])
    if shape and field and "objects" in field.leading_axes(len(shape)):
        shape[0] = None  # steps drop objects
    return (field or F.Value()).replace(dtype=column.dtype, shape=shape)
