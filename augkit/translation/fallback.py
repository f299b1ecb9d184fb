"""Running a transform that has no translation as it is, in a custom operator."""

import random
import sys
import threading
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from typing import TypeVar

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

T = TypeVar("T")
Values = dict[Key, np.ndarray]
Run = Callable[[Values, dict[Key, Field], int], Values]  # the values, their fields, and a seed

TRIAL_SIDES = (256, 1024)  # of a made-up picture. The second is for a transform that needs a large one

_ONE_AT_A_TIME = threading.RLock()
_THREAD = threading.local()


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
    tried = apart(call.trial)
    views = {key: len(tried[key]) for key in keys if types[key].is_image and np.ndim(tried[key]) == 4}
    returns: list[Field] = []
    for key in keys:  # an operator returns views one by one
        example = tried[key][0] if key in views else tried[key]
        returns += [_result_field(fields[key], types[key], example)] * views.get(key, 1)
    operator = custom_op(call, returns=tuple(returns))
    results = iter(operator(integers(0, 2**32), *(items[key] for key in keys)))
    for key in keys:
        value = ops.stack([next(results) for _ in range(views[key])]) if key in views else next(results)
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
        results, flat = self._results(values, int(seed)), []
        for key, kind in self.types.items():
            flat += list(results[key]) if kind.is_image and np.ndim(results[key]) == 4 else [results[key]]
        return tuple(flat)

    def _results(self, values: Values, seed: int) -> Values:
        with seeded(seed):
            return self.run(values, self.fields, seed)

    def trial(self) -> Values:
        """The results for made-up values. If there are none, they are taken to be like those values."""
        for side in TRIAL_SIDES:
            values = {key: _made_up(kind, side) for key, kind in self.types.items()}
            try:
                return self._results(dict(values), 0)
            except TraceError:
                raise
            except Exception:  # if real values fail too, the error comes then, and names the sample
                continue
        return values


def apart(trial: Callable[[], T]) -> T:
    """On another thread, as tracing refuses this one's draws. This one holds the lock for it."""

    def use_own_lock() -> None:
        _THREAD.lock = threading.RLock()

    with _lock(), ThreadPoolExecutor(1, initializer=use_own_lock) as thread:
        return thread.submit(trial).result()


def _lock() -> AbstractContextManager[object]:
    return getattr(_THREAD, "lock", _ONE_AT_A_TIME)


def _result_field(field: Field, kind: Type, tried: np.ndarray) -> Field:
    if not isinstance(field, Image):
        objects = len(kind.shape) > 0 and (kind.is_per_object or kind.is_points)
        shape = kind.with_size(None, None).shape
        return field.replace(dtype=kind.dtype, shape=(None, *shape[1:]) if objects else shape)
    if tried.ndim not in (2, 3) or tried.dtype.name not in field.dtypes:  # as when it is flattened
        return Value(dtype=tried.dtype.name, shape=(None,) * tried.ndim)
    channels = tried.shape[-1] if tried.ndim > 2 else 1
    shape = (None, None) if tried.ndim == len(kind.shape) == 2 else (None, None, channels)
    return (field if channels == kind.channels else Image()).replace(dtype=tried.dtype.name, shape=shape)


def _made_up(kind: Type, side: int) -> np.ndarray:
    """Noise for an image, with its channels last, and no objects."""
    if kind.is_pixels:
        kind = kind.with_size(*(length or side for length in kind.size))
    shape = tuple(length or 0 for length in kind.shape)
    if not kind.is_image:
        return np.zeros(shape, kind.dtype)
    shape = (*shape[:-3], *shape[-2:], shape[-3]) if kind.channels_first else shape
    return (np.random.default_rng(0).random(shape) * PEAKS.get(kind.dtype, 1)).astype(kind.dtype)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Transforms draw from the process's generators, so those are borrowed, and put back as they were."""
    with _lock(), ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed)
        if torch := sys.modules.get("torch"):
            stack.callback(torch.default_generator.set_state, torch.default_generator.get_state())
            torch.default_generator.manual_seed(seed)
        yield
