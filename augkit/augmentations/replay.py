"""What it takes to make one of a loader's samples again."""

from typing import Any

import augkit as ak
from augkit.ops.batch import sample_index
from augkit.steps import augmentation

__all__ = ["record_index"]

_EXACT = 2**53  # the planner's numbers are doubles


@augmentation
def record_index(sample: Any) -> Any:
    """Add `index` and `epoch`, with which `pipeline(sample, index=, epoch=)` and `explain` replay the sample.

    The index is that of the draws: a loader's sample is `source[index % len(source)]`, and a call without an
    index gets the one that it drew with. A sample that was mixed with others is replayed only with its whole
    batch. A bare image becomes a dict; a tuple gets both at its end.
    """
    for name in ("index", "epoch"):
        if name in ak.ops.fields(sample):
            raise ak.ConfigError(f"the sample has a field called {name!r} already; rename or remove it.")
    index = sample_index()
    if not (type(index) is int and index > _EXACT):  # in eager mode, any op would round such an index
        index = ak.ops.declare(index, ak.Value())
    return ak.ops.update(sample, {"index": index, "epoch": ak.ops.declare(ak.epoch(), ak.Value())})


@record_index.check
def _for_all_samples_or_none(p: float) -> None:
    if 0 < p < 1:
        raise ak.ConfigError(f"p must be 0 or 1, not {p}: all samples of a batch need the same fields.")
