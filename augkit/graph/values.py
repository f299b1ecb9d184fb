"""Real values together with their types: what goes into a graph, and what eager mode hands around."""

from dataclasses import dataclass
from typing import Any

import numpy as np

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
