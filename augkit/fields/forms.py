"""A sample is a dict, a list, a tuple or one bare value."""

from collections.abc import Mapping
from typing import Any

Key = str | int  # a value's name in a dict sample, or its position in any other


def form_of(sample: object) -> str:
    if isinstance(sample, Mapping):
        return "dict"
    return "list" if isinstance(sample, list) else "tuple" if isinstance(sample, tuple) else "bare"


def items_of(sample: Any) -> dict[Key, Any]:
    """A sample of any form, as a new dict. A bare value has the key 0."""
    form = form_of(sample)
    return dict(sample) if form == "dict" else {0: sample} if form == "bare" else dict(enumerate(sample))


def in_form(items: dict[Key, Any], form: str) -> Any:
    if form == "dict":
        return items
    return items[0] if form == "bare" else list(items.values()) if form == "list" else tuple(items.values())
