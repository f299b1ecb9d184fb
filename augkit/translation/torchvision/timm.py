"""The transforms of timm's own that its `create_transform` uses."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from augkit import augmentations as A
from augkit.steps import Step
from augkit.translation.reading import Transform, UntranslatableError, as_data
from augkit.translation.torchvision.adapters.moves import crop_to_sequence, resize_to_sequence
from augkit.translation.torchvision.adapters.timm import (
    OPERATIONS,
    erasing_several,
    resize_keeping_ratio,
    timm_augmix,
    timm_auto_augment,
    timm_rand_augment,
)
from augkit.translation.torchvision.colors import need_colors
from augkit.translation.torchvision.objects import INTERPOLATIONS, TABLE, fill, library_name


def _interpolations(given: Any) -> list[str]:
    """One, or several to draw from."""
    modes = as_data(given if isinstance(given, list | tuple) else [given])
    if not INTERPOLATIONS.keys() >= set(modes):
        raise UntranslatableError(f"interpolation={given!r} cannot be honoured")
    return [INTERPOLATIONS[mode] for mode in modes]


def _with_any_interpolation(t: Transform, make: Callable[..., Step], **parameters: Any) -> Step:
    steps = [make(**parameters, interpolation=one) for one in _interpolations(t["interpolation"])]
    return steps[0] if len(steps) == 1 else A.one_of(steps=steps)


@TABLE.translates("timm.RandomResizedCropAndInterpolation")
def _(t: Transform) -> Step:
    return _with_any_interpolation(t, A.random_resized_crop, **t.take("size", "scale", "ratio"))


@TABLE.translates("timm.ResizeKeepRatio")
def _(t: Transform) -> Step:
    scale = t.take(scale_p="random_scale_prob", scale="random_scale_range", of_area="random_scale_area")
    aspect = t.take(aspect_p="random_aspect_prob", aspect="random_aspect_range")
    return _with_any_interpolation(t, resize_keeping_ratio, **t.take("size", "longest"), **scale, **aspect)


@TABLE.translates("timm.ResizeToSequence")
def _(t: Transform) -> Step:
    limits = t.take("patch_size", "max_seq_len", "divisible_by_patch", "max_ratio")
    return _with_any_interpolation(t, resize_to_sequence, limits=limits)


@TABLE.translates("timm.RandomResizedCropToSequence")
def _(t: Transform) -> Step:
    t.ignore("max_ratio")  # it has no effect there either
    same = ("scale", "ratio", "patch_h", "patch_w", "max_seq_len", "divisible_by_patch", "final_scale_range")
    return _with_any_interpolation(t, crop_to_sequence, limits=t.take(*same, crop_attempts="attempts"))


@TABLE.translates("timm.CenterCropOrPad")
def _(t: Transform) -> list[Step]:
    pad = A.pad_to_size(**t.take("size", "padding_mode"), position="center", fill=fill(t))
    return [pad, A.center_crop(size=t["size"])]


@TABLE.translates("timm.RandomCropOrPad")
def _(t: Transform) -> Step:
    return A.random_crop(**t.take("size", "padding_mode"), fill=fill(t))


@TABLE.translates("timm.RandomPad")
def _(t: Transform) -> Step:
    return A.pad_to_size(size=t["input_size"], position="random", fill=fill(t))


@TABLE.translates("timm.TrimBorder")
def _(t: Transform) -> Step:
    return A.crop_and_pad(px=-t["border_size"], keep_size=False)


@TABLE.translates("timm.RandomErasing")
def _(t: Transform) -> Step:
    t.ignore("device", "mode", "num_splits")  # the mode is in two flags, and splits are of a batch
    value = "random" if t["per_pixel"] else 0
    shared = {
        "scale": (t["min_area"], t["max_area"]),
        "ratio": tuple(round(math.exp(end), 12) for end in t["log_aspect_ratio"]),
        "p": t["probability"],
    }
    count = t["min_count"], t["max_count"]
    if not t["rand_color"] and count == (1, 1):
        return A.erasing(**shared, value=value)
    return erasing_several(**shared, count=count, value="color" if t["rand_color"] else value)


@TABLE.translates("timm.RandAugment")
def _(t: Transform) -> Step:
    choice = {"count": t["num_layers"], "weights": as_data(t["choice_weights"])}
    return timm_rand_augment(operations=_entries(t["ops"]), **choice, settings=_settings(t, t["ops"]))


@TABLE.translates("timm.AutoAugment")
def _(t: Transform) -> Step:
    settings = _settings(t, [operation for chain in t["policy"] for operation in chain])
    return timm_auto_augment(policy=list(map(_entries, t["policy"])), settings=settings)


@TABLE.translates("timm.AugmentOp")
def _(t: Transform) -> Step:
    operations = [t.description.make()]
    t.ignore(*t.description.arguments)  # the two functions below read the object itself
    return timm_auto_augment(policy=[_entries(operations)], settings=_settings(t, operations))


@TABLE.translates("timm.AugMixAugment")
def _(t: Transform) -> Step:
    t.ignore("blended")  # another way to the same sum
    mixing = t.take("alpha", "width", "depth")
    return timm_augmix(operations=_entries(t["ops"]), **mixing, settings=_settings(t, t["ops"]))


def _entries(operations: Iterable[Any]) -> list[tuple[str, float, float]]:
    from timm.data.auto_augment import LEVEL_TO_ARG, NAME_TO_OP

    for one in operations:
        name = one.name if library_name(one) == "timm.AugmentOp" else None
        if name not in OPERATIONS or (one.aug_fn, one.level_fn) != (NAME_TO_OP[name], LEVEL_TO_ARG[name]):
            raise UntranslatableError(f"its operation {name or one!r} is none of timm's own")
    return [(one.name, one.prob, one.magnitude) for one in operations]


def _settings(t: Transform, operations: list[Any]) -> dict[str, Any]:
    need_colors(t)
    _entries(operations)
    found = [
        {
            "magnitude_std": "uniform" if one.magnitude_std == math.inf else one.magnitude_std,
            "magnitude_max": one.magnitude_max or 10,
            "translate_pct": one.hparams.get("translate_pct", 0.45),
            "translate_const": one.hparams.get("translate_const", 0),
            "fill": as_data(one.kwargs["fillcolor"]),
            "interpolations": _interpolations(one.kwargs["resample"]),
        }
        for one in operations
    ]
    if not found or any(settings != found[0] for settings in found):
        raise UntranslatableError("its operations do not share their hparams")
    return found[0]
