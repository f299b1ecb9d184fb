"""A sample is a dict, a list, a tuple or one bare value, and may have more of them inside.

Everything works on its `items_of`, a flat dict, and `in_form` puts those back. The form of a flat sample is
"dict", "list", "tuple" or "bare", and that of any other is a `Nesting`.
"""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from augkit.fields.nesting import (
    Branch,
    Key,
    Nest,
    Nesting,
    PathKey,
    Record,
    WholeDict,
    branch_of,
    branches,
    build,
    collect,
    fitted,
    parts_of,
    record_class,
    with_kinds,
)

__all__ = [
    "Key",
    "form_by",
    "form_for_steps",
    "form_for_users",
    "form_of",
    "holds_nesting",
    "in_form",
    "is_file_record",
    "items_in",
    "items_of",
    "items_of_batch",
    "key_for",
    "name_of",
    "top_of",
    "with_marked_lists",
]

_PLAIN = frozenset({np.ndarray, int, float, bool, str, bytes, type(None), type(Path()), np.int64})
_CONTAINERS = (list, tuple, Mapping)


def form_of(sample: object) -> str:
    return form_by(sample, holds_nesting)


def form_by(sample: Any, nests: Callable[[Key, Any], bool]) -> str:
    """The sample's form, where `nests(key, container)` says which containers in it are not values."""
    if isinstance(sample, Mapping):
        form, values = "dict", sample.values()
    elif isinstance(sample, list | tuple):
        form, values = "list" if isinstance(sample, list) else "tuple", sample  # type: ignore[assignment]
    else:
        return "bare"
    is_named = form != "dict" and hasattr(sample, "_fields")
    if not is_named and (
        _PLAIN.issuperset(map(type, values)) or not any(isinstance(value, _CONTAINERS) for value in values)
    ):
        return form
    root = branch_of(sample, lambda key, value: isinstance(value, _CONTAINERS) and nests(key, value))
    is_flat = not any(isinstance(child, Branch) for child in root.children.values())
    return form if is_flat and not hasattr(root.kind, "_fields") else Nesting(root)


def is_file_record(value: object) -> bool:
    """Hugging Face's image that has not been decoded."""
    return isinstance(value, Mapping) and len(value) == 2 and "bytes" in value and "path" in value


def holds_nesting(key: Key, container: Any) -> bool:
    """By its looks alone. Lists of numbers, of arrays and of per-object dicts are values."""
    if isinstance(container, Mapping):
        return not isinstance(container, WholeDict) and not is_file_record(container)
    if isinstance(container, Nest) or hasattr(container, "_fields"):
        return True
    inner = [item for item in container if isinstance(item, _CONTAINERS) and holds_nesting(key, item)]
    if isinstance(container, list) and all(isinstance(item, Mapping) for item in container):
        return any("image" in item for item in inner)
    return bool(inner)


def items_of(sample: Any) -> dict[Key, Any]:
    """A sample of any form, as a new flat dict. A bare value has the key 0."""
    return items_in(sample, form_of(sample))


def items_in(sample: Any, form: str) -> dict[Key, Any]:
    """`items_of` a sample or a batch whose form is known. It is empty if the nesting is another."""
    if isinstance(form, Nesting):
        items: dict[Key, Any] = {}
        return items if collect(sample, form.root, items) else {}
    return dict(sample) if form == "dict" else {0: sample} if form == "bare" else dict(enumerate(sample))


def items_of_batch(batch: Any) -> dict[Key, Any]:
    """The columns of a ragged batch, in which a plain list is one column."""
    return items_in(batch, form_by(batch, lambda _, container: type(container) is not list))


def in_form(items: dict[Key, Any], form: str) -> Any:
    if form == "dict":
        return items
    if isinstance(form, Nesting):
        return build(fitted(form, items).root, items)
    return items[0] if form == "bare" else list(items.values()) if form == "list" else tuple(items.values())


def top_of(form: str) -> str:
    """The form of the outermost container alone."""
    if not isinstance(form, Nesting):
        return form
    return "dict" if form.root.kind is dict else "list" if issubclass(form.root.kind, list) else "tuple"


def name_of(key: Key, form: str = "") -> Any:
    """A value's own name, or else its position. Only `form` has the names of a named tuple at the top."""
    if isinstance(form, Nesting) and isinstance(key, int) and hasattr(form.root.kind, "_fields"):
        return form.root.kind._fields[key]
    return parts_of(key)[-1]


def key_for(form: str, name: str, beside: Key | None = None) -> Key | None:
    """The key of a value that is added by name, or None if the sample has no dict to take it.

    It goes into the outermost dict around the value `beside`, or else into the first dict.
    """
    if not isinstance(form, Nesting):
        return name if form == "dict" else None
    homes = [parts for parts, branch in branches(form.root) if branch.kind is dict]
    around = [parts for parts in homes if beside is not None and parts_of(beside)[: len(parts)] == parts]
    for parts in around or homes:
        return PathKey((*parts, name)) if parts else name
    return None


def form_for_steps(form: str) -> str:
    """Steps get tuples as lists, so that they can assign into them."""

    def kind_at(places: tuple[Any, ...], kind: Any) -> Any:
        if hasattr(kind, "_fields"):
            return kind if issubclass(kind, Record) else record_class(kind)
        return Nest if places else list

    if isinstance(form, Nesting):
        return Nesting(with_kinds(form.root, kind_at))
    return "list" if form == "tuple" else form


def form_for_users(form: str, given: str) -> str:
    """A step's list comes back as a tuple, unless the `given` form had a list in its place."""
    if not isinstance(form, Nesting):
        return "tuple" if form == "list" and top_of(given) != "list" else form
    lists = set(_lists(given.root)) if isinstance(given, Nesting) else {()} if given == "list" else set()

    def kind_at(places: tuple[Any, ...], kind: Any) -> Any:
        if hasattr(kind, "_fields"):
            return getattr(kind, "named_tuple", kind)
        return list if places in lists else tuple

    return Nesting(with_kinds(form.root, kind_at))


def with_marked_lists(form: Nesting) -> Nesting:
    return Nesting(with_kinds(form.root, lambda places, kind: Nest if places and kind is list else kind))


def _lists(branch: Branch, places: tuple[Any, ...] = ()) -> Iterable[tuple[Any, ...]]:
    if branch.kind in (list, Nest):
        yield places
    for place, child in branch.children.items():
        if isinstance(child, Branch):
            yield from _lists(child, (*places, place))
