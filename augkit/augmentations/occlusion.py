"""Steps that hide parts of an image. They work before and after `normalize`, and change no annotation.

Their holes count against the `min_visible` of the sample's boxes.

A fill is a number or one per channel, in the image's own units, or "random" for noise.
"""

from collections.abc import Callable
from typing import Annotated, Any, Literal

import augkit as ak
from augkit.augmentations.color import draw_whole
from augkit.augmentations.noise import draw_seed
from augkit.ops.holes import cover_objects
from augkit.parameters import Fill, Interval, NonNegative, Only, Positive, Share, Span
from augkit.steps import augmentation
from augkit.steps.building import PositiveInt
from augkit.steps.validation import Range

__all__ = ["coarse_dropout", "cutout", "erasing", "grid_dropout"]

Paint = Fill | Literal["random"]
Hole = dict[str, Any]  # where `ak.ops.erase` paints
TRIES = 10
MOST_SCHEDULED_HOLES = 32  # the graph needs room for each hole before their number is known


def _paint(fill: Any) -> dict[str, Any]:
    return {"seed": draw_seed()} if isinstance(fill, str) else {"fill": fill}


def _placer() -> Callable[[Any, Any], dict[str, Any]]:
    """Draw a place now. The result turns the room left along each axis into a corner, for any image."""
    down, across = ak.random.uniform(), ak.random.uniform()
    return lambda rows, columns: {
        "top": ak.ops.floor(down * (rows + 1)),
        "left": ak.ops.floor(across * (columns + 1)),
    }


def _with_holes(
    sample: Any, holes_for: Callable[[Any, Any], list[Hole]], paint: dict[str, Any], only: Only
) -> Any:
    """Paint the holes that `holes_for(height, width)` gives. Objects lie on the first image."""

    def erase(image: Any) -> Any:
        for hole in holes_for(*ak.ops.size(image)):
            image = ak.ops.erase(image, **hole, **paint)
        return image

    sample = ak.ops.map_images(sample, erase, only)
    images = list(ak.ops.values(sample, ak.Image))
    chosen = images if only is None else [only] if isinstance(only, str | int) else only
    if ak.ops.values(sample, ak.Boxes) and images and images[0] in chosen:
        return cover_objects(sample, holes=holes_for(*ak.ops.size(sample)))
    return sample


@augmentation
def erasing(
    sample: Any,
    *,
    scale: Span[Share] = (0.02, 0.33),
    ratio: Span[Positive] = (0.3, 3.3),
    value: Paint = 0,
    only: Only = None,
) -> Any:
    """Paint over one rectangle, as torchvision's `RandomErasing` does.

    It covers `scale` of the area, and `ratio` is its height over its width. If ten draws do not fit, nothing
    is erased. `value="random"` is per-pixel noise: standard normal after `normalize`, as in timm.
    """
    place, paint, spread = _placer(), _paint(value), [ak.ops.log(end) for end in ratio]
    tries = [(ak.random.uniform(*scale), ak.ops.exp(ak.random.uniform(*spread))) for _ in range(TRIES)]

    def holes(height: Any, width: Any) -> list[Hole]:
        rows = columns = 0
        for share, aspect in reversed(tries):
            area = height * width * share
            tall, wide = ak.ops.round(ak.ops.sqrt(area * aspect)), ak.ops.round(ak.ops.sqrt(area / aspect))
            fits = (tall < height) & (wide < width)
            rows, columns = ak.ops.where(fits, tall, rows), ak.ops.where(fits, wide, columns)
        return [place(height - rows, width - columns) | {"size": (rows, columns)}]

    return _with_holes(sample, holes, paint, only)


@augmentation
def cutout(sample: Any, *, length: PositiveInt | None = None, fill: Paint = 0, only: Only = None) -> Any:
    """Paint over a square with a side of `length` pixels, by default half the shorter side of the image.

    Its centre is any pixel, so it may reach outside.
    """
    place, paint = _placer(), _paint(fill)

    def holes(height: Any, width: Any) -> list[Hole]:
        side = ak.ops.minimum(height, width) // 2 if length is None else length
        corner = {name: centre - side // 2 for name, centre in place(height - 1, width - 1).items()}
        return [corner | {"size": side}]

    return _with_holes(sample, holes, paint, only)


def _hole_side(limits: Any, draw: Any, side: Any) -> Any:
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
    only: Only = None,
) -> Any:
    """Paint over several rectangles. A range of sides is in pixels if it reaches 1, and else in shares."""
    count, paint = draw_whole(num_holes_range), _paint(fill)
    most = num_holes_range[1] if isinstance(num_holes_range[1], int) else MOST_SCHEDULED_HOLES
    ak.ops.require(num_holes_range[1] <= most, "a scheduled num_holes_range can reach at most {}", most)
    draws = [(ak.random.uniform(), ak.random.uniform(), _placer()) for _ in range(most)]

    def holes(height: Any, width: Any) -> list[Hole]:
        found = []
        for index, (tall, wide, place) in enumerate(draws):
            rows = ak.ops.where(index < count, _hole_side(hole_height_range, tall, height), 0)
            columns = _hole_side(hole_width_range, wide, width)
            found.append(place(height - rows, width - columns) | {"size": (rows, columns)})
        return found

    return _with_holes(sample, holes, paint, only)


@augmentation
def grid_dropout(
    sample: Any,
    *,
    ratio: Share = 0.5,
    random_offset: bool = True,
    unit_size_range: Interval[Annotated[int, Range(2)]] | None = None,
    fill: Paint = 0,
    only: Only = None,
) -> Any:
    """Paint over a rectangle in each cell of a grid. Its sides are `ratio` of the cell's.

    Cells are squares with a side from `unit_size_range` in pixels, or by default a tenth of each side.
    """
    place, paint = _placer(), _paint(fill)
    side = None if unit_size_range is None else draw_whole(unit_size_range)

    def holes(height: Any, width: Any) -> list[Hole]:
        cell = [ak.ops.maximum(n // 10, 2) if side is None else side for n in (height, width)]
        hole = [
            ak.ops.minimum(ak.ops.maximum(ak.ops.floor(n * ratio), ak.ops.ceil(ratio)), n - 1) for n in cell
        ]
        corner = place(cell[0] - hole[0], cell[1] - hole[1]) if random_offset else {"top": 0, "left": 0}
        return [corner | {"size": hole, "period": cell}]

    return _with_holes(sample, holes, paint, only)
