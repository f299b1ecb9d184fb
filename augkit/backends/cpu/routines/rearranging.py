"""Which pixel goes where in a local shuffle, and which superpixel it belongs to."""

import numpy as np

from augkit.backends.cpu.routines.fractals import random_bits
from augkit.backends.cpu.task import taking
from augkit.native.jit import compiled
from augkit.native.memory import Address, address_of, pointer
from augkit.native.scalars import greater, lesser

_ROUNDS = 10
_COMPACTNESS = 10  # how much a squared step of the grid counts, against the squared distance of colours


@compiled(taking(7))
def _exchange(
    target: Address, earlier: Address, height: int, width: int, reach: int, seed: int, swaps: int
) -> None:
    """One round. Each pixel takes its partner, and with `swaps` gives itself to it in a second sweep."""
    order, before = pointer(target, np.int32), pointer(earlier, np.int32)
    for sweep in range(1 + swaps):
        for y in range(height - reach, reach, -1):
            for at in range(y * width + width - reach, y * width + reach, -1):
                bits = random_bits(seed, at)
                dy, dx = ((bits >> 16) * 2 * reach >> 16) - reach, ((bits & 0xFFFF) * 2 * reach >> 16) - reach
                if sweep:
                    order[at + dy * width + dx] = before[at]
                else:
                    order[at] = before[at + dy * width + dx]


def shuffled_order(height: int, width: int, reach: int, rounds: int, seed: int, swaps: bool) -> np.ndarray:
    """For each pixel, the flat index of the one that it shows."""
    order = np.arange(height * width, dtype=np.int32)
    for number in range(rounds if reach > 0 else 0):
        before = order.copy() if swaps else order
        _exchange.call(
            address_of(order), address_of(before), height, width, reach, seed * rounds + number, swaps
        )
    return order


@compiled(taking(9))
def _assign(
    source: Address,
    height: int,
    width: int,
    channels: int,
    step: int,
    centres_at: Address,
    count: int,
    nearest_at: Address,
    labels_at: Address,
) -> None:
    values, centres = pointer(source, np.float32), pointer(centres_at, np.int64)
    nearest, labels = pointer(nearest_at, np.float32), pointer(labels_at, np.int64)
    for label in range(count):
        row, column = centres[2 * label], centres[2 * label + 1]
        middle = (row * width + column) * channels
        for y in range(greater(row - step, 0), lesser(row + step + 1, height)):
            for x in range(greater(column - step, 0), lesser(column + step + 1, width)):
                at = y * width + x
                distance = ((y - row) ** 2 + (x - column) ** 2) * (_COMPACTNESS / (step * step))
                for channel in range(channels):
                    distance += (values[at * channels + channel] - values[middle + channel]) ** 2
                if distance < nearest[at]:
                    nearest[at], labels[at] = distance, label


def segment(colors: np.ndarray, count: int) -> np.ndarray:
    """SLIC, on H×W×C float32 from 0 to 1: a flat array of labels, for about `count` segments."""
    height, width, _ = colors.shape
    step = max(int((height * width / count) ** 0.5), 1)
    rows, columns = (np.arange(min(step // 2, side // 2), side, step) for side in (height, width))
    centres = np.stack(np.meshgrid(rows, columns, indexing="ij"), 2).reshape(-1, 2).astype(np.int64)
    places = np.indices((height, width), np.float64).reshape(2, -1)
    labels, nearest = np.zeros(height * width, np.int64), np.full(height * width, np.inf, np.float32)
    for _ in range(_ROUNDS):
        tables = address_of(centres), len(centres), address_of(nearest), address_of(labels)
        _assign.call(address_of(colors), *colors.shape, step, *tables)
        sizes = np.bincount(labels, minlength=len(centres))
        sums = np.stack([np.bincount(labels, place, len(centres)) for place in places], 1)
        centres[sizes > 0] = sums[sizes > 0] / sizes[sizes > 0, None]
    return labels
