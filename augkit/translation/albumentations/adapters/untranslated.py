"""The step for a transform that runs as it is."""

import copy
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

import augkit as ak
from augkit.fields import Field, Points
from augkit.fields.boxes import from_corners, to_corners
from augkit.fields.forms import Key
from augkit.ops.arguments import Array, Sample
from augkit.translation.fallback import Values, apart, run_as_it_is, seeded
from augkit.translation.kinds import MaskStack
from augkit.translation.library import adapter

TARGETS = {ak.Image: "image", ak.Mask: "mask", ak.Masks: "masks", MaskStack: "masks"}
TARGETS |= {ak.Boxes: "bboxes", ak.Keypoints: "keypoints"}
SPOT = np.s_[40:72, 170:202]  # of a trial picture of 256 by 256. No mirror or quarter turn maps it to itself
TRIALS = 6
TRIAL_SIZE = (64, 96)


@adapter
def untranslated(sample: Sample, *, transform: Any, name: str) -> Sample:
    """Call one of Albumentations' transforms on the values that it says it takes."""
    fields, values, takes = ak.ops.fields(sample), ak.ops.values(sample, Field), _targets_of(transform)
    keys = [
        key
        for key, field in fields.items()
        if TARGETS.get(type(field)) in takes and (type(field) is not ak.Keypoints or values[key].ndim == 2)
    ]
    if boxes := [key for key in keys if isinstance(fields[key], ak.Boxes)]:
        keys = [key for key in keys if key not in boxes[1:]] + list(ak.ops.values(sample, ak.PerObject))
    needed = getattr(transform, "targets_as_params", ())
    keys += [key for key in needed if key in fields and key not in keys and fields[key].ignores_moves]
    is_left_out = any(key not in keys and not field.ignores_moves for key, field in fields.items())
    image = next(iter(ak.ops.values(sample, ak.Image).values()), None)
    moves = False
    if is_left_out and image is not None:
        moves = apart(partial(_moves_pixels, transform, image.shape[2:], image.dtype))
    if is_left_out and not moves and boxes:
        moves = any(field.per_object and key not in keys for key, field in fields.items())  # boxes may leave
    if image is not None and not moves and not any(isinstance(fields[key], Points) for key in keys):
        pixels = {key: values[key] for key in keys if isinstance(fields[key], ak.Image | ak.Mask)}
        if len(pixels) == len(keys) and (planes := _as_planes(transform, pixels, fields)):
            return ak.ops.update(sample, planes)
    return run_as_it_is(sample, name, _Caller(transform), keys, moves=moves)


def _as_planes(transform: Any, pixels: dict[Key, Array], fields: dict[Key, Field]) -> dict[Key, Array]:
    """The results of a transform that puts the channels first, as plain arrays. For any other, nothing."""
    call = partial(_call_on_pixels, _Caller(transform), {key: fields[key] for key in pixels})
    made_up = [np.zeros((*TRIAL_SIZE, *x.shape[2:]), x.dtype) for x in pixels.values()]
    try:
        tried = apart(partial(call, 0, *made_up))
    except Exception:  # if real values fail too, the error comes then
        return {}
    if tried[0].shape[1:] != TRIAL_SIZE:
        return {}
    returns = tuple(ak.Value(dtype=x.dtype, shape=(None,) * x.ndim) for x in tried)
    results = ak.custom_op(call, returns=returns)(ak.random.integers(0, 2**32), *pixels.values())
    return dict(zip(pixels, results, strict=True))


def _call_on_pixels(caller: "_Caller", fields: dict[Key, Field], seed: int, *pixels: np.ndarray) -> tuple:
    with seeded(int(seed)):
        return tuple(caller(dict(zip(fields, pixels, strict=True)), fields, int(seed)).values())


def _targets_of(transform: Any) -> set[str]:
    """Those for which it has a method of its own."""
    theirs = import_module("albumentations")
    if isinstance(transform, theirs.BaseCompose):
        return set(TARGETS.values())
    if isinstance(transform, theirs.Lambda):
        given = {
            name for name, f in transform.custom_apply_fns.items() if getattr(f, "__name__", "") != "noop"
        }
        return given | {"image"} | ({"masks"} if "mask" in given else set())
    methods = {name: getattr(method, "__func__", method) for name, method in transform.targets.items()}
    unwritten = theirs.DualTransform.apply_to_bboxes, theirs.DualTransform.apply_to_keypoints
    return {name for name, method in methods.items() if method not in unwritten}


def _moves_pixels(transform: Any, channels: tuple[int, ...], dtype: np.dtype) -> bool:
    """Whether the size changes, or a change to one spot shows the most somewhere else."""
    white = np.iinfo(dtype).max if dtype.kind == "u" else 1
    first = (np.random.default_rng(0).uniform(0.2, 0.4, (256, 256, *channels)) * white).astype(dtype)
    second, fields = first.copy(), {"image": ak.Image()}
    second[SPOT] += (second[SPOT] * 1.4).astype(dtype)
    for seed in range(TRIALS):
        try:
            results = [_Caller(transform).seeded(picture, fields, seed) for picture in (first, second)]
        except Exception:  # then it is taken at its word
            return not isinstance(transform, import_module("albumentations").ImageOnlyTransform)
        if results[0].ndim == 3 and results[0].shape[1:] == first.shape[:2]:
            results = [np.moveaxis(result, 0, -1) for result in results]
        if results[0].shape[:2] != first.shape[:2]:
            return True
        change = np.atleast_3d(abs(results[0].astype(np.float64) - results[1])).sum(axis=2)
        strongest = change > change.max() / 2
        if strongest.mean() < 0.1 and strongest.any():
            centre = np.argwhere(strongest).mean(axis=0) + 0.5
            if abs(centre - [(side.start + side.stop) / 2 for side in SPOT]).max() > 2:
                return True
    return False


@dataclass(frozen=True)
class _Caller:
    """Gives boxes and keypoints as a Compose does, each with its row's number as a last column."""

    transform: Any

    def seeded(self, image: np.ndarray, fields: dict[Any, Any], seed: int) -> np.ndarray:
        with seeded(seed):
            return self({"image": image.copy()}, fields, seed)["image"]

    def __call__(self, values: Values, fields: dict[Key, Field], seed: int) -> Values:
        kinds = {key: TARGETS[type(field)] for key, field in fields.items() if type(field) in TARGETS}
        firsts = {kind: key for key, kind in reversed(kinds.items())}
        names = {key: kinds[key] if key in firsts.values() else str(key) for key in values}
        size = values[firsts["image"]].shape[1::-1]
        data = {names[key]: _given(value, fields[key], size, values, fields) for key, value in values.items()}
        transform = copy.copy(self.transform)
        if hasattr(transform, "_key2func"):  # its table holds the original's methods, and gains our names
            transform._additional_targets = {}
            transform._set_keys()
        transform.add_targets({names[key]: kind for key, kind in kinds.items() if names[key] != kind})
        transform.set_random_seed(seed)
        results = transform(force_apply=True, **data)
        size = np.shape(results["image"])[1::-1]
        found = {key: _returned(results[names[key]], values[key], fields[key], size) for key in values}
        if "bboxes" in firsts:
            rows = np.reshape(results["bboxes"], (-1, data["bboxes"].shape[1]))[:, -1].astype(np.int64)
            found |= {
                key: x[rows] for key, x in found.items() if isinstance(fields[key], ak.PerObject | ak.Masks)
            }
        return found


def _given(
    value: np.ndarray, field: Field, size: Any, values: Values, fields: dict[Key, Field]
) -> np.ndarray:
    if isinstance(field, ak.Boxes):
        corners = to_corners(value.astype(np.float64), field.format) / (1 if field.normalized else size * 2)
        columns = [x for key, x in values.items() if isinstance(fields[key], ak.PerObject) and x.ndim == 1]
        labels = [
            x if x.dtype != object else np.unique(x.astype(str), return_inverse=True)[1] for x in columns
        ]
        return np.column_stack([corners, *labels, np.arange(len(value))])
    if isinstance(field, ak.Keypoints):
        xy = value[:, :2] * (size if field.normalized else 1) - 0.5
        return np.column_stack([xy, np.zeros((len(value), 3)), np.arange(len(value))])
    return value


def _returned(result: Any, given: np.ndarray, field: Field, size: Any) -> Any:
    if isinstance(field, ak.Boxes):
        corners = np.asarray(result, np.float64)[:, :4] if len(result) else np.zeros((0, 4))
        return from_corners(corners * (1 if field.normalized else size * 2), field.format)
    if isinstance(field, ak.Keypoints):
        points, rows = given.astype(np.float64), np.reshape(result, (-1, 6))
        kept = rows[:, -1].astype(np.int64)
        if len(set(kept)) < len(kept) or (len(kept) < len(given) and given.shape[1] == 2):
            raise ValueError("it changed the number of keypoints")
        points[kept, :2] = (rows[:, :2] + 0.5) / (size if field.normalized else 1)
        points[np.setdiff1d(np.arange(len(given)), kept), 2:] = 0
        return points
    if isinstance(field, ak.Image) and np.asarray(result).dtype == np.float64:
        return np.asarray(result, np.float32)
    return np.asarray(result) if isinstance(field, ak.fields.Grid) else result
