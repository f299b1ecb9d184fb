"""Users' own functions as nodes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(eq=False)
class Operator:
    """A user's code. It is the only part of a graph that is not plain data."""

    name: str
    function: Callable[..., Any]
    cuda_function: Callable[..., Any] | None = None
    tensorflow_function: Callable[..., Any] | None = None
