"""Fields say what each value of a sample is, so that every step moves it correctly.

They are immutable plain classes. Dataclasses would not do: Hydra turns those back into configs.
"""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from augkit.errors import ConfigError, check_choice

Shape = tuple[int | None, ...]
Declared = Sequence[int | None] | None

COLORS = ("rgb", "bgr", "gray", "rgba", "unchanged")
BOX_FORMATS = ("xyxy", "xywh", "cxcywh", "yxyx")
INTERPOLATIONS = ("nearest", "bilinear", "bicubic", "lanczos", "area")


class Field:
    """What one value of a sample is. `dtype` and `shape` declare it; `None` in a shape may vary."""

    dtype: str | None
    shape: Shape | None

    def __init__(self, *, dtype: DTypeLike | None = None, shape: Declared = None) -> None:
        self._set(dtype=_dtype_name(dtype), shape=_shape(shape))

    def _set(self, **values: Any) -> None:
        vars(self).update(values)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a field cannot change; use field.replace({name}=...)")

    def replace(self, **changes: Any) -> Self:
        """A copy with some arguments changed."""
        return type(self)(**{**vars(self), **changes})

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash((type(self), *vars(self).values()))

    def __repr__(self) -> str:
        defaults = vars(type(self)())
        given = (f"{name}={value!r}" for name, value in vars(self).items() if value != defaults[name])
        return f"{type(self).__name__}({', '.join(given)})"


class Image(Field):
    """An array, a PIL image, encoded bytes or a path.

    `color` is what to decode to, and the channel order. With `draft`, a JPEG that is shrunk to a half or
    less is decoded at a reduced scale, which is faster and changes pixels slightly.
    """

    color: str
    draft: bool

    def __init__(
        self,
        color: str = "rgb",
        *,
        draft: bool = False,
        dtype: DTypeLike | None = None,
        shape: Declared = None,
    ) -> None:
        check_choice("color", color, COLORS)
        self._set(color=color, draft=_flag("draft", draft))
        super().__init__(dtype=dtype, shape=shape)


class Mask(Field):
    """H×W or H×W×C of any dtype, or encoded. Never blended, never recoloured."""

    fill: float

    def __init__(self, fill: float = 0, *, dtype: DTypeLike | None = None, shape: Declared = None) -> None:
        self._set(fill=_number("fill", fill))
        super().__init__(dtype=dtype, shape=shape)


class Masks(Field):
    """N×H×W: one mask per object."""


class Raster(Field):
    """Depth or heat maps: moved like the image, never recoloured or rescaled."""

    interpolation: str
    fill: float

    def __init__(
        self,
        interpolation: str = "bilinear",
        fill: float = 0,
        *,
        dtype: DTypeLike | None = None,
        shape: Declared = None,
    ) -> None:
        check_choice("interpolation", interpolation, INTERPOLATIONS)
        self._set(interpolation=interpolation, fill=_number("fill", fill))
        super().__init__(dtype=dtype, shape=shape)


class Boxes(Field):
    """N×4, returned in the same format.

    An object leaves the sample when a side of its box ends up under `min_size` pixels, or when less
    than the share `min_visible` of its area is left in the frame.
    """

    format: str
    normalized: bool
    min_size: float
    min_visible: float

    def __init__(
        self,
        format: str = "xyxy",
        normalized: bool = False,
        min_size: float = 1,
        min_visible: float = 0.0,
        *,
        dtype: DTypeLike | None = None,
        shape: Declared = None,
    ) -> None:
        check_choice("format", format, BOX_FORMATS)
        self._set(
            format=format,
            normalized=_flag("normalized", normalized),
            min_size=_number("min_size", min_size),
            min_visible=_number("min_visible", min_visible),
        )
        if not self.min_size >= 0:
            raise ConfigError(f"min_size must be 0 or more, not {min_size}.")
        if not 0 <= self.min_visible <= 1:
            raise ConfigError(f"min_visible is a share from 0 to 1, not {min_visible}.")
        super().__init__(dtype=dtype, shape=shape)


class RotatedBoxes(Field):
    """N×5: centre x, centre y, width, height, and the angle in degrees, counter-clockwise."""


class Keypoints(Field):
    """K×2 or K×3 (x, y, visibility); N×K×… is per object. A mirror swaps each of `flip_pairs`."""

    flip_pairs: tuple[tuple[int, int], ...]
    normalized: bool

    def __init__(
        self,
        flip_pairs: Iterable[Sequence[int]] = (),
        normalized: bool = False,
        *,
        dtype: DTypeLike | None = None,
        shape: Declared = None,
    ) -> None:
        self._set(flip_pairs=_pairs(flip_pairs), normalized=_flag("normalized", normalized))
        super().__init__(dtype=dtype, shape=shape)


class Polygons(Field):
    """Per object, a list of M×2 rings in pixels."""


class PerObject(Field):
    """N×…: its rows leave together with their objects."""


class Count(Field):
    """The number of objects, kept current."""


class Label(Field):
    """The sample's class. Mixing steps return it as weights over the classes."""


class Value(Field):
    """Passed through as it is."""


def declarations(fields: Mapping[str, Field] | Sequence[Field | None] | None) -> dict[str | int, Field]:
    """Fields by name, or by position if they are a list."""
    pairs = fields.items() if isinstance(fields, Mapping) else enumerate(fields or ())
    return {key: field for key, field in pairs if field is not None}


def _dtype_name(dtype: DTypeLike | None) -> str | None:
    if dtype is None:
        return None
    try:
        return "object" if np.dtype(dtype).kind in "SU" else np.dtype(dtype).name
    except TypeError:
        raise ConfigError(f"dtype cannot be {dtype!r}. Use a NumPy name such as 'float32'.") from None


def _shape(shape: Declared) -> Shape | None:
    if shape is None:
        return None
    if isinstance(shape, Iterable) and all(n is None or (isinstance(n, Integral) and n >= 0) for n in shape):
        return tuple(None if n is None else int(n) for n in shape)
    raise ConfigError(f"shape cannot be {shape!r}. Give whole numbers, with None for a size that varies.")


def _number(name: str, value: object) -> float:
    if not isinstance(value, Real):
        raise ConfigError(f"{name} must be a number, not {value!r}.")
    return int(value) if isinstance(value, Integral) else float(value)


def _flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ConfigError(f"{name} must be true or false, not {value!r}.")
    return bool(value)


def _pairs(flip_pairs: Iterable[Sequence[int]]) -> tuple[tuple[int, int], ...]:
    problem = ConfigError(
        f"flip_pairs must be pairs of keypoint indices, each used once, not {flip_pairs!r}."
    )
    try:
        pairs = tuple((int(left), int(right)) for left, right in flip_pairs)
    except (TypeError, ValueError):
        raise problem from None
    used = [index for pair in pairs for index in pair]
    if len(set(used)) < len(used) or min(used, default=0) < 0:
        raise problem
    return pairs


PIXEL_FIELDS = (Image, Mask, Masks, Raster)
POINT_FIELDS = (Boxes, RotatedBoxes, Keypoints, Polygons)
KINDS: dict[str, type[Field]] = {
    kind.__name__: kind for kind in (*PIXEL_FIELDS, *POINT_FIELDS, PerObject, Count, Label, Value)
}
DEFAULT_FIELDS: dict[str, Field] = {
    "image": Image(),
    "mask": Mask(),
    "masks": Masks(),
    "depth": Raster(),
    "boxes": Boxes(),
    "rotated_boxes": RotatedBoxes(),
    "keypoints": Keypoints(),
    "polygons": Polygons(),
    "labels": PerObject(),
    "iscrowd": PerObject(),
    "num_objects": Count(),
    "label": Label(),
}
