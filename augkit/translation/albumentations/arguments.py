"""The table of translations, and the arguments that many of Albumentations' transforms share."""

from collections.abc import Callable
from typing import Any

from augkit.steps import Step
from augkit.translation.albumentations.adapters.masks import with_mask_color, with_masks
from augkit.translation.library import Table, Translation
from augkit.translation.reading import Transform, UntranslatableError, as_data

TABLE = Table()

# By OpenCV's numbers.
INTERPOLATIONS = {
    0: "nearest",
    1: "bilinear",
    2: "bicubic",
    3: "area",
    4: "lanczos",
    5: "bilinear",
    6: "nearest",
}
WARP_INTERPOLATIONS = INTERPOLATIONS | {3: "bilinear"}  # as OpenCV's warps take it
BORDERS = {0: "constant", 1: "edge", 2: "symmetric", 3: "wrap", 4: "reflect"}
READING_MASKS = ("MaskDropout", "ConstrainedCoarseDropout", "Mosaic")

Pair = tuple[Any, Any]


def translates(*names: str) -> Callable[[Translation], Translation]:
    """As the table's own. A file may hold a value of any shape, and that is no reason to crash."""

    def register(translation: Translation) -> Translation:
        def guarded(t: Transform) -> Step | list[Step]:
            try:
                return translation(t)
            except (TypeError, IndexError, KeyError, AttributeError) as error:
                given = {name: x for name, x in t.description.arguments.items() if name != "transforms"}
                raise UntranslatableError(f"one of its arguments has the wrong form: {given}") from error

        guarded.__wrapped__ = translation  # type: ignore[attr-defined]
        TABLE.translates(*names)(guarded)
        return translation

    return register


def span(t: Transform, name: str, other: float | None = None) -> Pair:
    """A range. One number x stands for that from `other` to x, or without `other` for x alone."""
    return pair_of(t, name, as_data(t[name]), other)


def pair_of(t: Transform, name: str, value: Any, other: float | None = None) -> Pair:
    ends = value if isinstance(value, list) else [value, value if other is None else other]
    if len(ends) != 2:
        t.refuse(name, "it must be one number or two")
    return min(ends), max(ends)


def around_zero(t: Transform, name: str) -> Pair:
    """A range. One number x stands for ± x."""
    return span(t, name) if isinstance(t[name], list | tuple) else (-abs(t[name]), abs(t[name]))


def whole(ends: Pair) -> tuple[int, int]:
    return int(ends[0]), int(ends[1])


def color(value: Any) -> Any:
    """Equal levels are one, which suits an image with any number of channels."""
    value = as_data(value)
    return value[0] if isinstance(value, list) and len(set(value)) == 1 else value


def mask_fill(t: Transform, name: str = "fill_mask") -> float | None:
    """That of a mask's first channel. `coloring_masks` sees to the others."""
    fill = color(t[name])
    return fill[0] if isinstance(fill, list) else fill


def coloring_masks(t: Transform, step: Step, name: str = "fill_mask") -> Step:
    if not isinstance(fill := color(t.get(name)), list):
        return step
    if t.name in READING_MASKS:
        t.refuse(name, "it takes one fill for all of a mask's channels")
    return with_mask_color(steps=[step], fill=fill)


def border(t: Transform, keyword: str = "border") -> dict[str, Any]:
    mode, fill = t.choose("border_mode", BORDERS), color(t["fill"])
    return {keyword: mode, "fill": fill if mode == "constant" and fill is not None else 0}


def resampling(t: Transform) -> dict[str, Any]:
    """OpenCV antialiases only by area, which `area_for_downscale` asks for where the picture shrinks."""
    if "area_for_downscale" in t:
        antialias = t.choose("area_for_downscale", {None: False, "image": True, "image_mask": True})
    else:
        antialias = False
    return {"interpolation": t.choose("interpolation", INTERPOLATIONS), "antialias": antialias}


def warping(t: Transform) -> dict[str, Any]:
    return {"interpolation": t.choose("interpolation", WARP_INTERPOLATIONS), **border(t)}


def moving(t: Transform, *steps: Step) -> list[Step]:
    """The steps, under the transform's fill and interpolation for masks."""
    fill, interpolation = None, None
    if "fill_mask" in t.description.defaults:
        t.ignore("fill_mask")  # which shows only beside a constant border
        fill = mask_fill(t) if t.get("border_mode", 0) == 0 else None
    if "mask_interpolation" in t.description.defaults:
        is_warp = "area_for_downscale" not in t
        shared = t.notes.get("mask_interpolation")
        options = WARP_INTERPOLATIONS if is_warp else INTERPOLATIONS
        interpolation = t.choose("mask_interpolation", options) if shared is None else options[shared]
        t.ignore("mask_interpolation")
    if t.get("area_for_downscale") == "image_mask":
        interpolation = "area"
    smooth = None if interpolation == "nearest" else interpolation
    made = (
        [with_masks(steps=list(steps), fill=fill or None, interpolation=smooth)] if fill or smooth else steps
    )
    return list(made) if fill is None else [coloring_masks(t, step) for step in made]
