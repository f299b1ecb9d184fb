"""Shuffling the cells of a grid."""

from itertools import product
from typing import Annotated, Any, NamedTuple

import augkit as ak
from augkit.augmentations.covering import on_canvas, pasted, without_empty_masks
from augkit.fields import Field, Grid
from augkit.parameters import Range
from augkit.steps import augmentation

__all__ = ["grid_shuffle"]

Cells = Annotated[int, Range(1, 10)]


class Move(NamedTuple):
    """Each is a (row, column) in pixels."""

    source: tuple[Any, Any]
    size: tuple[Any, Any]
    target: tuple[Any, Any]


class Cuts:
    """One side in `count` parts, in a random order. The first `longer` parts have one more pixel."""

    def __init__(self, side: Any, count: int) -> None:
        order, self.longer = ak.random.permutation(count), side % count
        self.lengths = [side // count + (part < self.longer) for part in range(count)]
        self.starts = [
            sum(length * (other < place) for length, other in zip(self.lengths, order, strict=True))
            for place in order
        ]

    def like(self, part: int) -> tuple[Any, Any]:
        """The first part that is as long as this one, and how many are."""
        is_long, count = part < self.longer, len(self.lengths)
        return ak.ops.where(is_long, 0, self.longer), ak.ops.where(is_long, self.longer, count - self.longer)

    def start(self, part: Any) -> Any:
        return sum(start * (part == index) for index, start in enumerate(self.starts))


@augmentation
def grid_shuffle(sample: Any, *, grid: tuple[Cells, Cells] = (3, 3)) -> Any:
    """Cut the picture into `grid` rows and columns, and shuffle the cells that are of one size.

    Masks and keypoints go with their pixels. An object with a box or polygons becomes one object for each
    cell that it reaches into, and each of those has all its keypoints.
    """
    _refuse_what_cannot_be_cut(sample)
    height, width = frame = ak.ops.size(sample)
    ak.ops.require(
        (height >= grid[0]) & (width >= grid[1]), "a {}×{} image has no {}×{} cells", *frame, *grid
    )
    moves, fields = _draw_moves(frame, grid), ak.ops.fields(sample)
    keys = [key for key, field in fields.items() if field.per_object or not field.ignores_moves]
    points = ak.ops.values(sample, ak.Keypoints)
    values = ak.ops.values(ak.ops.fit_boxes(sample), Field)
    # Keypoints go through the crops as plain numbers, and so under names that stand for no field.
    for key in points:
        moved = _moved(values[key], fields[key], moves, frame)
        values[key] = ak.ops.declare(moved, ak.PerObject() if moved.ndim == 3 else ak.Value())
    shuffled = _shuffled({repr(key): values[key] for key in keys}, moves)
    changes = {key: shuffled[repr(key)] for key in keys}
    changes |= {key: ak.ops.declare(changes[key], fields[key], frame=shuffled) for key in points}
    return ak.ops.update(sample, changes)


def _shuffled(sample: Any, moves: list[Move]) -> Any:
    frame, splits = ak.ops.size(sample), ak.ops.values(sample, ak.Boxes, ak.Polygons)
    pieces = [(ak.ops.crop(sample, top=y, left=x, size=size), *target) for (y, x), size, target in moves]
    for piece, top, left in pieces:
        sample = pasted(sample, piece, objects=not splits, top=top, left=left)
    if not splits:
        return sample
    placed = [on_canvas(without_empty_masks(piece), top, left, frame, 0) for piece, top, left in pieces]
    return ak.ops.join_objects(ak.ops.take_objects(sample, keep=ak.ops.arange(0)), placed)


def _refuse_what_cannot_be_cut(sample: Any) -> None:
    for key, field in ak.ops.fields(sample).items():
        is_plain = isinstance(field, Grid) and not field.turns
        if not (is_plain or field.ignores_moves or isinstance(field, ak.Boxes | ak.Polygons | ak.Keypoints)):
            raise ak.ConfigError(
                f"grid_shuffle cannot cut the {type(field).__name__} field {key!r}; remove that field."
            )


def _draw_moves(frame: tuple[Any, Any], grid: tuple[int, int]) -> list[Move]:
    """The cells of one size are a block of the sorted parts. Each goes to the place of its rank in it."""
    down, across = map(Cuts, frame, grid)
    cells = list(product(*map(range, grid)))
    sorts = [2 * (row < down.longer) + (column < across.longer) for row, column in cells]
    draws = [ak.random.uniform() for _ in cells]
    moves = []
    for (row, column), sort, draw in zip(cells, sorts, draws, strict=True):
        rank = sum((other == sort) & (theirs < draw) for other, theirs in zip(sorts, draws, strict=True))
        (first_row, _), (first_column, columns) = down.like(row), across.like(column)
        target = down.start(first_row + rank // columns), across.start(first_column + rank % columns)
        size = down.lengths[row], across.lengths[column]
        moves.append(Move((down.starts[row], across.starts[column]), size, target))
    return moves


def _moved(points: Any, field: Any, moves: list[Move], frame: tuple[Any, Any]) -> Any:
    """A point on the far edge of the frame is in the last cell, and one outside the frame stays there."""
    size = ak.ops.stack(frame[::-1])
    unit = size if field.normalized else 1
    starts, sizes, targets = (
        ak.ops.stack([number for pair in column for number in pair[::-1]]).reshape(-1, 2)
        for column in zip(*moves, strict=True)
    )
    xy = (points[..., :2] * unit)[..., None, :]
    ends = starts + sizes
    inside = ((xy >= starts) & ((xy < ends) | ((xy == ends) & (ends == size)))).all(axis=-1)
    moved = points[..., :2] + (inside[..., None] * (targets - starts)).sum(axis=-2) / unit
    return ak.ops.concatenate([moved, points[..., 2:]], axis=-1).astype(points.dtype)
