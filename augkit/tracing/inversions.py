"""`~(a < b)` is `not a < b` in both modes, as for arrays, where Python would make -1 or -2 of a bool.

Eager mode runs rewritten code for this, but only in steps that can reach a `~`.
"""

import dis
import sys
from collections.abc import Callable
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

from augkit.tracing.context import EagerContext, StepFunction
from augkit.tracing.python.places import Owner
from augkit.tracing.python.reach import take_snapshot
from augkit.tracing.python.rewrite import rewrite_inversions
from augkit.tracing.python.source import rewritten_code
from augkit.tracing.python.twins import STEP_AUTHORS, with_code, with_twin


class InvertingContext(EagerContext):
    _inverts = False

    def _run_step(self, function: StepFunction, sample: Any, finish: StepFunction) -> Any:
        self._inverts = any(_has_inversion(one.__code__) for one in take_snapshot(function).functions)
        return super()._run_step(callee(function) if self._inverts else function, sample, finish)

    def call(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        if self._inverts:
            function = with_twin(function, _twin, (*STEP_AUTHORS, Owner.WRAPPER))
        return function(*args, **kwargs)


class _Flag:
    def __init__(self, value: bool) -> None:
        self.value = value

    def __invert__(self) -> bool:
        return not self.value


def invertible(value: Any) -> Any:
    """What rewritten code inverts in place of `value`."""
    return _Flag(value) if type(value) is bool else value


def callee(target: Any) -> Any:
    """What rewritten code calls in place of `target`."""
    return with_twin(target, _twin)


def _twin(function: FunctionType, owner: Owner) -> FunctionType:
    original = function.__code__
    code = rewritten_code(original, original.co_filename, sys.modules[__name__], rewrite_inversions)
    return with_code(function, code, function.__closure__) if code else function


@lru_cache(maxsize=4096)
def _has_inversion(code: CodeType) -> bool:
    inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
    return dis.opmap["UNARY_INVERT"] in code.co_code[::2] or any(map(_has_inversion, inner))
