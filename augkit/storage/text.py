"""Text files as people and their tools save them: encodings, line ends, numbers and lists of names."""

import codecs
import json
import math
import os
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import pairwise

from augkit.errors import ConfigError, DataError
from augkit.storage.files import Location, read_file
from augkit.storage.listing import locate

Classes = Location | Iterable[str]

_LINE_END = re.compile(r"\r*\n|\r")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_NOT_WINDOWS_1252 = re.compile(rb"[\x81\x8d\x8f\x90\x9d]")
_MOST_WARNINGS = 3


class TextFiles:
    """Decodes the text files of one dataset, and warns of the first few whose encoding it has to guess."""

    def __init__(self, encoding: str | None = None) -> None:
        if encoding is not None and not _is_encoding(encoding):
            raise ConfigError(f"encoding must name a text encoding, such as 'cp1251', not {encoding!r}.")
        self._encoding = encoding
        self._guessed: set[str] = set()

    def read(self, path: str) -> str:
        return self.decode(read_file(path), path)

    def decode(self, data: bytes, path: str, declared: str | None = None) -> str:
        """By a byte-order mark, or else by the user's encoding, as Unicode, or as the file has `declared`."""
        given = None if data.startswith(_MARKS) else self._encoding
        try:
            text = data.decode(given or json.detect_encoding(data))
        except UnicodeError as error:
            if given:
                raise DataError(
                    f"the file is not in {given} ({error}). Give its encoding, or save it as UTF-8 with a "
                    "byte-order mark, which wins over encoding=.",
                    file=path,
                ) from None
            text = self._not_unicode(data, path, declared)
        return text.lstrip("\ufeff").rstrip("\x1a")

    def _not_unicode(self, data: bytes, path: str, declared: str | None) -> str:
        if declared:
            with suppress(UnicodeError, LookupError):
                return data.decode(declared)
        guess = "Latin-1" if _NOT_WINDOWS_1252.search(data) else "Windows-1252"
        if path not in self._guessed and len(self._guessed) < _MOST_WARNINGS:
            self._guessed.add(path)
            last = " Further such files are not named." if len(self._guessed) == _MOST_WARNINGS else ""
            warnings.warn(
                f"{path} is not Unicode, and is read as {guess}, which may garble its names. Give the source "
                f"its encoding, as in encoding='cp1251', or save it as UTF-8.{last}",
                stacklevel=2,
            )
        return data.decode(guess)


def read_text(path: str) -> str:
    return TextFiles().read(path)


def _is_encoding(name: str) -> bool:
    try:
        "a".encode(name)
    except (LookupError, TypeError, ValueError):
        return False
    return True


def lines(text: str) -> Iterator[tuple[int, str]]:
    """Each line's number and its trimmed text, without blank lines and comments. A lone # may be a class."""
    for number, line in enumerate(_LINE_END.split(text), 1):
        if (line := line.strip().lstrip("\ufeff")) and not line.startswith("# "):
            yield number, line


def at_line(path: str, line: int, cause: str) -> DataError:
    return DataError(f"line {line}: {cause}", file=path)


def parse_number(text: str) -> float:
    """A finite number, with a decimal point or comma. The ValueError's text is for the user."""
    if _THOUSANDS.fullmatch(text):
        raise ValueError(f"{text!r} could be a fraction or thousands. Write it with a point or no separator.")
    try:
        number = float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise ValueError(f"{text[:40]!r} is not a number. Correct or remove it.")
    return number


def parse_flag(value: object) -> bool:
    """0 or 1 in any usual spelling. An absent value is false."""
    word = str(value).strip().lower()
    if word in ("1", "1.0", "true", "yes"):
        return True
    if word in ("0", "0.0", "false", "no", "", "none", "unspecified"):
        return False
    raise ValueError(f"{value!r} is not a flag. Write 0 or 1.")


def clean_name(name: object) -> str:
    """A name in one spelling: macOS stores accents apart from their letters."""
    return unicodedata.normalize("NFC", " ".join(str(name).replace("\0", "").split()))


def class_names(classes: Classes, text: TextFiles, *, ids: bool) -> tuple[str, ...]:
    """The `classes` argument: the names in the order of their labels, or a file with one on each line.

    `ids` says that the data refers to classes by number. Some tools count an empty line as a class and
    others do not, so one before a name is then refused.
    """
    if isinstance(classes, str | os.PathLike):
        path = locate(classes, "classes", "file")
        return _listed_names(text.read(path), path, ids)
    if not isinstance(classes, Iterable) or isinstance(classes, Mapping | set | frozenset):
        raise ConfigError(f"classes must be a list of names in label order, or a file, not {classes!r}.")
    return tuple(clean_name(name) for name in classes)


def _listed_names(text: str, path: str, ids: bool) -> tuple[str, ...]:
    names = dict(lines(text))
    if not names:
        raise DataError("the file is empty. Write one class name on each line.", file=path)
    rows = [row.strip() for row in _LINE_END.split(text)[: max(names)]]
    has_heading = any(rows[: min(names) - 1])  # comments, which an empty line may follow
    start = min(names) if has_heading else 1
    empty = [number for number, row in enumerate(rows, 1) if number >= start and not row]
    is_double_spaced = len(names) > 2 and all(after - before == 2 for before, after in pairwise(names))
    if ids and empty and not is_double_spaced:
        raise at_line(
            path,
            empty[0],
            "the line is empty, so the ids of the names after it are ambiguous. Remove it, or write a "
            "name such as 'unused' on it to keep its id.",
        )
    return tuple(clean_name(name) for name in names.values())


def labels_by_name(classes: tuple[str, ...]) -> dict[str, int]:
    if twice := [name for name, count in Counter(classes).items() if count > 1]:
        raise ConfigError(f"classes has {twice[0]!r} twice, so its label is ambiguous. List each name once.")
    return {name: label for label, name in enumerate(classes)}
