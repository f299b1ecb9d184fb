"""What ops take. In a step, any of it may be traced."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from augkit.tracing import Traced

Sample = TypeVar("Sample")  # one value, or a dict, list or tuple of them. The result has the same form
Array = np.ndarray | Traced
Number = float | Traced
Numbers = Number | Sequence[Number] | Array  # one, or several
Matrix = Sequence[Sequence[Number]] | Array
Only = Sequence[str | int] | None  # the images of a sample to change, or None for all
