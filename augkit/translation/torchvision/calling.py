"""Calling a transform on one sample's arrays, as torchvision's containers would call it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from augkit import fields as kinds
from augkit.fields import Field
from augkit.fields.forms import Key, form_for_users, in_form, items_in, top_of
from augkit.fields.inference import is_pil
from augkit.graph.types import Type
from augkit.translation.fallback import Values
from augkit.translation.torchvision.objects import is_v2

FORMS = ("pil", "tensor", "array")
MOST_CHANNELS = 4  # by which a tensor that was permuted is told from one with many bands

Way = tuple[str, str]  # the form of the images, and what is passed: "images", "unpacked" or "sample"


def can_be_given(field: Field, kind: Type) -> bool:
    """Whether torchvision has a class for the value, or passes it over."""
    if kind.dtype == "object" or kind.normalized or isinstance(field, kinds.Count):
        return False
    if isinstance(field, kinds.Boxes):
        return field.format != "yxyx"
    if isinstance(field, kinds.Keypoints):
        return kind.shape[-1] == 2
    return field.ignores_moves or type(field) in (kinds.Image, kinds.Mask, kinds.Masks, kinds.RotatedBoxes)


@dataclass(eq=False)
class Caller:
    """A transform does not say what it takes. The likeliest way is tried first; one that works is kept."""

    transform: Callable[..., Any]
    form: str
    sample_form: str
    keys: tuple[Key, ...]
    with_labels: bool
    way: Way | None = None
    gave_planes: bool = True  # whether its images have their channels first

    def __call__(self, values: Values, fields: dict[Key, Field], seed: int) -> Values:
        if self.way:
            return self._call(self.way, values, fields)
        errors = []
        for way in self._ways(fields):
            try:
                results = self._call(way, {key: np.copy(value) for key, value in values.items()}, fields)
            except Exception as error:
                errors.append(error)
            else:
                self.way = way
                return results
        raise errors[0]

    def _ways(self, fields: dict[Key, Field]) -> Iterator[Way]:
        """Beside a mask or a box, the image is never passed alone."""
        is_alone = all(isinstance(field, kinds.Image) or field.ignores_moves for field in fields.values())
        whole = ["unpacked", "sample"] if top_of(self.sample_form) in ("list", "tuple") else ["sample"]
        passings = (["images"] if is_alone else []) + (whole if self.with_labels else [])
        if is_v2(self.transform):
            passings.sort(key=lambda passing: passing == "images")  # it picks its own values from a sample
        for passing in passings:
            for form in sorted(FORMS, key=lambda form: form != self.form):
                yield form, passing

    def _call(self, way: Way, values: Values, fields: dict[Key, Field]) -> Values:
        import torch

        form, passing = way
        images = [key for key in values if isinstance(fields[key], kinds.Image)]
        if passing == "images":
            results = {key: self.transform(_image(values[key], form, torch.Tensor)) for key in images}
            return values | {key: self._pixels(results[key], form) for key in images}
        size = values[images[0]].shape[:2]
        given = {key: _value(values[key], fields[key], form, size) for key in values}
        shape = form_for_users(self.sample_form, "tuple")
        sample = in_form({key: given.get(key) for key in self.keys}, shape)
        results = items_in(
            self.transform(*sample) if passing == "unpacked" else self.transform(sample), shape
        )
        if results.keys() != set(self.keys):
            raise ValueError(f"it must return the values that it gets, {list(self.keys)}, in their places")
        return {
            key: self._pixels(results[key], form)
            if key in images
            else _array(results[key], given[key], fields[key])
            for key in values
        }

    def _pixels(self, result: Any, form: str) -> np.ndarray:
        """With the channels last."""
        if isinstance(result, list | tuple):
            return np.stack([np.atleast_3d(self._pixels(view, form)) for view in result])
        is_tensor = hasattr(result, "detach")
        pixels = np.asarray(result.detach().cpu() if is_tensor else result)
        pixels = pixels.astype(np.float32) if pixels.dtype == np.float64 else pixels
        may_be_planes = pixels.ndim > 2 and not is_pil(result) and (is_tensor or form == "tensor")
        self.gave_planes = may_be_planes and not pixels.shape[-1] <= MOST_CHANNELS < pixels.shape[-3]
        return np.moveaxis(pixels, -3, -1) if self.gave_planes else pixels


def _image(pixels: np.ndarray, form: str, kind: type) -> Any:
    """Views are a tuple of PIL images, as after FiveCrop, or one tensor."""
    import PIL.Image
    import torch

    if form == "tensor":
        planes = np.moveaxis(np.atleast_3d(pixels), -1, -3)
        return torch.from_numpy(np.ascontiguousarray(planes)).as_subclass(kind)
    if form == "array":
        return pixels
    if pixels.ndim > 3:
        return tuple(_image(view, form, kind) for view in pixels)
    return PIL.Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels)


def _value(value: np.ndarray, field: Field, form: str, size: tuple[int, ...]) -> Any:
    import torch
    from torchvision import tv_tensors

    if isinstance(field, kinds.Image):
        return _image(value, form, tv_tensors.Image)
    if isinstance(field, kinds.Mask) and value.ndim > 2:
        return tv_tensors.Mask(np.moveaxis(value, -1, 0))
    if isinstance(field, kinds.Mask | kinds.Masks):
        return tv_tensors.Mask(value)
    if isinstance(field, kinds.Boxes | kinds.RotatedBoxes):
        format = getattr(field, "format", "cxcywhr").upper()
        return tv_tensors.BoundingBoxes(value, format=format, canvas_size=size)
    if isinstance(field, kinds.Keypoints):
        return tv_tensors.KeyPoints(value, canvas_size=size)
    return torch.as_tensor(value) if np.ndim(value) else np.asarray(value).item()


def _array(result: Any, given: Any, field: Field) -> np.ndarray:
    from torchvision.transforms.v2.functional import convert_bounding_box_format

    if hasattr(result, "format") and hasattr(given, "format"):
        result = convert_bounding_box_format(result, new_format=given.format)
    if isinstance(field, kinds.Mask) and given.ndim > 2:
        return np.moveaxis(np.asarray(result), 0, -1)
    return np.asarray(result)
