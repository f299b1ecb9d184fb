"""Random draws. `augkit.random` has the public ones, and describes them."""

import itertools
from collections.abc import Sequence
from itertools import accumulate
from typing import Any, Literal

import numpy as np

from augkit.errors import ConfigError, TraceError, check_choice
from augkit.graph.builtins.arrays import cast_p
from augkit.graph.builtins.control import need_numbers, select_p, static_int
from augkit.graph.builtins.draws import beta_p, coin_flip_p, integers_p, normal_p, permutation_p, uniform_p
from augkit.graph.lowering import Call, Lowerer
from augkit.graph.nodes import Node
from augkit.graph.primitive import Primitive, primitive
from augkit.graph.types import Type
from augkit.ops.arguments import Number
from augkit.ops.arrays import checked_shape
from augkit.ops.dispatch import apply, type_of
from augkit.ops.numbers import require, where
from augkit.tracing import Traced, current, next_counter

Per = Literal["sample", "batch"]


def coin_flip(p: Number = 0.5, *, shape: Any = None, per: Per = "sample") -> Any:
    """True with probability `p`."""
    return _draw(coin_flip_p, per, p) if shape is None else _array(shape, per) < p


def uniform(low: Number = 0.0, high: Number = 1.0, *, shape: Any = None, per: Per = "sample") -> Any:
    """A float from `low` up to `high`."""
    return _draw(uniform_p, per, low, high) if shape is None else _array(shape, per) * (high - low) + low


def normal(mean: Number = 0.0, std: Number = 1.0, *, shape: Any = None, per: Per = "sample") -> Any:
    """A float from a normal distribution."""
    return _draw(normal_p, per, mean, std) if shape is None else _array(shape, per, normal=True) * std + mean


def integers(low: Number, high: Number | None = None, *, shape: Any = None, per: Per = "sample") -> Any:
    """An int from `low` up to, but not including, `high`. With one bound, from 0 up to it."""
    low, high = (0, low) if high is None else (low, high)
    if shape is None:
        return _draw(integers_p, per, low, high)
    require(low < high, "integers needs low < high, but got {} and {}", low, high)
    return apply(cast_p, _array(shape, per) * (high - low), dtype="int64") + low


def beta(a: Number, b: Number, *, per: Per = "sample") -> Any:
    """A float from 0 to 1, from a beta distribution."""
    return _draw(beta_p, per, a, b)


@primitive("argsort")
def argsort_p(x: Node) -> Type:
    if len(x.type.shape) != 1:
        raise TraceError(f"argsort takes a vector, not {x.type}")
    return Type("int64", x.type.shape)


@argsort_p.computes
def _(node: Node, x: np.ndarray) -> np.ndarray:
    return np.argsort(x, kind="stable")


def permutation(count: Any, *, per: Per = "sample") -> Any:
    """A list of the ints from 0 up to `count`, a plain int, in a random order.

    Given an array, such as a sample's boxes, it is an array of that array's row numbers instead.
    """
    if shape := type_of(count).shape:
        return apply(argsort_p, _array(shape[0] or count.shape[0], per))
    if isinstance(count, Traced):
        raise ConfigError("permutation needs a plain int, or an array whose rows to put in order.")
    if current() is None:
        return apply(argsort_p, _array(count, per)).tolist()
    counter = _counter(per)
    return [apply(permutation_p, counter, count, position, per=per) for position in range(count)]


def choice(options: Sequence[Any], weights: Sequence[Any] | None = None, *, per: Per = "sample") -> Any:
    """One of `options`, evenly or in proportion to `weights`.

    Numbers are chosen without a branch; anything else makes a branch for each option.
    """
    options = list(options)
    if not options or (weights is not None and len(weights) != len(options)):
        raise ConfigError("choice needs at least one option, and as many weights as options.")
    index = integers(len(options), per=per) if weights is None else _weighted_index(list(weights), per)
    if isinstance(index, Traced) and all(
        isinstance(x, int | float | Traced) and type_of(x).is_scalar for x in options
    ):
        return apply(select_p, index, *options, keys=tuple(range(len(options))))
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
            apply(select_p, below, index, position, keys=(False, True))
            if is_traced
            else where(below, position, index)
        )
    return index


def _counter(per: Per) -> Any:
    check_choice("per", per, ("sample", "batch"))
    return 0 if current() is None else next_counter(per)


def _draw(op: Primitive, per: Per, *parameters: Number) -> Any:
    return apply(op, _counter(per), *parameters, per=per)


@primitive("random_array")
def random_array_p(counter: Node, *shape: Node, normal: bool, per: str) -> Type:
    """Standard normal numbers, or uniform ones from 0 to 1."""
    need_numbers(counter, *shape)
    return Type("float64", tuple(map(static_int, shape)))


@random_array_p.lowers
def _(program: Lowerer, node: Node) -> int:
    def serve(call: Call) -> None:
        places = itertools.count()

        def draw(node: Node, counter: int, *shape: float, normal: bool, per: str) -> np.ndarray:
            return call.random_array(next(places), counter, checked_shape(shape), normal, per)

        call.compute(draw)

    return program.python(node, serve)


def _array(shape: Any, per: Per, normal: bool = False) -> Any:
    sizes = shape if isinstance(shape, Sequence) else [shape]
    return apply(random_array_p, _counter(per), *sizes, normal=normal, per=per)
