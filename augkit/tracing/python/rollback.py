"""Boxes are the places where Python state can change. A snapshot saves them, and puts them back."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from operator import is_
from types import CellType, FunctionType
from typing import Any

import numpy as np

Contents = list[Any] | dict[Any, Any]
Changes = dict[Hashable, Contents]  # by the key of the box


@dataclass(frozen=True, slots=True)
class Whole:
    """Contents that are compared as one value, and cannot hold traced values."""

    value: object


class Box:
    """`name` is what the user calls it."""

    __slots__ = ("name", "target")

    def __init__(self, target: Any, name: str) -> None:
        self.target = target
        self.name = name

    def read(self) -> Contents:
        raise NotImplementedError

    def write(self, contents: Any) -> None:
        raise NotImplementedError

    def holds(self, old: Any) -> bool:
        new: Any = self.read()
        if len(new) != len(old) or not all(map(is_, new, old)):
            return False
        return isinstance(new, list) or all(map(is_, new.values(), old.values()))


class ListBox(Box):
    def read(self) -> Contents:
        return list(self.target)

    def write(self, contents: Any) -> None:
        if len(contents) == len(self.target):  # in place, as a loop may be going through it
            for position, value in enumerate(contents):
                self.target[position] = value
        else:
            self.target.clear()
            self.target.extend(contents)


class DictBox(Box):
    def read(self) -> Contents:
        return dict(self.target)

    def write(self, contents: Any) -> None:
        if list(contents) != list(self.target):  # clearing would make a loop over it lose its place
            self.target.clear()
        for key, value in contents.items():
            self.target[key] = value


class CellBox(Box):
    """A variable that inner functions share. It is empty while the variable is unbound."""

    target: CellType

    def read(self) -> Contents:
        try:
            return [self.target.cell_contents]
        except ValueError:
            return []

    def write(self, contents: Any) -> None:
        if contents:
            self.target.cell_contents = contents[0]
        else:
            del self.target.cell_contents


class GlobalBox(Box):
    """One variable of a module. The module's others may belong to another thread."""

    def read(self) -> Contents:
        return [self.target[self.name]] if self.name in self.target else []

    def write(self, contents: Any) -> None:
        if contents:
            self.target[self.name] = contents[0]
        else:
            self.target.pop(self.name, None)


class SlotBox(Box):
    def read(self) -> Contents:
        return [getattr(self.target, self.name)] if hasattr(self.target, self.name) else []

    def write(self, contents: Any) -> None:
        if contents:
            object.__setattr__(self.target, self.name, contents[0])
        elif hasattr(self.target, self.name):
            object.__delattr__(self.target, self.name)


class ClassBox(Box):
    def read(self) -> Contents:
        return {name: value for name, value in vars(self.target).items() if not name.startswith("__")}

    def write(self, contents: Any) -> None:
        for name in set(self.read()) - set(contents):
            delattr(self.target, name)
        for name, value in contents.items():
            if name not in vars(self.target) or vars(self.target)[name] is not value:
                setattr(self.target, name, value)


class WholeBox(Box):
    """A set or an array."""

    def read(self) -> Contents:
        return [Whole(frozenset(self.target) if isinstance(self.target, set) else self.target.tobytes())]

    def write(self, contents: Any) -> None:
        if isinstance(self.target, set):
            self.target.clear()
            self.target.update(contents[0].value)
        else:
            self.target[...] = np.frombuffer(contents[0].value, self.target.dtype).reshape(self.target.shape)

    def holds(self, old: Any) -> bool:
        return bool(self.read() == old)


def items_of(contents: Contents) -> Iterable[Any]:
    return contents.values() if isinstance(contents, dict) else contents


@dataclass
class Snapshot:
    """The state that a call can reach. A box's key is the id of its container, where it has one.

    `opaque` objects may hold state that cannot be saved, as an iterator does.
    """

    boxes: dict[Hashable, tuple[Box, Contents]] = field(default_factory=dict)
    seen: dict[int, object] = field(default_factory=dict)  # holding them keeps their ids unique
    opaque: list[object] = field(default_factory=list)
    functions: list[FunctionType] = field(default_factory=list)

    def roll_back(self) -> Changes:
        """Restore every box, and return what the changed ones held."""
        changes = {key: box.read() for key, (box, old) in self.boxes.items() if not box.holds(old)}
        for key in changes:
            box, old = self.boxes[key]
            box.write(old)
        return changes

    def apply(self, changes: Changes) -> None:
        for key, contents in changes.items():
            self.boxes[key][0].write(contents)
