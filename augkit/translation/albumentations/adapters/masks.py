"""Steps that give masks a fill, an interpolation or a size of their own, and holes that are inpainted."""

from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Literal

import numpy as np

import augkit as ak
from augkit import augmentations as A
from augkit.fields import Field, Grid
from augkit.ops.arguments import Array, Sample
from augkit.parameters import Interpolation, Size, Steps
from augkit.translation.kinds import MaskStack
from augkit.translation.library import adapter

INPAINT_RADIUS = 3  # pixels
PROBE = "painted"


def has_outlines(sample: Sample) -> bool:
    """Whether it has objects that can leave. Their masks must leave with them."""
    return bool(ak.ops.values(sample, ak.Boxes, ak.RotatedBoxes, ak.Polygons))


def redeclared(sample: Sample, fields: dict[str | int, Field]) -> Sample:
    values = ak.ops.values(sample, Field)
    changes = {key: ak.ops.declare(values[key], field) for key, field in fields.items()}
    return ak.ops.update(sample, changes) if changes else sample


@adapter
def with_masks(
    sample: Sample, *, steps: Steps, fill: float | None = None, interpolation: Interpolation | None = None
) -> Sample:
    """Apply `steps`, with this fill and interpolation for masks. Without outlines, none of `masks` leaves."""
    before, during = ak.ops.fields(sample), dict[str | int, Field]()
    for key, field in before.items():
        if isinstance(field, MaskStack) or (isinstance(field, ak.Masks) and not has_outlines(sample)):
            during[key] = MaskStack(interpolation or "nearest", fill or 0)
        elif isinstance(field, ak.Mask) and interpolation:
            during[key] = ak.Raster(interpolation, field.fill if fill is None else fill)
        elif isinstance(field, ak.Mask) and fill is not None:
            during[key] = field.replace(fill=fill)
    during = {key: field for key, field in during.items() if field != before[key]}
    return redeclared(
        A.sequence(redeclared(sample, during), steps=steps), {key: before[key] for key in during}
    )


@adapter
def with_mask_color(sample: Sample, *, steps: Steps, fill: tuple[float, ...]) -> Sample:
    """Apply `steps`, which fill masks with the first of `fill`, and give each channel its own there."""
    masks = {key: mask for key, mask in ak.ops.values(sample, ak.Mask).items() if mask.ndim == 3}
    if not masks:
        return A.sequence(sample, steps=steps)
    first = next(iter(masks.values()))
    unfilled = ak.ops.declare(first[..., 0].astype("float32") * 0 + (fill[0] + 1), ak.Mask(), frame=first)
    sample = A.sequence(ak.ops.update(sample, {PROBE: unfilled}), steps=steps)
    values, fields = ak.ops.values(sample, ak.Mask), ak.ops.fields(sample)
    is_filled, changes = (values[PROBE] < fill[0] + 0.5)[..., None], dict[str | int, Array | None]()
    for key, mask in masks.items():
        if mask.shape[2] != len(fill):
            raise ak.ConfigError(
                f"the fill {fill} does not suit {key!r}, which has {mask.shape[2]} channel(s)."
            )
        colored = ak.ops.where(is_filled, np.array(fill, mask.dtype), values[key])
        changes[key] = ak.ops.declare(colored, fields[key], frame=values[key])
    return ak.ops.update(sample, changes | {PROBE: None})


@adapter
def resize_each(sample: Sample, *, size: Size, interpolation: Interpolation, antialias: bool) -> Sample:
    """`resize`, for pictures and masks of several sizes. Boxes and points lie on the first image."""
    resize = partial(ak.ops.resize, size=size, interpolation=interpolation, antialias=antialias)
    first = next(iter(ak.ops.values(sample, ak.Image)), None)
    others = {key: resize(pixels) for key, pixels in ak.ops.values(sample, Grid).items() if key != first}
    return ak.ops.update(resize(ak.ops.update(sample, dict.fromkeys(others))), others)


def opencv(need: str) -> ModuleType:
    try:
        return import_module("cv2")
    except ImportError as error:
        raise ImportError(f"{need} needs OpenCV: pip install opencv-python-headless") from error


def inpaint(image: np.ndarray, holes: np.ndarray, method: str) -> np.ndarray:
    cv2 = opencv("inpainting")
    scale = 255 if image.dtype.kind == "f" else 1
    levels = np.rint(image * scale).clip(0, 255).astype(np.uint8) if scale > 1 else image
    way = cv2.INPAINT_TELEA if method == "telea" else cv2.INPAINT_NS
    filled = cv2.inpaint(levels, holes.astype(np.uint8), INPAINT_RADIUS, way).reshape(image.shape)
    return np.where(holes.reshape(holes.shape + (1,) * (image.ndim - 2)), filled / scale, image).astype(
        image.dtype
    )


def _inpaint_black(image: np.ndarray, probe: np.ndarray, *, method: str) -> np.ndarray:
    return inpaint(image, probe == 0, method)


@adapter
def inpainted(sample: Sample, *, steps: Steps, method: Literal["telea", "ns"]) -> Sample:
    """Apply `steps`, which paint holes black, and fill those from their surroundings with OpenCV."""
    height, width = ak.ops.size(sample)
    white = ak.ops.pad(
        ak.ops.declare(np.ones((1, 1), np.uint8), ak.Image("gray")),
        bottom=height - 1,
        right=width - 1,
        fill=1,
    )
    sample = A.sequence(ak.ops.update(sample, {PROBE: white}), steps=steps)
    probe, fill = ak.ops.values(sample, ak.Image)[PROBE], ak.custom_op(partial(_inpaint_black, method=method))
    return ak.ops.map_images(ak.ops.update(sample, {PROBE: None}), lambda image: fill(image, probe))
