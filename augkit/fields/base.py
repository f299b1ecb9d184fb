"""What every kind of field can be asked, and the table of kinds.

Fields are immutable plain classes. Dataclasses would not do: Hydra turns those back into configs.
"""

import inspect
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import DTypeLike

from augkit.fields.arguments import Declared, Shape, dtype_name, shape_tuple
from augkit.fields.canvas import Canvas

Axis = Literal["views", "objects", "planes"]  # planes are pictures that belong to no object
# Side by side, as in mosaic; in part under another sample, as in cutmix; and see-through, as in mixup.
Mixing = Literal["tile", "cover", "blend"]
ANY_MIXING: tuple[Mixing, ...] = ("tile", "cover", "blend")

_KINDS: dict[str, type["Field"]] = {}


class Field:
    """What one value of a sample is. `dtype` and `shape` declare it; `None` in a shape may vary.

    A subclass is a new kind. Its attributes are its arguments: it sets them before it calls this
    constructor, and they are all that is compared, saved and written to a config.
    """

    usual: ClassVar[tuple[str, Shape]] = ("float64", ())  # the dtype and shape where no value tells them
    per_object: ClassVar[bool] = False  # its first axis has a row for each object
    ignores_moves: ClassVar[bool] = False  # it stays right when its picture moves
    layer: ClassVar[int] = 0  # higher ones are drawn on top

    dtype: str | None
    shape: Shape | None
    normalized = False  # its coordinates are shares of the frame

    def __init__(self, *, dtype: DTypeLike | None = None, shape: Declared = None) -> None:
        self.dtype = dtype_name(dtype)
        self.shape = shape_tuple(shape)

    def __init_subclass__(cls) -> None:
        _KINDS[kind_name(cls)] = cls

    # Checking

    def leading_axes(self, rank: int) -> tuple[Axis, ...]:
        """What the first axes of a value with `rank` axes count, ahead of those of one picture or object."""
        return ("objects",) if self.per_object else ()

    def expected(self, dtype: str, shape: Shape) -> str | None:
        """None if such values can be of this kind, and otherwise what they must be, for a message."""
        return None

    def varying(self, shape: Shape) -> Shape:
        """`shape`, with None for each size that may differ in the next sample."""
        return (None, *shape[1:]) if self.leading_axes(len(shape)) else shape

    def check(self, value: np.ndarray) -> None:
        """Raise a DataError if a sample's own value is likely to be a mistake."""

    def check_result(self, value: np.ndarray) -> None:
        """Raise a DataError if a value that a step has computed cannot be used."""

    def from_user(self, value: Any) -> Any:
        """Something that NumPy makes the right array of."""
        return value

    def to_user(self, value: np.ndarray) -> Any:
        """One sample's array in the form that users get."""
        return value

    # Mixing and batching

    def mixes(self, rank: int) -> tuple[Mixing, ...]:
        """The ways of mixing samples after which a value with `rank` axes is still right."""
        return ANY_MIXING if self.ignores_moves else ()

    def padding(self, dtype: str) -> Any:
        """What a batch holds where a sample's value has ended."""
        return "" if dtype == "object" else 0

    def dense_type(self, dtype: str, shape: Shape) -> tuple[str, Shape]:
        """That of what `dense` gives."""
        return dtype, shape

    def dense(self, value: np.ndarray) -> np.ndarray:
        """One sample's value as an array that can be padded and stacked."""
        return value

    def draw(self, canvas: Canvas, value: np.ndarray) -> None:
        """Show one sample's value on its picture."""

    # Being a value

    def __setattr__(self, name: str, value: object) -> None:
        if "shape" in vars(self):
            raise AttributeError(
                f"a field cannot change once Field.__init__ has run; use field.replace({name}=...)"
            )
        super().__setattr__(name, value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle of a built-in kind may be older than some of its arguments, which get their defaults."""
        is_built_in = kind_name(type(self)) == type(self).__name__
        vars(self).update(vars(type(self)(**state)) if is_built_in else state)

    def replace(self, **changes: Any) -> Self:
        """A copy with some arguments changed."""
        return type(self)(**{**vars(self), **changes})

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((type(self), *vars(self).values()))

    def __repr__(self) -> str:
        defaults = {name: one.default for name, one in inspect.signature(type(self)).parameters.items()}
        given = (f"{name}={value!r}" for name, value in vars(self).items() if value != defaults.get(name))
        return f"{type(self).__name__}({', '.join(given)})"


def kind_name(kind: type[Field]) -> str:
    """What a saved file calls it. Users' kinds go with their module, so none can stand in for another."""
    is_built_in = kind.__module__.startswith("augkit.fields")
    return kind.__name__ if is_built_in else f"{kind.__module__}.{kind.__name__}"


def find_kind(name: str) -> type[Field] | None:
    """Among the classes that exist already, since a file must not make augkit import anything.

    A script's module is `__main__` only while it is the one that runs, so that name matches any.
    """
    if name in _KINDS or "." not in name:
        return _KINDS.get(name)
    module, _, own = name.rpartition(".")
    users = (kind for known, kind in _KINDS.items() if "." in known and kind.__name__ == own)
    found = [kind for kind in users if "__main__" in (module, kind.__module__)]
    return found[0] if len(found) == 1 else None
