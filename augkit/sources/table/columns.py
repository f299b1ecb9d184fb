"""CSV files, Parquet files and data frames, as named columns whose rows can be pointed at."""

import json
import os
from array import array
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from augkit.errors import ConfigError, DataError, suggestion
from augkit.sources.table.csv_files import read_csv
from augkit.storage.files import open_file, read_range
from augkit.storage.listing import locate, locate_all
from augkit.storage.shards import Numbering
from augkit.storage.text import TextFiles, clean_name

_CHUNK = 65_536  # rows that are Python objects at once
_PARQUET, _WORKBOOKS = b"PAR1", (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Columns:
    """Names count in any letter case, and `objects/bbox` is a member of a struct."""

    def __init__(self, table: Any, image: str, text: TextFiles) -> None:
        try:
            import pyarrow
        except ImportError as error:
            raise ConfigError("table needs the extra `tables`: pip install pyarrow") from error
        self._arrow = pyarrow
        self.paths: list[str] = []
        self._lines: list[array[int] | None] = []
        self._parts: list[Any] = []
        if isinstance(table, str | os.PathLike | Sequence):
            self.paths = _files(table)
            for path in self.paths:
                self._add_file(path, image, text)
        else:
            self._parts, self._lines = [self._in_memory(table)], [None]
        self.where = self.paths[0] if self.paths else "the table"
        self._numbering = Numbering(map(len, self._parts))
        self.is_csv = self._lines[0] is not None
        self.names = [str(name) for name in _names(self._parts[0])]
        if not len(self):
            raise DataError("it has no rows.", file=self.where)

    def __len__(self) -> int:
        return len(self._numbering)

    def find(self, *wanted: str) -> str | None:
        """The first of these columns that exists, as the table spells it."""
        return next(filter(None, (self._spelled(name, self.names, self.where) for name in wanted)), None)

    def require(self, argument: str, name: object) -> str:
        top, _, member = str(name).partition("/")
        if found := self.find(str(name)):
            return found
        if member and (found := self.find(top)):
            return f"{found}/{member}"
        raise ConfigError(f"{argument}: {self.where} has no column {name!r}. {suggestion(name, self.names)}")

    def arrow(self, name: str) -> Any:
        """A column as one chunked array."""
        chunks = [chunk for at in range(len(self._parts)) for chunk in self._column(at, name).chunks]
        try:
            return self._arrow.chunked_array(chunks)
        except (TypeError, ValueError) as error:
            raise DataError(f"the files differ in the type of {name!r} ({error}).", file=self.where) from None

    def cells(self, name: str) -> Iterator[Any]:
        """A column's values as Python objects."""
        top, _, member = (name, "", "") if name in self.names else name.partition("/")
        for at in range(len(self._parts)):
            column = self._column(at, top)
            for start in range(0, len(column), _CHUNK):
                values = column.slice(start, _CHUNK).to_pylist()
                yield from (self._member(value, member) for value in values) if member else values

    def class_names(self, name: str) -> tuple[str, ...] | None:
        """Those that Hugging Face's library saved with a column."""
        with suppress(AttributeError, KeyError, TypeError, ValueError):
            feature = json.loads(self._parts[0].schema.metadata[b"huggingface"])["info"]["features"]
            for key in name.split("/"):
                feature = feature.get("feature", feature)[key]
            return tuple(feature.get("feature", feature)["names"])
        return None

    def place(self, row: int) -> str:
        part, number = self._numbering.locate(row)
        lines, where = self._lines[part], self.paths[part] if self.paths else self.where
        return f"{where}, row {number}" if lines is None else f"{where}, line {lines[number]}"

    def error(self, row: int, cause: str) -> DataError:
        return DataError(cause, file=self.place(row))

    def _add_file(self, path: str, image: str, text: TextFiles) -> None:
        start, lines = read_range(path, 0, len(_PARQUET)), None
        if start in _WORKBOOKS:
            raise DataError("this is a workbook or an archive. Save the table as CSV.", file=path)
        if start == _PARQUET:
            from pyarrow import parquet

            try:
                with open_file(path) as file:
                    part = parquet.ParquetFile(file).read()
            except (OSError, self._arrow.ArrowException) as error:
                raise DataError(f"the Parquet file is damaged ({error}).", file=path) from None
        else:
            part, lines = read_csv(path, text.read(path), image)
        self._parts.append(part)
        self._lines.append(lines)

    def _in_memory(self, table: Any) -> Any:
        if hasattr(table, "reset_index"):  # pandas, whose other columns may hold what Arrow cannot
            named = [name for name in table.index.names if name is not None and name not in table.columns]
            return table.reset_index(named) if named else table
        try:
            if isinstance(table, Mapping):
                return self._arrow.table({name: list(map(_plain, table[name])) for name in table})
            return self._arrow.table(table)
        except (TypeError, ValueError) as error:
            raise ConfigError(
                f"table must be a CSV or Parquet file, a data frame or a dict of columns ({error})."
            ) from error

    def _column(self, part: int, name: str) -> Any:
        table, where = self._parts[part], self.paths[part] if self.paths else self.where
        names = [str(one) for one in _names(table)]
        if (spelled := self._spelled(name, names, where)) is None:
            raise DataError(f"it has no column {name!r}. {suggestion(name, names)}", file=where)
        if isinstance(table, self._arrow.Table):
            return table.column(spelled)
        series = table.iloc[:, names.index(spelled)]
        try:
            values = list(map(_plain, series)) if series.dtype == object else series
            column = self._arrow.array(values, from_pandas=True)
        except (TypeError, ValueError) as error:
            raise DataError(f"the column {name!r} must hold one type ({error}).", file=where) from None
        return column if hasattr(column, "chunks") else self._arrow.chunked_array([column])

    def _member(self, value: Any, member: str) -> Any:
        if isinstance(value, list):
            return [self._member(item, member) for item in value]
        if value is not None and not (isinstance(value, dict) and member in value):
            known = suggestion(member, value if isinstance(value, dict) else ())
            raise ConfigError(f"{self.where} has no member {member!r} in that column. {known}".strip())
        return None if value is None else value[member]

    @staticmethod
    def _spelled(wanted: str, names: list[str], where: str) -> str | None:
        alike = [name for name in names if clean_name(name).casefold() == clean_name(wanted).casefold()]
        found = [name for name in alike if name == wanted] or alike
        if len(found) > 1:
            raise DataError(f"it has {len(found)} columns named {wanted!r}. Rename all but one.", file=where)
        return found[0] if found else None


def _files(table: Any) -> list[str]:
    if isinstance(table, str | os.PathLike) and not set("*?[{") & set(os.fspath(table)):
        return [locate(table, "table", "file")]
    return [locate(path, "table", "file") for path in locate_all(table, "table")]


def _names(table: Any) -> Sequence[object]:
    return table.columns if hasattr(table, "reset_index") else table.column_names


def _plain(value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value
