"""The cases in other libraries, on one thread, each written the fastest way that its documentation offers.

A module has `WAYS`: for each case's name, a list of functions from (samples, batch size) to an epoch.
Where there are several, the fastest counts.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

MEAN, STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def batched(
    samples: list[Any], size: int, augment: Callable[[int], dict[str, Any]]
) -> Callable[[], Iterator[Any]]:
    """Gather the pixels of `augment(index)` in batches. Their memory is used again, which is cheapest."""
    batch: dict[str, np.ndarray] = {}

    def epoch() -> Iterator[Any]:
        for start in range(0, len(samples), size):
            count = min(size, len(samples) - start)
            for row in range(count):
                for key, value in augment(start + row).items():
                    if key not in batch or len(value) > batch[key].shape[1]:  # objects may vary in number
                        batch[key] = np.zeros((size, *value.shape), value.dtype)
                    batch[key][row, : len(value)] = value
            yield {key: array[:count] for key, array in batch.items()}

    return epoch
