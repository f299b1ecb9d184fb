"""The context in which steps run, and what graph mode and eager mode have in common."""

import copy
import hashlib
import operator
from collections.abc import Callable, Mapping
from contextvars import ContextVar, Token
from typing import Any, Self

from augkit.errors import DataError, TraceError
from augkit.fields import Field
from augkit.fields.forms import Key
from augkit.graph.builtins.draws import COUNTER_BITS, scramble
from augkit.graph.nodes import Node
from augkit.tracing.operators import Operators
from augkit.tracing.python.failures import for_the_user, note_augmentation

_CURRENT: ContextVar["Context | None"] = ContextVar("augkit context", default=None)

OUT_OF_RANGE = "switch got the index {}, but has only the functions 0 to {}"

StepFunction = Callable[[Any], Any]


def _as_it_is(result: Any) -> Any:
    return result


def current() -> "Context | None":
    """The context of the step that this thread is running, if any."""
    return _CURRENT.get()


class Context:
    """Runs top-level steps, and numbers their draws so that both modes draw the same values."""

    def __init__(self) -> None:
        self.size: Any = None
        self.epochs: int | None = None
        self.fields: Mapping[Key, Field] = {}
        self.step_input: Any = None
        self.step = ""
        self.augmentation = ""
        self.counters: Mapping[str, Any] = {"sample": 0, "batch": 0}  # replaced, never changed in place
        self._tokens: list[Token[Context | None]] = []

    def __enter__(self) -> Self:
        self._tokens.append(_CURRENT.set(self))
        return self

    def __exit__(self, *exception: object) -> None:
        _CURRENT.reset(self._tokens.pop())

    def run_step(
        self, name: str, function: StepFunction, sample: Any, finish: StepFunction = _as_it_is
    ) -> Any:
        """Run one top-level step, whose draws depend on its name and on no other step.

        `finish` gets the step's result on each path, before the paths are joined.
        """
        self.step_input = sample
        digest = hashlib.sha256(name.encode()).digest()
        first = int.from_bytes(digest[:8], "big") >> (64 - COUNTER_BITS)
        self.step, self.augmentation, self.counters = name, "", {"sample": first, "batch": first}
        try:
            return self._run_step(function, sample, finish)
        except Exception as error:
            reported = for_the_user(error, name)
            if reported is error:
                raise
            raise reported from error

    def _run_step(self, function: StepFunction, sample: Any, finish: StepFunction) -> Any:
        self.step_input = own_arrays(sample)
        return finish(function(own_copy(self.step_input)))

    def next_counter(self, per: str) -> Any:
        counter = self.counters[per]
        self.counters = {**self.counters, per: self._following(counter)}
        return counter

    def scoped(self, name: str, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        counter, outer = self.counters["sample"], self.augmentation
        self.counters = {**self.counters, "sample": self._nested(counter)}
        self.augmentation = name
        try:
            return self.call(function, args, kwargs)
        except Exception as error:
            note_augmentation(error, name)
            raise
        finally:
            self.counters = {**self.counters, "sample": self._following(counter)}
            self.augmentation = outer

    def call(self, function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
        """Call a function; in graph mode, as a region."""
        return function(*args, **kwargs)

    def choose(self, index: Any, count: int) -> int:
        """Which of `count` functions a switch takes."""
        return plain_choice(index, count)

    def add_check(self, value: Any) -> None:
        """Nothing is left to do for a value that has been computed."""

    def _following(self, counter: Any) -> Any:
        return counter + 1

    def _nested(self, counter: Any) -> Any:
        return scramble(counter)


class EagerContext(Context):
    """Steps run on real values. `run` says which sample this is; only the ops look into it."""

    def __init__(self) -> None:
        super().__init__()
        self.run: Any = None

    def making(self, make: Callable[..., Node]) -> Callable[..., Node]:
        """What makes the nodes of the ops that run, in place of a `NodeTable`'s `make`."""
        return make


def own_copy(sample: Any) -> Any:
    """A step may assign into its sample without changing what it was given."""
    return _with_each(sample, own_copy)


def own_arrays(sample: Any) -> Any:
    """A step may also write into its arrays. Others still see them as the step got them."""
    return sample.copy() if isinstance(sample, Operators) else _with_each(sample, own_arrays)


def _with_each(sample: Any, change: Callable[[Any], Any]) -> Any:
    """A copy of a dict or a list, with each of its values changed. Anything else stays as it is."""
    if isinstance(sample, dict | list):
        sample = copy.copy(sample)
        for key, value in list(sample.items() if isinstance(sample, dict) else enumerate(sample)):
            sample[key] = change(value)
    return sample


def plain_choice(index: Any, count: int) -> int:
    try:
        position = operator.index(index)
    except TypeError:
        raise TraceError(f"switch needs one whole number as its index, not {index!r}") from None
    if not 0 <= position < count:
        raise DataError(OUT_OF_RANGE.format(position, count - 1))
    return position


def next_counter(per: str = "sample") -> Any:
    """The counter of the next draw: an int, or a traced one after branches that drew unequally often."""
    context = current()
    if context is None:
        raise TraceError("ak.random draws only inside a step; run the step through an ak.Pipeline")
    return context.next_counter(per)


def add_check(value: Any) -> None:
    """Have every sample on the current path compute `value`, even if no output needs it."""
    if (context := current()) is not None:
        context.add_check(value)
