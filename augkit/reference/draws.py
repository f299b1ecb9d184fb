"""Draws: Philox 4×32-10 (Salmon, Moraes, Dror and Shaw) of the draw's counter and the sample's index."""

import math
from typing import Any

import numpy as np

from augkit.errors import DataError
from augkit.graph.builtins.draws import (
    COUNTER_BITS,
    GOLDEN,
    beta_p,
    coin_flip_p,
    integers_p,
    normal_p,
    permutation_p,
    scramble_p,
    split_mix,
    uniform_p,
)
from augkit.graph.nodes import Node
from augkit.ops.draws import random_array_p
from augkit.reference.frames import placed
from augkit.reference.portable import arange, array, replaceable, whole
from augkit.reference.values import Sample, Value, means

WORD = 2**32 - 1
GAMMA_TRIES = 24  # one in twenty fails, at the worst


@replaceable
def philox(key: np.ndarray, counter: np.ndarray, index: np.ndarray) -> np.ndarray:
    """A pair of uint64 for each key, along a new first axis."""
    a, b, c, d = counter & WORD, counter >> 32, index & WORD, index >> 32
    low_key, high_key = key & WORD, key >> 32
    for _ in range(10):
        first, second = a * 0xD2511F53, c * 0xCD9E8D57
        a, b, c, d = (second >> 32) ^ b ^ low_key, second & WORD, (first >> 32) ^ d ^ high_key, first & WORD
        low_key, high_key = (low_key + 0x9E3779B9) & WORD, (high_key + 0xBB67AE85) & WORD
    return np.stack([a | (b << 32), c | (d << 32)])


class _Stream:
    """The blocks of one draw. Each has two uniform numbers. A method takes one block, or an array of them."""

    def __init__(self, node: Node, sample: Sample, counter: Value) -> None:
        per_batch = node.attrs["per"] == "batch"
        self._key = split_mix(split_mix(sample.seed) + 2 * array(sample.epoch, np.uint64) + per_batch)
        index = sample.first_index if per_batch else sample.index
        self._counter = array(counter.data, np.uint64), array(index, np.uint64)

    def uniforms(self, block: Any = 0) -> np.ndarray:
        bits = philox(self._key + array(block, np.uint64) * GOLDEN, *self._counter)
        return (bits >> 11).astype(np.float64) * 2.0**-53

    def normal(self, block: Any = 0) -> np.ndarray:
        """By Box and Muller's method."""
        u, v = self.uniforms(block)
        return np.sqrt(-2 * np.log(1 - u)) * np.cos(2 * math.pi * v)

    def log_gamma(self, block: int, shape: float) -> float:
        """By Marsaglia and Tsang's method, for shape + 1 and scaled down. A try takes two blocks of four."""
        d, blocks = shape + 2 / 3, block + 4 * np.arange(GAMMA_TRIES)
        x, (test, scale) = self.normal(blocks), self.uniforms(blocks + 1)
        cube = (1 + x / np.sqrt(9 * d)) ** 3
        accepted = (cube > 0) & (np.log(1 - test) < x * x / 2 + d - d * cube + d * np.log(cube))
        return (np.log(d * cube) + np.log(1 - scale) / shape)[accepted.argmax()]


def _need(possible: Any, node: Node, *parameters: Value) -> None:
    if not possible:
        raise DataError(f"{node.op} cannot draw with {' and '.join(f'{one.data}' for one in parameters)}.")


@means(scramble_p)
def _scramble(node: Node, sample: Sample, counter: Value) -> Value:
    return placed(split_mix(array(counter.data, np.uint64)) >> (64 - COUNTER_BITS), node.type)


@means(coin_flip_p)
def _coin_flip(node: Node, sample: Sample, counter: Value, p: Value) -> Value:
    _need((p.data >= 0) & (p.data <= 1), node, p)
    return placed(_Stream(node, sample, counter).uniforms()[0] < p.data, node.type)


@means(uniform_p)
def _uniform(node: Node, sample: Sample, counter: Value, low: Value, high: Value) -> Value:
    return placed(low.data + (high.data - low.data) * _Stream(node, sample, counter).uniforms()[0], node.type)


@means(integers_p)
def _integers(node: Node, sample: Sample, counter: Value, low: Value, high: Value) -> Value:
    _need(low.data < high.data, node, low, high)
    steps = whole((high.data - low.data) * _Stream(node, sample, counter).uniforms()[0])
    return Value(whole(low.data) + steps)


@means(normal_p)
def _normal(node: Node, sample: Sample, counter: Value, mean: Value, std: Value) -> Value:
    _need(std.data >= 0, node, mean, std)
    return placed(mean.data + std.data * _Stream(node, sample, counter).normal(), node.type)


@means(beta_p)
def _beta(node: Node, sample: Sample, counter: Value, a: Value, b: Value) -> Value:
    _need((a.data > 0) & (b.data > 0), node, a, b)
    stream = _Stream(node, sample, counter)
    return placed(1 / (1 + np.exp(stream.log_gamma(2, b.data) - stream.log_gamma(0, a.data))), node.type)


@means(permutation_p)
def _permutation(node: Node, sample: Sample, counter: Value, count: Value, position: Value) -> Value:
    """Where a Fisher-Yates shuffle takes the item at `position`."""
    stream, place = _Stream(node, sample, counter), position.data
    for last in range(1, count.data):
        other = whole(stream.uniforms(last)[0] * (last + 1))
        place = np.where(place == last, other, np.where(place == other, last, place))
    return placed(place, node.type)


@means(random_array_p)
def _array(node: Node, sample: Sample, counter: Value, *sizes: Value) -> Value:
    stream, shape = _Stream(node, sample, counter), [whole(size.data) for size in sizes]
    blocks = arange(math.prod(shape))
    return placed(
        (stream.normal(blocks) if node.attrs["normal"] else stream.uniforms(blocks)[0]).reshape(shape),
        node.type,
    )
