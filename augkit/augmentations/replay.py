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

    The index is that of the draws: the sample is `source[index % len(source)]`. A sample that was mixed with
    others is replayed only with its whole batch. A bare image becomes a dict; a tuple gets both at its end.
    """
    for name in ("index", "epoch"):
        if name in ak.ops.fields(sample):
            raise ak.ConfigError(f"the sample has a field called {name!r} already; rename or remove it.")
    index = sample_index()
    ak.ops.require(index < _EXACT, "record_index needs a loader, or a call with index= below 2**53")
    recorded = {"index": index, "epoch": ak.epoch()}
    return ak.ops.update(
        sample, {name: ak.ops.declare(value, ak.Value()) for name, value in recorded.items()}
    )


@record_index.check
def _for_all_samples_or_none(p: float) -> None:
    if 0 < p < 1:
        raise ak.ConfigError(f"p must be 0 or 1, not {p}: all samples of a batch need the same fields.")
