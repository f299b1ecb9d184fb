"""Real values together with their types: what goes into a graph, and what eager mode hands around."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from augkit.graph.nodes import Key
from augkit.graph.types import Type


@dataclass(frozen=True, slots=True)
class Concrete:
    """`frame` and `state` are the engine's: where a spatial value lies, and its points before rounding.

    `step` is the step that made it, and is empty for a value that came with the sample.
    """

    value: Any
    type: Type
    frame: np.ndarray | None = None
    state: Any = None
    step: str = ""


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
