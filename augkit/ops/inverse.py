"""Mapping a model's predictions back to the source images."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from augkit import fields as kinds
from augkit.errors import ConfigError, DataError, TraceError, check_choice
from augkit.fields import DEFAULT_FIELDS, Field
from augkit.fields.forms import Key, in_form, items_in, name_of
from augkit.fields.inference import declarations, declared_for, form_with
from augkit.fields.points import WayBack
from augkit.fields.scene import Measured
from augkit.ops.arrays import declare
from augkit.ops.dispatch import apply, type_of
from augkit.ops.frames import TRANSFORM_SIZE, transform_p
from augkit.ops.geometry import warp
from augkit.ops.predictions import as_arrays, is_torch, like_given
from augkit.ops.samples import frame_of, typed_items


class Way(NamedTuple):
    """One sample's way back. Sizes are (height, width); `canvas` is the image with its batch's padding."""

    matrix: np.ndarray  # from the augmented image's pixels to the source's
    source: tuple[int, int]
    image: tuple[int, int]
    canvas: tuple[int, int]


def transform_of(x: Any) -> Any:
    """How a value, or a sample's image, has moved since its source: 13 numbers, which `ak.undo` takes.

    They are the 3×3 matrix from the source's pixel coordinates to the present ones, row by row, then the
    source's height and width, then the present height and width.
    """
    if (value := frame_of(typed_items(x))) is None:
        raise TraceError("the sample has no image whose transform could be recorded")
    if any(type_of(item).is_stack for item in typed_items(x).values()):
        raise TraceError("stacked views have moved in different ways; give each view a name of its own")
    return apply(transform_p, value)


def undo(predictions: Any, transform: Any, fields: Any = None, *, relative_to: str = "batch") -> Any:
    """Map masks, rasters, boxes and points from augmented images back to their sources. No row is dropped.

    `transform` is what `A.record_transform()` added, of one sample or of a batch. `predictions` is a dict,
    a tuple or one value, with `fields` in the same form; a dict's usual names need none. For a batch, each
    value has the batch's axis first or is a list. Pixels then come back as lists, as sources differ in size.
    A batch may also be a list with a dict for each sample, as torchvision's detectors return it.

    Pixels may be at the image's size, padded as its batch is, or smaller by a model's stride. Normalized
    coordinates are shares of the padded image, or with `relative_to="image"` of their own; they come back
    as shares of the source. Boxes are clipped to the source. Rows past a Count, and other fields, stay as
    they are. Tensors of torch and TensorFlow come back as such, and channels that were first stay first.
    """
    check_choice("relative_to", relative_to, ("batch", "image"))
    transform = as_arrays(transform)
    ways, is_batch = _ways(np.asarray(transform)), np.ndim(transform) == 2
    if (
        is_batch
        and isinstance(predictions, list)
        and predictions
        and all(isinstance(one, Mapping) for one in predictions)
    ):
        columns = undo(
            {name: [one[name] for one in predictions] for name in predictions[0]},
            transform,
            fields,
            relative_to=relative_to,
        )
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    form = "bare" if isinstance(fields, Field) else form_with(predictions, _given(fields))
    originals = items_in(predictions, form)
    items = {key: as_arrays(value) for key, value in originals.items()}
    undone = {}
    declared = _fields(items, form, fields, is_batch)
    counts = [np.ravel(items[key]) for key, field in declared.items() if isinstance(field, kinds.Count)]
    for key, field in declared.items():
        if field.ignores_moves:
            continue
        if not isinstance(field, kinds.Grid | kinds.Points):
            raise ConfigError(
                f"undo cannot map {key!r} back, as {type(field).__name__} does not say how it moves."
            )
        given, results = items[key] if is_batch else [items[key]], []
        if len(given) != len(ways):
            raise DataError(f"there are {len(given)} predictions for {len(ways)} transforms", field=key)
        own_ways = [way._replace(canvas=way.image) for way in ways] if _are_ragged(given, field) else ways
        for position, (value, way) in enumerate(zip(given, own_ways, strict=True)):
            count = int(counts[0][position]) if counts else None
            try:
                results.append(_undo_value(value, field, way, count, relative_to, is_torch(originals[key])))
            except DataError as error:
                raise DataError(error.reason, field=key, index=position if is_batch else None) from None
        stays_stacked = (
            not isinstance(given, list | tuple) and isinstance(field, kinds.Points) and len(results)
        )
        result = results[0] if not is_batch else np.stack(results) if stays_stacked else results
        undone[key] = like_given(result, originals[key])
    return in_form(originals | undone, form)


def _are_ragged(values: Any, field: Field) -> bool:
    """Whether they are pictures of several sizes, which no batch has padded."""
    if not isinstance(field, kinds.Grid) or not isinstance(values, list | tuple):
        return False
    shapes = [np.shape(value)[-2:] if field.per_object else np.shape(value) for value in values]
    return len({shape for shape in shapes if 0 not in shape}) > 1


def _ways(transform: np.ndarray) -> list[Way]:
    if transform.ndim not in (1, 2) or transform.shape[-1] != TRANSFORM_SIZE or transform.dtype.kind != "f":
        raise DataError(
            f"a transform is {TRANSFORM_SIZE} floats a sample, not {transform.dtype}{transform.shape}; "
            "pass the field that A.record_transform() adds"
        )
    rows = transform.reshape(-1, TRANSFORM_SIZE).astype(np.float64)
    matrices = rows[:, :9].reshape(-1, 3, 3)
    if not np.isfinite(rows).all() or (rows[:, 9:] < 1).any() or not np.linalg.det(matrices).all():
        raise DataError("this transform has no inverse; pass it just as A.record_transform() made it")
    sizes = np.rint(rows[:, 9:]).astype(int).tolist()
    canvas = (max((size[2] for size in sizes), default=0), max((size[3] for size in sizes), default=0))
    inverses = np.linalg.inv(matrices)
    return [Way(back, (a, b), (c, d), canvas) for back, (a, b, c, d) in zip(inverses, sizes, strict=True)]


def _given(fields: Any) -> dict[Key, Field]:
    return declarations(fields if isinstance(fields, Mapping | list | tuple | None) else [fields])


def _fields(items: dict[Key, Any], form: str, fields: Any, is_batch: bool) -> dict[Key, Field]:
    given = _given(fields)
    if not all(isinstance(field, Field) for field in given.values()):
        raise ConfigError(f"fields must hold fields such as ak.Boxes(), not {fields!r}.")
    if form in ("list", "tuple", "bare") and (isinstance(fields, Mapping) or len(given) != len(items)):
        raise ConfigError("undo needs a field for each prediction: fields=ak.Mask(), or [ak.Boxes(), ...].")
    found = {key: declared_for(key, given, form) or DEFAULT_FIELDS.get(name_of(key, form)) for key in items}
    known = {key: field for key, field in found.items() if field is not None}
    # Scores and ids need no declaration: whatever is spatial has at least rows and columns.
    for key, value in items.items():
        if key not in known and _rank(value) > 1 + is_batch:
            raise ConfigError(
                f"undo does not know what {key!r} is. Declare it, as in fields={{{key!r}: ak.Boxes()}}, "
                "or as ak.Value() to pass it through."
            )
    return known


def _rank(value: Any) -> int:
    return 1 + max(map(_rank, value), default=0) if isinstance(value, list | tuple) else np.ndim(value)


def _undo_value(
    value: Any, field: Field, way: Way, count: int | None, relative_to: str, from_torch: bool
) -> Any:
    if not isinstance(field, kinds.Points):
        array = np.asarray(value)
        if field.per_object and array.shape == (0, 0, 0):  # a ragged tensor's empty row has no size
            return np.zeros((0, *way.source), array.dtype)
        if field.per_object and array.ndim == 4 and array.shape[1] == 1:  # as Mask R-CNN gives them
            return _undo_pixels(array[:, 0], field, way)[:, None]
        if not field.per_object and array.ndim == 3 and _has_channels_first(array.shape, way, from_torch):
            return np.moveaxis(_undo_pixels(np.moveaxis(array, 0, -1), field, way), -1, 0)
        return _undo_pixels(array, field, way)
    frame = way.canvas if relative_to == "batch" else way.image
    back = WayBack(way.matrix, frame[::-1], way.source[::-1])
    if field.usual[0] == "object":
        return field.undone(value, back)
    array = np.asarray(value)
    if not array.size:
        return array.copy()
    if field.expected("float64", array.shape):
        raise _wrong_shape(array, field)
    field.check_result(array)
    result = array.astype(array.dtype if array.dtype.kind == "f" else np.float32)
    rows = slice(count if field.leading_axes(array.ndim) else None)
    result[rows] = field.undone(array[rows].astype(np.float64), back)
    return result


def _wrong_shape(array: np.ndarray, field: Field) -> DataError:
    return DataError(f"the shape {array.shape} is not that of one sample's {type(field).__name__}")


def _undo_pixels(array: np.ndarray, field: Field, way: Way) -> np.ndarray:
    axis = 1 if field.per_object else 0
    if field.expected("float32", array.shape) or 0 in array.shape[axis:]:
        raise _wrong_shape(array, field)
    stride = _stride((array.shape[axis], array.shape[axis + 1]), way)
    rows, columns = (int(np.ceil(side / step - 1e-6)) for side, step in zip(way.image, stride, strict=True))
    if array.dtype == np.float64 and isinstance(field, kinds.Grid) and field.continuous:
        array = array.astype(np.float32)
    pixels = declare(array[(slice(None),) * axis + (slice(rows), slice(columns))], field.replace(shape=None))
    matrix = way.matrix @ np.diag([stride[1], stride[0], 1])
    if not isinstance(field, kinds.Raster) or isinstance(field, Measured):
        return np.asarray(warp(pixels, matrix=matrix, size=way.source))
    # A constant border would fade the outermost predictions into the fill.
    result = np.array(warp(pixels, matrix=matrix, size=way.source, border="edge"))
    whole = declare(np.ones(np.shape(pixels)[:2], bool), kinds.Mask())
    result[~np.asarray(warp(whole, matrix=matrix, size=way.source))] = field.fill
    return result


def _has_channels_first(shape: tuple[int, ...], way: Way, from_torch: bool) -> bool:
    """By which two axes fit the image better. Where both fit alike, by the library's custom."""
    first, last = _fit((shape[1], shape[2]), way), _fit((shape[0], shape[1]), way)
    return from_torch if first == last else first > last


def _fit(size: tuple[int, int], way: Way) -> int:
    """3 for the image's size, 2 for a smaller one of its shape, 1 for a padded one, and else 0."""
    if size in (way.image, way.canvas):
        return 3
    try:
        return 0 if 0 in size else 1 if _stride(size, way) == (1, 1) else 2
    except DataError:
        return 0


def _stride(size: tuple[int, int], way: Way) -> tuple[float, float]:
    """How many of the image's pixels one of the prediction's spans, down and across."""
    if size in (way.image, way.canvas):
        return 1.0, 1.0
    (height, width), (rows, columns) = way.canvas, size
    # A model rounds the sides of its output, so each may be one off the exact ratio.
    keeps_shape = abs(height * columns - width * rows) < height + width
    if rows <= height and columns <= width and keeps_shape:
        return height / rows, width / columns
    is_enlarged = rows * width == columns * height and rows % height == 0
    if rows >= height and columns >= width and not is_enlarged:
        return 1.0, 1.0  # one sample out of a padded batch
    raise DataError(
        f"it is unclear how {rows}×{columns} predictions lie on a {height}×{width} image; "
        "crop or resize them to the image's size, or undo their whole batch at once"
    )
