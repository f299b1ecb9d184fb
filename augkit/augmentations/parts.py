"""Containers that run steps on a part of the picture, or on a copy of it."""

from itertools import pairwise, product
from typing import Annotated, Any

import augkit as ak
from augkit.augmentations.containers import sequence
from augkit.augmentations.finding import first_of
from augkit.augmentations.jitter import color_jitter
from augkit.augmentations.occlusion import cutout
from augkit.augmentations.policies import rand_augment
from augkit.fields import Grid, Points
from augkit.ops.samples import check_alignment
from augkit.parameters import NonNegativeInt, Only, Range, Steps
from augkit.steps import augmentation
from augkit.steps.validation import Widened

__all__ = ["on_channels", "on_patches", "weak_and_strong"]

Patches = Annotated[int, Range(1, 16)]


@augmentation
def on_channels(
    sample: Any,
    *,
    steps: Steps | None = None,
    channels: Annotated[tuple[NonNegativeInt, ...], Widened()] = (0,),
    only: Only = None,
) -> Any:
    """Apply `steps`, by default a `color_jitter`, to an image made of `channels`, and put those back.

    The steps see the images alone, and must keep their size, dtype and number of channels. Steps that move
    the picture are an error if the sample has masks, boxes or points.
    """
    images, chosen = _chosen(sample, only), list(channels)
    for key, image in images.items():
        if max(chosen) >= (count := image.shape[2] if image.ndim > 2 else 1):
            raise ak.ConfigError(f"channels names {max(chosen)}, but {key!r} has {count}, counted from 0.")
    parts = {key: image[..., chosen] if image.ndim > 2 else image for key, image in images.items()}
    results = {}
    for key, part in _in_place(parts, steps, _annotation(sample), "on_channels").items():
        results[key] = images[key].copy()
        results[key][(..., chosen) if part.ndim > 2 else ...] = part
    return ak.ops.update(sample, results)


@on_channels.check
def _each_channel_once(channels: tuple[int, ...]) -> None:
    if not channels or len(set(channels)) < len(channels):
        raise ak.ConfigError(f"channels must list one or more channels, each once, unlike {channels}.")


@augmentation
def on_patches(
    sample: Any, *, steps: Steps | None = None, grid: tuple[Patches, Patches] = (2, 2), only: Only = None
) -> Any:
    """Apply `steps`, by default a `color_jitter`, to each of `grid` rows and columns, with draws of its own.

    The steps see the images alone, as in `on_channels`.
    """
    images, annotation = _chosen(sample, only), _annotation(sample)
    cuts = [
        pairwise([side * i // n for i in range(n + 1)])
        for side, n in zip(ak.ops.size(images), grid, strict=True)
    ]
    results = dict(images)
    for (top, bottom), (left, right) in product(*cuts):
        window = {"top": top, "left": left, "size": (bottom - top, right - left)}
        parts, under = (
            ak.ops.crop(images, **window),
            {k: ak.ops.crop(x, **window) for k, x in annotation.items()},
        )
        for key, part in _in_place(parts, steps, under, "on_patches").items():
            results[key] = ak.ops.paste(results[key], part, top=top, left=left)
    return ak.ops.update(sample, results)


def _chosen(sample: Any, only: Only) -> dict[Any, Any]:
    first_of(sample, ak.Image, "this container")
    ak.ops.map_images(sample, lambda image: image, only)  # it says what is wrong with `only`
    images = {key: x for key, x in ak.ops.values(sample, ak.Image).items() if only is None or key in only}
    for key, image in images.items():
        if image.ndim > 3:
            raise ak.ConfigError(f"{key!r} is a stack of views; put this step among the steps of each view.")
    return images


def _annotation(sample: Any) -> dict[Any, Any]:
    """One stands for all, as they lie in one frame."""
    images = ak.ops.values(sample, ak.Image)
    return dict([item for item in ak.ops.values(sample, Grid, Points).items() if item[0] not in images][:1])


def _in_place(parts: dict[Any, Any], steps: Any, annotation: dict[Any, Any], step: str) -> dict[Any, Any]:
    names = {key: key if isinstance(key, str) else f"image {key}" for key in parts}
    done = sequence({names[key]: part for key, part in parts.items()}, steps=steps or [color_jitter()])
    results = {key: done[name] for key, name in names.items()}
    for key, part in parts.items():
        if (results[key].dtype, results[key].shape[2:]) != (part.dtype, part.shape[2:]):
            raise ak.ConfigError(f"the steps of {step} must keep the dtype and the channels of {key!r}.")
        (rows, columns), (height, width) = ak.ops.size(results[key]), ak.ops.size(part)
        message = f"the steps of {step} must keep the size, but {{}}×{{}} became {{}}×{{}}"
        ak.ops.require((rows == height) & (columns == width), message, height, width, rows, columns)
        check_alignment({key: results[key], **annotation}, moving=False)
    return results


@augmentation
def weak_and_strong(sample: Any, *, weak: Steps | None = None, strong: Steps | None = None) -> Any:
    """Apply `weak` to the sample, and add a copy of its first image with `strong` applied instead.

    The copy is called `strong`. Each semantic mask, raster and camera matrix gets a copy that moves with it,
    such as `strong_mask`. Boxes, points and object masks follow the weak view alone. For views that share
    their geometry, move the picture in an earlier step, and only change colours here.

    By default the weak view is the sample as it is, and the strong one has FixMatch's `rand_augment`, without
    its geometric operations, and a `cutout`.
    """
    fields = ak.ops.fields(sample)
    copies = {"image": first_of(sample, ak.Image, "weak_and_strong")} | {
        str(key): value
        for key, value in ak.ops.values(sample, Grid, ak.Intrinsics).items()
        if not (fields[key].per_object or isinstance(fields[key], ak.Image))
    }
    copies = sequence(copies, steps=strong or [rand_augment(variant="fixmatch", geometric=False), cutout()])
    added: dict[str | int, Any] = {
        "strong" if key == "image" else f"strong_{key}": value for key, value in copies.items()
    }
    for name in added.keys() & fields.keys():
        raise ak.ConfigError(f"the sample has a field called {name!r} already; rename or remove it.")
    return ak.ops.update(sequence(sample, steps=weak or []), added)
