"""Running a transform that has no translation as it is, in a custom operator."""

import random
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np

from augkit import ops
from augkit.errors import TraceError
from augkit.fields import Field, Image, Value
from augkit.fields.forms import Key
from augkit.graph.types import PEAKS, Type
from augkit.ops.arguments import Sample
from augkit.ops.custom import custom_op
from augkit.ops.dispatch import type_of
from augkit.ops.samples import rebuilt, typed_items
from augkit.random import integers

Values = dict[Key, np.ndarray]
Run = Callable[[Values, dict[Key, Field], int], Values]  # the values, their fields, and a seed

TRIAL_SIDES = (256, 1024)  # of a made-up picture. The second is for a transform that needs a large one

_ONE_AT_A_TIME = threading.RLock()


def run_as_it_is(
    sample: Sample,
    name: str,
    run: Run,
    keys: Collection[Key],
    *,
    moves: bool,
    channels_first: Callable[[bool], bool] = bool,
) -> Sample:
    """Replace the values under `keys` by what `run` makes of them. Call it inside a step.

    `run` takes and returns images with their channels last. It is tried once on made-up values, to learn
    the dtype and the channels of the images that it returns. If it `moves` pixels, or might, every value that
    lies on the picture must be among `keys`. After the trial, `channels_first` is told whether an image had
    that layout, and says whether it has it now.
    """
    items, fields = typed_items(sample), ops.fields(sample)
    left = [key for key, field in fields.items() if key not in keys and not field.ignores_moves]
    if moves and left:
        raise TraceError(
            f"{name} has no translation and could move the picture, but it is not given "
            f"{', '.join(map(repr, left))}. Replace it by one of augkit's steps. If it only changes colours, "
            "call it on the image in an ak.custom_op"
        )
    if not keys:
        return sample
    types = {key: type_of(items[key]) for key in keys}
    call = _Call(name, run, {key: fields[key] for key in keys}, types)
    results = custom_op(call, returns=call.result_fields())(integers(0, 2**32), *(items[key] for key in keys))
    for key, value in zip(keys, results, strict=True):
        is_planar = type_of(value).is_image and channels_first(types[key].channels_first)
        items[key] = ops.channels_first(value) if is_planar else value
    return rebuilt(sample, items)


@dataclass(eq=False)
class _Call:
    name: str
    run: Run
    fields: dict[Key, Field]
    types: dict[Key, Type]

    def __post_init__(self) -> None:
        self.__name__ = self.name

    def __call__(self, seed: int, *given: np.ndarray) -> tuple[np.ndarray, ...]:
        values = {
            key: np.ascontiguousarray(np.moveaxis(value, -3, -1)) if kind.channels_first else value
            for (key, kind), value in zip(self.types.items(), given, strict=True)
        }
        with _seeded(int(seed)):
            results = self.run(values, self.fields, int(seed))
        return tuple(results[key] for key in self.types)

    def result_fields(self) -> tuple[Field, ...]:
        tried = self._tried() or [None] * len(self.types)
        return tuple(map(_result_field, self.fields.values(), self.types.values(), tried))

    def _tried(self) -> tuple[np.ndarray, ...] | None:
        for side in TRIAL_SIDES:
            try:
                return self(0, *(_made_up(kind, side) for kind in self.types.values()))
            except TraceError:
                raise
            except Exception:  # if real values fail too, the error comes then, and names the sample
                continue
        return None


def _result_field(field: Field, kind: Type, tried: np.ndarray | None) -> Field:
    if not isinstance(field, Image):
        objects = len(kind.shape) > 0 and (kind.is_per_object or kind.is_points)
        shape = (kind.with_size(None, None) if kind.is_pixels else kind).shape
        return field.replace(dtype=kind.dtype, shape=(None, *shape[1:]) if objects else shape)
    if tried is None:
        views = kind.shape[: len(kind.leading)]
        return field.replace(dtype=kind.dtype, shape=(*views, None, None, kind.channels)[: len(kind.shape)])
    if tried.ndim not in (2, 3, 4) or tried.dtype.name not in field.dtypes:  # as when it is flattened
        return Value(dtype=tried.dtype.name, shape=(None,) * tried.ndim)
    channels = tried.shape[-1] if tried.ndim > 2 else 1
    shape = (None, None) if tried.ndim == len(kind.shape) == 2 else (*tried.shape[:-3], None, None, channels)
    return (field if channels == kind.channels else Image()).replace(dtype=tried.dtype.name, shape=shape)


def _made_up(kind: Type, side: int) -> np.ndarray:
    """Noise for an image, and no objects."""
    if kind.is_pixels:
        kind = kind.with_size(*(length or side for length in kind.size))
    shape = tuple(length or 0 for length in kind.shape)
    if not kind.is_image:
        return np.zeros(shape, kind.dtype)
    return (np.random.default_rng(0).random(shape) * PEAKS.get(kind.dtype, 1)).astype(kind.dtype)


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """Transforms draw from the process's generators, so those are borrowed, and put back as they were."""
    with _ONE_AT_A_TIME, ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed)
        if torch := sys.modules.get("torch"):
            stack.callback(torch.default_generator.set_state, torch.default_generator.get_state())
            torch.default_generator.manual_seed(seed)
        yield
