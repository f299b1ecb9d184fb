"""Steps for several pictures of one scene: two frames and their flow, or one view at two resolutions."""

from typing import Annotated, Any, Literal

import augkit as ak
from augkit.augmentations.color import draw_whole
from augkit.augmentations.draws import draw_window
from augkit.augmentations.occlusion import most_holes
from augkit.fields import Field, Grid
from augkit.parameters import Interpolation, NonNegative, NonNegativeInt, Only, Range, Share, Size, Span
from augkit.steps import augmentation

__all__ = ["mean_erasing", "paired_crop", "scale_and_stretch"]


@augmentation
def paired_crop(sample: Any, *, size: Size, position: Literal["random", "center"] = "random") -> Any:
    """Cut one part of the scene out of pictures of different resolutions, on whole pixels of each.

    `size` is in pixels of the coarsest picture, and the others' sides must be whole multiples of its sides.
    Boxes, points and object masks lie on the first image.
    """
    grids = ak.ops.values(sample, Grid)
    first = next(iter(ak.ops.values(sample, ak.Image) or grids), None)
    fields = ak.ops.fields(sample)
    others = {key: value for key, value in grids.items() if key != first and not fields[key].per_object}
    frame = ak.ops.size(sample)
    for value in others.values():
        frame = tuple(map(ak.ops.minimum, frame, ak.ops.size(value)))
    ak.ops.require(
        (frame[0] >= size[0]) & (frame[1] >= size[1]),
        "the coarsest picture is {}×{}, and smaller than the crop. Lower size",
        *frame,
    )
    middle = (frame[0] - size[0]) // 2, (frame[1] - size[1]) // 2
    top, left = draw_window(frame, size) if position == "random" else middle

    def cropped(x: Any) -> Any:
        height, width = ak.ops.size(x)
        ak.ops.require(
            (height % frame[0] == 0) & (width % frame[1] == 0),
            "a picture of {}×{} is no whole multiple of the coarsest, {}×{}. Trim it to one",
            *(height, width, *frame),
        )
        down, across = height // frame[0], width // frame[1]
        return ak.ops.crop(x, top=top * down, left=left * across, size=(size[0] * down, size[1] * across))

    if not others:
        return cropped(sample)
    # Objects leave with all their values, so those move as one sample.
    together = {key: x for key, x in ak.ops.values(sample, Field).items() if key not in others}
    return ak.ops.update(sample, cropped(together) | {key: cropped(x) for key, x in others.items()})


@augmentation(p=0.8)
def scale_and_stretch(
    sample: Any,
    *,
    size: Size,
    octaves: Span[float] = (-0.1, 1.0),
    stretch: NonNegative = 0.2,
    stretch_p: Share = 0.8,
    margin: NonNegativeInt = 8,
    interpolation: Interpolation = "bilinear",
    antialias: bool = False,
) -> Any:
    """Resize by 2 to a power drawn from `octaves`, as RAFT does before it crops.

    With the chance `stretch_p`, each axis adds its own draw of up to ± `stretch` to that power. Neither
    factor falls below the least that leaves room for `size` and `margin` more pixels on both axes.
    """
    frame, power = ak.ops.size(sample), ak.random.uniform(*octaves)
    least = ak.ops.maximum((size[0] + margin) / frame[0], (size[1] + margin) / frame[1])
    reach = ak.ops.where(ak.random.uniform() < stretch_p, stretch, 0.0)
    factors = [ak.ops.maximum(2 ** (power + ak.random.uniform(-reach, reach)), least) for _ in frame]
    sides = [side * factor for side, factor in zip(frame, factors, strict=True)]
    return ak.ops.resize(sample, size=sides, interpolation=interpolation, antialias=antialias)


@augmentation(p=0.5)
def mean_erasing(
    sample: Any,
    *,
    count: Span[Annotated[int, Range(0, 256)]] = (1, 2),
    sides: Span[NonNegativeInt] = (50, 99),
    only: Only = None,
) -> Any:
    """Paint `count` rectangles in the image's mean colour, as RAFT does to its second frame.

    Their `sides` are in pixels. The top left corner is anywhere, so they may stick out. Annotations stay.
    """
    drawn = draw_whole(count)
    holes = [
        (ak.random.uniform(), ak.random.uniform(), draw_whole(sides) * (number < drawn), draw_whole(sides))
        for number in range(most_holes(count, "count"))
    ]

    def erase(image: Any) -> Any:
        (height, width), means = ak.ops.size(image), ak.ops.mean(image, axis=(0, 1))
        fill = [means[channel] for channel in range(means.shape[0])] if image.ndim == 3 else means
        for down, across, rows, columns in holes:
            top, left = ak.ops.floor(down * height), ak.ops.floor(across * width)
            image = ak.ops.erase(image, top=top, left=left, size=(rows, columns), fill=fill)
        return image

    return ak.ops.map_images(sample, erase, only)
