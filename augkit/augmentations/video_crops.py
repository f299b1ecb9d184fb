"""The crops that recipes for video use. They take still images too."""

from itertools import product
from typing import Annotated, Any

import augkit as ak
from augkit.augmentations.finding import without_annotations
from augkit.augmentations.padding import place
from augkit.parameters import Interpolation, NonNegativeInt, Range, Size
from augkit.steps import augmentation

__all__ = ["multi_scale_crop", "three_crop"]

NEAR_SIZE = 3  # pixels
# In quarters of the room across and down: the corners, the centre, the middles of the sides, and between.
PLACES = [(x, y) for x, y in product(range(5), repeat=2) if x % 2 == y % 2]


@augmentation
def multi_scale_crop(
    sample: Any,
    *,
    size: Size,
    scales: tuple[Annotated[float, Range(gt=0, le=1)], ...] = (1.0, 0.875, 0.75, 0.66),
    max_distortion: NonNegativeInt = 1,
    interpolation: Interpolation = "bilinear",
) -> Any:
    """Crop at one of 13 fixed places and resize to `size`, as TSN and VideoMAE do.

    The crop's height and width are each the short side times one of `scales`, at most `max_distortion` apart
    in that list. One that comes within 2 pixels of `size` is taken as that.
    """
    frame, positions = ak.ops.size(sample), range(len(scales))
    pairs = [(scales[i], scales[j]) for i, j in product(positions, repeat=2) if abs(i - j) <= max_distortion]
    sides = []
    for scale, wanted, whole in zip(_one_of(pairs), size, frame, strict=True):
        side = ak.ops.maximum(ak.ops.floor(ak.ops.minimum(*frame) * scale), 1)
        sides.append(ak.ops.where((abs(side - wanted) < NEAR_SIZE) & (wanted <= whole), wanted, side))
    left, top = (
        quarters * ((whole - side) // 4)
        for quarters, whole, side in zip(_one_of(PLACES), frame[::-1], sides[::-1], strict=True)
    )
    sample = ak.ops.crop(sample, top=top, left=left, size=sides)
    return ak.ops.resize(sample, size=size, interpolation=interpolation)


@multi_scale_crop.check
def _has_scales(scales: tuple[float, ...]) -> None:
    if not scales:
        raise ak.ConfigError("scales needs at least one number.")


def _one_of(pairs: list[tuple[Any, Any]]) -> list[Any]:
    """Both numbers of one pair, without a branch."""
    chosen = ak.random.integers(len(pairs))
    return [sum((chosen == row) * pair[part] for row, pair in enumerate(pairs)) for part in range(2)]


@augmentation
def three_crop(sample: Any, *, size: Size, drop_annotations: bool = False) -> Any:
    """Replace each image by three stacked views: at the start, the middle and the end of its longer side.

    A smaller picture is padded as `center_crop` does. Masks, boxes and points cannot follow several views,
    so they are an error unless `drop_annotations` removes them.
    """

    def three(image: Any) -> Any:
        image = place(image, size, "center")
        down, across = (side - wanted for side, wanted in zip(ak.ops.size(image), size, strict=True))
        halves = [(ak.ops.where(down > across, n, 1), ak.ops.where(down > across, 1, n)) for n in range(3)]
        corners = [((down * y + 1) // 2, (across * x + 1) // 2) for y, x in halves]
        return ak.ops.stack([ak.ops.crop(image, top=top, left=left, size=size) for top, left in corners])

    sample = without_annotations(sample, "three_crop", drop_annotations)
    return ak.ops.update(sample, {key: three(x) for key, x in ak.ops.values(sample, ak.Image).items()})
