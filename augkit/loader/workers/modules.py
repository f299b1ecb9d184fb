"""Notice where the user's modules hold other values in a worker than in its parent.

A pickle only names what it takes from a module, and a worker imports that afresh. So it misses what the
parent has set there since, such as a table of classes. Copying those values is not safe: some of them say
that a file or a library is open in this process.

None of the user's code runs here: a lazy mapping or a proxy must stay as it is.
"""

import sys
import sysconfig
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import Enum
from functools import cache
from pathlib import Path, PurePath
from types import FunctionType, MemberDescriptorType, ModuleType, NoneType, SimpleNamespace
from typing import Any

import numpy as np
from omegaconf import DictConfig, ListConfig, OmegaConf
from xxhash import xxh3_64_intdigest

from augkit.tracing.python.places import is_installed

Digests = dict[str, dict[str, int]]  # by module, and by the name of a variable or of a class's attribute

MOST_ITEMS = 20_000  # a larger container is known by its length alone
_DEEPEST = 6
_CONTAINERS = (dict, list, tuple, set, frozenset)


def own_modules() -> list[str]:
    """Those that are imported, and are neither installed nor the script, which is pickled by value."""
    return list(filter(_is_own, sys.modules.copy()))


@cache
def _is_own(name: str) -> bool:
    module = sys.modules.get(name)
    file = vars(module).get("__file__") if type(module) is ModuleType else None
    if not file or name.partition(".")[0] in ("augkit", "__main__", "__mp_main__"):
        return False
    is_standard = Path(file).is_relative_to(sysconfig.get_path("stdlib"))
    return not is_standard and not is_installed(file)


def digests_of(modules: Iterable[str]) -> Digests:
    walk = _Walk()
    return {
        module: {name: walk.digest(value, _DEEPEST) for name, value in _variables(module)}
        for module in modules
        if module in sys.modules
    }


def differences(theirs: Digests) -> list[str]:
    """The full names of this process's values that the other lacks, or has otherwise."""
    return [
        f"{module}.{name}"
        for module, ours in digests_of(theirs).items()
        for name, digest in ours.items()
        if theirs[module].get(name) != digest
    ]


def _variables(module: str) -> Iterator[tuple[str, Any]]:
    for name, value in _attributes(sys.modules[module]):
        yield name, value
        if issubclass(type(value), type) and value.__module__ == module:
            yield from ((f"{name}.{inner}", attribute) for inner, attribute in _attributes(value))


def _attributes(owner: object) -> list[tuple[str, Any]]:
    found = list(vars(owner).items())
    return [(name, x) for name, x in found if name[:2] != "__" and not issubclass(type(x), ModuleType)]


class _Walk:
    """Equal data has the same digest in every process. Any other object is known by its class alone."""

    def __init__(self) -> None:
        # Each value is held, so that its id stays its own.
        self._known: dict[tuple[int, int], tuple[Any, int]] = {}

    def digest(self, value: Any, depth: int) -> int:
        if (key := (id(value), depth)) not in self._known:
            contents = self._contents(value, depth - 1) if depth else None
            self._known[key] = value, xxh3_64_intdigest(ascii((type(value).__name__, contents)).encode())
        return self._known[key][1]

    def _contents(self, value: Any, depth: int) -> object:
        kind = type(value)
        if kind in (NoneType, bool, int, float, str, bytes) or issubclass(kind, PurePath):
            return value
        if issubclass(kind, Enum):
            return value._name_
        if issubclass(kind, FunctionType | type):
            return value.__qualname__
        if issubclass(kind, np.ndarray | np.generic):
            array = np.asarray(value)
            is_read = array.size <= MOST_ITEMS and not array.dtype.hasobject
            return array.shape, array.dtype.str, xxh3_64_intdigest(array.tobytes()) if is_read else None
        if kind in (DictConfig, ListConfig):
            return self._contents(OmegaConf.to_container(value, resolve=False), depth)
        if issubclass(kind, _CONTAINERS):
            return self._items(value, depth)
        if kind in (Namespace, SimpleNamespace) or _is_own(kind.__module__):
            return self._items(_state_of(value), depth)
        return None

    def _items(self, container: Any, depth: int) -> object:
        base: Any = next(base for base in _CONTAINERS if issubclass(type(container), base))
        if (length := base.__len__(container)) > MOST_ITEMS:
            return length
        if base is dict:  # a registry of classes grows with each import, and a worker has fewer
            pairs = [pair for pair in list(dict.items(container)) if not callable(pair[1])]
            return sorted((self.digest(key, depth), self.digest(item, depth)) for key, item in pairs)
        digests = [self.digest(item, depth) for item in list(base.__iter__(container))]
        return sorted(digests) if base in (set, frozenset) else digests


def _state_of(instance: object) -> dict[str, Any]:
    """Its slots and its own attributes."""
    state = {}
    for owner in type(instance).__mro__:
        for name, slot in vars(owner).items():
            if type(slot) is MemberDescriptorType and name[:2] != "__":
                with suppress(AttributeError):  # it is not set
                    state[name] = slot.__get__(instance)
    with suppress(AttributeError):
        state |= object.__getattribute__(instance, "__dict__")
    return state
