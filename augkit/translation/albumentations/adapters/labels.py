"""Albumentations' boxes, keypoints, labels and masks as augkit's fields, and back.

Between `opened` and `closed`, all tables of boxes are one Boxes field under "bboxes". Their other columns and
the label fields are per-object values. Keypoints are K×3 under their own names, and their tables wait beside.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np

import augkit as ak
from augkit import augmentations as A
from augkit.fields import Field
from augkit.ops.arguments import Array, Sample
from augkit.parameters import NonNegative, Share, Steps
from augkit.translation.albumentations.adapters.masks import has_outlines, redeclared
from augkit.translation.kinds import BoxRows, KeypointRows, MaskStack
from augkit.translation.library import adapter

BOXES, ROW = "bboxes", "bboxes row"
ANY_SHARE = 1e-6  # of a box: one that holes hide altogether leaves
SLACK = 1e-5  # for what rounding does to a box: this share of the frame, or ten times as many pixels


def column_key(column: int) -> str:
    return f"bboxes column {column}"


def table_key(key: str | int) -> str:
    return f"{key} table"


@dataclass(frozen=True)
class Options:
    """What BboxParams and KeypointParams say, beside the formats, which the fields have."""

    box_labels: tuple[str, ...] = ()
    keypoint_labels: tuple[str, ...] = ()
    min_visibility: float = 0.0
    clip: bool = False
    filter_invalid_bboxes: bool = False
    remove_invisible: bool = False


@adapter
def with_labels(
    sample: Sample,
    *,
    steps: Steps,
    box_labels: tuple[str, ...] = (),
    keypoint_labels: tuple[str, ...] = (),
    min_visibility: Share = 0.0,
    min_area: NonNegative = 0.0,
    min_width: NonNegative = 0.0,
    min_height: NonNegative = 0.0,
    max_accept_ratio: NonNegative | None = None,
    clip: bool = False,
    filter_invalid_bboxes: bool = False,
    remove_invisible: bool = False,
) -> Sample:
    """Apply `steps` to a sample in Albumentations' form, as a Compose with these parameters does."""
    options = Options(
        box_labels, keypoint_labels, min_visibility, clip, filter_invalid_bboxes, remove_invisible
    )
    result = A.sequence(opened(sample, options), steps=steps)
    result = _within_limits(result, min_area, min_width, min_height, max_accept_ratio)
    return closed(result, sample, options)


@adapter
def filter_boxes(
    sample: Sample,
    *,
    min_area: NonNegative = 0.0,
    min_width: NonNegative = 0.0,
    min_height: NonNegative = 0.0,
    max_accept_ratio: NonNegative | None = None,
) -> Sample:
    """Drop the boxes that miss a limit or their `min_visible` now. Those that stay count as whole again."""
    sample = _within_limits(sample, min_area, min_width, min_height, max_accept_ratio)
    for key, boxes in list(ak.ops.values(sample, ak.Boxes).items())[:1]:
        sample = ak.ops.update(sample, {key: ak.ops.with_corners(boxes, ak.ops.box_corners(boxes))})
    return sample


def _within_limits(sample: Sample, area: float, width: float, height: float, ratio: float | None) -> Sample:
    if not ak.ops.values(sample, ak.Boxes):
        return sample
    sample = ak.ops.fit_boxes(sample)
    if not (area or width or height or ratio):
        return sample
    corners = ak.ops.box_corners(next(iter(ak.ops.values(sample, ak.Boxes).values())))
    sides = corners[:, 2:] - corners[:, :2] + 10 * SLACK
    stays = (sides >= np.array([width, height])).all(axis=1) & (sides[:, 0] * sides[:, 1] >= area)
    if ratio:
        stays = stays & (sides.max(axis=1) <= sides.min(axis=1) * ratio + 20 * SLACK * ratio)
    return ak.ops.take_objects(sample, keep=stays)


def opened(sample: Sample, options: Options) -> Sample:
    fields, changes = ak.ops.fields(sample), dict[str | int, Field]()
    for key, value in ak.ops.values(sample, ak.Image, ak.Masks, ak.Boxes).items():
        if fields[key] == ak.Image() and value.ndim == 3 and value.shape[2] == 4:
            changes[key] = ak.Image("bands")
        elif isinstance(fields[key], ak.Masks) and not has_outlines(sample):
            changes[key] = MaskStack()
        elif isinstance(fields[key], ak.Boxes) and options.min_visibility:
            changes[key] = fields[key].replace(min_visible=options.min_visibility)
    sample = redeclared(sample, changes)
    return _with_open_keypoints(_with_open_boxes(sample, options), options)


def closed(sample: Sample, given: Sample, options: Options) -> Sample:
    """`given` is the sample as it was before `opened`."""
    return _with_closed_keypoints(_with_closed_boxes(sample, given, options), given, options)


def _labels(sample: Sample, names: tuple[str, ...], rows: Array | None, of: str) -> dict[str, Array]:
    values = ak.ops.values(sample, Field)
    for name in names:
        if rows is None:
            break
        if name not in values or not getattr(values[name], "ndim", 0):
            raise ak.ConfigError(f"label_fields names {name!r}, so the sample needs a list of that name.")
        message = f"{name!r} has {{}} labels for {{}} {of}; give one for each"
        ak.ops.require(values[name].shape[0] == rows.shape[0], message, values[name].shape[0], rows.shape[0])
    return {name: values[name] for name in names if name in values}


def _with_open_boxes(sample: Sample, options: Options) -> Sample:
    tables, changes = ak.ops.values(sample, BoxRows), dict[str | int, Any]()
    if len(tables) > 1:  # the labels and the other columns wait, and are looked up by the rows that stay
        _labels(sample, options.box_labels, tables.get(BOXES), "boxes")
        rows = ak.ops.concatenate([table[:, :4].astype("float64") for table in tables.values()])
        changes = dict.fromkeys(tables) | {ROW: ak.ops.declare(ak.ops.arange(rows.shape[0]), ak.PerObject())}
    else:
        rows = cast(Any, next(iter(tables.values()), None))
        columns = {column_key(i): rows[:, i] for i in range(4, rows.shape[1])} if tables else {}
        labels = _labels(sample, options.box_labels, rows, "boxes") if tables or has_outlines(sample) else {}
        changes = dict.fromkeys(tables) | {
            k: ak.ops.declare(x, ak.PerObject()) for k, x in (columns | labels).items()
        }
    if not tables:
        return ak.ops.update(sample, changes) if changes else sample
    if has_outlines(sample):
        raise ak.ConfigError(
            f"the sample has {BOXES!r} beside other boxes or polygons. Give it only one of them."
        )
    field = cast(BoxRows, ak.ops.fields(sample)[next(iter(tables))]).boxes(
        max(options.min_visibility, ANY_SHARE)
    )
    numbers = ak.ops.declare(rows, ak.Value())[:, :4]
    numbers = numbers if numbers.dtype.kind == "f" else numbers.astype("float32")
    sample = ak.ops.update(sample, changes | {BOXES: ak.ops.declare(numbers, field, frame=sample)})
    return _with_valid_boxes(sample, numbers, field, options)


def _with_valid_boxes(sample: Sample, numbers: Array, field: ak.Boxes, options: Options) -> Sample:
    """The numbers are judged as they were given, since a Boxes field clips them when it is read."""
    first, second = numbers[:, :2], numbers[:, 2:]
    starts = first - second / 2 if field.format == "cxcywh" else first
    ends = second if field.format == "xyxy" else starts + second
    frame = ak.ops.stack(ak.ops.size(sample)[::-1])
    limit, clips = 1.0 if field.normalized else frame, options.clip or options.filter_invalid_bboxes
    if clips:
        starts, ends = ak.ops.clip(starts / limit, 0, 1) * frame, ak.ops.clip(ends / limit, 0, 1) * frame
    else:
        message = "a box sticks out of the image. Check the format, or set clip=True in bbox_params"
        ak.ops.require(((starts >= -SLACK * limit) & (ends <= (1 + SLACK) * limit)).all(), message)
    if not options.filter_invalid_bboxes:
        remedy = "Check the format, or set filter_invalid_bboxes=True in bbox_params"
        ak.ops.require((ends > starts).all(), f"a box has no area, or ends before it starts. {remedy}")
    if not clips:
        return sample
    corners = ak.ops.concatenate([starts, ak.ops.maximum(starts, ends)], axis=1)
    boxes = ak.ops.with_corners(ak.ops.values(sample, ak.Boxes)[BOXES], corners)
    return ak.ops.fit_boxes(ak.ops.update(sample, {BOXES: boxes}))


def _with_closed_boxes(sample: Sample, given: Sample, options: Options) -> Sample:
    tables, values = ak.ops.values(given, BoxRows), ak.ops.values(sample, Field)
    if not tables:
        return sample
    boxes, field = values[BOXES], cast(BoxRows, ak.ops.fields(given)[next(iter(tables))])
    changes: dict[str | int, Any] = {BOXES: None}
    if len(tables) == 1:
        ((key, table),) = tables.items()
        names = [column_key(i) for i in range(4, table.shape[1])]
        if names:
            rows = ak.ops.concatenate([boxes, *(values[name][:, None] for name in names)], axis=1)
            changes[key] = ak.ops.declare(rows.astype(boxes.dtype), field.replace(objects=True), frame=sample)
        else:
            changes[key] = ak.ops.declare(boxes, field.boxes())
        return ak.ops.update(sample, changes | dict.fromkeys(names))
    start, plain = 0, ak.ops.declare(boxes, ak.Value())
    for key, table in tables.items():
        places = ak.ops.declare(values[ROW], ak.Value()) - start
        own = (places >= 0) & (places < table.shape[0])
        rows = ak.ops.concatenate([plain[own], table[places[own]][:, 4:]], axis=1)
        changes[key] = ak.ops.declare(rows.astype("float32"), field, frame=sample)
        if key == BOXES:
            changes |= {
                name: ak.ops.declare(values[name][places[own]], ak.Value()) for name in options.box_labels
            }
        start = start + table.shape[0]
    return ak.ops.update(sample, changes | {ROW: None})


def points_of(table: np.ndarray, height: int, width: int, *, field: KeypointRows) -> np.ndarray:
    """A keypoint in the last half of the last pixel is beyond the frame's edge here, but not there."""
    xy, size = field.to_points(table.astype(np.float64)), np.array([width, height])
    xy -= np.where((xy[:, :1] > size) & (xy[:, :1] < size + 0.5), xy[:, :1] - size, 0)
    return np.c_[xy.reshape(-1, 2), np.ones(xy.size // 2)]


def _table_of(points: np.ndarray, table: np.ndarray, *, field: KeypointRows, removes: bool) -> tuple:
    """The keypoints that stay, and which rows those were."""
    points = points.reshape(len(table), field.points_each, 3)
    kept = np.flatnonzero(points[:, 0, 2] > 0) if removes else np.arange(len(table))
    rows = field.from_points(points[kept, :, :2], table[kept])
    if removes:
        rows[:, :2] = rows[:, :2].clip(0)  # in the first half of the first pixel
    return rows.astype(np.float64 if table.dtype == np.float64 else np.float32), kept


def _with_open_keypoints(sample: Sample, options: Options) -> Sample:
    fields, tables, changes = ak.ops.fields(sample), ak.ops.values(sample, KeypointRows), dict[Any, Any]()
    _labels(sample, options.keypoint_labels, tables.get("keypoints"), "keypoints")
    for key, table in tables.items():
        plain, returns = ak.ops.declare(table, ak.Value()), ak.Value(dtype="float64", shape=(None, 3))
        points = ak.custom_op(partial(points_of, field=cast(KeypointRows, fields[key])), returns=returns)(
            plain, *ak.ops.size(sample)
        )
        changes |= {key: ak.ops.declare(points, ak.Keypoints(), frame=sample), table_key(key): plain}
    return ak.ops.update(sample, changes) if changes else sample


def _with_closed_keypoints(sample: Sample, given: Sample, options: Options) -> Sample:
    fields, values, changes = ak.ops.fields(given), ak.ops.values(sample, Field), dict[Any, Any]()
    for key, table in ak.ops.values(given, KeypointRows).items():
        dtype = "float64" if table.dtype == np.float64 else "float32"
        returns = ak.Value(dtype=dtype, shape=(None, table.shape[1])), ak.Value(dtype="int64", shape=(None,))
        read = partial(_table_of, field=cast(KeypointRows, fields[key]), removes=options.remove_invisible)
        rows, kept = ak.custom_op(read, returns=returns)(values[key], values[table_key(key)])
        changes |= {key: ak.ops.declare(rows, fields[key], frame=sample), table_key(key): None}
        if key == "keypoints":
            changes |= {
                name: ak.ops.declare(values[name][kept], ak.Value()) for name in options.keypoint_labels
            }
    return ak.ops.update(sample, changes) if changes else sample
