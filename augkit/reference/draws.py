"""Draws: Philox 4×32-10 (Salmon, Moraes, Dror and Shaw) of the draw's counter and the sample's index."""

import math

import numpy as np

from augkit.graph.builtins.draws import (
    GOLDEN,
    beta_p,
    coin_flip_p,
    integers_p,
    normal_p,
    permutation_p,
    split_mix,
    uniform_p,
)
from augkit.graph.nodes import Node
from augkit.ops.draws import random_array_p
from augkit.reference.values import Sample, Value, means

_WORD, _DOUBLE_WORD = 2**32, 2**64


class _Stream:
    """The blocks of one draw. Each has two uniform numbers."""

    def __init__(self, node: Node, sample: Sample, counter: Value) -> None:
        per_batch = node.attrs["per"] == "batch"
        self._key = split_mix(split_mix(sample.seed) + 2 * sample.epoch + per_batch)
        self._counter = int(counter.data), sample.first_index if per_batch else sample.index

    def uniforms(self, block: int = 0) -> tuple[float, float]:
        high_key, low_key = divmod((self._key + block * GOLDEN) % _DOUBLE_WORD, _WORD)
        (b, a), (d, c) = (divmod(half, _WORD) for half in self._counter)
        for _ in range(10):
            (high_a, low_a), (high_c, low_c) = divmod(a * 0xD2511F53, _WORD), divmod(c * 0xCD9E8D57, _WORD)
            a, b, c, d = high_c ^ b ^ low_key, low_c, high_a ^ d ^ high_key, low_a
            low_key, high_key = (low_key + 0x9E3779B9) % _WORD, (high_key + 0xBB67AE85) % _WORD
        return ((a + b * _WORD) >> 11) / 2**53, ((c + d * _WORD) >> 11) / 2**53

    def normal(self, block: int = 0) -> float:
        """By Box and Muller's method."""
        u, v = self.uniforms(block)
        return math.sqrt(-2 * math.log(1 - u)) * math.cos(2 * math.pi * v)

    def log_gamma(self, block: int, shape: float) -> float:
        """By Marsaglia and Tsang's method, for shape + 1 and scaled down. A try takes two blocks of four."""
        d = shape + 2 / 3
        while True:
            x, (test, scale) = self.normal(block), self.uniforms(block + 1)
            cube = (1 + x / math.sqrt(9 * d)) ** 3
            if cube > 0 and math.log(1 - test) < x * x / 2 + d - d * cube + d * math.log(cube):
                return math.log(d * cube) + math.log(1 - scale) / shape
            block += 4


@means(coin_flip_p)
def _coin_flip(node: Node, sample: Sample, counter: Value, p: Value) -> Value:
    return Value(_Stream(node, sample, counter).uniforms()[0] < p.data)


@means(uniform_p)
def _uniform(node: Node, sample: Sample, counter: Value, low: Value, high: Value) -> Value:
    return Value(low.data + (high.data - low.data) * _Stream(node, sample, counter).uniforms()[0])


@means(integers_p)
def _integers(node: Node, sample: Sample, counter: Value, low: Value, high: Value) -> Value:
    return Value(
        int(low.data) + math.floor((high.data - low.data) * _Stream(node, sample, counter).uniforms()[0])
    )


@means(normal_p)
def _normal(node: Node, sample: Sample, counter: Value, mean: Value, std: Value) -> Value:
    return Value(mean.data + std.data * _Stream(node, sample, counter).normal())


@means(beta_p)
def _beta(node: Node, sample: Sample, counter: Value, a: Value, b: Value) -> Value:
    stream = _Stream(node, sample, counter)
    first, second = stream.log_gamma(0, a.data), stream.log_gamma(2, b.data)
    return Value(math.exp(first - np.logaddexp(first, second)))


@means(permutation_p)
def _permutation(node: Node, sample: Sample, counter: Value, count: Value, position: Value) -> Value:
    """Where a Fisher-Yates shuffle takes the item at `position`."""
    stream, items = _Stream(node, sample, counter), list(range(count.data))
    for last in range(1, count.data):
        other = math.floor(stream.uniforms(last)[0] * (last + 1))
        items[last], items[other] = items[other], items[last]
    return Value(items.index(position.data))


@means(random_array_p)
def _array(node: Node, sample: Sample, counter: Value, *sizes: Value) -> Value:
    stream, shape = _Stream(node, sample, counter), [int(size.data) for size in sizes]
    blocks = range(math.prod(shape))
    drawn = [stream.normal(block) if node.attrs["normal"] else stream.uniforms(block)[0] for block in blocks]
    return Value(np.reshape(drawn, shape))
