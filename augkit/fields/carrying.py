"""Samples that say what their own values are."""

from collections.abc import Mapping
from typing import Any, Self

from augkit.fields.base import Field


class FieldedSample(dict[str, Any]):
    """A dict that carries its source's fields, so that they survive subsets, concatenation and pickling.

    A source gives all its samples the same `fields` object, which nobody changes: a batch of them is then
    known to agree at a glance.
    """

    __slots__ = ("fields",)

    def __init__(self, values: Any = (), fields: Mapping[str, Field] | None = None) -> None:
        super().__init__(values)
        self.fields = {} if fields is None else fields

    def copy(self) -> Self:
        return type(self)(self, self.fields)

    def __or__(self, other: Any) -> Any:
        joined = super().__or__(other)
        return joined if joined is NotImplemented else type(self)(joined, self.fields)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self), self.fields)
