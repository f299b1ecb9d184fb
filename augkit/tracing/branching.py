"""The explicit forms of a branch, and calls with draws of their own."""

from collections.abc import Callable, Iterable
from typing import Any

from augkit.errors import TraceError
from augkit.tracing.context import current, plain_choice


def scoped(name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Call `function` as a region. However often it draws, later draws stay the same."""
    context = current()
    return function(*args, **kwargs) if context is None else context.scoped(name, function, args, kwargs)


def cond(pred: Any, if_true: Callable[..., Any], if_false: Callable[..., Any], *args: Any) -> Any:
    """`if_true(*args)` for the samples where `pred` holds, and `if_false(*args)` for the others."""
    return _branch("cond", _by_truth, pred, (if_true, if_false), args)


def switch(index: Any, functions: Iterable[Callable[..., Any]], *args: Any) -> Any:
    """`functions[index](*args)`. An index that is negative or too large fails its sample."""
    return _branch("switch", _by_index, index, tuple(functions), args)


def _branch(
    name: str, take: Callable[..., Any], on: Any, arms: tuple[Any, ...], args: tuple[Any, ...]
) -> Any:
    if not arms or not all(map(callable, arms)):
        raise TraceError(f"{name} needs a function for each branch, such as `lambda sample: sample`")
    context = current()
    return take(on, arms, args) if context is None else context.call(take, (on, arms, args), {})


def _by_truth(pred: Any, arms: tuple[Any, ...], args: tuple[Any, ...]) -> Any:
    return _run_arm(arms[0] if pred else arms[1], args)


def _by_index(index: Any, arms: tuple[Any, ...], args: tuple[Any, ...]) -> Any:
    context = current()
    choose = plain_choice if context is None else context.choose
    return _run_arm(arms[choose(index, len(arms))], args)


def _run_arm(arm: Callable[..., Any], args: tuple[Any, ...]) -> Any:
    context = current()
    return arm(*args) if context is None else context.scoped(context.augmentation, arm, args, {})
