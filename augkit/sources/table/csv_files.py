"""A CSV file as columns of text, so that an id keeps its leading zeros.

Python's `csv` splits the rows, since pyarrow's reader tells no line numbers and takes no short rows.
"""

import csv
import io
from array import array
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from augkit.errors import ConfigError, DataError, suggestion
from augkit.storage.text import at_line, clean_name

_DELIMITERS = ",;\t|"
_HEAD = 1 << 20  # characters among which the header is looked for
_MOST_TITLE_ROWS = 30
_CHUNK = 65_536


def read_csv(path: str, text: str, image: str) -> tuple[Any, "array[int]"]:
    """An Arrow table, and the line of each row. The header is the first row that has the column `image`."""
    import pyarrow

    delimiter, start, header = _find_header(path, text[:_HEAD], image)
    schema = pyarrow.schema([(name, pyarrow.string()) for name in header])
    lines, batches = array("q"), []

    def records() -> Iterator[list[str]]:
        for line, cells in _rows(path, text, delimiter):
            if line <= start or cells[: len(header)] == header:  # files that were joined repeat it
                continue
            if any(cells[len(header) :]):
                raise at_line(
                    path,
                    line,
                    f"it has {len(cells)} cells, and the header has {len(header)}. Put a cell that holds "
                    f"{delimiter!r} in double quotes.",
                )
            lines.append(line)
            yield (cells + [""] * len(header))[: len(header)]

    rows = records()
    while chunk := list(islice(rows, _CHUNK)):
        batches.append(pyarrow.record_batch(list(zip(*chunk, strict=True)), schema=schema))
    return pyarrow.Table.from_batches(batches, schema), lines


def _rows(path: str, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line and its trimmed cells, without empty rows and comments."""
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for row in reader:
            cells = [cell.strip().lstrip("\ufeff") for cell in row]
            if any(cells) and not cells[0].startswith("# "):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise at_line(path, line, f"this is not valid CSV ({error}). Check its quotes.") from None


def _find_header(path: str, head: str, image: str) -> tuple[str, int, list[str]]:
    rows: list[tuple[str, int, list[str]]] = []
    for delimiter in _DELIMITERS:
        with suppress(DataError):  # quotes make sense only with the file's own delimiter
            for line, cells in islice(_rows(path, head, delimiter), _MOST_TITLE_ROWS):
                while not cells[-1]:
                    cells.pop()
                rows.append((delimiter, line, cells))
    if not rows:
        raise DataError("the file is empty, or is not CSV. It needs a row of column names.", file=path)
    wanted = clean_name(image).casefold()
    named = [row for row in rows if wanted in (clean_name(cell).casefold() for cell in row[2])]
    widest = max(named or rows, key=lambda row: (len(row[2]), -row[1]))
    if not named:
        raise ConfigError(
            f"image: {path} has no column {image!r}. {suggestion(image, widest[2])} A row of column names "
            "must stand above the data."
        )
    return widest
