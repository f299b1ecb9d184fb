"""Random draws for steps.

In a pipeline each draw is a function of the seed, the epoch, the sample's index, the step's name and how
many draws came before it in that step. With `per="batch"`, all samples of a batch get the same one.
With `shape=`, the result is an array of independent draws. Outside a pipeline, every call draws afresh.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, Literal

from augkit.errors import ConfigError, check_choice
from augkit.ops.dispatch import apply, type_of
from augkit.ops.numbers import require, where
from augkit.tracing import Traced, current, next_counter

__all__ = ["beta", "choice", "coin_flip", "integers", "normal", "permutation", "uniform"]

Per = Literal["sample", "batch"]


def coin_flip(p: Any = 0.5, *, shape: Any = None, per: Per = "sample") -> Any:
    """True with probability `p`."""
    return _draw("coin_flip", per, p) if shape is None else _array(shape, per) < p


def uniform(low: Any = 0.0, high: Any = 1.0, *, shape: Any = None, per: Per = "sample") -> Any:
    """A float from `low` up to `high`."""
    return _draw("uniform", per, low, high) if shape is None else _array(shape, per) * (high - low) + low


def normal(mean: Any = 0.0, std: Any = 1.0, *, shape: Any = None, per: Per = "sample") -> Any:
    """A float from a normal distribution."""
    return _draw("normal", per, mean, std) if shape is None else _array(shape, per, normal=True) * std + mean


def integers(low: Any, high: Any = None, *, shape: Any = None, per: Per = "sample") -> Any:
    """An int from `low` up to, but not including, `high`. With one bound, from 0 up to it."""
    low, high = (0, low) if high is None else (low, high)
    if shape is None:
        return _draw("integers", per, low, high)
    require(low < high, "integers needs low < high, but got {} and {}", low, high)
    return apply("cast", _array(shape, per) * (high - low), dtype="int64") + low


def beta(a: Any, b: Any, *, per: Per = "sample") -> Any:
    """A float from 0 to 1, from a beta distribution."""
    return _draw("beta", per, a, b)


def permutation(count: Any, *, per: Per = "sample") -> Any:
    """A list of the ints from 0 up to `count`, a plain int, in a random order.

    Given an array, such as a sample's boxes, it is an array of that array's row numbers instead.
    """
    if shape := type_of(count).shape:
        return apply("argsort", _array(shape[0] or count.shape[0], per))
    if isinstance(count, Traced):
        raise ConfigError("permutation needs a plain int, or an array whose rows to put in order.")
    if current() is None:
        return apply("argsort", _array(count, per)).tolist()
    counter = _counter(per)
    return [apply("permutation", counter, count, position, per=per) for position in range(count)]


def choice(options: Sequence[Any], weights: Sequence[Any] | None = None, *, per: Per = "sample") -> Any:
    """One of `options`. Numbers are chosen without a branch; anything else makes a branch for each option."""
    options = list(options)
    if not options or (weights is not None and len(weights) != len(options)):
        raise ConfigError("choice needs at least one option, and as many weights as options.")
    index = integers(len(options), per=per) if weights is None else _weighted_index(list(weights), per)
    if isinstance(index, Traced) and all(
        isinstance(x, int | float | Traced) and type_of(x).is_scalar for x in options
    ):
        return apply("select", index, *options, keys=tuple(range(len(options))))
    return options[index]


def _weighted_index(weights: list[Any], per: Per) -> Any:
    for weight in weights:
        require(weight >= 0, "a weight must be 0 or more, not {}", weight)
    *bounds, total = accumulate(weights)
    require(total > 0, "at least one weight must be above 0")
    point, index = uniform(0.0, total, per=per), len(bounds)
    for position, bound in reversed(list(enumerate(bounds))):
        below = point < bound
        is_traced = isinstance(below, Traced)
        index = (
            apply("select", below, index, position, keys=(False, True))
            if is_traced
            else where(below, position, index)
        )
    return index


def _counter(per: Per) -> Any:
    check_choice("per", per, ("sample", "batch"))
    return 0 if current() is None else next_counter(per)


def _draw(op: str, per: Per, *parameters: Any) -> Any:
    return apply(op, _counter(per), *parameters, per=per)


def _array(shape: Any, per: Per, normal: bool = False) -> Any:
    sizes = shape if isinstance(shape, Sequence) else [shape]
    return apply("random_array", _counter(per), *sizes, normal=normal, per=per)
