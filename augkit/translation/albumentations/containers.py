"""Compose and the other containers, and what holds for every transform: its chance, and running as it is."""

from collections.abc import Mapping
from typing import Any

from augkit import augmentations as A
from augkit.errors import ConfigError, check_choice
from augkit.fields import Field, Frames, Image, Mask, Value
from augkit.steps import Step
from augkit.translation.albumentations.adapters.choices import some_in_turn
from augkit.translation.albumentations.adapters.labels import filter_boxes, with_labels
from augkit.translation.albumentations.adapters.untranslated import untranslated
from augkit.translation.albumentations.arguments import INTERPOLATIONS, TABLE, translates
from augkit.translation.albumentations.normalized import wherever_it_comes
from augkit.translation.albumentations.reading import Chosen, chance_of, parameters_of, read
from augkit.translation.albumentations.signatures import IMAGE_ONLY
from augkit.translation.kinds import BOX_FORMATS, KEYPOINT_FORMATS, BoxRows, KeypointRows, MaskStack
from augkit.translation.library import as_one, by_chance, in_order
from augkit.translation.reading import Transform, UntranslatableError

BOX_LIMITS = ("min_area", "min_width", "min_height", "max_accept_ratio")


def around(t: Transform, steps: list[Step]) -> list[Step]:
    """The notes count the moves, so that a container can tell whether a transform holds any."""
    t.ignore("p", "strict")
    p = chance_of(t.description, t.key)
    if t.name in IMAGE_ONLY:
        steps = wherever_it_comes(t, steps) if p else []
    elif "transforms" not in t and t.name != "ToTensorV2":
        t.notes["moves"] = t.notes.get("moves", 0) + 1
    return steps if t.name == "OneOrOther" else by_chance(steps, p) if p else []


def fall_back(t: Transform) -> Step:
    if t.name == "Compose":
        raise UntranslatableError("a Compose only says what the samples are")
    if t.name == "Lambda" and "__name__" in t:
        raise UntranslatableError("a file does not hold its functions; translate the object itself")
    t.notes["moves"] = t.notes.get("moves", 0) + 1
    return untranslated(
        transform=t.description.make(), name=t.name, p=min(chance_of(t.description, t.key), 1)
    )


def finish(steps: list[Step], notes: dict[str, Any]) -> list[Step]:
    return [with_labels(steps=steps, **notes["labels"])] if "labels" in notes else steps


def _members(t: Transform) -> list[Any]:
    """A config may name its transforms, and switch one off with null."""
    given = t["transforms"]
    if isinstance(given, Mapping):
        given = [given] if given.keys() & {"_target_", "__class_fullname__"} else given.values()
    return [item for item in given if item is not None]


def _each(t: Transform) -> list[list[Step]]:
    """The steps of each transform. Albumentations filters boxes after each, applied or not."""
    parts = []
    for place, item in enumerate(_members(t)):
        before = t.notes.get("moves")
        steps = t.translate(item, f"{t.key}.transforms.{place}")
        may_matter = not place or t.notes.get("moves") != before
        if may_matter and (limits := t.notes.get("each box")) is not None:
            steps = [*steps, filter_boxes(**limits)]
        parts.append(steps)
    return parts


@translates("Sequential")
def _(t: Transform) -> list[Step]:
    return in_order(_each(t))


@translates("Compose", "ReplayCompose")
def _(t: Transform) -> list[Step]:
    t.ignore("save_key")
    if t.get("save_applied_params") or t.name == "ReplayCompose":
        what = "ReplayCompose's save_key" if t.name == "ReplayCompose" else "save_applied_params"
        t.lacks(
            f"{t.key}: {what} cannot be honoured, as results hold no record of the draws. Use a plain "
            "Compose: the same index= replays its draws, and pipeline.explain shows them."
        )
    t.notes.setdefault("one size", t["is_check_shapes"])
    is_inner = t.notes.get("inside", False)
    if is_inner:
        t.ignore("bbox_params", "keypoint_params", "seed")  # the outer Compose's hold, there as here
        _state_targets(t)
    else:
        _state_samples(t)
    outer = t.notes.get("mask_interpolation")
    if outer is None and t.get("mask_interpolation") is not None:
        t.choose("mask_interpolation", INTERPOLATIONS)
        t.notes["mask_interpolation"] = t["mask_interpolation"]
    t.ignore("mask_interpolation")
    steps = in_order(_each(t))
    t.notes.update(mask_interpolation=outer, inside=is_inner)
    return steps


def _state_samples(t: Transform) -> None:
    boxes = parameters_of(t["bbox_params"], "BboxParams", f"{t.key}.bbox_params")
    points = parameters_of(t["keypoint_params"], "KeypointParams", f"{t.key}.keypoint_params")
    t.notes["inside"], options = True, dict[str, Any]()
    if t.notes.setdefault("parameters", (boxes, points)) != (boxes, points):
        raise ConfigError(
            "its bbox_params or keypoint_params differ from an earlier Compose's. "
            "Put both in one Compose, and give that the parameters"
        )
    if t.get("seed") is not None:
        t.notes["settings"] = {"seed": t["seed"]}
    if boxes:
        check_choice(f"{t.key}.bbox_params.format", boxes["format"], tuple(BOX_FORMATS))
        t.fields["bboxes"] = BoxRows(boxes["format"])
        limits = {name: boxes[name] for name in BOX_LIMITS}
        if boxes["check_each_transform"] and (any(limits.values()) or boxes["min_visibility"]):
            t.notes["each box"] = limits
        names = ("min_visibility", "clip", "filter_invalid_bboxes")
        options |= limits | {name: boxes[name] for name in names} | {"box_labels": boxes["label_fields"]}
    if points:
        check_choice(f"{t.key}.keypoint_params.format", points["format"], KEYPOINT_FORMATS)
        t.fields["keypoints"] = KeypointRows(points["format"], points["angle_in_degrees"])
        options |= {"keypoint_labels": points["label_fields"], "remove_invisible": points["remove_invisible"]}
    if shared := set(options.get("box_labels", ())) & set(options.get("keypoint_labels", ())):
        raise ConfigError(
            f"{t.key}: {shared.pop()!r} cannot label both boxes and keypoints. Give each its own."
        )
    for name in (*options.get("box_labels", ()), *options.get("keypoint_labels", ())):
        t.fields[name] = Value()
    if "image" in _state_targets(t) or options:
        t.notes["labels"] = options


def _state_targets(t: Transform) -> set[str]:
    targets = t["additional_targets"] or {}
    fields: dict[str, Field] = {"image": Image(), "images": Frames(), "mask": Mask(), "masks": MaskStack()}
    fields |= {name: t.fields[name] for name in ("bboxes", "keypoints") if name in t.fields}
    for name, kind in targets.items():
        if kind not in fields:
            needs = {"bboxes": "bbox_params", "keypoints": "keypoint_params"}.get(kind)
            remedy = f"needs {needs}" if needs else f"is none of {', '.join(fields)}, bboxes and keypoints"
            raise ConfigError(f"{t.key}.additional_targets.{name} is {kind!r}, which {remedy}.")
        t.fields[name] = fields[kind]
    return set(targets.values())


def _chosen(t: Transform, items: list[Any]) -> list[Step]:
    return [as_one(steps) for steps in t.inner(map(Chosen, items))]


@translates("OneOf")
def _(t: Transform) -> list[Step]:
    items = _members(t)
    keys = [f"{t.key}.transforms.{place}" for place in range(len(items))]
    weights = [
        item.parameters["p"] if isinstance(item, Step) else chance_of(read(item, key), key)
        for item, key in zip(items, keys, strict=True)
    ]
    if not items:
        return []
    return [A.one_of(steps=_chosen(t, items), weights=weights if len(set(weights)) > 1 else None)]


@translates("OneOrOther")
def _(t: Transform) -> Step:
    items = [t["first"], t["second"]] if t["transforms"] is None else _members(t)
    p = min(chance_of(t.description, t.key), 1)
    return A.one_of(steps=_chosen(t, [items[0], items[-1]]), weights=[p, 1 - p])


@translates("SomeOf", "RandomOrder")
def _(t: Transform) -> list[Step]:
    """Each transform that is picked still has its own chance."""
    steps, repeats = [as_one(steps) for steps in _each(t)], t["replace"]
    count = t["n"] if repeats else min(t["n"], len(steps))
    if not count or not steps:
        return []
    if t.name == "SomeOf" and not repeats:
        return [A.some_of(steps=steps, count=count)]
    if count == len(steps) and not repeats:
        return [A.random_order(steps=steps)]
    return [some_in_turn(steps=steps, count=count, replace=repeats, shuffle=t.name == "RandomOrder")]


@translates("SelectiveChannelTransform")
def _(t: Transform) -> list[Step]:
    steps = [step for steps in t.inner(_members(t)) for step in steps]
    channels = t["channels"]
    return [A.on_channels(steps=steps, channels=channels, only="image")] if steps else []


@translates("NoOp")
def _(t: Transform) -> list[Step]:
    return []


@TABLE.translates("Lambda")
def _(t: Transform) -> list[Step]:
    t.ignore("name")
    if "__name__" in t or any(t[target] for target in ("image", "mask", "bboxes", "keypoints")):
        raise UntranslatableError("it calls functions of your own")
    return []
