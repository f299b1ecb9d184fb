"""Limits, so that a wrong header or size cannot exhaust memory, nor a config take hours to trace."""

import os
from functools import cache
from numbers import Integral

from augkit.errors import ConfigError

__all__ = ["max_pixels", "set_max_pixels"]

DEFAULT_MAX_PIXELS = 500_000_000  # the largest phone cameras have 200 million
MAX_STEP_COPIES = 512  # how often nested `random_order`s may put one step into a graph
VARIABLE = "AUGKIT_MAX_PIXELS"
REMEDY = f"To allow it, call augkit.limits.set_max_pixels(...) or set {VARIABLE}."


@cache
def max_pixels() -> int:
    """The most pixels (height × width) that one image may have."""
    text = os.environ.get(VARIABLE, "").strip()
    if not text:
        return DEFAULT_MAX_PIXELS
    try:
        limit = int(float(text))
    except (ValueError, OverflowError):
        limit = 0
    if limit < 1:
        raise ConfigError(f"{VARIABLE} must be a positive number of pixels, such as 2e9, not {text!r}.")
    return limit


def set_max_pixels(limit: int | None) -> None:
    """Set the limit for this process and for those that it starts. `None` restores the default."""
    if limit is None:
        os.environ.pop(VARIABLE, None)
    elif isinstance(limit, Integral) and not isinstance(limit, bool) and limit >= 1:
        os.environ[VARIABLE] = str(limit)
    else:
        raise ConfigError(f"The pixel limit must be a positive whole number or None, not {limit!r}.")
    max_pixels.cache_clear()
