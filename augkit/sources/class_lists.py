"""The classes of datasets that name each object's class, and number none."""

from collections.abc import Mapping

from augkit.errors import DataError


def sorted_classes(places: Mapping[str, str]) -> tuple[str, ...]:
    """From each name and a place where it stands. Names that differ only in letter case are refused."""
    spellings: dict[str, str] = {}
    for name, place in places.items():
        if (other := spellings.setdefault(name.casefold(), name)) != name:
            cause = f"it has {name!r}, and {places[other]} has {other!r}. Use one spelling, or pass classes."
            raise DataError(cause, file=place)
    return tuple(sorted(places))
