"""Answers, for rewritten code, the questions that Python does not pass on to a traced value."""

import sys
from collections.abc import Callable
from enum import Enum
from typing import Any

from augkit.graph.builtins.numbers import equal_p, not_p, truth_p
from augkit.tracing.python.failures import USE_OPS, is_building_error
from augkit.tracing.python.text import is_only_shown
from augkit.tracing.real_classes import ASK_IN_AN_OP, class_names, is_instance_p, real_classes
from augkit.tracing.traced import Pattern, Traced


def identical(left: Any, right: Any) -> Any:
    """`left is right`. It is traced if it depends on the sample."""
    if isinstance(left, Traced) == isinstance(right, Traced):
        return left is right
    value, other = (left, right) if isinstance(left, Traced) else (right, left)
    classes = real_classes(value.node)
    if isinstance(other, bool):
        if classes == [bool]:
            return value._apply(truth_p if other else not_p, value)
        if bool in classes or not classes:
            value.refuse(f"{value.type} is a bool for some samples at most. Compare it with == {other}")
    elif not classes and other is None:
        return value._trace().about_object(value._apply(equal_p, value, None), for_text=False)
    elif not classes and isinstance(other, Enum):
        value.refuse(f"which object {value.type} is depends on the sample. {ASK_IN_AN_OP}")
    return False


def not_identical(left: Any, right: Any) -> Any:
    same = identical(left, right)
    return same._apply(not_p, same) if isinstance(same, Traced) else not same


class Singleton(Pattern):
    """`case True`, `case False` or `case None`, which compare with `is`."""

    def __init__(self, value: bool | None) -> None:
        self.value = value

    def __eq__(self, subject: object) -> Any:
        return identical(subject, self.value)


def _isinstance(value: Any, wanted: Any, /) -> Any:
    if not isinstance(value, Traced) or _is_handle_class(wanted):
        return isinstance(value, wanted)
    if not real_classes(value.node):
        if _are_arrays(wanted):
            return False
        if (names := class_names(wanted)) is not None:
            answer = value._apply(is_instance_p, value, classes=names)
            return value._trace().about_object(answer, for_text=isinstance("", wanted))
    return _agreed(value, lambda kind: issubclass(kind, wanted))


def _is_handle_class(wanted: Any) -> bool:
    return isinstance(wanted, type) and wanted in Traced.__mro__


def _are_arrays(classes: Any) -> bool:
    if isinstance(classes, tuple):
        return all(map(_are_arrays, classes))
    return hasattr(classes, "__dlpack__")


def _hasattr(value: Any, name: str, /) -> bool:
    if not isinstance(value, Traced):
        return hasattr(value, name)
    if not real_classes(value.node) and name in ("shape", "ndim", "dtype", "__array__"):
        return False
    return _agreed(value, lambda kind: hasattr(kind, name))


def _getattr(value: Any, name: str, /, *default: Any) -> Any:
    if isinstance(value, Traced):
        if default and not _hasattr(value, name):
            return default[0]
        if not hasattr(value, name) and _hasattr(value, name):
            value.refuse(f"a traced value ({value.type}) has no .{name}. {USE_OPS}")
    return getattr(value, name, *default)


def _type(*args: Any, **kwargs: Any) -> Any:
    """Arrays, and numbers with a field, are of subclasses in eager mode: no plain class is theirs."""
    is_traced = len(args) == 1 and isinstance(args[0], Traced)
    if is_traced and not (is_building_error(caller := sys._getframe(1)) or is_only_shown(caller)):
        value = args[0]
        classes = real_classes(value.node)
        if classes in ([], [bool]) or value.type.is_number:
            return _agreed(value, lambda kind: kind)
    return type(*args, **kwargs)


def _agreed(value: Traced, question: Callable[[type], Any]) -> Any:
    answers = set(map(question, real_classes(value.node)))
    if len(answers) != 1:
        value.refuse(f"the class of {value.type} can differ from sample to sample. {ASK_IN_AN_OP}")
    return answers.pop()


ANSWERS = ((isinstance, _isinstance), (hasattr, _hasattr), (getattr, _getattr), (type, _type))
