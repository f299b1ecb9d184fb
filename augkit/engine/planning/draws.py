"""Counter-based random numbers (Philox 4×32-10, by Salmon, Moraes, Dror and Shaw).

The key comes from the seed and the epoch, and Philox's counter is the draw's counter and the sample's index.
A draw that needs several blocks steps the key. Saved pipelines depend on every constant here.
"""

import math

import numpy as np
from numba import float64, int64, void

from augkit.graph.builtins.draws import COUNTER_BITS
from augkit.native.jit import compiled, helper, subroutine
from augkit.native.memory import Address, pointer
from augkit.plan.instructions import Op

u64 = np.uint64
LOW = u64(0xFFFFFFFF)
GOLDEN = u64(0x9E3779B97F4A7C15)


@helper
def mixed(value: np.uint64) -> np.uint64:
    """SplitMix64's finaliser."""
    z = value + GOLDEN
    z = (z ^ (z >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> u64(27))) * u64(0x94D049BB133111EB)
    return z ^ (z >> u64(31))


@helper
def scrambled(counter: float) -> float:
    return float(mixed(u64(counter)) >> u64(64 - COUNTER_BITS))


@helper
def key_of(seed: int, epoch: int, per_batch: int) -> np.uint64:
    return mixed(mixed(u64(seed)) + u64(2 * epoch + per_batch))


@subroutine
def philox(key: np.uint64, counter: np.uint64, index: np.uint64) -> tuple[np.uint64, np.uint64]:
    a, b, c, d = counter & LOW, counter >> u64(32), index & LOW, index >> u64(32)
    low_key, high_key = key & LOW, key >> u64(32)
    for _ in range(10):
        first, second = a * u64(0xD2511F53), c * u64(0xCD9E8D57)
        a, b, c, d = (
            (second >> u64(32)) ^ b ^ low_key,
            second & LOW,
            (first >> u64(32)) ^ d ^ high_key,
            first & LOW,
        )
        low_key, high_key = (low_key + u64(0x9E3779B9)) & LOW, (high_key + u64(0xBB67AE85)) & LOW
    return a | (b << u64(32)), c | (d << u64(32))


@helper
def _uniforms(key: np.uint64, counter: float, index: int, block: int) -> tuple[float, float]:
    first, second = philox(key + u64(block) * GOLDEN, u64(counter), u64(index))
    return int64(first >> u64(11)) * 2.0**-53, int64(second >> u64(11)) * 2.0**-53


@helper
def _normal(u: float, v: float) -> float:
    return math.sqrt(-2.0 * math.log(1.0 - u)) * math.cos(2.0 * math.pi * v)


@subroutine
def _log_gamma_draw(key: np.uint64, counter: float, index: int, block: int, shape: float) -> float:
    """Marsaglia and Tsang's method, for shape + 1 and scaled down. Logarithms keep small shapes from 0."""
    d = shape + 2.0 / 3.0
    while True:
        u, v = _uniforms(key, counter, index, block)
        test, scale = _uniforms(key, counter, index, block + 1)
        block += 4
        x = _normal(u, v)
        root = 1.0 + x / math.sqrt(9.0 * d)
        cube = root * root * root
        if root > 0.0 and math.log(1.0 - test) < 0.5 * x * x + d - d * cube + d * math.log(cube):
            return math.log(d * cube) + math.log(1.0 - scale) / shape


@subroutine
def draw(op: int, key: np.uint64, counter: float, index: int, a: float, b: float) -> float:
    """NaN if the parameters are impossible."""
    block = int64(0)
    u, v = _uniforms(key, counter, index, block)
    if not abs(a) + abs(b) < math.inf:
        return math.nan
    if op == Op.UNIFORM:
        return a + (b - a) * u
    if op == Op.COIN_FLIP and 0.0 <= a <= 1.0:
        return 1.0 if u < a else 0.0
    if op == Op.INTEGERS and a < b and a == np.floor(a) and b == np.floor(b):
        return a + np.floor((b - a) * u)
    if op == Op.NORMAL and b >= 0.0:
        return a + b * _normal(u, v)
    if op == Op.BETA and a > 0.0 and b > 0.0:
        first = _log_gamma_draw(key, counter, index, block, a)
        return 1.0 / (1.0 + math.exp(_log_gamma_draw(key, counter, index, block + 2, b) - first))
    if op == Op.PERMUTATION and 0.0 <= b < a <= 1e6:
        # Follow one position through the swaps of a Fisher-Yates shuffle.
        for last in range(1, int(a)):
            other = np.floor(_uniforms(key, counter, index, last)[0] * (last + 1))
            b = other if b == last else float(last) if b == other else b
        return b
    return math.nan


@compiled(float64(int64, int64, int64, int64, float64, int64, float64, float64))
def draw_one(
    op: int, seed: int, epoch: int, per_batch: int, counter: float, index: int, a: float, b: float
) -> float:
    return draw(op, key_of(seed, epoch, per_batch), counter, index, a, b)


@subroutine
def fill_with_draws(
    target: Address, count: int, normal: int, key: np.uint64, counter: float, index: int
) -> None:
    values = pointer(target, np.float64)
    for i in range(count):
        u, v = _uniforms(key, counter, index, i)
        values[i] = _normal(u, v) if normal else u


@compiled(void(int64, int64, int64, int64, int64, int64, float64, int64))
def draw_array(
    target: Address,
    count: int,
    normal: int,
    seed: int,
    epoch: int,
    per_batch: int,
    counter: float,
    index: int,
) -> None:
    fill_with_draws(target, count, normal, key_of(seed, epoch, per_batch), counter, index)
