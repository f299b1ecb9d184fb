"""Steps that hide parts of an image. They work before and after `normalize`.

Their holes count against the `min_visible` of the sample's boxes.

A fill is a number or one per channel, in the image's own units, "random" for noise, or "random_uniform"
for a colour that is drawn for each hole.
"""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal

import augkit as ak
from augkit.augmentations.color import draw_whole
from augkit.augmentations.painting import Hole, Paint, draw_paint, with_holes, with_region
from augkit.ops.regions import fill_rectangles
from augkit.parameters import Interval, NonNegative, NonNegativeInt, Only, Positive, Share, Span
from augkit.steps import augmentation
from augkit.steps.building import PositiveInt
from augkit.steps.validation import Range

__all__ = ["coarse_dropout", "cutout", "erasing", "grid_dropout"]

TRIES = 10
MOST_SCHEDULED_HOLES = 32  # the graph needs room for each hole before their number is known


def _placer() -> Callable[[Any, Any], dict[str, Any]]:
    """Draw a place now. The result turns the room left along each axis into a corner, for any image."""
    down, across = ak.random.uniform(), ak.random.uniform()
    return lambda rows, columns: {
        "top": ak.ops.floor(down * (rows + 1)),
        "left": ak.ops.floor(across * (columns + 1)),
    }


@augmentation
def erasing(
    sample: Any,
    *,
    scale: Span[Share] = (0.02, 0.33),
    ratio: Span[Positive] = (0.3, 3.3),
    variant: Literal["torchvision", "albumentations"] = "torchvision",
    value: Paint = 0,
    fill_mask: float | None = None,
    hide_keypoints: bool = False,
    only: Only = None,
) -> Any:
    """Paint over one rectangle, as torchvision's `RandomErasing` does.

    It covers `scale` of the area, and `ratio` is its height over its width. If ten draws do not fit, nothing
    is erased. `value="random"` is per-pixel noise: standard normal after `normalize`, as in timm.

    In Albumentations' variant, `ratio` is the width over the height and is drawn evenly, and the area is
    drawn from what fits at every ratio. The annotations are as in `coarse_dropout`.
    """
    place, paint, spread = _placer(), draw_paint(value), [ak.ops.log(end) for end in ratio]
    tries = [(ak.random.uniform(*scale), ak.ops.exp(ak.random.uniform(*spread))) for _ in range(TRIES)]

    def holes(height: Any, width: Any) -> list[Hole]:
        rows = columns = 0
        for share, aspect in reversed(tries):
            area = height * width * share
            tall, wide = ak.ops.round(ak.ops.sqrt(area * aspect)), ak.ops.round(ak.ops.sqrt(area / aspect))
            fits = (tall < height) & (wide < width)
            rows, columns = ak.ops.where(fits, tall, rows), ak.ops.where(fits, wide, columns)
        return [place(height - rows, width - columns) | {"size": (rows, columns)}]

    def fitting_holes(height: Any, width: Any) -> list[Hole]:
        least = height * width * scale[0]
        most = ak.ops.minimum(
            height * ak.ops.minimum(width * scale[1], height * ratio[0]), width * width / ratio[1]
        )
        area, aspect = least + even[0] * ak.ops.maximum(most - least, 0), even[1]
        rows, columns = (
            ak.ops.where(most >= least, round(ak.ops.sqrt(area * x)), 0) for x in (1 / aspect, aspect)
        )
        return [place(height - rows, width - columns) | {"size": (rows, columns)}]

    if variant == "torchvision":
        return with_holes(sample, holes, paint, only, fill_mask, hide_keypoints)
    even = ak.random.uniform(), ak.random.uniform(*ratio)
    return with_holes(sample, fitting_holes, paint, only, fill_mask, hide_keypoints)


@augmentation
def cutout(
    sample: Any,
    *,
    length: PositiveInt | None = None,
    fill: Paint = 0,
    fill_mask: float | None = None,
    hide_keypoints: bool = False,
    only: Only = None,
) -> Any:
    """Paint over a square with a side of `length` pixels, by default half the shorter side of the image.

    Its centre is any pixel, so it may reach outside.
    """
    place, paint = _placer(), draw_paint(fill)

    def holes(height: Any, width: Any) -> list[Hole]:
        side = ak.ops.minimum(height, width) // 2 if length is None else length
        corner = {name: centre - side // 2 for name, centre in place(height - 1, width - 1).items()}
        return [corner | {"size": side}]

    return with_holes(sample, holes, paint, only, fill_mask, hide_keypoints)


def most_holes(counts: tuple[Any, Any], name: str) -> int:
    most = counts[1] if isinstance(counts[1], int) else MOST_SCHEDULED_HOLES
    ak.ops.require(counts[1] <= most, f"a scheduled {name} can reach at most {{}}", most)
    return most


def hole_side(limits: Any, draw: Any, side: Any) -> Any:
    low, high = limits
    pixels = ak.ops.where(high >= 1, low + draw * (high + 1 - low), (low + draw * (high - low)) * side)
    return ak.ops.minimum(ak.ops.floor(pixels), side)


@augmentation
def coarse_dropout(
    sample: Any,
    *,
    num_holes_range: Span[Annotated[int, Range(0, 256)]] = (1, 2),
    hole_height_range: Span[NonNegative] = (0.1, 0.2),
    hole_width_range: Span[NonNegative] = (0.1, 0.2),
    fill: Paint = 0,
    fill_mask: float | None = None,
    hide_keypoints: bool = False,
    only: Only = None,
) -> Any:
    """Paint over several rectangles. A range of sides is in pixels if it reaches 1, and else in shares.

    `fill` may also be "random" for noise, or "random_uniform" for a colour that is drawn for each hole. Holes
    count against the `min_visible` of boxes. With `fill_mask`, semantic masks get that value in them, and
    objects' masks get 0; an object with no pixel left leaves. `hide_keypoints` gives the keypoints in them
    the visibility 0.
    """
    count, paint = draw_whole(num_holes_range), draw_paint(fill)
    most = most_holes(num_holes_range, "num_holes_range")
    draws = [(ak.random.uniform(), ak.random.uniform(), _placer()) for _ in range(most)]

    def holes(height: Any, width: Any) -> list[Hole]:
        found = []
        for index, (tall, wide, place) in enumerate(draws):
            rows = ak.ops.where(index < count, hole_side(hole_height_range, tall, height), 0)
            columns = hole_side(hole_width_range, wide, width)
            found.append(place(height - rows, width - columns) | {"size": (rows, columns)})
        return found

    return with_holes(sample, holes, paint, only, fill_mask, hide_keypoints)


@augmentation
def grid_dropout(
    sample: Any,
    *,
    ratio: Share = 0.5,
    random_offset: bool | Literal["per_cell"] = True,
    unit_size_range: Interval[Annotated[int, Range(2)]] | None = None,
    holes_number_xy: tuple[PositiveInt, PositiveInt] | None = None,
    shift_xy: tuple[NonNegativeInt, NonNegativeInt] = (0, 0),
    fill: Paint = 0,
    fill_mask: float | None = None,
    hide_keypoints: bool = False,
    only: Only = None,
) -> Any:
    """Paint over a rectangle in each cell of a grid. Its sides are `ratio` of the cell's.

    Cells are squares with a side from `unit_size_range` in pixels. Or `holes_number_xy` of them fit across
    and down, by default ten. Without `random_offset`, the holes begin `shift_xy` pixels into their cells.
    With "per_cell", as in Albumentations, the cells are stretched to fill the picture and each draws its own.
    """
    place, paint = _placer(), draw_paint(fill)
    side = None if unit_size_range is None else draw_whole(unit_size_range)

    def cell_for(height: Any, width: Any) -> list[Any]:
        across, down = holes_number_xy or (10, 10)
        return [ak.ops.maximum(n, 2) if side is None else side for n in (height // down, width // across)]

    if random_offset == "per_cell":
        frame = ak.ops.size(sample)
        counts = [ak.ops.maximum(n // cell, 1) for n, cell in zip(frame, cell_for(*frame), strict=True)]
        hidden = _hole_in_each_cell(frame, holes_number_xy[::-1] if holes_number_xy else counts, ratio)
        return with_region(sample, hidden, paint, only, fill_mask, hide_keypoints)

    def holes(height: Any, width: Any) -> list[Hole]:
        cell = cell_for(height, width)
        hole = [
            ak.ops.minimum(ak.ops.maximum(ak.ops.floor(n * ratio), ak.ops.ceil(ratio)), n - 1) for n in cell
        ]
        corner = (
            place(cell[0] - hole[0], cell[1] - hole[1])
            if random_offset
            else {"top": shift_xy[1], "left": shift_xy[0]}
        )
        return [corner | {"size": hole, "period": cell}]

    return with_holes(sample, holes, paint, only, fill_mask, hide_keypoints)


def _hole_in_each_cell(frame: tuple[Any, Any], counts: Sequence[Any], ratio: Any) -> Any:
    spans = []
    for side, count, shape in zip(frame, counts, ((-1, 1), (1, -1)), strict=True):
        edges = ak.ops.arange(count + 1) * side // count
        cells = (edges[1:] - edges[:-1]).reshape(shape)
        lengths = ak.ops.minimum(ak.ops.maximum(ak.ops.floor(cells * ratio), ak.ops.ceil(ratio)), cells - 1)
        starts = edges[:-1].reshape(shape) + ak.ops.floor(
            ak.random.uniform(shape=counts) * (cells - lengths + 1)
        )
        spans.append((starts, starts + lengths))
    (tops, bottoms), (lefts, rights) = spans
    return fill_rectangles(ak.ops.stack([lefts, tops, rights, bottoms], axis=-1).reshape(-1, 4), size=frame)


@grid_dropout.check
def _one_size_of_cell(unit_size_range: Any, holes_number_xy: Any) -> None:
    if unit_size_range is not None and holes_number_xy is not None:
        raise ak.ConfigError("give unit_size_range or holes_number_xy, not both.")
