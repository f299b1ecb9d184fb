"""Steps on masks, boxes and points, where torchvision has what the catalogue does not."""

import numpy as np

import augkit as ak
from augkit import augmentations as A
from augkit.fields import BOX_FORMATS
from augkit.ops.arguments import Array, Sample
from augkit.parameters import Steps
from augkit.translation.library import adapter


@adapter
def with_mask_fill(sample: Sample, *, steps: Steps, fill: float) -> Sample:
    """Apply `steps` with this fill for semantic masks, whatever their field has."""
    fields = {key: field for key, field in ak.ops.fields(sample).items() if isinstance(field, ak.Mask)}
    sample = _declared(sample, {key: field.replace(fill=fill) for key, field in fields.items()})
    return _declared(A.sequence(sample, steps=steps), fields)


def _declared(sample: Sample, fields: dict) -> Sample:
    masks = ak.ops.values(sample, ak.Mask)
    changes = {key: ak.ops.declare(masks[key], field.replace(shape=None)) for key, field in fields.items()}
    return ak.ops.update(sample, changes)


@adapter
def cast_annotations(
    sample: Sample, *, masks: str | None = None, boxes: str | None = None, keypoints: str | None = None
) -> Sample:
    """Give each kind of annotation a dtype."""
    kinds = [(masks, ak.Mask), (masks, ak.Masks), (boxes, ak.Boxes), (boxes, ak.RotatedBoxes)]
    changes = {
        key: value.astype(dtype)
        for dtype, kind in [*kinds, (keypoints, ak.Keypoints)]
        for key, value in ak.ops.values(sample, kind).items()
        if dtype is not None and value.dtype != dtype
    }
    return ak.ops.update(sample, changes)


@adapter
def convert_box_format(sample: Sample, *, format: str) -> Sample:
    """`convert_boxes`, for a sample that may have none."""
    if ak.ops.values(sample, ak.RotatedBoxes):
        raise ak.ConfigError(
            f"rotated boxes come back in the format that they came in, and cannot be made {format}. "
            "Convert them before or after the pipeline."
        )
    if not ak.ops.values(sample, ak.Boxes):
        return sample
    if format not in BOX_FORMATS:
        raise ak.ConfigError(f"upright boxes cannot be made {format}. Choose from {', '.join(BOX_FORMATS)}.")
    return A.convert_boxes(sample, format=format)


@adapter
def clamp_keypoints(sample: Sample) -> Sample:
    """Bring each point to between 0 and the last row and column."""
    changes = {}
    for key, points in ak.ops.values(sample, ak.Keypoints).items():
        changes[key] = points.copy()
        changes[key][..., :2] = ak.ops.clip(points[..., :2], 0, _sides(sample, key) - 1).astype(points.dtype)
    return ak.ops.update(sample, changes)


@adapter
def sanitize_keypoints(sample: Sample, *, with_labels: bool = False) -> Sample:
    """Drop the objects that have a point outside the picture. Of K×2 points, drop those points.

    `with_labels` says that the per-object values have a row for each of those K.
    """
    for key, points in list(ak.ops.values(sample, ak.Keypoints).items())[:1]:
        inside = ((points[..., :2] >= 0) & (points[..., :2] < _sides(sample, key))).all(axis=-1)
        if points.ndim > 2:
            return ak.ops.take_objects(sample, keep=inside.all(axis=1))
        field = ak.ops.fields(sample)[key].replace(shape=(None, points.shape[1]))
        sample = ak.ops.take_objects(sample, keep=inside) if with_labels else sample
        sample = ak.ops.update(sample, {key: ak.ops.declare(points[inside], field, frame=sample)})
    return sample


def _sides(sample: Sample, key: str | int) -> Array:
    if ak.ops.fields(sample)[key].normalized:
        raise ak.ConfigError(f"torchvision's transforms of keypoints take pixels, but {key!r} is normalized.")
    return ak.ops.stack(ak.ops.size(sample)[::-1]).astype(np.float32)


@adapter
def require_label(sample: Sample) -> Sample:
    """Without it, a class under another name would stay as it is while the pictures mix."""
    if not ak.ops.values(sample, ak.Label):
        raise ak.ConfigError(
            "MixUp and CutMix need a label, and the sample has none. Call it 'label', or declare it, as in "
            "fields={'target': ak.Label()}."
        )
    return sample
