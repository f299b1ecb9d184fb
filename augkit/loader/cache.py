"""Decoded samples, kept in memory up to a budget."""

import sys
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from augkit import codecs
from augkit.errors import DataError
from augkit.fields import Field, Frames, declarations
from augkit.fields.carrying import carried_fields, like
from augkit.fields.forms import in_form, items_in
from augkit.fields.inference import form_with, infer_field, is_decodable, is_pil
from augkit.loader.readers import Fields, Reader


class MemoryCache:
    """Keeps the first samples that fit. Under shuffling no rule of eviction would hit more often."""

    def __init__(self, reader: Reader, fields: Fields, budget: int) -> None:
        self._reader, self._budget = reader, budget
        self._declared = declarations(reader.fields) | declarations(fields)
        self._samples: dict[int, Any] = {}
        self._used = 0
        self._is_full = self._has_warned = False

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_samples": {}, "_used": 0, "_is_full": False}

    def is_filling(self) -> bool:
        return not self._is_full and len(self._samples) != self._reader.length

    def read(self, indices: Sequence[int], samples: Sequence[Any]) -> list[Any]:
        found = self.held(indices)
        for position, sample in enumerate(found):
            if sample is None:
                try:
                    found[position] = self.decoded(indices[position])
                except DataError as error:
                    error.position = position
                    raise
                self.keep(indices[position], found[position])
        return found

    def warn_if_full(self) -> None:
        if self._is_full and not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"the memory cache is full: {len(self._samples)} of {self._reader.length} samples fit in "
                f"cache_bytes={self._budget}. The others are decoded each time.",
                stacklevel=4,
            )

    def held(self, indices: Sequence[int]) -> list[Any]:
        """None for each sample that it lacks."""
        return list(map(self._samples.get, indices))

    def decoded(self, index: int) -> Any:
        """Samples that do not fit are decoded too, so a batch never depends on what the cache holds."""
        return self._mapped(self._reader.read([index], [None])[0], _own)

    def keep(self, index: int, sample: Any) -> None:
        size = _size(sample)
        # No lock: nothing from this test to the addition calls a function, which is where threads switch.
        if index not in self._samples:
            if self._used + size <= self._budget:
                self._used += size
                self._samples[index] = sample
            else:
                self._is_full = True

    def _mapped(self, sample: Any, change: Callable[[Any, Field | None], Any]) -> Any:
        declared = {**carried_fields([sample], {}), **self._declared}
        form = form_with(sample, declared)
        items = items_in(sample, form)
        for key, value in items.items():
            try:
                items[key] = change(value, infer_field(form, key, value, declared))
            except DataError as error:
                error.field = None if form == "bare" else key
                raise
        return like(sample, in_form(items, form))


def _own(value: Any, field: Field | None) -> Any:
    """Decoded, or else copied: a source may fill its array again, and a view would keep all of its base."""
    if isinstance(field, Frames) and isinstance(value, list | tuple):
        return [_own(frame, field.field) for frame in value]
    if type(value) in (list, tuple):
        return type(value)(_own(item, None) for item in value)
    result = _decode(value, field)
    return value.copy() if result is value and isinstance(value, np.ndarray) else result


def _decode(value: Any, field: Field | None) -> Any:
    # A video file stays as it is, since a plan reads little of it.
    if not is_decodable(field):
        return value
    value = codecs.as_file(value, field)
    if codecs.is_encoded(value):
        return codecs.open_encoded(value, field).decode()
    return codecs.from_pil(value, field) if is_pil(value) else value


def _size(value: Any) -> int:
    if isinstance(value, np.ndarray):
        return max(value.nbytes, sys.getsizeof(value))
    if isinstance(value, dict | tuple | list):
        return sys.getsizeof(value) + sum(map(_size, value.values() if isinstance(value, dict) else value))
    return sys.getsizeof(value)
