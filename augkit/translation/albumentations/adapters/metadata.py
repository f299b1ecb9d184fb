"""Steps that take pictures and texts from a list in the sample. Choosing from it is a custom operator."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

import augkit as ak
from augkit import augmentations as A
from augkit.fields import Field
from augkit.ops.arguments import Array, Sample
from augkit.parameters import Fill, Positive, Share, Span, Steps
from augkit.translation.albumentations.adapters.masks import inpaint
from augkit.translation.library import adapter

TEXTS, TEXT_BOXES = "texts to write", "boxes to write in"


def listed(sample: Sample, key: str) -> Array:
    if key not in (values := ak.ops.values(sample, Field)):
        raise ak.ConfigError(f"this transform takes its material from {key!r}, so give the sample that list.")
    return values[key]


def _decoded(path: str | os.PathLike[str]) -> np.ndarray:
    from PIL import Image, ImageOps

    with Image.open(Path(path)) as image:
        return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))


def _reference(
    pictures: Sequence[Any] | None,
    draw: float,
    *,
    spare: Sequence[Any] | None,
    read: Callable[..., Any] | None,
) -> np.ndarray:
    if pictures:
        return np.asarray(pictures[int(draw * len(pictures))])
    if not spare:
        raise ValueError("the list of reference images is empty")
    chosen = spare[int(draw * len(spare))]
    return np.asarray(
        read(chosen) if read else chosen if isinstance(chosen, np.ndarray) else _decoded(chosen)
    )


@adapter
def with_reference(
    sample: Sample,
    *,
    steps: Steps,
    name: str,
    metadata: str,
    references: Any = None,
    read: Callable[..., Any] | None = None,
) -> Sample:
    """Apply `steps` to the images and one more, `name`: any of `metadata`, or else of `references`."""
    images = ak.ops.values(sample, ak.Image)
    first, pick = next(iter(images.values())), partial(_reference, spare=references, read=read)
    returns = ak.Image(dtype=first.dtype, shape=(None, None, *first.shape[2:]))
    if references and metadata not in ak.ops.fields(sample):
        reference = ak.custom_op(partial(pick, None), returns=returns)(ak.random.uniform())
    else:
        reference = ak.custom_op(pick, returns=returns)(listed(sample, metadata), ak.random.uniform())
    adapted = A.sequence(images | {name: reference}, steps=steps)
    return ak.ops.update(sample, {key: adapted[key] for key in images})


def _in_pixels(box: Sequence[float], height: int, width: int) -> list[int]:
    if not (0 <= box[0] < box[2] <= 1 and 0 <= box[1] < box[3] <= 1):
        raise ValueError(f"a bbox is (left, top, right, bottom) as shares of the image, unlike {box}")
    return [int(share * side) for share, side in zip(box[:4], (width, height) * 2, strict=True)]


def _resized(pixels: np.ndarray, size: tuple[int, int], smooth: bool) -> np.ndarray:
    from PIL import Image

    way = Image.Resampling.BOX if smooth else Image.Resampling.NEAREST
    planes = np.atleast_3d(pixels).transpose(2, 0, 1).astype(np.float32)
    result = np.dstack([np.asarray(Image.fromarray(plane).resize(size[::-1], way)) for plane in planes])
    return (result if pixels.dtype.kind == "f" else np.rint(result)).reshape(*size, *pixels.shape[2:])


def _overlaid(
    target: np.ndarray, elements: Sequence[Mapping[str, Any]], seed: int, *, is_mask: bool
) -> np.ndarray:
    rng, (height, width) = np.random.default_rng(seed), target.shape[:2]
    for element in elements:
        picture = np.asarray(element["image"])
        if "bbox" in element:
            left, top, right, bottom = _in_pixels(element["bbox"], height, width)
            size = bottom - top, right - left
        else:
            fits = picture.shape[0] <= height and picture.shape[1] <= width
            size = picture.shape[:2] if fits else (height, width)
            top, left = rng.integers(height - size[0] + 1), rng.integers(width - size[1] + 1)
        if not min(size) or (is_mask and element.get("mask_id") is None):
            continue
        shape = np.asarray(element["mask"]) if "mask" in element else np.ones(size)
        shown = np.atleast_3d(_resized(shape, size, smooth=False)).any(axis=2)
        window = target[top : top + size[0], left : left + size[1]]
        window[shown] = element["mask_id"] if is_mask else _resized(picture, size, smooth=True)[shown]
    return target


@adapter
def overlay_elements(sample: Sample, *, metadata: str) -> Sample:
    """Paste each element's `image` through its `mask`, in its `bbox` or anywhere. Masks get its `mask_id`."""
    elements, seed, fields = listed(sample, metadata), ak.random.integers(0, 2**31), ak.ops.fields(sample)
    changes = {
        key: ak.custom_op(partial(_overlaid, is_mask=isinstance(fields[key], ak.Mask)))(value, elements, seed)
        for key, value in ak.ops.values(sample, ak.Image, ak.Mask).items()
    }
    return ak.ops.update(sample, changes)


def _texts(items: Sequence[Mapping[str, Any]], height: int, width: int, share: float, seed: int) -> tuple:
    chosen = [
        items[i] for i in np.random.default_rng(seed).permutation(len(items))[: int(len(items) * share)]
    ]
    corners = np.array([_in_pixels(item["bbox"], height, width) for item in chosen], np.int64).reshape(-1, 4)
    return np.array([item["text"] for item in chosen], object), corners


def _cleared(image: np.ndarray, corners: np.ndarray) -> np.ndarray:
    holes = np.zeros(image.shape[:2], bool)
    for left, top, right, bottom in corners:
        holes[top:bottom, left:right] = True
    return inpaint(image, holes, "telea")


@adapter
def write_texts(
    sample: Sample,
    *,
    metadata: str,
    font_path: str,
    edits: tuple[Literal["none", "swap", "deletion", "insertion"], ...],
    stopwords: tuple[str, ...],
    fraction_range: Span[Share],
    font_size_fraction_range: Span[Positive],
    font_color: Fill,
    clear_bg: bool,
) -> Sample:
    """Write a share of the items' `text` into their `bbox`, which `clear_bg` first inpaints."""
    returns = ak.Value(dtype="object", shape=(None,)), ak.Value(dtype="int64", shape=(None, 4))
    draws = ak.random.uniform(*fraction_range), ak.random.integers(0, 2**31)
    texts, corners = ak.custom_op(_texts, returns=returns)(
        listed(sample, metadata), *ak.ops.size(sample), *draws
    )
    if clear_bg:
        sample = ak.ops.map_images(sample, lambda image: ak.custom_op(_cleared)(image, corners))
    sample = A.text_overlay(
        ak.ops.update(sample, {TEXTS: texts, TEXT_BOXES: corners}),
        texts=TEXTS,
        box=TEXT_BOXES,
        font_path=font_path,
        edits=edits,
        stopwords=stopwords,
        font_size_fraction_range=font_size_fraction_range,
        font_color=font_color,
    )
    return ak.ops.update(sample, {TEXTS: None, TEXT_BOXES: None})
