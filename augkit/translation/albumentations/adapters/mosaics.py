"""Albumentations' Mosaic, whose other pictures come with the sample."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any, Literal

import numpy as np

import augkit as ak
from augkit import augmentations as A
from augkit.augmentations.covering import on_canvas, pasted
from augkit.fields import Field, Grid
from augkit.ops.arguments import Array, Number, Sample
from augkit.parameters import Fill, Interpolation, PositiveInt, Share, Span
from augkit.translation.albumentations.adapters.labels import BOXES, ROW, column_key, points_of, table_key
from augkit.translation.albumentations.adapters.metadata import listed
from augkit.translation.kinds import KeypointRows
from augkit.translation.library import adapter

Pair = tuple[PositiveInt, PositiveInt]
KEYPOINTS = "keypoints"


@adapter
def grid_mosaic(
    sample: Sample,
    *,
    metadata: str,
    grid_yx: Pair,
    target_size: Pair,
    cell_shape: Pair,
    center_range: Span[Share],
    fit_mode: Literal["cover", "contain"],
    interpolation: Interpolation,
    fill: Fill,
    keypoints: tuple[str, bool] | None = None,
    keypoint_labels: tuple[str, ...] = (),
) -> Sample:
    """Lay the sample and items of `metadata` on a grid, and cut `target_size` out of that.

    The sample gets the cell that shows the most, and those for which no item is left. `keypoints` is the
    format of the items' keypoints, and whether their angles are degrees.
    """
    fields, items = ak.ops.fields(sample), listed(sample, metadata)
    keys = [key for key, field in fields.items() if field.per_object or not field.ignores_moves]
    riders = [table_key(KEYPOINTS), *keypoint_labels] if keypoints and KEYPOINTS in fields else []
    if ROW in keys or (KEYPOINTS in keys and not riders):
        raise ak.ConfigError("Mosaic takes one list of boxes, and keypoints only with keypoint_params.")
    own = {key: value for key, value in ak.ops.values(sample, Field).items() if key in (*keys, *riders)}
    canvas = [count * side for count, side in zip(grid_yx, cell_shape, strict=True)]
    starts = [
        ak.ops.minimum(ak.ops.floor((whole - side + 1) * ak.random.uniform(*center_range)), whole - side)
        for whole, side in zip(canvas, target_size, strict=True)
    ]
    corners = list(product(*(range(0, whole, side) for whole, side in zip(canvas, cell_shape, strict=True))))
    areas = [_shown(corner, cell_shape, starts, target_size) for corner in corners]
    seed, cells = ak.random.integers(0, 2**31), []
    shown = sum(area > 0 for area in areas)
    fit = A.resize_to_cover if fit_mode == "cover" else A.longest_side
    for place, (top, left) in enumerate(corners):
        rank = sum(
            other >= areas[place] if i < place else other > areas[place] for i, other in enumerate(areas)
        )
        item = _item(own, fields, KeypointRows(*keypoints) if keypoints else None, items, (seed, rank, shown))
        item = fit(item, size=cell_shape, interpolation=interpolation, antialias=False)
        item = A.crop(item, size=cell_shape, position="center", fill=fill)
        cells.append((item, top, left))
    placed = [on_canvas(*cell, (canvas[0], canvas[1]), fill) for cell in cells]
    result = placed[0]
    for item, top, left in cells[1:]:
        result = pasted(result, item, top=top, left=left)
    if any(fields[key].leading_axes(own[key].ndim) == ("objects",) for key in keys):
        result = ak.ops.join_objects(result, placed[1:])
    if riders:
        joined = {key: ak.ops.concatenate([one[key] for one in placed]) for key in (KEYPOINTS, *riders)}
        changes: dict[Any, Any] = {
            key: ak.ops.declare(x, fields[key], frame=result if key == KEYPOINTS else None)
            for key, x in joined.items()
        }
        result = ak.ops.update(result, changes)
    return ak.ops.update(sample, ak.ops.crop(result, top=starts[0], left=starts[1], size=target_size))


@grid_mosaic.check
def _grid_holds_the_target(grid_yx: Pair, cell_shape: Pair, target_size: Pair) -> None:
    if any(n * cell < side for n, cell, side in zip(grid_yx, cell_shape, target_size, strict=True)):
        raise ak.ConfigError(f"target_size {target_size} is larger than the grid. Give a larger cell_shape.")


def _shown(corner: Sequence[int], cell: Pair, starts: Sequence[Number], size: Pair) -> Number:
    rows, columns = (
        ak.ops.maximum(ak.ops.minimum(first + side, start + length) - ak.ops.maximum(first, start), 0)
        for first, side, start, length in zip(corner, cell, starts, size, strict=True)
    )
    return rows * columns


def _item(
    own: dict[Any, Array],
    fields: Mapping[Any, Field],
    points: KeypointRows | None,
    items: Array,
    draw: tuple[Number, Number, Number],
) -> Any:
    """A sample like `own`. Its values come back as plain numbers, since they lie in a frame of their own."""
    fixed = {key: 2 + fields[key].per_object if isinstance(fields[key], Grid) else 1 for key in own}
    returns = tuple(
        ak.Value(dtype=x.dtype, shape=(*[None] * fixed[key], *x.shape[fixed[key] :]))
        for key, x in own.items()
    )
    choose = partial(_chosen, keys=tuple(own), points=points)
    values = dict(zip(own, ak.custom_op(choose, returns=returns)(items, *draw, *own.values()), strict=True))
    image = ak.ops.declare(values["image"], fields["image"])
    is_placed = {key: not fields[key].ignores_moves for key in own}
    return {
        key: image
        if key == "image"
        else ak.ops.declare(x, fields[key], frame=image if is_placed[key] else None)
        for key, x in values.items()
    }


def _chosen(
    items: Sequence[Mapping[str, Any]],
    seed: int,
    rank: int,
    shown: int,
    *own: np.ndarray,
    keys: tuple,
    points: KeypointRows | None,
) -> tuple[np.ndarray, ...]:
    """`rank` is the cell's by the area that shows, among the `shown` cells that show any."""
    order = np.random.default_rng(seed).permutation(max(len(items), shown - 1))
    if not 0 < rank < shown or order[rank - 1] >= len(items):
        return own
    item, like = dict(items[order[rank - 1]]), dict(zip(keys, own, strict=True))
    if BOXES in like:
        extra = [key for key in keys if key in map(column_key, range(4, 4 + len(keys)))]
        table = _rows(item.get(BOXES), 4 + len(extra))
        item |= {BOXES: table[:, :4]} | dict(zip(extra, table[:, 4:].T, strict=True))
    if points and KEYPOINTS in like:
        table = _rows(item.get(KEYPOINTS), like[table_key(KEYPOINTS)].shape[1])
        item |= {
            KEYPOINTS: points_of(table, *item["image"].shape[:2], field=points),
            table_key(KEYPOINTS): table,
        }
    results = []
    for key, value in like.items():
        if item.get(key) is None and value.ndim > 1:
            raise ValueError(f"an item of the mosaic has no {key!r}, which the sample has")
        found = np.asarray(item.get(key, ()))
        if found.size and found.dtype.kind in "USO" and value.dtype != object:
            raise ValueError(
                f"{key!r} holds names in an item, but not in the sample; give it as an array of objects"
            )
        results.append(found.astype(value.dtype))
    return tuple(results)


def _rows(given: Any, columns: int) -> np.ndarray:
    table = np.zeros((0, columns)) if given is None or not len(given) else np.asarray(given, np.float64)
    if table.shape[1:] != (columns,):
        raise ValueError(
            f"an item of the mosaic has rows of {table.shape[1:]} numbers, but the sample has {columns}"
        )
    return table
