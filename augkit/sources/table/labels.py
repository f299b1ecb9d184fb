"""A table's classes: names or numbers, one to a cell or several."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from augkit.errors import suggestion
from augkit.sources.class_lists import sorted_classes
from augkit.sources.table.columns import Columns
from augkit.storage.text import clean_name, labels_by_name, parse_flag, parse_number

_MISSING = {"", "nan", "NaN", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "<NA>", "\\N", "-", "?"}
_JOINED = re.compile(r"[ ,;|]+")
_NUMBER = re.compile(r"[-+−]?[\d.,]*\d(e[-+]?\d+)?", re.IGNORECASE)
_MOST_CLASSES = 1_000_000


def is_missing(cell: object) -> bool:
    return cell is None or (isinstance(cell, str | float) and str(cell).strip() in _MISSING)


class Labels:
    """Collects the classes of cells, and numbers them once all are known."""

    def __init__(self, columns: Columns, column: str, classes: tuple[str, ...] | None) -> None:
        self._columns, self._column = columns, column
        self.classes = columns.class_names(column) if classes is None else classes
        self._saved = columns.class_names(column)
        self._given = set(self.classes or ())
        self._slots: dict[str, int] = {}
        self._rows: list[int] = []  # where each name stands first

    def slot(self, cell: object, row: int) -> int:
        """A number for the cell's class, which `numbers` turns into its label."""
        if self._saved and isinstance(cell, int) and 0 <= cell < len(self._saved):
            cell = self._saved[cell]
        name = clean_name(int(cell) if isinstance(cell, bool) else cell)
        if name not in self._slots:
            if is_missing(cell) and name not in self._given:
                raise self._columns.error(
                    row,
                    f"{self._column!r} is {name if cell else ''!r}, which names no class. Fill it, or drop "
                    "the row. If it is a class, list it in classes=.",
                )
            self._slots[name] = len(self._slots)
            self._rows.append(row)
        return self._slots[name]

    def numbers(self) -> np.ndarray:
        """The label of each slot."""
        names = list(self._slots)
        numbers = [_number(name) for name in names]
        are_numbers = None not in numbers
        if self.classes is None and not are_numbers:
            self._refuse_doubts(names, numbers)
            places = {name: self._columns.place(row) for name, row in zip(names, self._rows, strict=True)}
            self.classes = sorted_classes(places)
        labels = labels_by_name(self.classes or ())
        by_value = {_number(name): label for name, label in labels.items()}
        if all(name in labels for name in names):
            return np.array([labels[name] for name in names], np.int64)
        if are_numbers and labels and None not in by_value:  # names such as "1" and "2", and cells of 1.0
            labels |= {name: by_value[n] for name, n in zip(names, numbers, strict=True) if n in by_value}
        elif are_numbers:
            return np.array([self._id(*pair) for pair in zip(numbers, self._rows, strict=True)], np.int64)
        for name, row in zip(names, self._rows, strict=True):
            if name not in labels:
                raise self._columns.error(row, f"classes lacks {name!r}. {suggestion(name, labels)}")
        return np.array([labels[name] for name in names], np.int64)

    def weights(self, cells: Iterable[Any], separator: str | None) -> np.ndarray:
        """For cells with any number of classes: 1 for each row's classes, and 0 for the others."""
        rows, slots = [], []
        for row, cell in enumerate(cells):
            for part in _parts(cell, separator):
                rows.append(row)
                slots.append(self.slot(part, row))
        labels = self.numbers()[slots]
        count = len(self.classes) if self.classes is not None else labels.max(initial=0) + 1
        if len(wrong := np.flatnonzero((labels < 0) | (labels >= _MOST_CLASSES))):
            cause = f"{labels[wrong[0]]} is not from 0 to {_MOST_CLASSES:,}. List the classes in classes=."
            raise self._columns.error(rows[wrong[0]], cause)
        found = np.zeros((len(self._columns), count), np.uint8)
        found[rows, labels] = 1
        return found

    def _id(self, number: Any, row: int) -> int:
        if number % 1 or abs(number) > 2**53:
            raise self._columns.error(
                row,
                f"{self._column!r} is {number:g}, which is no class. For amounts, pass "
                f"keep=[{self._column!r}] and no label. For classes, list them in classes=, and give "
                "separator= if a cell has several.",
            )
        if self.classes is not None and number >= len(self.classes):
            cause = f"{number:g} is not a class: the names have the ids 0 to {len(self.classes) - 1}."
            raise self._columns.error(row, cause)
        return int(number)

    def _refuse_doubts(self, names: list[str], numbers: list[float | None]) -> None:
        several = "If a cell has several classes, give what stands between them, as in separator=' '."
        if any(number is not None for number in numbers):
            at = numbers.index(None)
            raise self._columns.error(
                self._rows[at],
                f"{self._column!r} is {names[at]!r}, and a number in other rows. Correct it, or list all "
                f"names in classes=. {several}",
            )
        for name, row in zip(names, self._rows, strict=True):
            parts = _JOINED.split(name)
            is_list = name.startswith("[") or "|" in name or all(map(_NUMBER.fullmatch, parts))
            if is_list or (len(parts) > 1 and all(part in self._slots for part in parts)):
                raise self._columns.error(
                    row, f"{name!r} looks like several classes. {several} If not, list all names in classes=."
                )


def column_weights(columns: Columns, names: Sequence[str]) -> np.ndarray:
    """For a column for each class."""
    found = np.zeros((len(columns), len(names)), np.float32)
    for place, name in enumerate(names):
        for row, cell in enumerate(columns.cells(name)):
            try:
                found[row, place] = _weight(cell)
            except ValueError as error:
                raise columns.error(row, f"{name!r}: {error}") from None
    return found


def _weight(cell: object) -> float:
    if is_missing(cell):
        raise ValueError("the cell is empty. Write 0 or 1.")
    number = _number(str(cell))
    return parse_flag(cell) if number is None else number


def _parts(cell: object, separator: str | None) -> list[Any]:
    if isinstance(cell, list):
        return cell
    if is_missing(cell):
        return []
    text = str(cell).strip()
    if text.startswith("[") and text.endswith("]"):  # a list, as pandas writes it
        return [name for part in text[1:-1].split(separator) if (name := part.strip(" ,'\""))]
    return [part for part in text.split(separator) if part.strip()]


def _number(text: str) -> float | None:
    with suppress(ValueError):
        return parse_number(text) if _NUMBER.fullmatch(text) else None
    return None
