"""The names that tools give to one and the same split."""

_SYNONYMS = (("train", "training"), ("val", "valid", "validation"), ("test", "testing"))
SPLITS = tuple(name for names in _SYNONYMS for name in names)


def spellings(split: str) -> tuple[str, ...]:
    """The split's own name first. Callers compare them in any letter case."""
    same = next((names for names in _SYNONYMS if split.lower() in names), ())
    return tuple(dict.fromkeys([split, *same]))
