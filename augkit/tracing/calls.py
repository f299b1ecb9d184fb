"""Makes regions of a step's calls and statements. Its public names are the hooks of rewritten code."""

from __future__ import annotations

import dis
import sys
from collections.abc import Callable
from functools import lru_cache, partial, reduce
from types import CellType, CodeType, FunctionType
from typing import Any, cast

import numpy as np

from augkit.graph.builtins.indexing import index_p
from augkit.graph.builtins.numbers import maximum_p, minimum_p
from augkit.tracing.context import current
from augkit.tracing.inversions import invertible  # noqa: F401
from augkit.tracing.operators import index_pattern
from augkit.tracing.paths import MAX_PATHS, Lift
from augkit.tracing.python.frozen_draws import refuse_draw
from augkit.tracing.python.places import Owner, owner_of
from augkit.tracing.python.rollback import CellBox
from augkit.tracing.python.source import rewritten_code
from augkit.tracing.python.twins import STEP_AUTHORS, with_code, with_twin
from augkit.tracing.questions import ANSWERS, Singleton, identical, not_identical  # noqa: F401
from augkit.tracing.recorder import Recorder
from augkit.tracing.traced import Traced

case_true, case_false, case_none = map(Singleton, (True, False, None))


def with_regions(target: Any, owners: tuple[Owner, ...] = STEP_AUTHORS) -> Any:
    """A copy of a step's callable that runs rewritten code on the same variables. Others stay as they are."""

    def twin(function: FunctionType, owner: Owner) -> FunctionType:
        if owner is Owner.USER:
            _context().called.add(function)
        code = rewritten_code(function.__code__, function.__code__.co_filename, sys.modules[__name__])
        closure = function.__closure__ if code else _with_callees(function)
        return with_code(function, code or function.__code__, closure)

    return with_twin(target, twin, owners)


def _with_callees(function: FunctionType) -> tuple[CellType, ...]:
    """Without source, the functions in a closure can still be regions, which keeps a chain linear."""
    cells = []
    for box in map(CellBox, function.__closure__ or (), function.__code__.co_freevars):
        is_callee = box.name in _only_called(function.__code__) and any(map(callable, box.read()))
        cells.append(CellType(partial(_call, *box.read())) if is_callee else box.target)
    return tuple(cells)


@lru_cache(maxsize=1024)
def _only_called(code: CodeType) -> set[str]:
    """The free variables that code does nothing with but call. A callee is loaded next to a PUSH_NULL."""
    called, used = set[str](), set[str]()
    steps = list(dis.get_instructions(code))
    for before, step, after in zip(steps, steps[1:], steps[2:], strict=False):
        marker = before if sys.version_info < (3, 13) else after
        is_call = step.opname == "LOAD_DEREF" and marker.opname == "PUSH_NULL"
        if step.argval in code.co_freevars:
            (called if is_call and after.opname not in ("LOAD_ATTR", "LOAD_METHOD") else used).add(
                step.argval
            )
    return called - used


def _call(target: Any, /, *args: Any, **kwargs: Any) -> Any:
    return callee(target)(*args, **kwargs)


def callee(target: Any) -> Any:
    """What to call in place of `target`."""
    refuse_draw(target)
    for builtin, answer in ANSWERS:
        # augkit's own steps ask these in order to tell plain values from traced ones.
        if target is builtin and owner_of(sys._getframe(1).f_globals) is Owner.USER:
            return answer
    if target is min or target is max:
        return partial(_extreme, target)
    if target is reduce:
        return lambda function, *rest: reduce(partial(_call, function), *rest)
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


def indexed(target: Any) -> Any:
    """What to index in place of `target`."""
    return _Table(target) if type(target) is np.ndarray else target


class _Table:
    """A plain array, which by itself would try to make a plain array of a traced key."""

    def __init__(self, array: np.ndarray) -> None:
        self.array = array

    def __getitem__(self, key: Any) -> Any:
        pattern, args = index_pattern(key)
        context = _context()
        traced = [arg for arg in args if isinstance(arg, Traced)]
        # A key with few values forks, and each path gets a plain result, which can do more than a traced one.
        choices = (context.bounds.values(arg.node, context.state.facts) for arg in traced)
        if all(values is not None and len(values) <= MAX_PATHS for values in choices):
            return self.array[key]
        return context.record(index_p, self.array, *args, pattern=pattern)


def leaving() -> None:
    """An exception is leaving the body of a `try` or a `with`, which may swallow it."""
    if error := sys.exception():
        _context().note_refusal(error)


def _extreme(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Python's min or max, which on traced numbers needs no branch."""
    are_numbers = all(a.type.is_number if isinstance(a, Traced) else isinstance(a, int | float) for a in args)
    if kwargs or len(args) < 2 or not are_numbers:
        return function(*args, **kwargs)
    return reduce(partial(_context().record, minimum_p if function is min else maximum_p), args)


def _context() -> Recorder:
    return cast(Recorder, current())  # rewritten code runs nowhere else
