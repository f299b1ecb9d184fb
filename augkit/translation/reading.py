"""Another library's transform, read so that none of its arguments can be dropped."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NoReturn, TypeVar

import numpy as np

from augkit.fields import Field
from augkit.steps import Step

T = TypeVar("T")


class UntranslatableError(Exception):
    """No step does what this transform asks for. The message completes "…, since"."""


@dataclass(frozen=True)
class Description:
    """What a library's reader found in an object, a saved dict or a config.

    `arguments` is all that is set, and `defaults` what the library takes otherwise. `make` gives the
    library's own object, and is called only if that must run as it is. A class that only derives from one
    of the library's is not `known`, whatever its name.
    """

    name: str
    arguments: Mapping[str, Any]
    defaults: Mapping[str, Any]
    make: Callable[[], Any]
    known: bool = True


@dataclass
class Transform:
    """What a translation gets. It notes which arguments are read, so that the others can be named.

    `fields` takes what the transform says of the samples, such as the format of their boxes. `notes` is for
    what one translation must tell later ones. All transforms of one pipeline share both. `lacks` takes the
    message for what a translation leaves out, which is a warning, or with `strict` an error.
    """

    description: Description
    key: str
    translate: Callable[[Any, str], list[Step]]
    fields: dict[str, Field]
    notes: dict[str, Any]
    lacks: Callable[[str], None]
    _read: set[str] = field(default_factory=set)

    @property
    def name(self) -> str:
        return self.description.name

    def __contains__(self, name: str) -> bool:
        return name in self.description.arguments or name in self.description.defaults

    def __getitem__(self, name: str) -> Any:
        """An argument, or else its default. To read it is to honour it."""
        if name not in self:
            raise UntranslatableError(f"it has no {name}")
        self._read.add(name)
        return {**self.description.defaults, **self.description.arguments}[name]

    def get(self, name: str, default: Any = None) -> Any:
        if name not in self:
            return default
        return self[name]

    def take(self, *same: str, **renamed: str) -> dict[str, Any]:
        """Arguments as a step's keywords: `take("p", size="target_size")`."""
        return {name: self[name] for name in same} | {ours: self[theirs] for ours, theirs in renamed.items()}

    def choose(self, name: str, options: Mapping[Any, T]) -> T:
        """What `options` has for the argument's value. Any other value is refused."""
        for option, meaning in options.items():
            if same_value(self[name], option):
                return meaning
        self.refuse(name)

    def ignore(self, *names: str) -> None:
        """For arguments that have no bearing on the result, such as `inplace`."""
        self._read.update(names)

    def refuse(self, name: str, reason: str = "") -> NoReturn:
        raise UntranslatableError(
            f"{name}={self[name]!r} cannot be honoured{f': {reason}' if reason else ''}"
        )

    def inner(self, items: Iterable[Any], name: str = "transforms") -> list[list[Step]]:
        """The steps for each of a container's transforms."""
        return [self.translate(item, f"{self.key}.{name}.{place}") for place, item in enumerate(items)]

    def check_all_read(self) -> None:
        defaults = self.description.defaults
        unread = [
            f"{name}={value!r}"
            for name, value in self.description.arguments.items()
            if name not in self._read and not (name in defaults and same_value(value, defaults[name]))
        ]
        if unread:
            raise UntranslatableError(f"{' and '.join(unread)} cannot be honoured")


def same_value(first: Any, second: Any) -> bool:
    """Files turn tuples into lists, and enums into their values."""
    return bool(as_data(first) == as_data(second))


def as_data(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Mapping):
        return {name: as_data(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_data(item) for item in value]
    return value.tolist() if isinstance(value, np.generic) or hasattr(value, "__dlpack__") else value
