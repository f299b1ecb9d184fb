"""SomeOf and RandomOrder, where they repeat transforms or take only some."""

from functools import partial

import augkit as ak
from augkit.ops.arguments import Sample
from augkit.parameters import PositiveInt, Steps
from augkit.translation.library import adapter


@adapter
def some_in_turn(sample: Sample, *, steps: Steps, count: PositiveInt, replace: bool, shuffle: bool) -> Sample:
    """Draw `count` of `steps`, and apply them as drawn or else in their listed order."""
    options = [partial(step) for step in steps.values() if step is not None]
    if replace:
        drawn = [ak.random.integers(len(options)) for _ in range(count)]
    else:
        drawn = list(ak.random.permutation(len(options)))[:count]
    if not shuffle:
        for end in range(count - 1, 0, -1):
            for i in range(end):
                drawn[i : i + 2] = ak.ops.minimum(*drawn[i : i + 2]), ak.ops.maximum(*drawn[i : i + 2])
    for index in drawn:
        sample = ak.switch(index, options, sample)
    return sample
