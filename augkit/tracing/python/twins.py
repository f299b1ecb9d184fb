"""Copies of callables that run other code on the same variables."""

from collections.abc import Callable
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType
from typing import Any

from augkit.tracing.python.places import Owner, owner_of

STEP_AUTHORS = (Owner.USER, Owner.BUILT_IN)


def with_twin(
    target: Any, twin: Callable[[FunctionType, Owner], FunctionType], owners: tuple[Owner, ...] = STEP_AUTHORS
) -> Any:
    """A callable like `target`, with a twin in place of its function if that is of one of the `owners`."""
    if isinstance(target, partial) and (inner := with_twin(target.func, twin, owners)) is not target.func:
        # Hydra's `_partial_` makes a subclass, whose checks at each call must stay.
        copy = partial.__new__(type(target), inner, *target.args, **target.keywords)
        vars(copy).update(vars(target))
        return copy
    if isinstance(target, MethodType):
        inner = with_twin(target.__func__, twin, owners)
        return target if inner is target.__func__ else MethodType(inner, target.__self__)
    if not isinstance(target, FunctionType):
        methods = (vars(base)["__call__"] for base in type(target).__mro__ if "__call__" in vars(base))
        method: Any = next(methods, None)
        inner = with_twin(method, twin) if isinstance(method, FunctionType) else method
        return target if inner is method else MethodType(inner, target)
    owner = owner_of(target.__globals__)
    return twin(target, owner) if owner in owners else target


def with_code(function: FunctionType, code: CodeType, closure: tuple[CellType, ...] | None) -> FunctionType:
    copy = FunctionType(code, function.__globals__, None, function.__defaults__, closure)
    copy.__kwdefaults__, copy.__qualname__ = function.__kwdefaults__, function.__qualname__
    return copy
