"""A pipeline that takes samples as torchvision's transforms do."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from augkit.fields import Field, Image, PerObject, Points, Value
from augkit.fields.forms import Key, form_of, in_form, items_of, name_of
from augkit.fields.inference import declared_for, infer_field, is_pil, is_tv_tensor
from augkit.pipeline import Pipeline
from augkit.pipeline.setup import Columns

KEPT_MODES = {"1": "L", "L": "L", "RGBA": "RGBA", "F": "F", "I;16": "I;16"}  # other PIL images become RGB
TARGET_FIELDS = {"area": PerObject(), "image_id": Value(), "orig_size": Value()}  # beside the boxes


class TorchvisionPipeline(Pipeline):
    """A plain tensor has its channels first, a PIL image keeps its mode, and a sample may come unpacked."""

    def __init__(self, steps: Any, **arguments: Any) -> None:
        super().__init__(steps, **arguments)
        names = {getattr(step, "name", None) for step in self.steps.values()}
        self._is_pure = "to_pure_tensor" in names
        self._setup = replace(self._setup, reads=partial(_read, makes_tensors="channels_first" in names))

    def __call__(self, *inputs: Any, **keywords: Any) -> Any:
        """As a Pipeline's, but also `pipeline(image, target)`. A tensor of several images is a batch."""
        sample = inputs[0] if len(inputs) == 1 else inputs or None
        if "torch" not in sys.modules or sample is None:
            return super().__call__(sample, **keywords)
        items, form = items_of(sample), form_of(sample)
        if _is_batch(items) and not keywords:
            rows = zip(*items.values(), strict=True)
            result = self.batch([in_form(dict(zip(items, row, strict=True)), form) for row in rows])
        else:
            result = super().__call__(sample, **keywords)
        if any(map(is_tv_tensor, items.values())) and not self._is_pure:
            return result
        return in_form({key: _pure(value) for key, value in items_of(result).items()}, form_of(result))

    def to_config(self) -> dict[str, Any]:
        return super().to_config() | {"_target_": f"{__name__}.{type(self).__name__}"}


def _is_tensor(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def _is_batch(items: Mapping[Key, Any]) -> bool:
    values = list(items.values())
    if not all(_is_tensor(x) and (is_tv_tensor(x, "Image") or not is_tv_tensor(x)) for x in values):
        return False
    return any(x.ndim == 4 for x in values) and len({x.shape[:1] for x in values}) == 1


def _pure(value: Any) -> Any:
    return value.as_subclass(sys.modules["torch"].Tensor) if is_tv_tensor(value) else value


def _read(
    form: str, columns: Columns, declared: Mapping[Key, Field], *, makes_tensors: bool
) -> tuple[Columns, dict[Key, Field]]:
    """The columns as augkit takes them, and fields for the tensors that torchvision passes over."""
    found = {key: infer_field(form, key, values[0], declared) for key, values in columns.items()}
    has_tv_tensors = any(is_tv_tensor(values[0]) for values in columns.values())
    has_points = has_tv_tensors or any(isinstance(field, Points) for field in found.values())
    columns, fields = dict(columns), {}
    for key, field in found.items():
        first = columns[key][0]
        if isinstance(field, Image):
            if is_pil(first) and not declared_for(key, declared, form):
                columns[key] = _in_their_mode(columns[key])
            if _is_tensor(first) and first.ndim > 1 and not is_tv_tensor(first):
                columns[key] = list(map(_as_image, columns[key]))
            elif makes_tensors and has_tv_tensors and (is_pil(first) or isinstance(first, np.ndarray)):
                columns[key] = list(map(_as_image, columns[key]))  # so that all of the sample is tensors
        elif field is None and _is_tensor(first) and not is_tv_tensor(first):
            if name_of(key, form) in TARGET_FIELDS:
                fields[key] = TARGET_FIELDS[name_of(key, form)]
            elif first.ndim == 1 and not has_points:
                fields[key] = Value()
    return columns, fields


def _in_their_mode(images: list[Any]) -> list[Any]:
    """A batch of several modes can only be RGB."""
    mode = images[0].mode
    if mode not in KEPT_MODES or any(getattr(image, "mode", None) != mode for image in images):
        return images
    return [np.array(image.convert(KEPT_MODES[mode])) for image in images]


def _as_image(image: Any) -> Any:
    from torchvision import tv_tensors

    if _is_tensor(image):
        return tv_tensors.Image(image)
    pixels = np.atleast_3d(np.array(image.convert("RGB") if is_pil(image) else image))
    return tv_tensors.Image(np.moveaxis(pixels, -1, 0))
