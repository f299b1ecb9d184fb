"""Steps that put annotations into the form that a loss or an evaluation takes."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, Literal, cast

import numpy as np

import augkit as ak
from augkit.augmentations.covering import is_solid, rectangle, with_box_corners
from augkit.augmentations.finding import first_of, object_corners, object_keypoints, sides_of
from augkit.fields.forms import items_of, name_of
from augkit.parameters import NonNegative, NonNegativeInt, Share
from augkit.steps import augmentation
from augkit.steps.building import PositiveInt
from augkit.steps.validation import Range

__all__ = [
    "boxes_from_masks",
    "convert_boxes",
    "detection_targets",
    "filter_objects",
    "masks_from_polygons",
    "one_hot",
    "pad_objects",
    "record_transform",
    "reduce_zero_label",
]


@augmentation
def convert_boxes(
    sample: Any,
    *,
    format: Literal["xyxy", "xywh", "cxcywh", "yxyx"] | None = None,
    normalized: bool | None = None,
    relative_to: Literal["batch", "image"] = "batch",
) -> Any:
    """Return boxes in another `format`, in pixels or `normalized`. With neither named, as normalized cxcywh.

    In a padded batch, normalized boxes are shares of the padded image. With `relative_to="image"` they stay
    shares of their own image, as DETR has them.
    """
    if format is None and normalized is None:
        format, normalized = "cxcywh", True
    first_of(sample, ak.Boxes, "convert_boxes")
    sample = ak.ops.fit_boxes(sample)
    convert = partial(ak.ops.convert_boxes, format=format, normalized=normalized, relative_to=relative_to)
    return ak.ops.update(sample, {key: convert(x) for key, x in ak.ops.values(sample, ak.Boxes).items()})


@augmentation
def one_hot(sample: Any, *, num_classes: PositiveInt = 1000, smoothing: Share = 0.0) -> Any:
    """Return the label as float32 weights over `num_classes`, with the share `smoothing` spread over all.

    A label that is weights already, as after `mixup`, is only smoothed.
    """
    first_of(sample, ak.Label, "one_hot")
    weigh = partial(ak.ops.mix_labels, shares=[1.0], num_classes=num_classes, smoothing=smoothing)
    return ak.ops.update(sample, {key: weigh([x]) for key, x in ak.ops.values(sample, ak.Label).items()})


@augmentation
def reduce_zero_label(sample: Any, *, ignore_index: PositiveInt = 255) -> Any:
    """In semantic masks, turn class 0 into `ignore_index` and count the others from 0, as ADE20K needs.

    Put it before any step that pads, and declare the mask as `ak.Mask(fill=255)`. Its `flip_pairs` name the
    classes as the source has them, and are counted anew with them.
    """
    first_of(sample, ak.Mask, "reduce_zero_label")
    changes = {}
    for key, mask in ak.ops.values(sample, ak.Mask).items():
        if mask.dtype.kind not in "iu" or ignore_index > np.iinfo(mask.dtype).max:
            raise ak.ConfigError(f"{key!r} is {mask.dtype}, so it cannot hold classes up to {ignore_index}.")
        changes[key] = ak.ops.where((mask == 0) | (mask == ignore_index), ignore_index, mask - 1)
        if (field := cast(ak.Mask, ak.ops.fields(sample)[key])).flip_pairs:
            if any(0 in pair for pair in field.flip_pairs):
                raise ak.ConfigError(f"{key!r} has class 0 in flip_pairs, but that class is to be ignored.")
            pairs = [(first - 1, second - 1) for first, second in field.flip_pairs]
            changes[key] = ak.ops.declare(changes[key], field.replace(flip_pairs=pairs))
    return ak.ops.update(sample, changes)


@augmentation
def boxes_from_masks(sample: Any) -> Any:
    """Make each box tight around its object's mask. Objects with an empty mask leave.

    A sample without boxes gains `boxes`, as float32 xyxy pixels.
    """
    corners = ak.ops.mask_corners(first_of(sample, ak.Masks, "boxes_from_masks"))
    if ak.ops.values(sample, ak.Boxes):
        sample = with_box_corners(sample, corners)
    else:
        boxes = ak.ops.declare(corners, ak.Boxes(dtype="float32"), frame=sample)
        sample = ak.ops.update(sample, {_unused_name(sample, "boxes"): boxes})
    return ak.ops.take_objects(sample, keep=is_solid(corners))


@augmentation
def masks_from_polygons(sample: Any, *, keep_polygons: bool = False) -> Any:
    """Draw each object's polygons as a uint8 mask of 0 and 1, into the sample's Masks field or a new `masks`.

    In a tuple, the masks take the polygons' place. Put this after the steps that move things: polygons cost
    less to move than masks, and lose no detail.
    """
    sample = ak.ops.fit_boxes(sample)
    polygons = first_of(sample, ak.Polygons, "masks_from_polygons")
    old, present = next(iter(ak.ops.values(sample, ak.Polygons))), list(ak.ops.values(sample, ak.Masks))
    in_place = isinstance(old, int) and not keep_polygons
    new = present[0] if present else old if in_place else _unused_name(sample, "masks")
    changes = {} if keep_polygons else {old: None}
    return ak.ops.update(sample, changes | {new: ak.ops.rasterize(polygons, frame=sample)})


@augmentation
def filter_objects(
    sample: Any,
    *,
    min_size: NonNegative = 2.0,
    min_area: NonNegative = 0.0,
    max_aspect_ratio: Annotated[float, Range(1)] | None = None,
    min_keypoints: NonNegativeInt = 0,
    keep: Mapping[Any, float | tuple[float, ...]] | None = None,
) -> Any:
    """Drop the objects whose box has a side under `min_size` or an area under `min_area`, in pixels.

    Also dropped are those that are thinner than `max_aspect_ratio`, or have fewer than `min_keypoints`
    visible. `keep` maps per-object fields to the values that may stay, as in `{"iscrowd": 0, "labels": [1,
    3]}`. Without boxes, the masks are measured, or else the bounds of rotated boxes.
    """
    sample = ak.ops.fit_boxes(sample)
    if ak.ops.values(sample, ak.Masks) and not ak.ops.values(sample, ak.Boxes):
        widths, heights = sides_of(ak.ops.mask_corners(first_of(sample, ak.Masks, "filter_objects")))
    else:
        widths, heights = sides_of(object_corners(sample, "filter_objects"))
    short, long = ak.ops.minimum(widths, heights), ak.ops.maximum(widths, heights)
    stays = (short >= min_size) & (short * long >= min_area)
    if max_aspect_ratio is not None:
        stays = stays & (long <= short * max_aspect_ratio)
    if not isinstance(min_keypoints, int) or min_keypoints:
        if not (keypoints := object_keypoints(sample)):
            raise ak.ConfigError("filter_objects' min_keypoints needs per-object keypoints (N×K×2 or N×K×3).")
        stays = stays & (keypoints[0][1].sum(axis=1) >= min_keypoints)
    columns = {key: value for key, value in ak.ops.values(sample, ak.PerObject).items() if value.ndim == 1}
    columns = {name_of(key): value for key, value in columns.items()} | columns
    for key, allowed in (keep or {}).items():
        if key not in columns:
            raise ak.ConfigError(f"filter_objects' keep names {key!r}, but can test only {list(columns)}.")
        stays = stays & (columns[key][:, None] == np.atleast_1d(allowed)).any(axis=1)
    return ak.ops.take_objects(sample, keep=stays)


@augmentation
def detection_targets(
    sample: Any,
    *,
    model: Literal["torchvision", "detr"] = "torchvision",
    class_ids: tuple[NonNegativeInt, ...] | None = None,
    crowds: bool = False,
) -> Any:
    """Give a sample the names, units and dtypes that a family of detectors takes. It comes last.

    For `"torchvision"`: `image` as floats from 0 to 1, `boxes` as xyxy pixels, and `labels` counted from 1,
    as 0 is the background. For `"detr"`, the DETR family of `transformers`: `pixel_values`, `pixel_mask`,
    `boxes` as cxcywh in shares of their own image, and `class_labels`. `masks` become uint8. With
    `class_ids`, such as a COCO source's `category_ids`, label i becomes `class_ids[i]`. Objects that
    `iscrowd` marks leave, unless `crowds` is set. The result is a flat dict, with all other values too.
    """
    first_of(sample, ak.Image, "detection_targets")
    first_of(sample, ak.Boxes, "detection_targets")
    sample, for_detr = ak.ops.fit_boxes(sample), model == "detr"
    for key, marks in ak.ops.values(sample, ak.PerObject).items():
        if name_of(key) == "iscrowd" and not crowds:
            sample = ak.ops.take_objects(sample, keep=marks == 0)
    (image_key, image), *_ = ak.ops.values(sample, ak.Image).items()
    (boxes_key, boxes), *_ = ak.ops.values(sample, ak.Boxes).items()
    labels_key = _class_key(sample)
    image, labels = ak.ops.to_dtype(image, dtype="float32"), items_of(sample)[labels_key].astype("int64")
    ak.ops.require((labels >= 0).all(), "a label is negative; classes count from 0")
    if class_ids is not None:
        ak.ops.require((labels < len(class_ids)).all(), "a label is beyond the {} class_ids", len(class_ids))
        labels = ak.ops.declare(ak.ops.stack(class_ids)[labels], ak.PerObject())
    elif not for_detr:
        labels = labels + 1
    if for_detr:
        boxes = ak.ops.convert_boxes(boxes, format="cxcywh", normalized=True, relative_to="image")
        size = ak.ops.size(image)
        real = ak.ops.declare(rectangle(size, 0, 0, size).astype("uint8"), ak.Mask(), frame=image)
        results = {"pixel_values": image, "pixel_mask": real, "class_labels": labels}
    else:
        boxes = ak.ops.convert_boxes(boxes, format="xyxy", normalized=False)
        results = {"image": image, "labels": labels}
    results["boxes"], taken = boxes.astype("float32"), [image_key, boxes_key, labels_key]
    for key, masks in list(ak.ops.values(sample, ak.Masks).items())[:1]:
        results["masks"] = masks if masks.dtype == np.uint8 else (masks != 0).astype("uint8")
        taken.append(key)
    for key, value in items_of(sample).items():
        if key not in taken:
            name = name_of(key) if isinstance(name_of(key), str) else f"value_{key}"
            if name in results:
                raise ak.ConfigError(
                    f"detection_targets would give two values called {name!r}; rename {key!r}."
                )
            results[name] = value
    return results


@detection_targets.check
def _background_is_free(model: str, class_ids: tuple[int, ...] | None) -> None:
    if model == "torchvision" and class_ids is not None and 0 in class_ids:
        raise ak.ConfigError(
            "class_ids holds 0, which torchvision takes for the background. Leave class_ids out."
        )


def _class_key(sample: Any) -> Any:
    columns = ak.ops.values(sample, ak.PerObject)
    keys = [key for key, column in columns.items() if column.ndim == 1 and name_of(key) != "iscrowd"]
    chosen = [key for key in keys if name_of(key) == "labels"] or keys
    if len(chosen) != 1:
        raise ak.ConfigError(
            f"detection_targets cannot tell which of the per-object fields {keys} holds the classes. "
            "Call that one 'labels'."
        )
    return chosen[0]


@augmentation
def pad_objects(sample: Any, *, max_objects: PositiveInt = 100, truncate: bool = False) -> Any:
    """Pad every per-object field to `max_objects` rows, for static shapes. It must come after all that moves.

    Labels are padded with -1 and the rest with 0. `num_objects` tells how many rows are real. More objects
    are an error, unless `truncate` drops the last ones.
    """
    return ak.ops.pad_objects(sample, count=max_objects, truncate=truncate)


@augmentation
def record_transform(sample: Any) -> Any:
    """Add the field `transform`, with which `ak.undo` maps predictions back to the source image.

    It must come after all that moves. A bare image becomes a dict; a tuple gets it at its end.
    """
    return ak.ops.update(sample, {_unused_name(sample, "transform"): ak.ops.transform_of(sample)})


@convert_boxes.check
@one_hot.check
@reduce_zero_label.check
@masks_from_polygons.check
@detection_targets.check
@pad_objects.check
@record_transform.check
def _for_all_samples_or_none(p: float) -> None:
    if 0 < p < 1:
        raise ak.ConfigError(f"p must be 0 or 1, not {p}: this step changes what the sample's values mean.")


def _unused_name(sample: Any, name: str) -> str:
    if name in ak.ops.fields(sample):
        raise ak.ConfigError(f"the sample has a field called {name!r} already; rename or remove it.")
    return name
