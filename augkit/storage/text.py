"""Text files as people and their tools save them: encodings, line ends, numbers and lists of names."""

import json
import math
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from augkit.errors import ConfigError, DataError
from augkit.storage.files import Location, read_file
from augkit.storage.listing import locate

Classes = Location | Iterable[str]

_LINE_END = re.compile(r"\r*\n|\r")
_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")


def read_text(path: str) -> str:
    return decode_text(read_file(path))


def decode_text(data: bytes, declared: str = "cp1252") -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a mark; failing those, the `declared` encoding."""
    for encoding in (json.detect_encoding(data), declared):
        try:
            return data.decode(encoding).lstrip("\ufeff").rstrip("\x1a")
        except (UnicodeDecodeError, LookupError):
            continue
    return data.decode("latin-1")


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


def class_names(classes: Classes) -> tuple[str, ...]:
    """The `classes` argument: the names in the order of their labels, or a file with one on each line."""
    if isinstance(classes, str | os.PathLike):
        path = locate(classes, "classes", "file")
        if not (names := tuple(clean_name(line) for _, line in lines(read_text(path)))):
            raise DataError("the file is empty. Write one class name on each line.", file=path)
        return names
    if not isinstance(classes, Iterable) or isinstance(classes, Mapping | set | frozenset):
        raise ConfigError(f"classes must be a list of names in label order, or a file, not {classes!r}.")
    return tuple(clean_name(name) for name in classes)


def labels_by_name(classes: tuple[str, ...]) -> dict[str, int]:
    if twice := [name for name, count in Counter(classes).items() if count > 1]:
        raise ConfigError(f"classes has {twice[0]!r} twice, so its label is ambiguous. List each name once.")
    return {name: label for label, name in enumerate(classes)}
