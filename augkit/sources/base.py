"""What the built-in sources have in common."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, overload

import numpy as np

from augkit.fields import Field
from augkit.fields.carrying import FieldedSample


class Source:
    """Samples, and what they are.

    A source with random access has `__len__` and `__getitem__`, which several threads may call at once.
    Any other has `__iter__`, and `__len__` if it knows its length. Sources pickle.

    `fields` says what each value is, and `classes[label]` is that label's name. Either may be None.
    `left_out` has the lines of the warning about unused files and dropped objects.
    """

    fields: Mapping[str, Field] | None = None  # a pipeline's own fields win over these
    classes: Sequence[str] | None = None
    left_out: tuple[str, ...] = ()

    def describe(self, index: int) -> str | None:
        """Where a sample is stored, for messages: a path, or a file and a place in it."""
        return None

    def _with_fields(self, values: Any) -> Any:
        if self.fields is None and type(values) is not dict:
            return values  # another library's sample keeps its form, and any fields of its own
        return FieldedSample(values, self._carried)

    @cached_property
    def _carried(self) -> Mapping[str, Field]:
        """Without shapes, so that a pipeline which is saved with one sample takes those of other sizes."""
        return {key: field.replace(shape=None) for key, field in (self.fields or {}).items()}


class IndexedSource(Source):
    """A source with random access. A subclass gives `__len__` and `_read`."""

    def __len__(self) -> int:
        raise NotImplementedError

    def _read(self, index: int) -> Mapping[str, Any]:
        raise NotImplementedError

    def _labels_only(self, index: int) -> Mapping[str, Any]:
        """A sample with at least its `label` or `labels`. Readers give them without opening the image."""
        return self._read(index)

    def _read_columns(self, indices: Sequence[int], trusting: bool) -> Mapping[str, list[Any]] | None:
        """A batch's values for a pipeline alone, with `FileNames` for paths. None for no short cut.

        If `trusting`, those may be `AnnotatedFiles` or `Picked`, whose sizes the caller must check.
        """
        return None

    @overload
    def __getitem__(self, index: int) -> FieldedSample: ...

    @overload
    def __getitem__(self, index: slice) -> "SourceSlice": ...

    def __getitem__(self, index: int | slice) -> "FieldedSample | SourceSlice":
        if isinstance(index, slice):
            return SourceSlice(self, range(len(self))[index])
        return self._with_fields(self._read(index))


@Sequence.register
class SourceSlice(IndexedSource):
    """Some of a source's samples, which are read only when they are asked for."""

    def __init__(self, source: IndexedSource, indices: range | np.ndarray) -> None:
        self._source, self._indices = source, indices
        for name in ("fields", "classes", "left_out", "category_ids", "keypoint_names"):
            if hasattr(source, name):
                setattr(self, name, getattr(source, name))

    def __len__(self) -> int:
        return len(self._indices)

    def __iter__(self) -> Iterator[FieldedSample]:
        return (self._source[int(index)] for index in self._indices)

    def _read(self, index: int) -> Mapping[str, Any]:
        return self._source._read(int(self._indices[index]))

    def _labels_only(self, index: int) -> Mapping[str, Any]:
        return self._source._labels_only(int(self._indices[index]))

    def _read_columns(self, indices: Sequence[int], trusting: bool) -> Mapping[str, list[Any]] | None:
        if type(self) is not SourceSlice:
            return None
        return self._source._read_columns([self._indices[index] for index in indices], trusting)

    def describe(self, index: int) -> str | None:
        return self._source.describe(int(self._indices[index]))
