"""A pipeline that takes samples as torchvision's transforms do."""

import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from augkit.errors import DataError
from augkit.fields import Field, Frames, Image, Mask, PerObject, Points, Value
from augkit.fields.boxes import stated_format
from augkit.fields.forms import Key, form_of, in_form, items_of, name_of
from augkit.fields.inference import declared_for, infer_field, is_pil, is_tv_tensor
from augkit.pipeline.setup import Columns
from augkit.steps import Step
from augkit.steps.plain import leaves
from augkit.translation.conventions import LoadedTranslation, TranslatedPipeline
from augkit.translation.torchvision.calling import MOST_CHANNELS

KEPT_MODES = {"1": "L", "L": "L", "RGBA": "RGBA", "F": "F", "I": "I", "I;16": "I;16"}  # others become RGB
# The steps that need a palette's colours, and not its indices.
FOR_COLORS = ("untranslated", "to_rgb", "grayscale", "normalize", "normalize_any")
TARGET_FIELDS = {"area": PerObject(), "image_id": Value(), "orig_size": Value()}  # beside the boxes


class TorchvisionPipeline(TranslatedPipeline):
    """A plain tensor has its channels first, a PIL image keeps its mode, and a sample may come unpacked."""

    package = "torchvision"

    def __init__(self, steps: Any, **arguments: Any) -> None:
        super().__init__(steps, **arguments)
        marks = self._marks()
        self._is_pure, self._makes_tensors = "to_pure_tensor" in marks, "channels_first" in marks
        self._makes_pil = "to_pil" in marks
        self._setup = replace(self._setup, reads=partial(_read, marks=marks))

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
            plain = [key for key in images if _is_plain(given[key], declared_for(key, declared, form))]
            sample = in_form(given | {key: _as_image(given[key]) for key in plain}, form)
        if batched := _is_batch(given) and index is None:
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
            items[key] = self._as_converted(_with_its_bits(items[key], given[key]), given[key])
        for key in items.keys() & given.keys():
            is_mask = is_tv_tensor(given[key], "Mask") or (
                isinstance(fields[key], Mask) and _is_tensor(given[key])
            )
            if is_mask or is_tv_tensor(given[key], "Video"):
                items[key] = self._like(items[key], given[key], batched)
        return in_form(items, form_of(result))

    def _as_converted(self, image: Any, given: Any) -> Any:
        """As the last of `ToTensor` and `ToPILImage` leaves it, or else as it came."""
        if self._makes_tensors:
            return sys.modules["torch"].from_numpy(image) if isinstance(image, np.ndarray) else image
        if _is_tensor(image) and image.ndim > 2 and (self._makes_pil or not _is_tensor(given)):
            return image.movedim(-3, -1).cpu().numpy()
        if is_tv_tensor(given):
            return image
        is_one_plane = _is_tensor(given) and given.ndim == 2 and image.shape[:-2] == (1,)
        return _pure(image[0] if is_one_plane else image)

    def _like(self, result: Any, given: Any, batched: bool) -> Any:
        """A video or a mask as the tensor that it came as, whatever the image beside it is."""
        tensor = _pure(sys.modules["torch"].as_tensor(result))
        if is_tv_tensor(given, "Video"):
            has_channels_last = not (self._makes_tensors or _is_tensor(result))
        else:
            has_channels_last = not is_tv_tensor(given) and given.ndim == (4 if batched else 3)
        if tensor.ndim < given.ndim:
            tensor = tensor.unsqueeze(-3)
        elif has_channels_last:
            tensor = tensor.movedim(-1, -3)
        return tensor if self._is_pure else tensor.as_subclass(type(given))

    def _marks(self) -> set[str]:
        steps = list(_all_steps(self.steps))
        names = {step.name for step in steps}
        marks = names & {"to_pure_tensor", "channels_first", "to_pil"}
        if names.isdisjoint(FOR_COLORS):
            blends = any(step.parameters.get("interpolation", "nearest") != "nearest" for step in steps)
            marks.add("blends indices" if blends else "keeps indices")
        return marks


class LoadedTorchvisionPipeline(LoadedTranslation, TorchvisionPipeline):
    pass


def _all_steps(parameters: Any) -> Iterator[Step]:
    for _, item in leaves(parameters, ""):
        if isinstance(item, Step):
            yield item
            yield from _all_steps(item.parameters)


def _is_tensor(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def _is_plain(image: object, declared: Field | None) -> bool:
    """Whether making a tensor of it heeds its field. A loaded pipeline has one for every value."""
    return declared is None or not is_pil(image) or declared.replace(dtype=None, shape=None) == Image()


def _is_batch(items: Mapping[Key, Any]) -> bool:
    values = list(items.values())
    if not all(_is_tensor(x) and (is_tv_tensor(x, "Image") or not is_tv_tensor(x)) for x in values):
        return False
    return any(x.ndim == 4 for x in values) and len({x.shape[:1] for x in values}) == 1


def _with_its_bits(image: Any, given: Any) -> Any:
    """A PIL image of one bit a pixel holds booleans, which steps see as 0 and 255."""
    is_bilevel = is_pil(given) and given.mode == "1" and str(getattr(image, "dtype", "")).endswith("uint8")
    return image > 127 if is_bilevel else image


def _pure(value: Any) -> Any:
    return value.as_subclass(sys.modules["torch"].Tensor) if is_tv_tensor(value) else value


def _read(
    form: str, columns: Columns, declared: Mapping[Key, Field], *, marks: set[str]
) -> tuple[Columns, dict[Key, Field]]:
    """The columns as augkit takes them, and the fields of those that it would not know."""
    columns, implied = dict(columns), {}
    for key, field in _fields_of(form, columns, declared).items():
        first, is_declared = columns[key][0], bool(declared_for(key, declared, form))
        if field and field != infer_field(form, key, first, declared) and not is_declared:
            implied[key] = field
        if isinstance(field, Mask) and getattr(first, "ndim", 0) == 3 and not is_tv_tensor(first):
            columns[key] = list(map(_as_mask, columns[key]))
        if not isinstance(field, Image):
            continue
        if is_pil(first):
            is_saved_so = field.color == "rgb" and field.shape is not None and field.shape[2:] != (3,)
            if is_saved_so or not is_declared:
                columns[key] = _in_their_mode(columns[key], marks)
        elif _is_tensor(first):
            columns[key] = list(map(_as_image, columns[key]))
        elif _has_planes(first, field):
            columns[key] = [np.moveaxis(x, 0, -1) for x in columns[key]]
        if _has_four_bands(columns[key][0]) and not (is_declared or is_pil(first) or "to_pil" in marks):
            implied[key] = Image("bands")
    return columns, implied


def _has_planes(image: object, field: Image) -> bool:
    """A loader has made arrays of its tensors, which then tell their layout only by their shape."""
    if not isinstance(image, np.ndarray) or image.ndim != 3 or (field.shape or ())[2:] == image.shape[2:]:
        return False
    if (field.shape or ())[2:] == image.shape[:1]:
        return True
    is_shortest = image.shape[0] < min(image.shape[1:])
    if is_shortest and len(image) > MOST_CHANNELS:
        raise DataError(
            f"an array of the shape {image.shape} may have its channels first or last. Say how many it has, "
            "with fields=ak.Image('bands', shape=(None, None, CHANNELS)).",
            position=0,
        )
    return is_shortest


def _has_four_bands(image: Any) -> bool:
    """torchvision knows alpha only in PIL images."""
    return getattr(image, "ndim", 0) == 3 and image.shape[0 if _is_tensor(image) else 2] == 4


def _fields_of(form: str, columns: Columns, declared: Mapping[Key, Field]) -> dict[Key, Field | None]:
    """augkit's own, and for other values what torchvision takes them for, where that is safe."""
    found = {key: infer_field(form, key, values[0], declared) for key, values in columns.items()}
    firsts = {key: values[0] for key, values in columns.items()}
    unknown = [key for key, field in found.items() if field is None and not is_tv_tensor(firsts[key])]
    for key, value in firsts.items():  # these are no image, even in an image's place
        if is_tv_tensor(value) and not (is_tv_tensor(value, "Image") or declared_for(key, declared, form)):
            found[key] = Frames() if is_tv_tensor(value, "Video") else None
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
        if getattr(firsts[key], "ndim", 0) != 1:
            continue
        if (name := name_of(key, form)) in TARGET_FIELDS:
            found[key] = TARGET_FIELDS[name]
        elif has_boxes and (isinstance(name, int) or "label" in name.lower()):
            found[key] = PerObject()
        elif not has_objects:
            found[key] = Value()
    return found


def _in_their_mode(images: list[Any], marks: set[str]) -> list[Any]:
    """A batch of several modes can only be RGB. A palette gives indices, unless a step needs colours."""
    mode = images[0].mode
    if any(getattr(image, "mode", None) != mode for image in images):
        return images
    if mode in ("1", "P") and "blends indices" in marks:
        raise DataError(
            f"it has {'a palette' if mode == 'P' else 'one bit a pixel'}, which Pillow never blends. "
            "For a mask, give the transforms "
            "interpolation=InterpolationMode.NEAREST. For a picture, use image.convert('RGB').",
            position=0,
        )
    if mode == "P" and "keeps indices" in marks:
        return list(map(np.array, images))
    return [np.array(image.convert(KEPT_MODES[mode])) for image in images] if mode in KEPT_MODES else images


def _as_image(image: Any) -> Any:
    """A file stays as it is."""
    from torchvision import tv_tensors

    if is_pil(image):
        image = np.array(image.convert(KEPT_MODES.get(image.mode, "RGB")))
    if is_tv_tensor(image) or getattr(image, "ndim", 0) < 2:
        return image
    return tv_tensors.Image(image if _is_tensor(image) else np.moveaxis(np.atleast_3d(image), -1, 0))


def _as_mask(mask: Any) -> Any:
    """With its channels last. An array of one plane is a tensor that came through a loader."""
    if len(mask) == 1:
        return mask[0]
    return mask.movedim(0, -1) if _is_tensor(mask) else mask
