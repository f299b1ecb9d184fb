"""Flips, resizes, warps and distortions."""

from collections.abc import Mapping
from typing import Any

from augkit import augmentations as A
from augkit.steps import Step
from augkit.translation.albumentations.adapters.masks import resize_each
from augkit.translation.albumentations.arguments import (
    WARP_INTERPOLATIONS,
    around_zero,
    moving,
    pair_of,
    resampling,
    span,
    translates,
    warping,
    whole,
)
from augkit.translation.reading import Transform, as_data

ANY_SIDE = 2**20  # for a side that sets no limit
APPROXIMATE_KERNEL = 17  # pixels, at which ElasticTransform may cut its blur off


@translates("HorizontalFlip", "TimeReverse")
def _(t: Transform) -> Step:
    return A.horizontal_flip(p=1)


@translates("VerticalFlip")
def _(t: Transform) -> Step:
    return A.vertical_flip(p=1)


@translates("Transpose")
def _(t: Transform) -> Step:
    return A.transpose()


@translates("RandomRotate90")
def _(t: Transform) -> Step:
    return A.rotate90()


@translates("D4", "SquareSymmetry")
def _(t: Transform) -> Step:
    return A.square_symmetry()


@translates("Resize")
def _(t: Transform) -> list[Step]:
    resize = A.resize if t.notes.get("one size", True) else resize_each
    return moving(t, resize(size=(t["height"], t["width"]), **resampling(t)))


@translates("RandomScale")
def _(t: Transform) -> list[Step]:
    return moving(
        t, A.random_scale(scale_limit=around_zero(t, "scale_limit"), rounding="down", **resampling(t))
    )


def _max_sizes(t: Transform, unset: int) -> list[Any]:
    if (t["max_size"] is None) == (t["max_size_hw"] is None):
        t.refuse("max_size", "it takes either that or max_size_hw")
    if t["max_size"] is None:
        return [[side or unset for side in t["max_size_hw"]]]
    return list(t["max_size"]) if isinstance(t["max_size"], list | tuple) else [t["max_size"]]


def _any_of(steps: list[Step]) -> Step:
    return steps[0] if len(steps) == 1 else A.one_of(steps=steps)


@translates("LongestMaxSize")
def _(t: Transform) -> list[Step]:
    return moving(
        t, _any_of([A.longest_side(size=size, **resampling(t)) for size in _max_sizes(t, ANY_SIDE)])
    )


@translates("SmallestMaxSize")
def _(t: Transform) -> list[Step]:
    return moving(t, _any_of([A.resize_to_cover(size=size, **resampling(t)) for size in _max_sizes(t, 1)]))


@translates("Rotate")
def _(t: Transform) -> list[Step]:
    options = t.take("crop_border", "rotate_method") | warping(t)
    return moving(t, A.rotate(degrees=around_zero(t, "limit"), **options))


@translates("SafeRotate")
def _(t: Transform) -> list[Step]:
    t.ignore("scale", "translate_percent", "translate_px", "rotate", "shear")  # of its base class, and unused
    t.ignore("fit_output", "keep_ratio", "balanced_scale")
    options = t.take("rotate_method") | warping(t)
    return moving(t, A.safe_rotate(degrees=around_zero(t, "limit"), antialias=False, **options))


def _by_axis(t: Transform, name: str, neutral: float) -> tuple[Any, ...] | None:
    """(x low, x high, y low, y high), or None if that changes nothing."""
    value = as_data(t[name])
    if value is None:
        return None
    if isinstance(value, Mapping) and (not value or value.keys() - {"x", "y"}):
        t.refuse(name, "its keys must be x and y")
    axes = [value.get(axis, neutral) for axis in "xy"] if isinstance(value, Mapping) else [value, value]
    ends = (*pair_of(t, name, axes[0]), *pair_of(t, name, axes[1]))
    return None if set(ends) == {neutral} else ends


@translates("Affine")
def _(t: Transform) -> list[Step]:
    pixels = _by_axis(t, "translate_px", 0)
    step = A.affine_xy(
        scale=_by_axis(t, "scale", 1),
        degrees=span(t, "rotate"),
        shear=_by_axis(t, "shear", 0),
        translate_percent=_by_axis(t, "translate_percent", 0),
        translate_px=pixels and [int(end) for end in pixels],
        antialias=False,
        **t.take("keep_ratio", "balanced_scale", "fit_output", "rotate_method"),
        **warping(t),
    )
    return moving(t, step)


@translates("ShiftScaleRotate")
def _(t: Transform) -> list[Step]:
    """As there, each axis draws its own scale."""
    t.ignore("shift_limit")
    x, y = (
        around_zero(t, "shift_limit" if t[name] is None else name)
        for name in ("shift_limit_x", "shift_limit_y")
    )
    step = A.affine_xy(
        scale=[round(1 + end, 12) for end in around_zero(t, "scale_limit")],
        degrees=around_zero(t, "rotate_limit"),
        translate_percent=(*x, *y),
        antialias=False,
        **t.take("rotate_method"),
        **warping(t),
    )
    return moving(t, step)


@translates("Perspective")
def _(t: Transform) -> list[Step]:
    options = t.take("keep_size", "fit_output") | warping(t)
    return moving(t, A.perspective_crop(scale=span(t, "scale", 0), antialias=False, **options))


def _bending(t: Transform) -> dict[str, Any]:
    """Both ways of finding where a keypoint went estimate what augkit works out."""
    t.choose("keypoint_remapping_method", {"mask": None, "direct": None})
    return warping(t)


@translates("ElasticTransform")
def _(t: Transform) -> list[Step]:
    options = t.take("sigma", "same_dxdy", "noise_distribution") | _bending(t)
    kernel_size = APPROXIMATE_KERNEL if t["approximate"] else None
    return moving(t, A.elastic(alpha=2 * t["alpha"], kernel_size=kernel_size, **options))


@translates("GridDistortion")
def _(t: Transform) -> list[Step]:
    options = t.take("num_steps", "normalized") | _bending(t)
    return moving(t, A.grid_distortion(distort_limit=around_zero(t, "distort_limit"), **options))


@translates("OpticalDistortion")
def _(t: Transform) -> list[Step]:
    return moving(
        t, A.lens_distortion(distort_limit=around_zero(t, "distort_limit"), mode=t["mode"], **_bending(t))
    )


@translates("ThinPlateSpline")
def _(t: Transform) -> list[Step]:
    options = t.take("scale_range", "num_control_points") | _bending(t)
    return moving(t, A.thin_plate_spline(variant="albumentations", **options))


@translates("PiecewiseAffine")
def _(t: Transform) -> list[Step]:
    grid = {name: whole(span(t, name)) for name in ("nb_rows", "nb_cols")}
    options = t.take("absolute_scale") | grid | _bending(t)
    return moving(t, A.piecewise_affine(scale=span(t, "scale", 0), variant="albumentations", **options))


@translates("GridElasticDeform")
def _(t: Transform) -> list[Step]:
    interpolation = t.choose("interpolation", WARP_INTERPOLATIONS)
    return moving(t, A.grid_elastic(**t.take("num_grid_xy", "magnitude"), interpolation=interpolation))


@translates("RandomGridShuffle")
def _(t: Transform) -> Step:
    return A.grid_shuffle(grid=t["grid"])


@translates("Morphological")
def _(t: Transform) -> Step:
    width, height = whole(span(t, "scale", 1))
    return A.morphology(element_size=(height, width), operation=t["operation"], masks=True)
