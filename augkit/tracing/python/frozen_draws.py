"""Refuses draws from `random`, NumPy or torch, which would run once and then hold for every sample.

Rewritten code is caught at the call. Other code is caught by the state that it moved, which counts as
evidence only where another thread cannot explain it.
"""

import dis
import os
import random
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from types import BuiltinFunctionType, CodeType, FrameType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from augkit.errors import DataError, TraceError
from augkit.graph.nodes import Origin
from augkit.tracing.python.failures import error_at
from augkit.tracing.python.rollback import Snapshot
from augkit.tracing.python.source import text_of

_MESSAGE = (
    "this step draws from `random`, NumPy, torch or the like. A step is traced once, so every sample would "
    "get the same value. Draw with ak.random, or in an ak.custom_op that has a parameter named rng."
)
_MAKERS = frozenset({"default_rng", "Generator", "RandomState", "Random", "SystemRandom"})
_DRAWING_MODULES = ("secrets", "tensorflow.python.ops.random_ops")
_TORCH_DRAWS = frozenset(
    {"rand", "randn", "randint", "randperm", "rand_like", "randn_like", "randint_like"}
    | {"bernoulli", "binomial", "multinomial", "normal", "poisson", "_standard_gamma", "_sample_dirichlet"}
    | {"bernoulli_", "cauchy_", "exponential_", "geometric_", "log_normal_", "normal_", "random_", "uniform_"}
)


def refuse_draw(target: object) -> None:
    if _draws(target):
        raise TraceError(_MESSAGE)


@contextmanager
def refuse_frozen_draws(snapshot: Snapshot, step: str) -> Iterator[None]:
    own = [value for value in snapshot.opaque if _is_generator(value)]
    torch = sys.modules.get("torch")
    own += [torch.default_generator] if torch and hasattr(torch, "default_generator") else []
    threads, before = _other_threads(), _states(own)
    try:
        with _torch_watch(torch)() if hasattr(torch, "overrides") else nullcontext():
            yield
    except DataError:  # every path raises, which may be the doing of a frozen draw
        _refuse(snapshot, step, moved=_states(own) != before, threads=threads)
        raise
    _refuse(snapshot, step, moved=_states(own) != before, threads=threads)


def _refuse(snapshot: Snapshot, step: str, *, moved: bool, threads: dict[int, FrameType]) -> None:
    if moved and _all_slept(threads):
        lines = [line for function in snapshot.functions for line in _lines(function, makers_only=False)]
        lines += [(f.__code__.co_filename, f.__code__.co_firstlineno) for f in snapshot.functions] + [("", 0)]
    else:
        unwatched = [function for function in snapshot.functions if not _is_watched(function)]
        lines = [line for function in unwatched for line in _lines(function, makers_only=not moved)]
    if lines:
        raise error_at(Origin(step, "", *lines[0]), _MESSAGE)


@cache
def _torch_watch(torch: Any) -> type:
    """A context that sees this thread's calls of torch, also those that a library makes for the step."""

    class Watch(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            if getattr(function, "__name__", "") in _TORCH_DRAWS:
                raise TraceError(_MESSAGE)
            return function(*args, **kwargs or {})

    return Watch


def _is_generator(value: object) -> bool:
    return isinstance(value, random.Random | np.random.RandomState | np.random.Generator)


def _draws(target: object) -> bool:
    if isinstance(target, MethodType | BuiltinFunctionType) and _is_generator(target.__self__):
        return True
    if not isinstance(target, FunctionType | BuiltinFunctionType):
        return False
    module, name = target.__module__, target.__name__
    if module == "torch":
        return name in _TORCH_DRAWS
    return module in _DRAWING_MODULES or (module, name) == ("uuid", "uuid4") or target is os.urandom


def _states(generators: list[Any]) -> list[object]:
    states: list[object] = [random.getstate(), _comparable(np.random.get_state(legacy=False))]
    for generator in generators:
        if isinstance(generator, np.random.Generator):
            states.append(_comparable(generator.bit_generator.state))
        elif isinstance(generator, np.random.RandomState):
            states.append(_comparable(generator.get_state(legacy=False)))
        elif not isinstance(generator, random.Random):  # torch's
            states.append(generator.get_state().numpy().tobytes())
        elif not isinstance(generator, random.SystemRandom):
            states.append(generator.getstate())
    return states


def _comparable(state: Any) -> object:
    if isinstance(state, dict):
        return [_comparable(value) for value in state.values()]
    return state.tobytes() if isinstance(state, np.ndarray) else state


def _other_threads() -> dict[int, FrameType]:
    frames = sys._current_frames()
    del frames[threading.get_ident()]
    return frames


def _all_slept(before: dict[int, FrameType]) -> bool:
    """Whether each other thread is still in the very wait in which it was before."""
    waiting = all(frame.f_globals.get("__name__") in ("threading", "selectors") for frame in before.values())
    return waiting and _other_threads() == before


def _is_watched(function: FunctionType) -> bool:
    """Code with source is caught at the call. A step's constructor has run before tracing began."""
    return function.__name__ == "__init__" or bool(text_of(function.__code__.co_filename))


def _lines(function: FunctionType, makers_only: bool) -> Iterator[tuple[str, int]]:
    """The lines that name a way to make a generator or, unless `makers_only`, to draw from one."""
    todo = [function.__code__]
    while todo:
        code = todo.pop()
        todo += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        if makers_only and _MAKERS.isdisjoint(code.co_names):
            continue
        value = None
        for instruction in dis.get_instructions(code):
            if instruction.opname == "LOAD_GLOBAL":
                value = function.__globals__.get(instruction.argval)
            elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(value, ModuleType):
                value = vars(value).get(instruction.argval)
            else:
                value = None
            makes = value is np.random.default_rng or (isinstance(value, type) and value.__name__ in _MAKERS)
            if makes or (not makers_only and (_draws(value) or _is_generator(value))):
                yield code.co_filename, (instruction.positions and instruction.positions.lineno) or 0
