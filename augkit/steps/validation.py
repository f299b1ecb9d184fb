"""Checks a parameter's value against its type annotation, and gives it the annotated form."""

import math
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from numbers import Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import numpy as np

from augkit.errors import ConfigError, suggestion
from augkit.steps.schedules import KEYS, Schedule, from_mapping, looks_like_schedule
from augkit.tracing.operators import Operators

# A marker is read by these attributes alone, so those of the annotated-types package work too.
BOUNDS = {
    "ge": (operator.ge, "at least"),
    "gt": (operator.gt, "above"),
    "le": (operator.le, "at most"),
    "lt": (operator.lt, "below"),
}
NOUNS = {float: "a number", int: "a whole number", bool: "true or false", str: "text", NoneType: "null"}


@dataclass(frozen=True)
class Range:
    """Bounds for a number, as in `Annotated[float, Range(0, 1)]`. `gt` and `lt` leave the bound out."""

    ge: float | None = None
    le: float | None = None
    gt: float | None = None
    lt: float | None = None


@dataclass(frozen=True)
class Ordered:
    """Marks a pair whose first number may not exceed its second."""


@dataclass(frozen=True)
class Widened:
    """Marks a tuple for which one item may stand: repeated, or alone where the length is free."""


@dataclass(frozen=True)
class Built:
    """Marks a value that `function(value, key)` checks and converts, in place of the annotation."""

    function: Callable[[Any, str], Any]
    description: str


class _Mismatch(Exception):
    pass


@contextmanager
def at_key(key: str) -> Iterator[None]:
    """Put the config key in front of a ConfigError from code that does not know it."""
    try:
        yield
    except ConfigError as error:
        raise ConfigError(f"{key}: {error}") from None


def conform(value: Any, annotation: Any, key: str) -> Any:
    """`value` in the form that `annotation` states, or a ConfigError that names `key`.

    Traced values pass wherever they stand, and so does anything under an annotation not known here.
    """
    try:
        return _conform(value, annotation, key)
    except _Mismatch:
        parts = list(_parts(annotation))
        hints = [marker for part in parts for marker in _split(part)[1] if isinstance(marker, str)]
        choices = [str(choice) for part in parts if get_origin(part) is Literal for choice in get_args(part)]
        if isinstance(value, str) and (near := suggestion(value, choices)).startswith("Did"):
            hints.insert(0, near)
        raise ConfigError(
            " ".join([f"{key} must be {describe(annotation)}, not {value!r}.", *hints])
        ) from None


def builds_itself(annotation: Any) -> bool:
    return any(isinstance(marker, Built) for part in _parts(annotation) for marker in _split(part)[1])


def _split(annotation: Any) -> tuple[Any, tuple[Any, ...]]:
    if get_origin(annotation) is Annotated:
        return annotation.__origin__, annotation.__metadata__
    return annotation, ()


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    base, _ = _split(annotation)
    if get_origin(base) is not Literal:
        for part in get_args(base) if base is annotation else [base]:
            yield from _parts(part)


def _conform(value: Any, annotation: Any, key: str) -> Any:
    base, markers = _split(annotation)
    for marker in markers:
        if isinstance(marker, Built):
            return marker.function(value, key)
    parts = list(_parts(base))
    if base is Any:
        if isinstance(value, Mapping) and set(KEYS[:2]) <= set(value) <= set(KEYS):
            with at_key(key):
                return from_mapping(value)
        return value
    if looks_like_schedule(value) and (float in parts or int in parts):
        with at_key(key):
            value = from_mapping(value)
    if isinstance(value, Schedule):
        values = [conform(item, annotation, f"{key}.values.{i}") for i, item in enumerate(value.values)]
        values = [tuple(item) if isinstance(item, list) else item for item in values]
        return Schedule(value.epochs, values, value.kind, whole=float not in parts)
    if Widened() in markers and _is_single(value):
        value = (value,) * sum(item is not Ellipsis for item in get_args(base))
    if isinstance(value, Operators):
        return value
    value = _conform_type(value, base, key)
    _check_markers(value, markers)
    return value


def _is_single(value: Any) -> bool:
    if isinstance(value, Operators | np.ndarray):
        return not value.ndim
    return isinstance(value, str | Real)


def _conform_type(value: Any, base: Any, key: str) -> Any:
    origin, arguments = get_origin(base) or base, get_args(base)
    if origin in (Union, UnionType):
        for option in arguments:
            with suppress(_Mismatch):
                return _conform(value, option, key)
        raise _Mismatch
    if origin is not Literal and origin not in (*NOUNS, tuple, list, Sequence, dict, Mapping):
        return value
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if origin is Literal:
        if any(type(value) is type(choice) and value == choice for choice in arguments):
            return value
    elif origin in (int, float):
        is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
        if is_number and (origin is float or value % 1 == 0):
            return origin(value)
    elif origin in NOUNS:
        if isinstance(value, origin):
            return value
    elif origin in (dict, Mapping):
        if isinstance(value, Mapping):
            kind = arguments[1] if arguments else Any
            return {name: _conform(item, kind, f"{key}.{name}") for name, item in value.items()}
    elif isinstance(value, list | tuple | range):
        kinds = arguments if _is_fixed(base) else (arguments[:1] or (Any,)) * len(value)
        if len(kinds) == len(value):
            items = [_conform(value[i], kind, f"{key}.{i}") for i, kind in enumerate(kinds)]
            return items if origin is list else tuple(items)
    raise _Mismatch


def _is_fixed(base: Any) -> bool:
    return get_origin(base) is tuple and Ellipsis not in get_args(base)


def _bounds(markers: Sequence[Any]) -> list[tuple[str, float]]:
    found = [(name, getattr(marker, name, None)) for name in BOUNDS for marker in markers]
    return [(name, bound) for name, bound in found if bound is not None]


def _check_markers(value: Any, markers: Sequence[Any]) -> None:
    """Bounds on a list apply to each number in it. What is traced or scheduled has no one value to check."""
    items = value if isinstance(value, list | tuple) else [value]
    numbers = [item for item in items if isinstance(item, int | float)]
    if not all(BOUNDS[name][0](number, bound) for name, bound in _bounds(markers) for number in numbers):
        raise _Mismatch
    if Ordered() in markers and numbers != sorted(numbers):
        raise _Mismatch


def describe(annotation: Any) -> str:
    """What the annotation allows, in words."""
    base, markers = _split(annotation)
    origin, arguments = get_origin(base) or base, get_args(base)
    if built := [marker for marker in markers if isinstance(marker, Built)]:
        text = built[0].description
    elif origin in (Union, UnionType):
        first, *others = map(describe, arguments)
        text = ", or ".join([first, *(other.replace(f"(each {first})", "of those") for other in others)])
    elif origin is Literal:
        text = f"one of {', '.join(map(str, arguments))}"
    elif origin in (dict, Mapping):
        text = "a mapping" + (f", each value {describe(arguments[1])}" if arguments else "")
    elif origin in (tuple, list, Sequence):
        text = "a list"
        if _is_fixed(base):
            text = "a pair" if len(arguments) == 2 else f"a list of {len(arguments)}"
        text += " from low to high" if Ordered() in markers else ""
        kinds = list(dict.fromkeys(describe(kind) for kind in arguments if kind is not Ellipsis))
        if Widened() in markers:
            text = f"{kinds[0]}, or {text} of those"
        elif kinds:
            text += f" (each {kinds[0]})" if len(kinds) == 1 else f" ({'; '.join(kinds)})"
    else:
        text = NOUNS.get(origin, "any value")
    bounds = dict(_bounds(markers))
    if set(bounds) == {"ge", "le"}:
        return f"{text} from {bounds['ge']} to {bounds['le']}"
    limits = " and ".join(f"{BOUNDS[name][1]} {bound}" for name, bound in bounds.items())
    return f"{text} {'of ' if limits.startswith('at') else ''}{limits}".rstrip()
