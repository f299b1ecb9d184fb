"""Fields, from whatever form a user gives them in."""

import functools
from collections.abc import Mapping
from typing import Any

from augkit.errors import ConfigError, suggestion
from augkit.fields import KINDS, Field
from augkit.steps.building import HYDRA_KEYS, from_target
from augkit.steps.plain import plain
from augkit.steps.validation import at_key


def build_fields(fields: Any) -> dict[Any, Any] | list[Any] | None:
    """A dict for dict samples, or a list for tuples. An item is a field, its kind's name, or a config.

    An item that is None leaves its value undeclared. One that is a dict or a list is for nested values.
    """
    fields = plain(fields)
    if fields is None:
        return None
    if isinstance(fields, Field) or (isinstance(fields, Mapping) and "_target_" in fields):
        return [_build(fields, "fields")]
    if isinstance(fields, Mapping | list | tuple):
        return _nested(fields, "fields")
    raise ConfigError(f"fields must be a mapping from names to fields, or a list of fields, not {fields!r}.")


def _nested(item: Any, key: str) -> Any:
    if isinstance(item, Mapping) and "_target_" not in item and not _lacks_only_a_target(item):
        return {name: _nested(inner, f"{key}.{name}") for name, inner in item.items() if inner is not None}
    if isinstance(item, list | tuple):
        return [None if inner is None else _nested(inner, f"{key}.{i}") for i, inner in enumerate(item)]
    return _build(item, key)


def _lacks_only_a_target(item: Mapping[Any, Any]) -> bool:
    """Whether it holds a field's arguments, where nested values would have their fields."""
    are_plain = [isinstance(x, str | int | float) and x not in KINDS for x in item.values()]
    return any(are_plain) and any(item.keys() <= vars(kind()).keys() for kind in KINDS.values())


def _build(item: Any, key: str) -> Field:
    if isinstance(item, str):
        return _of_kind(item, {}, key)
    target = str(item.get("_target_")) if isinstance(item, Mapping) else ""
    if target.startswith("augkit.") and not target.startswith("augkit.translation."):
        arguments = {name: value for name, value in item.items() if name not in HYDRA_KEYS}
        return _of_kind(target.rpartition(".")[2], arguments, key)
    item = from_target(item, key)
    if isinstance(item, functools.partial) and item.func in KINDS.values() and not item.args:
        return _of_kind(item.func.__name__, plain(item.keywords), key)
    kind = item.func if isinstance(item, functools.partial) else item
    if isinstance(kind, type) and issubclass(kind, Field):
        return item()
    if not isinstance(item, Field):
        raise ConfigError(
            f"{key} must be a field, such as ak.Mask() or {{_target_: augkit.Mask}}, not {item!r}."
        )
    return item


def _of_kind(name: str, arguments: dict[str, Any], key: str) -> Field:
    if name not in KINDS:
        raise ConfigError(f"{key}: there is no field {name!r}. {suggestion(name, KINDS)}")
    known = vars(KINDS[name]())
    for argument in arguments:
        if argument not in known:
            raise ConfigError(f"{key}.{argument} is no argument of {name}. {suggestion(argument, known)}")
    if name == "Frames" and arguments.get("field") is not None:
        arguments = arguments | {"field": _build(arguments["field"], f"{key}.field")}
    with at_key(key):
        return KINDS[name](**arguments)
