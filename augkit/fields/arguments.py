"""Shapes, and the arguments of fields, checked and made hashable."""

from collections.abc import Iterable, Sequence
from numbers import Integral, Real

import numpy as np
from numpy.typing import DTypeLike

from augkit.errors import ConfigError

Shape = tuple[int | None, ...]  # None for a size that varies
Declared = Sequence[int | None] | None


def dtype_name(dtype: DTypeLike | None) -> str | None:
    if dtype is None:
        return None
    try:
        return "object" if np.dtype(dtype).kind in "SU" else np.dtype(dtype).name
    except TypeError:
        raise ConfigError(f"dtype cannot be {dtype!r}. Use a NumPy name such as 'float32'.") from None


def shape_tuple(shape: Declared) -> Shape | None:
    if shape is None:
        return None
    if isinstance(shape, Iterable) and all(n is None or (isinstance(n, Integral) and n >= 0) for n in shape):
        return tuple(None if n is None else int(n) for n in shape)
    raise ConfigError(f"shape cannot be {shape!r}. Give whole numbers, with None for a size that varies.")


def number(name: str, value: object) -> float:
    if not isinstance(value, Real):
        raise ConfigError(f"{name} must be a number, not {value!r}.")
    return int(value) if isinstance(value, Integral) else float(value)


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ConfigError(f"{name} must be true or false, not {value!r}.")
    return bool(value)


def index_pairs(
    flip_pairs: Iterable[Sequence[int]], of: str = "keypoint indices"
) -> tuple[tuple[int, int], ...]:
    problem = ConfigError(f"flip_pairs must be pairs of {of}, each used once, not {flip_pairs!r}.")
    try:
        pairs = tuple((int(left), int(right)) for left, right in flip_pairs)
    except (TypeError, ValueError):
        raise problem from None
    used = [index for pair in pairs for index in pair]
    if len(set(used)) < len(used) or min(used, default=0) < 0:
        raise problem
    return pairs


def shapes_agree(first: Shape, second: Shape) -> bool:
    """Whether one value can have both."""
    sizes = zip(first, second, strict=False)
    return len(first) == len(second) and all(a == b or None in (a, b) for a, b in sizes)
