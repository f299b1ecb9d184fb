"""Notices that something which steps read while they were traced has changed since, as `step.p` may."""

import dis
from collections.abc import Collection, Hashable, Iterator, Mapping
from functools import lru_cache, partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from augkit.tracing.python.places import Owner, owner_of
from augkit.tracing.python.rollback import CellBox, ClassBox, DictBox, SlotBox, Snapshot
from augkit.tracing.python.source import text_of

# This is compared for every batch, so larger values count only by their identity.
_MAX_ITEMS = 64
_MAX_DEPTH = 3


class Settings:
    """The attributes and variables that the user's traced code reads, and does not change itself."""

    def __init__(self) -> None:
        self._watched: dict[Hashable, tuple[Any, object]] = {}  # how to read it, and what it was

    def have_changed(self) -> bool:
        watched = list(self._watched.values())  # empty for built-in steps
        return bool(watched) and any(_summary(read()) != old for read, old in watched)

    def watch(self, before: Snapshot, called: Collection[FunctionType]) -> None:
        """`before` is from ahead of a step that has now been traced, and has `called` those functions."""
        unseen = [function for function in before.functions if not text_of(function.__code__.co_filename)]
        functions = {*called, *(function for function in unseen if function.__name__ != "__init__")}
        names = [_names(function.__code__) for function in functions]
        read = set[str]().union(*(r for r, _ in names)).difference(*(assigned for _, assigned in names))
        for key, reader in _places(before, functions, read):
            saved = before.boxes.get(id(value := reader()))
            if saved is None or saved[0].holds(saved[1]):
                self._watched.setdefault(key, (reader, _summary(value)))


def _places(
    snapshot: Snapshot, functions: Collection[FunctionType], names: set[str]
) -> Iterator[tuple[Hashable, Any]]:
    """For each place of one of these names, a key and a function that reads it."""
    namespaces: list[Mapping[str, Any]] = [vars(x) for x in snapshot.opaque if hasattr(x, "__dict__")]
    of_classes = set[str]()  # an instance may come to hide one of these
    for key, (box, _) in snapshot.boxes.items():
        if isinstance(box, SlotBox) and box.name in names:
            yield key, partial(getattr, box.target, box.name, None)
        elif isinstance(box, ClassBox):
            of_classes.update(vars(box.target))
            for name in names.intersection(vars(box.target)):
                yield (key, name), partial(getattr, box.target, name, None)
    attribute_boxes = (snapshot.boxes.get(id(getattr(x, "__dict__", None))) for x in snapshot.seen.values())
    namespaces += [saved[0].target for saved in attribute_boxes if saved and isinstance(saved[0], DictBox)]
    for function in functions:
        namespaces.append(function.__globals__)
        variables = (function.__globals__.get(name) for name in names)
        modules = [vars(value) for value in variables if type(value) is ModuleType]
        namespaces += [module for module in modules if owner_of(module) is Owner.USER]
        for box in map(CellBox, function.__closure__ or (), function.__code__.co_freevars):
            if box.name in names and id(box.target) in snapshot.boxes:
                yield id(box.target), lambda box=box: next(iter(box.read()), None)
    for namespace in namespaces:
        for name in names:
            if name in namespace or name in of_classes:
                yield (id(namespace), name), partial(namespace.get, name)


@lru_cache(maxsize=4096)
def _names(code: CodeType) -> tuple[frozenset[str], frozenset[str]]:
    """Those that code reads, and those that it assigns. An inner `def` may be a custom operator."""
    read, assigned = set[str](), set[str]()
    for instruction in dis.get_instructions(code):
        if instruction.opcode in dis.hasname or instruction.argval in code.co_freevars:
            if instruction.opname.startswith(("STORE", "DELETE")):
                assigned.add(instruction.argval)
            else:
                read.add(instruction.argval)
    for inner in code.co_consts:
        if isinstance(inner, CodeType) and inner.co_name.startswith("<"):
            read |= _names(inner)[0]
    return frozenset(read), frozenset(assigned)


class _Identity:
    """Holding the object keeps another from getting its id."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.value is self.value


def _summary(value: Any, depth: int = 0) -> object:
    """Something that is equal for as long as the value stays as it is."""
    kind = type(value)
    if kind in (bool, int, float, str) or issubclass(kind, np.generic):
        return kind, repr(value)
    if kind is MethodType:  # a class makes a new one whenever it is asked
        return _Identity(value.__func__)
    if kind is np.ndarray and value.size <= _MAX_ITEMS:
        return value.shape, value.tobytes()
    if kind in (list, tuple, set, dict) and len(value) <= _MAX_ITEMS and depth < _MAX_DEPTH:
        items = [*value, *value.values()] if kind is dict else list(value)
        return [_summary(item, depth + 1) for item in items]
    return _Identity(value)
