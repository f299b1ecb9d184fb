"""Finds the Python state that a call can reach, without entering libraries or augkit's own machinery."""

import dis
import re
from collections import UserDict, UserList, deque
from collections.abc import Callable, Hashable
from enum import Enum
from functools import lru_cache, partial
from numbers import Number
from pathlib import PurePath
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from augkit.tracing.python.places import Owner, owner_of, owner_of_class
from augkit.tracing.python.rollback import (
    Box,
    CellBox,
    ClassBox,
    DictBox,
    GlobalBox,
    ListBox,
    SlotBox,
    Snapshot,
    WholeBox,
    items_of,
)

# Anything larger is taken for a data set or a look-up table, which a step only reads.
MAX_ITEMS = 2_000
MAX_ARRAY_BYTES = 1 << 18

_ATOMS = frozenset({type(None), bool, int, float, str, bytes})
_CONSTANTS = (Number, str, bytes, range, slice, frozenset, Enum, PurePath, re.Pattern, np.generic, np.dtype)
_CONSTANT_PACKAGES = ("omegaconf", "logging", "typing", "inspect")


def take_snapshot(*roots: object) -> Snapshot:
    walk = _Walk()
    walk.todo += roots
    seen = walk.snapshot.seen
    while walk.todo:
        value = walk.todo.pop()
        kind: Any = type(value)
        if kind not in _ATOMS and id(value) not in seen and (visit := _visitor(kind)):
            seen[id(value)] = value
            visit(walk, value)
    return walk.snapshot


class _Walk:
    def __init__(self) -> None:
        self.snapshot = Snapshot()
        self.todo: list[Any] = []

    def save(self, key: Hashable, box: Box) -> None:
        if key not in self.snapshot.boxes:
            contents = box.read()
            self.snapshot.boxes[key] = box, contents
            self.todo += items_of(contents)

    def container(self, value: Any) -> None:
        if len(value) > MAX_ITEMS:
            return
        if isinstance(value, tuple | MappingProxyType):
            self.todo += value if isinstance(value, tuple) else value.values()
        else:
            box = DictBox if isinstance(value, dict) else WholeBox if isinstance(value, set) else ListBox
            self.save(id(value), box(value, f"a {type(value).__name__}"))
        if getattr(value, "__dict__", value) is not value and owner_of_class(type(value)) is Owner.USER:
            self.instance(value)

    def array(self, value: np.ndarray) -> None:
        if value.dtype.hasobject:
            self.opaque(value)
        elif value.flags.writeable and 0 < value.nbytes <= MAX_ARRAY_BYTES:
            self.save(id(value), WholeBox(value, "an array"))

    def partial(self, value: Any) -> None:
        self.todo += [value.func, *value.args, *value.keywords.values()]

    def method(self, value: Any) -> None:
        self.todo += [getattr(value, name, None) for name in ("__self__", "__func__", "fget", "fset")]

    def function(self, function: FunctionType) -> None:
        owner, code = owner_of(function.__globals__), function.__code__
        cells = map(CellBox, function.__closure__ or (), code.co_freevars)
        if owner is Owner.LIBRARY:  # it may be a decorator's wrapper around a step
            self.todo += [value for cell in cells for value in cell.read() if callable(value)]
        elif owner is not Owner.AUGKIT:
            for cell in cells:
                self.save(id(cell.target), cell)
        if owner is Owner.USER:
            self.snapshot.functions.append(function)
            self.todo += [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
            self.save(id(vars(function)), DictBox(vars(function), f"the attributes of {function.__name__}"))
            self.module_variables(function.__globals__, code)

    def module_variables(self, namespace: dict[str, Any], code: CodeType) -> None:
        """Those that the code names, in its own module and in the user's modules that it names."""
        variables, attributes, assigned = _names(code)
        todo, entered = [(namespace, variables)], set()
        while todo:
            namespace, names = todo.pop()
            for name in names:
                if name in assigned:
                    self.save((id(namespace), name), GlobalBox(namespace, name))
                value = namespace.get(name)
                if type(value) is not ModuleType:
                    self.todo.append(value)
                elif value not in entered and owner_of(vars(value)) is Owner.USER:
                    entered.add(value)
                    todo.append((vars(value), attributes))

    def user_class(self, kind: type) -> None:
        if _visitor(kind) in (_Walk.instance, _Walk.container) and owner_of_class(kind) is Owner.USER:
            self.save(id(kind), ClassBox(kind, f"the attributes of the class {kind.__name__}"))
            self.todo += [*kind.__bases__, *(v for v in vars(kind).values() if type(v) is FunctionType)]

    def instance(self, value: Any) -> None:
        kind = type(value)
        self.todo.append(kind)
        if hasattr(value, "__dict__"):
            self.save(id(vars(value)), DictBox(vars(value), f"the attributes of a {kind.__name__}"))
        for base in kind.__mro__:
            if "__slots__" in vars(base):
                for name, member in vars(base).items():
                    if isinstance(member, MemberDescriptorType):
                        self.save((id(value), name), SlotBox(value, name))

    def built_in_step(self, step: Any) -> None:
        """It keeps no state of its own, but it may hold the user's steps."""
        todo, entered = list(getattr(step, "__dict__", {}).values()), set()
        while todo:
            value = todo.pop()
            if isinstance(value, dict | list | tuple | MappingProxyType):
                if id(value) not in entered and len(value) <= MAX_ITEMS:
                    entered.add(id(value))
                    todo += value if isinstance(value, list | tuple) else value.values()
            elif callable(value):
                self.todo.append(value)

    def opaque(self, value: object) -> None:
        self.snapshot.opaque.append(value)


@lru_cache(maxsize=1024)
def _visitor(kind: type) -> Callable[[_Walk, Any], None] | None:
    """How to look into objects of a class, or None if they never change."""
    if kind is FunctionType:
        return _Walk.function
    if issubclass(kind, type):
        return _Walk.user_class
    if issubclass(kind, list | dict | tuple | set | deque | MappingProxyType):
        return _Walk.container
    if issubclass(kind, np.ndarray):
        return _Walk.array
    if issubclass(kind, partial):
        return _Walk.partial
    if issubclass(kind, MethodType | BuiltinFunctionType | staticmethod | classmethod | property):
        return _Walk.method
    if issubclass(kind, (ModuleType, *_CONSTANTS)) or kind in (object, type(...)):
        return None
    owner = owner_of_class(kind)
    if owner is Owner.USER or issubclass(kind, SimpleNamespace | UserDict | UserList):
        return _Walk.instance
    if owner in (Owner.BUILT_IN, Owner.WRAPPER):
        return _Walk.built_in_step
    if owner is Owner.AUGKIT or kind.__module__.partition(".")[0] in _CONSTANT_PACKAGES:
        return None
    return None if any("__call__" in vars(base) for base in kind.__mro__) else _Walk.opaque


@lru_cache(maxsize=4096)
def _names(code: CodeType) -> tuple[frozenset[str], frozenset[str], frozenset[str]]:
    """The globals and the attributes that code names, inner functions included, and those that it assigns."""
    variables, attributes, assigned = set[str](), set[str](), set[str]()
    for instruction in dis.get_instructions(code):
        if instruction.opcode in dis.hasname:
            is_variable = instruction.opname.endswith(("GLOBAL", "NAME"))
            (variables if is_variable else attributes).add(instruction.argval)
            if instruction.opname.startswith(("STORE", "DELETE")):
                assigned.add(instruction.argval)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            for found, more in zip((variables, attributes, assigned), _names(constant), strict=True):
                found |= more
    return frozenset(variables), frozenset(attributes), frozenset(assigned)
