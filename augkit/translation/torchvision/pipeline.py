"""A pipeline that takes samples as torchvision's transforms do."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from augkit.fields import Field, Image, PerObject, Points, Value
from augkit.fields.boxes import stated_format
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
        self._is_pure, self._makes_tensors = "to_pure_tensor" in names, "channels_first" in names
        self._makes_pil = "to_pil" in names
        self._setup = replace(self._setup, reads=_read)

    def __call__(
        self, sample: Any = None, *rest: Any, index: int | None = None, epoch: int = 0, **values: Any
    ) -> Any:
        """As a Pipeline's, but also `pipeline(image, target)`. A tensor of several images is a batch.

        After `ToTensor` or `ToImage`, an image is a tensor.
        """
        sample = (sample, *rest) if rest else sample
        if "torch" not in sys.modules or (sample is None) == (not values):
            return super().__call__(sample, index=index, epoch=epoch, **values)
        sample, declared = values or sample, self._setup.recipe.declared
        given, form = items_of(sample), form_of(sample)
        fields = _fields_of(form, {key: [value] for key, value in given.items()}, declared)
        images = [key for key, field in fields.items() if isinstance(field, Image)]
        has_tv_tensors = any(map(is_tv_tensor, given.values()))
        if has_tv_tensors:  # they come back as such only beside an image that is one
            plain = [key for key in images if not declared_for(key, declared, form)]
            sample = in_form(given | {key: _as_image(given[key]) for key in plain}, form)
        if _is_batch(given) and index is None:
            rows = [
                in_form(dict(zip(given, row, strict=True)), form) for row in zip(*given.values(), strict=True)
            ]
            result = self.batch(rows, epoch=epoch)
        else:
            result = super().__call__(sample, index=index, epoch=epoch)
        items = items_of(result)
        if self._is_pure or not has_tv_tensors:
            items = {key: _pure(value) for key, value in items.items()}
        for key in items.keys() & images:
            items[key] = self._as_converted(items[key], given[key])
        return in_form(items, form_of(result))

    def _as_converted(self, image: Any, given: Any) -> Any:
        """As the last of `ToTensor` and `ToPILImage` leaves it, or else as it came."""
        if self._makes_tensors:
            return sys.modules["torch"].from_numpy(image) if isinstance(image, np.ndarray) else image
        if _is_tensor(image) and image.ndim > 2 and (self._makes_pil or not _is_tensor(given)):
            return image.movedim(-3, -1).cpu().numpy()
        return image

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


def _read(form: str, columns: Columns, declared: Mapping[Key, Field]) -> tuple[Columns, dict[Key, Field]]:
    """The columns as augkit takes them, and the fields of those that it would not know."""
    columns, implied = dict(columns), {}
    for key, field in _fields_of(form, columns, declared).items():
        first = columns[key][0]
        if field and not infer_field(form, key, first, declared):
            implied[key] = field
        if isinstance(field, Image) and is_pil(first) and not declared_for(key, declared, form):
            columns[key] = _in_their_mode(columns[key])
        elif isinstance(field, Image) and _is_tensor(first):
            columns[key] = list(map(_as_image, columns[key]))
    return columns, implied


def _fields_of(form: str, columns: Columns, declared: Mapping[Key, Field]) -> dict[Key, Field | None]:
    """augkit's own, and for other values what torchvision takes them for, where that is safe."""
    found = {key: infer_field(form, key, values[0], declared) for key, values in columns.items()}
    firsts = {key: values[0] for key, values in columns.items()}
    unknown = [key for key, field in found.items() if field is None and not is_tv_tensor(firsts[key])]
    has_image = any(isinstance(found[key], Image) or is_tv_tensor(x, "Image") for key, x in firsts.items())
    pictures = [key for key in unknown if is_pil(firsts[key])]
    if len(pictures) == 1 and not has_image:  # beside another picture, it could as well be a mask
        found[pictures[0]] = Image()
    has_boxes = any(map(stated_format, firsts.values()))
    has_points = any(
        isinstance(found[key], Points) or is_tv_tensor(x, "KeyPoints") for key, x in firsts.items()
    )
    has_objects = has_boxes or has_points or any(is_tv_tensor(x, "Mask") for x in firsts.values())
    for key in unknown:
        if not _is_tensor(firsts[key]) or firsts[key].ndim != 1:
            continue
        if (name := name_of(key, form)) in TARGET_FIELDS:
            found[key] = TARGET_FIELDS[name]
        elif has_boxes and (isinstance(name, int) or "label" in name.lower()):
            found[key] = PerObject()
        elif not has_objects:
            found[key] = Value()
    return found


def _in_their_mode(images: list[Any]) -> list[Any]:
    """A batch of several modes can only be RGB."""
    mode = images[0].mode
    if mode not in KEPT_MODES or any(getattr(image, "mode", None) != mode for image in images):
        return images
    return [np.array(image.convert(KEPT_MODES[mode])) for image in images]


def _as_image(image: Any) -> Any:
    """A file stays as it is."""
    from torchvision import tv_tensors

    if is_pil(image):
        image = np.array(image.convert(KEPT_MODES.get(image.mode, "RGB")))
    if is_tv_tensor(image) or getattr(image, "ndim", 0) < 2:
        return image
    return tv_tensors.Image(image if _is_tensor(image) else np.moveaxis(np.atleast_3d(image), -1, 0))
