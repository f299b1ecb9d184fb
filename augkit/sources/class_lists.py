"""The classes of datasets that name each object's class, and number none."""

import unicodedata
from collections.abc import Callable, Mapping

from augkit.errors import DataError


def _plain(name: str) -> str:
    """Without letter case, wide letters and a full stop, which people type unawares."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".") or name


def sorted_classes(places: Mapping[str, str], plain: Callable[[str], str] = _plain) -> tuple[str, ...]:
    """From each name and a place where it stands. Two spellings of one name are refused."""
    spellings: dict[str, str] = {}
    for name, place in places.items():
        if (other := spellings.setdefault(plain(name), name)) != name:
            cause = f"it has {name!r}, and {places[other]} has {other!r}. Use one spelling, or pass classes."
            raise DataError(cause, file=place)
    return tuple(sorted(places))
