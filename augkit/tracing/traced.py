"""The values that a step holds while it is traced. Each stands for one node, and for every sample at once."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any, NoReturn

import numpy as np

from augkit.errors import TraceError
from augkit.graph.builtins.arrays import dim_p
from augkit.graph.builtins.numbers import (
    UFUNCS,
    absolute_p,
    and_p,
    cos_p,
    equal_p,
    less_equal_p,
    less_p,
    maximum_p,
    minimum_p,
    not_equal_p,
    or_p,
    sin_p,
    trunc_p,
    truth_p,
)
from augkit.graph.nodes import Node, Origin
from augkit.graph.primitive import Primitive
from augkit.graph.types import Type
from augkit.tracing.bounds import Facts
from augkit.tracing.context import current
from augkit.tracing.numpy_functions import as_ops
from augkit.tracing.operators import Operators
from augkit.tracing.python.failures import USE_OPS, NoLength, is_building_error
from augkit.tracing.python.places import asking_user
from augkit.tracing.python.text import is_only_shown
from augkit.tracing.real_classes import ASK_IN_AN_OP, real_classes
from augkit.tracing.recorder import Recorder
from augkit.tracing.scopes import refuse_foreign

REPR_PREFIX = "<traced "

_UFUNCS = UFUNCS | {np.fabs: absolute_p}
_UFUNC_FORMULAS: dict[Any, Callable[..., Any]] = {
    np.greater: lambda apply, a, b: apply(less_p, b, a),
    np.greater_equal: lambda apply, a, b: apply(less_equal_p, b, a),
    np.logical_and: lambda apply, a, b: apply(and_p, apply(truth_p, a), apply(truth_p, b)),
    np.logical_or: lambda apply, a, b: apply(or_p, apply(truth_p, a), apply(truth_p, b)),
    np.invert: lambda apply, a: Operators.__invert__(a),
    np.square: lambda apply, a: a * a,
    np.tan: lambda apply, a: apply(sin_p, a) / apply(cos_p, a),
    np.radians: lambda apply, a: a * (math.pi / 180),
    np.deg2rad: lambda apply, a: a * (math.pi / 180),
    np.degrees: lambda apply, a: a * (180 / math.pi),
    np.rad2deg: lambda apply, a: a * (180 / math.pi),
}
_METHODS = ("mean", "std", "sum", "min", "max", "any", "all", "argmax", "reshape", "clip", "copy")
_INVERTED_BOOL = "in Python, ~ makes -1 or -2 of one bool, and both are true. Write `not x`"
_NO_TEXT = (
    "a traced value has no text yet. Compare the value itself with ==, or work on its text in an "
    'ak.custom_op. To look at values, use mode="eager" or pipeline.explain; for an error message, '
    "ak.ops.require(condition, message, *values)."
)


class Pattern:
    """What a `match` compares its subject with. It decides, whatever the subject is."""

    __array_ufunc__ = None


class Traced(Operators):
    """A handle on a node. `facts` are the branch in which it was made, and `origin` is the line."""

    __slots__ = ("_is_view", "_sources", "context", "facts", "node", "origin")

    def __init__(self, node: Node, context: Recorder | None, facts: Facts, origin: Origin) -> None:
        self.node, self.context, self.facts, self.origin = node, context, facts, origin
        self._is_view = False
        self._sources: tuple[Traced, ...] = ()  # for an array that a join made, those of its paths

    @property
    def type(self) -> Type:
        return self.node.type

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(self.type.dtype)

    @property
    def ndim(self) -> int:
        return len(self.type.shape)

    @property
    def shape(self) -> tuple[Any, ...]:
        """Plain ints where all samples agree, and traced ones elsewhere."""
        sizes = enumerate(self.type.shape)
        return tuple(self._apply(dim_p, self, axis=axis) if size is None else size for axis, size in sizes)

    @property
    def size(self) -> Any:
        return math.prod(self.shape)

    def clip(self, min: Any = None, max: Any = None) -> Any:
        raised = self if min is None else self._apply(maximum_p, self, min)
        return raised if max is None else self._apply(minimum_p, raised, max)

    def _trace(self) -> Recorder:
        if self.context is None or self.context is not current():
            refuse_foreign(self)
        return self.context

    def _apply(self, op: Primitive, *args: Any, **attrs: Any) -> Any:
        return self._trace().record(op, *args, **attrs)

    def _type(self) -> Type:
        return self.type

    def _take_on(self, contents: Traced) -> None:
        self._trace().write(self, contents)

    def copy(self) -> Traced:
        if not self.ndim or self.context is None or self.context is not current():
            return self
        return Traced(self.context.node_of(self), self.context, self.context.state.facts, self.origin)

    def refuse(self, message: str) -> NoReturn:
        """Raise a TraceError that no `except` in the step can hide."""
        error = TraceError(message)
        if self.context is not None and self.context is current():
            self.context.note_refusal(error)
        raise error

    def _asker(self, frame: FrameType) -> FrameType | None:
        """The frame of the step for which `frame` looks at this value, unless augkit is the one to look."""
        user = asking_user(frame)
        return user if user and self.context is not None and self.context is current() else None

    # These answer a step as the real value would.

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """`isinstance` asks this after the true class, and so do `match`, ABCs and `np.isscalar`."""
        if (user := self._asker(sys._getframe(1))) is None:
            return Traced
        if classes := real_classes(self.node):
            return classes[-1]
        if is_only_shown(user) or is_building_error(user):
            return Traced
        self.refuse(f"the class of {self.type} can differ from sample to sample. {ASK_IN_AN_OP}")

    def __getattr__(self, name: str) -> Any:
        """An AttributeError would tell `hasattr` and `except` that the real value lacks it too."""
        if not name.startswith("_") and self._asker(sys._getframe(1)):
            classes = real_classes(self.node)
            if not classes or any(hasattr(kind, name) for kind in classes):
                self.refuse(f"a traced value ({self.type}) has no .{name}. {USE_OPS}")
        raise AttributeError(f"a value of {self.type} has no attribute {name!r}")

    def __eq__(self, other: object) -> Any:
        return NotImplemented if isinstance(other, Pattern) else self._apply(equal_p, self, other)

    def __invert__(self) -> Any:
        """Formulas that serve arrays and numbers alike write `~(a < b)`, so that may stand as a value."""
        inverted = super().__invert__()
        if not self.type.is_scalar or not self._asker(sys._getframe(1)):
            return inverted
        if self.node.primitive not in (less_p, less_equal_p, equal_p, not_equal_p):
            self.refuse(_INVERTED_BOOL)
        return _InvertedComparison(inverted.node, inverted.context, inverted.facts, inverted.origin)

    # These fork: Python needs a real value, so each possible one gets a path.

    def __bool__(self) -> bool:
        if any(size != 1 for size in self.type.shape):
            self.refuse(f"{self.type} has no single truth value; use .any() or .all(), or test .shape[0]")
        truth = self.any() if self.ndim else self
        if not (truth.type.is_number and truth.type.dtype == "bool"):
            truth = self._apply(truth_p, truth)
        return bool(self._trace().decide(truth, "bool()"))

    def __index__(self) -> int:
        if self.dtype.kind not in "biu" or self.ndim:
            self.refuse(f"an index or a count must be one whole number, not {self.type}; try round(x)")
        remedy = (
            "Choose among functions with ak.switch(index, functions), or loop to a fixed count with an `if`"
        )
        return int(self._trace().decide(self, f"an index or a count. {remedy}"))

    def __int__(self) -> int:
        remedy = "Use round(x), math.floor(x) or math.trunc(x), which give traced integers"
        whole = self._apply(trunc_p, self) if self.type.is_scalar and self.dtype.kind == "f" else self
        return int(self._trace().decide(whole, f"int(). {remedy}"))

    def __float__(self) -> float:
        remedy = "Use x * 1.0 for float(x), and ak.ops.sqrt, exp, log, sin and cos for math's functions"
        return float(self._trace().decide(self, f"float() or a function of math. {remedy}"))

    def __len__(self) -> int:
        if not self.ndim:
            if self.type.is_scalar:
                raise NoLength(f"{self.type} is a single value: it has no length, and nothing to loop over")
            self.refuse(f"{self.type} is text or another object, whose items are not known yet. {USE_OPS}")
        if (length := self.type.shape[0]) is None:
            self.refuse(
                f"the length of {self.type} varies by sample. Use x.shape[0] for len(x); "
                "in place of a loop, work on the whole array, or use an ak.custom_op."
            )
        return length

    def __iter__(self) -> Iterator[Any]:
        return iter([self[position] for position in range(len(self))])

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    def __hash__(self) -> NoReturn:
        self.refuse(
            "a traced value cannot be a dict's key or be looked up in a set. Compare it with ==, "
            "index a list with it, or, if it has few possible values, look up int(x)."
        )

    def __format__(self, spec: str) -> str:
        frame = sys._getframe(1)
        if is_building_error(frame):
            return self._trace().placeholder(self)
        if not is_only_shown(frame):
            self.refuse(_NO_TEXT)
        return self._text(None)

    def __str__(self) -> str:
        user = self._asker(sys._getframe(1))
        return self._trace().placeholder(self) if user and is_building_error(user) else self._text(user)

    def __repr__(self) -> str:
        """Libraries take the repr of anything, for their own messages, so only the step's own is refused."""
        frame = sys._getframe(1)
        return self._text(frame if self._asker(frame) is frame else None)

    def _text(self, user: FrameType | None) -> str:
        if user and not (is_only_shown(user) or is_building_error(user)):
            self.refuse(_NO_TEXT)
        return f"{REPR_PREFIX}{self.type}>"

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        self.refuse(f"a traced value ({self.type}) cannot become a NumPy array. {USE_OPS}")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        if "out" in kwargs:
            self.refuse("a traced value cannot be written into a NumPy array; write a = a + x for a += x")
        if method == "__call__" and not kwargs:
            if ufunc in _UFUNC_FORMULAS:
                return _UFUNC_FORMULAS[ufunc](self._apply, *args)
            if ufunc in _UFUNCS:
                return self._apply(_UFUNCS[ufunc], *args)
        self.refuse(f"numpy.{ufunc.__name__} cannot run on a traced value like this. {USE_OPS}")

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        name = function.__name__
        if (result := as_ops(self, function, args, kwargs)) is not NotImplemented:
            return result
        if args and args[0] is self:
            if name in ("shape", "ndim"):
                return getattr(self, name)
            if name in _METHODS:
                return getattr(self, name)(*args[1:], **kwargs)
        self.refuse(f"numpy.{name} cannot run on a traced value. {USE_OPS}")

    def __reduce__(self) -> tuple[Any, ...]:
        """A step that kept a value from its trace still pickles, but the trace stays behind."""
        return Traced, (Node(self.node.id, self.node.primitive, (), {}, self.type), None, {}, self.origin)


class _InvertedComparison(Traced):
    __slots__ = ()

    def __bool__(self) -> bool:
        self.refuse(_INVERTED_BOOL)
