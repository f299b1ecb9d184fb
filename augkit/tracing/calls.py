"""Makes regions of a step's calls and statements. Rewritten code calls `callee`, `block` and `test`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial, reduce
from types import CellType, FunctionType, MethodType
from typing import TYPE_CHECKING, Any, cast

from augkit.tracing.context import current
from augkit.tracing.frozen_draws import refuse_draw
from augkit.tracing.joins import Lift
from augkit.tracing.places import STEP_AUTHORS, owner_of
from augkit.tracing.source import rewritten_code
from augkit.tracing.traced import Traced

if TYPE_CHECKING:
    from augkit.tracing.recording import TraceContext


def with_regions(target: Any) -> Any:
    """A copy of a step's callable that runs rewritten code on the same variables. Others stay as they are."""
    if type(target) is partial:
        inner = with_regions(target.func)
        return target if inner is target.func else partial(inner, *target.args, **target.keywords)
    if isinstance(target, MethodType):
        inner = with_regions(target.__func__)
        return target if inner is target.__func__ else MethodType(inner, target.__self__)
    if not isinstance(target, FunctionType):
        method = next(
            (vars(base)["__call__"] for base in type(target).__mro__ if "__call__" in vars(base)), None
        )
        inner = with_regions(method) if isinstance(method, FunctionType) else method
        return target if inner is method else MethodType(inner, target)
    if owner_of(target.__globals__) not in STEP_AUTHORS:
        return target
    code = rewritten_code(target.__code__, target.__code__.co_filename, sys.modules[__name__])
    copy = FunctionType(
        code or target.__code__, target.__globals__, None, target.__defaults__, target.__closure__
    )
    copy.__kwdefaults__, copy.__qualname__ = target.__kwdefaults__, target.__qualname__
    return copy


def callee(target: Any) -> Any:
    """What to call in place of `target`."""
    refuse_draw(target)
    if target is min or target is max:
        return partial(_extreme, target)
    if target is reduce:
        return lambda function, *rest: reduce(callee(function), *rest)
    rewritten = with_regions(target)
    if rewritten is target:
        return target
    return lambda *args, **kwargs: _context().region(partial(rewritten, *args, **kwargs), Lift.NOTHING)()


def block(statements: FunctionType, dead: tuple[str, ...]) -> None:
    """Run statements as a region. Nothing reads the `dead` variables again, so they must not block a join."""
    cells: dict[Any, CellType] = dict(
        zip(statements.__code__.co_freevars, statements.__closure__ or (), strict=True)
    )

    def run() -> None:
        statements()
        for name in dead:
            if name in cells:
                cells[name].cell_contents = None

    _context().region(run, Lift.NOTHING, statements)()


def test(condition: Callable[[], Any]) -> Any:
    """A compound condition as one traced bool, so that its many ways to be false make one path."""
    return _context().region(lambda: bool(condition()), Lift.NUMBERS, condition)()


def _extreme(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Python's min or max, which on traced numbers needs no branch."""
    are_numbers = all(a.type.is_number if isinstance(a, Traced) else isinstance(a, int | float) for a in args)
    if kwargs or len(args) < 2 or not are_numbers:
        return function(*args, **kwargs)
    return reduce(partial(_context().record, "minimum" if function is min else "maximum"), args)


def _context() -> TraceContext:
    return cast("TraceContext", current())  # rewritten code runs nowhere else
