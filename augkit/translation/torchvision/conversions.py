"""Dtypes, layouts and units.

The note "form" is what an image would be in torchvision at this place: "pil" or "tensor". Steps always work
with the channels last, and `finish` puts them first.
"""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from augkit import augmentations as A
from augkit.augmentations.conversions import LARGEST_SHARE
from augkit.fields.grids import IMAGE_DTYPES
from augkit.steps import Step
from augkit.translation.reading import Transform, as_data
from augkit.translation.torchvision.adapters.annotations import cast_annotations
from augkit.translation.torchvision.adapters.images import as_numbers, normalize_any, to_pil, to_pure_tensor
from augkit.translation.torchvision.adapters.untranslated import untranslated
from augkit.translation.torchvision.objects import TABLE, by_class, resampling

WHOLE_NUMBERS = ("bool", "int8", "int16", "int32", "int64")
ANNOTATIONS = {"masks": "Mask", "boxes": "BoundingBoxes", "keypoints": "KeyPoints"}


@TABLE.translates("ToImage", "PILToTensor", "timm.MaybePILToTensor", "timm.ToNumpy")
def _(t: Transform) -> list[Step]:
    _make_tensor(t)
    return []


@TABLE.translates("ToTensor", "timm.MaybeToTensor", "ObjectDetection")
def _to_floats(t: Transform) -> list[Step]:
    _make_tensor(t)
    t.notes["floats"] = True
    return [A.to_dtype(dtype="float32")]


@TABLE.translates("timm.ToTensor")
def _(t: Transform) -> list[Step]:
    _make_tensor(t)
    return _converted(t, t["dtype"], scale=False)


def _make_tensor(t: Transform) -> None:
    t.notes.update(form="tensor", layout=A.channels_first())


@TABLE.translates("ToPILImage")
def _(t: Transform) -> list[Step]:
    channels = t.choose("mode", {None: None, "L": 1, "LA": 2, "RGB": 3, "RGBA": 4})
    steps = _unmarked(t)
    t.notes.update(form="pil", layout=None, floats=False, normalized=False, numbers=None, half=False)
    return [*steps, to_pil(channels=channels)]


def _unmarked(t: Transform) -> list[Step]:
    """The values stay. A Normalize may as well have undone another, which no step could tell."""
    return [A.denormalize(mean=0, std=1)] if t.notes.get("normalized") else []


@TABLE.translates("ToPureTensor")
def _(t: Transform) -> list[Step]:
    t.notes["pure"] = to_pure_tensor()
    return []


@TABLE.translates("ConvertImageDtype")
def _(t: Transform) -> list[Step]:
    return _converted(t, t["dtype"], scale=True)


@TABLE.translates("ToDtype")
def _(t: Transform) -> list[Step]:
    dtype, scale = t["dtype"], t["scale"]
    if not isinstance(dtype, Mapping):
        return _converted(t, dtype, scale)
    of_images = by_class(dtype, "Image", "Tensor")
    steps = [] if of_images is None else _converted(t, of_images, scale)
    others = {name: _name(t, one) for name, kind in ANNOTATIONS.items() if (one := by_class(dtype, kind))}
    return [*steps, cast_annotations(**others)] if others else steps


def _converted(t: Transform, dtype: Any, scale: bool) -> list[Step]:
    """An image cannot have every dtype. Steps go on in float32 then, and the cast comes last."""
    name = _name(t, dtype)
    if scale and name in WHOLE_NUMBERS:
        t.refuse("dtype", "white cannot be scaled to it")
    steps = _unmarked(t) if name.startswith("uint") else []
    t.notes["normalized"] = t.notes.get("normalized") and not steps
    t.notes.update(form="tensor", floats=not name.startswith("uint"), numbers=None, half=name == "float16")
    if name not in IMAGE_DTYPES:
        t.notes.update(layout=A.channels_first(), numbers=as_numbers(dtype=name))
    return [*steps, A.to_dtype(dtype=name if name in IMAGE_DTYPES else "float32", scale=scale)]


def _name(t: Transform, dtype: Any) -> str:
    name = str(dtype).removeprefix("torch.")
    if name not in (*IMAGE_DTYPES, *WHOLE_NUMBERS, "float64"):
        t.refuse("dtype")
    return name


@TABLE.translates("Normalize")
def _normalize(t: Transform) -> list[Step]:
    t.ignore("inplace")
    mean, std = (np.ravel(as_data(t[name])).tolist() for name in ("mean", "std"))
    as_they_are = t.notes.get("floats") or _is_large(mean, std)
    steps = _unmarked(t)
    t.notes.update(form="tensor", floats=True, normalized=True)
    steps += [
        A.normalize(mean=mean, std=std, max_value=1) if as_they_are else normalize_any(mean=mean, std=std)
    ]
    return [*steps, A.to_dtype(dtype="float16")] if t.notes.get("half") else steps


def _is_large(*statistics: Any) -> bool:
    return any(np.abs(values).max() > LARGEST_SHARE for values in statistics)


@TABLE.translates("LinearTransformation")
def _(t: Transform) -> Step:
    t.notes.update(form="tensor", floats=True, normalized=True)
    arrays = {name: t[name].detach().cpu().numpy() for name in ("transformation_matrix", "mean_vector")}
    return A.linear_transformation(**arrays)


@TABLE.translates("ImageClassification")
def _(t: Transform) -> list[Step]:
    """The preset of a classifier's weights."""
    resize = A.shortest_side(size=t["resize_size"][0], **resampling(t))
    return [resize, A.center_crop(size=t["crop_size"][0]), *_to_floats(t), *_normalize(t)]


@TABLE.translates("SemanticSegmentation")
def _(t: Transform) -> list[Step]:
    options = resampling(t)
    resize = [A.shortest_side(size=size, **options) for size in t["resize_size"] or ()]
    return [*resize, *_to_floats(t), *_normalize(t)]


def finish(steps: list[Step], notes: dict[str, Any]) -> list[Step]:
    """A last transform that runs as it is has the last word on the layout."""
    steps = _with_one_normalize(steps)
    place = len(steps) - 1 if steps and steps[-1].augmentation is untranslated else len(steps)
    layout, numbers, pure = (
        [notes[name]] if notes.get(name) else [] for name in ("layout", "numbers", "pure")
    )
    return [*steps[:place], *layout, *steps[place:], *numbers, *pure]


def _with_one_normalize(steps: list[Step]) -> list[Step]:
    """`normalize_any` takes integers, so the scaling to floats just ahead of it need not run."""
    result = steps[:1]
    for first, second in pairwise(steps):
        scales = first.augmentation is A.to_dtype and first.parameters == A.to_dtype().parameters
        given = second.parameters
        normalizes = second.augmentation is A.normalize and given["p"] == 1 and given["max_value"] == 1
        if scales and normalizes and not _is_large(given["mean"], given["std"]):
            result[-1] = normalize_any(mean=given["mean"], std=given["std"])
        else:
            result.append(second)
    return result
