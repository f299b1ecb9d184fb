"""Steps that give masks a fill or an interpolation of their own, and holes that are inpainted."""

from functools import partial
from importlib import import_module
from typing import Literal

import numpy as np

import augkit as ak
from augkit import augmentations as A
from augkit.fields import Field
from augkit.ops.arguments import Sample
from augkit.parameters import Interpolation, Steps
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


def inpaint(image: np.ndarray, holes: np.ndarray, method: str) -> np.ndarray:
    try:
        cv2 = import_module("cv2")
    except ImportError as error:
        raise ImportError("inpainting needs OpenCV: pip install opencv-python-headless") from error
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
