"""Notice where the user's modules hold other values in a worker than in its parent.

A pickle only names what it takes from a module, and a worker imports that afresh. So it misses what the
parent has set there since, such as a table of classes. Copying those values is not safe: some of them say
that a file or a library is open in this process.
"""

import reprlib
import sys
import sysconfig
from argparse import Namespace
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from functools import cache
from itertools import islice
from pathlib import Path, PurePath
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from xxhash import xxh3_64_intdigest

Digests = dict[str, dict[str, int]]  # by module, and by the name of a variable or of a class's attribute

_MOST_ITEMS = 5000  # that are looked at in one value
_INSTALLED = {"site-packages", "dist-packages"}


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
    return not is_standard and _INSTALLED.isdisjoint(Path(file).parts)


def digests_of(modules: Iterable[str]) -> Digests:
    return {
        module: {name: _digest(value) for name, value in _variables(module)}
        for module in modules
        if module in sys.modules
    }


def differences(theirs: Digests) -> list[str]:
    """The full names of the values that are not the same in this process."""
    return [
        f"{module}.{name}"
        for module, ours in digests_of(theirs).items()
        for name, digest in ours.items()
        if theirs[module].get(name, digest) != digest
    ]


def _variables(module: str) -> Iterator[tuple[str, Any]]:
    for name, value in _attributes(sys.modules[module]):
        yield name, value
        if isinstance(value, type) and value.__module__ == module:
            yield from ((f"{name}.{inner}", attribute) for inner, attribute in _attributes(value))


def _attributes(owner: object) -> list[tuple[str, Any]]:
    return [(name, value) for name, value in list(vars(owner).items()) if not name.startswith("__")]


def _digest(value: object) -> int:
    return xxh3_64_intdigest(ascii(_Text().repr(value)).encode())


class _Text(reprlib.Repr):
    """The same for equal data in every process. Any other object is known by its class alone."""

    def __init__(self) -> None:
        super().__init__()
        self.maxdict = self.maxlist = self.maxtuple = self.maxset = self.maxfrozenset = _MOST_ITEMS
        self.maxstring = self.maxlong = self._items_left = _MOST_ITEMS

    def repr1(self, x: Any, level: int) -> str:
        self._items_left -= 1
        try:
            return super().repr1(x, level) if self._items_left >= 0 else ""
        except Exception:  # as a config with missing values raises
            return type(x).__qualname__

    def repr_instance(self, x: Any, level: int) -> str:
        if x is None or isinstance(x, bool | float | bytes | PurePath | Enum | np.generic | np.ndarray):
            return repr(x)
        if isinstance(x, FunctionType | type):
            return x.__qualname__
        if isinstance(x, Mapping):
            return self.repr_dict(dict(islice(x.items(), _MOST_ITEMS)), level)
        if isinstance(x, Namespace | SimpleNamespace) or _is_own(type(x).__module__):
            return self.repr_dict(vars(x), level)
        return type(x).__qualname__
