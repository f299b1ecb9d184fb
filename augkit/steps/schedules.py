"""Parameters that change with the epoch."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import pairwise
from numbers import Integral, Real
from typing import Any, Literal

from augkit import tracing
from augkit.errors import ConfigError, check_choice, suggestion
from augkit.ops.batch import epoch as current_epoch
from augkit.ops.numbers import where
from augkit.steps.plain import leaves, plain

KEYS = ("epochs", "values", "kind")


class Schedule:
    """Made by `schedule`. With `whole`, values between two listed ones are rounded."""

    def __init__(self, epochs: Sequence[int], values: Sequence[Any], kind: str, whole: bool = False) -> None:
        self.epochs = tuple(epochs)
        self.values = tuple(values)
        self.kind = kind
        self.whole = whole

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Schedule) and vars(other) == vars(self)

    def __repr__(self) -> str:
        return f"schedule(epochs={list(self.epochs)}, values={list(self.values)}, kind={self.kind!r})"

    def starts(self, total: int | None) -> list[int]:
        """The epochs counted from 0, in a run of `total` epochs."""
        if total is None and min(self.epochs) < 0:
            raise ConfigError(
                f"epoch {min(self.epochs)} counts back from the end, so set the Pipeline's epochs."
            )
        starts = [epoch if epoch >= 0 else max((total or 0) + epoch, 0) for epoch in self.epochs]
        if starts != sorted(starts):
            raise ConfigError(
                f"a schedule's epochs must rise, but in a run of {total}, {list(self.epochs)} are {starts}."
            )
        return starts

    def value(self) -> Any:
        """The value at the current epoch. It is traced while a step is."""
        context = tracing.current()
        if context is None:
            raise ConfigError("a schedule follows the epoch, so it works only in a Pipeline.")
        return self._at(current_epoch(), self.starts(context.epochs), self.values)

    def _at(self, epoch: Any, starts: list[int], values: Sequence[Any]) -> Any:
        if isinstance(values[0], tuple):
            return tuple(self._at(epoch, starts, column) for column in zip(*values, strict=True))
        result = values[0]
        for (begin, first), (end, last) in pairwise(zip(starts, values, strict=True)):
            if self.kind == "linear" and begin < end:
                between = first + (last - first) * (epoch - begin) / (end - begin)
                result = where(epoch > begin, round(between) if self.whole else between, result)
            result = where(epoch >= end, last, result)
        return result


def schedule(
    *, epochs: Sequence[int], values: Sequence[Any], kind: Literal["step", "linear"] = "step"
) -> Schedule:
    """A parameter that is `values[i]` from `epochs[i]` on, or with "linear" moves evenly between them.

    Values are numbers, or lists of numbers of one length. The first also holds before its epoch, and the
    last to the end. Negative epochs count back from `Pipeline(epochs=)`.
    """
    check_choice("a schedule's kind", kind, ("step", "linear"))
    epochs, values = plain(epochs), plain(values)
    if not _all(epochs, Integral):
        raise ConfigError(f"a schedule's epochs must be a list of whole numbers, not {epochs!r}.")
    for same_end in ([e for e in epochs if e >= 0], [e for e in epochs if e < 0]):
        if any(first >= second for first, second in pairwise(same_end)):
            raise ConfigError(f"a schedule's epochs must rise, unlike {epochs!r}.")
    if _all(values, list | tuple) and all(_all(row, Real) and len(row) == len(values[0]) for row in values):
        values = [tuple(row) for row in values]
    elif not _all(values, Real):
        raise ConfigError(f"a schedule's values must be numbers, or lists of one length, not {values!r}.")
    if len(epochs) != len(values):
        raise ConfigError(f"a schedule needs one value for each of its {len(epochs)} epochs, not {values!r}.")
    return Schedule([int(epoch) for epoch in epochs], values, kind)


def _all(items: Any, kind: Any) -> bool:
    return isinstance(items, list | tuple) and bool(items) and all(isinstance(item, kind) for item in items)


def looks_like_schedule(value: object) -> bool:
    """Whether a mapping from a config is meant as one, even if a key is misspelt."""
    return isinstance(value, Mapping) and any(isinstance(value.get(key), list | tuple) for key in KEYS[:2])


def from_mapping(mapping: Mapping[str, Any]) -> Schedule:
    for key in mapping:
        if key not in KEYS:
            raise ConfigError(f"a schedule has no key {key!r}. {suggestion(key, KEYS)}")
    if "epochs" not in mapping or "values" not in mapping:
        raise ConfigError("a schedule needs both epochs and values.")
    return schedule(**mapping)


def moments(parameters: dict[str, Any]) -> list[dict[str, Any]]:
    """The parameters at each turn of their schedules, or only at the start if the turns differ."""
    turns = {leaf.epochs for _, leaf in leaves(parameters, "") if isinstance(leaf, Schedule)}
    count = len(turns.pop()) if len(turns) == 1 else 1
    return [replace_schedules(parameters, partial(_listed_value, turn)) for turn in range(count)]


def _listed_value(turn: int, schedule: Schedule) -> Any:
    return schedule.values[turn]


def replace_schedules(value: Any, function: Callable[[Schedule], Any]) -> Any:
    """`value` with each schedule in it, at any depth, replaced by what `function` gives for it."""
    if isinstance(value, Schedule):
        return function(value)
    if type(value) is dict:
        return {key: replace_schedules(item, function) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(replace_schedules(item, function) for item in value)
    return value
