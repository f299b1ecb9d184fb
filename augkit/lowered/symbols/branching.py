"""Branches, loops and checks. An arm is first rehearsed, to see whether it fails, and its result's form."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, TypeVar

import numpy as np

from augkit.errors import DataError
from augkit.lowered.symbols.arithmetic import common_dtype
from augkit.lowered.symbols.symbol import Handle, Spec, Symbol, Tape, Undecided, Unsupported, dims_of, static
from augkit.reference.portable import is_known, real
from augkit.reference.values import Value, stored

T = TypeVar("T")
Getter = Callable[[Any], Any]
Rebuild = Callable[[Iterator[Symbol]], Any]

MOST_DECISIONS = 12  # within one op. More means a loop whose length depends on the sample


class _Slot(NamedTuple):
    """An array that differs between the arms, and where an arm's result has it."""

    get: Getter
    spec: Spec


def recorded(tape: Tape, function: Callable[[], T], decisions: int = 0) -> T:
    """Run it once for each way that its `if`s on symbols can go."""
    try:
        return function()
    except Undecided as undecided:
        condition = undecided.condition
    if decisions == MOST_DECISIONS:
        raise Unsupported("it repeats until a condition holds")
    return choose(condition, [partial(recorded, tape, function, decisions + 1)] * 2)


def choose(index: Symbol, arms: Sequence[Callable[[], T]]) -> T:
    """The result of the arm at `index`. One that raises a DataError fails the samples that take it."""
    tape = index.tape
    index = index.reshape(()) if index.ndim else index
    results, errors, records = {}, {}, {}
    for place, arm in enumerate(arms):
        with tape.branch({index.number: place}, rehearse=True) as records[place]:
            try:
                results[place] = arm()
            except DataError as error:
                errors[place] = error
    if not results:
        raise errors[0]
    for place, failure in errors.items():
        tape.check((index if place == 0 else ~index) if index.dtype == bool else index != place, failure)
    if len(results) == 1:
        (place,) = results
        tape.known.update({index.number: place} if tape.target else records[place])
        return arms[place]() if tape.target else results[place]
    slots: list[_Slot] = []
    with tape.branch({}, rehearse=True):
        rebuild = _plan(list(results.values()), lambda result: result, slots)
    specs = [slot.spec for slot in slots]

    def record(place: int) -> list[Symbol]:
        place = place if place in results else next(iter(results))  # the check has stopped its samples
        with tape.branch({index.number: place}, rehearse=False):
            result = arms[place]()
            return [tape.lift(slot.get(result), slot.spec.dtype) for slot in slots]

    thunks = [partial(record, place) for place in range(len(arms))]
    handles = tape.target.switch(index, thunks, specs) if tape.target else [None] * len(slots)
    return rebuild(tape.symbol(handle, *spec) for handle, spec in zip(handles, specs, strict=True))


def repeated(tape: Tape, count: Any, body: Callable[[Symbol], list[Symbol]]) -> list[Symbol]:
    """Each of the body's results for the numbers from 0 up to `count`, stacked."""

    def record(number: Handle, rehearse: bool = False) -> list[Symbol]:
        with tape.branch({}, rehearse=rehearse):
            return body(tape.symbol(number, np.int64, ()))

    specs = [Spec(result.dtype, result.dims) for result in record(None, rehearse=True)]
    handles = (
        tape.target.loop(tape.lift(count, np.int64), record, specs) if tape.target else [None] * len(specs)
    )
    return [
        tape.symbol(handle, dtype, (static(count), *dims))
        for handle, (dtype, dims) in zip(handles, specs, strict=True)
    ]


def _plan(results: Sequence[Any], get: Getter, slots: list[_Slot]) -> Rebuild:
    """Add a slot for each array in which the results differ. Returns what makes one result of the slots."""
    first = results[0]
    if all(_is_same(first, other) for other in results):
        return lambda _: first
    if any(result is None for result in results):
        return lambda _: None
    getters: Mapping[Any, Getter]
    if dataclasses.is_dataclass(first):
        getters = {field.name: attrgetter(field.name) for field in dataclasses.fields(first)}
        if isinstance(first, Value) and any(value.unrounded is not None for value in results):
            getters = {**getters, "data": lambda value: real(value.finest), "unrounded": lambda _: None}
    elif isinstance(first, tuple | list):
        getters = {place: itemgetter(place) for place in range(len(first))}
    else:
        dims = [set(sizes) for sizes in zip(*map(dims_of, results), strict=True)]
        known = tuple(sizes.pop() if len(sizes) == 1 else None for sizes in dims)
        slots.append(_Slot(get, Spec(common_dtype(*results), known)))
        return next
    parts = {
        name: _plan([part(result) for result in results], _chained(get, part), slots)
        for name, part in getters.items()
    }
    return lambda outputs: _made_like(results, {name: part(outputs) for name, part in parts.items()})


def _chained(first: Getter, second: Getter) -> Getter:
    return lambda result: second(first(result))


def _made_like(results: Sequence[Any], parts: dict[Any, Any]) -> Any:
    first = results[0]
    if isinstance(first, tuple | list):
        return getattr(first, "_make", type(first))(parts.values())
    if isinstance(first, Value) and any(value.unrounded is not None for value in results):
        parts |= {"data": stored(parts["data"], first.data.dtype.name), "unrounded": parts["data"]}
    return type(first)(**parts)


def _is_same(first: Any, second: Any) -> bool:
    if first is second:
        return True
    plain = (np.ndarray, np.generic, int, float, str, bytes)
    are_plain = isinstance(first, plain) and isinstance(second, plain) and is_known(first, second)
    return are_plain and np.array_equal(first, second)
