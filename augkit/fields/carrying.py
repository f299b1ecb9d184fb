"""Samples that say what their own values are."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from augkit.errors import ConfigError
from augkit.fields.base import Field
from augkit.fields.forms import Key
from augkit.fields.inference import DEFAULT_FIELDS
from augkit.fields.plain import Value

_NONE: Mapping[str, Field] = {}
_USUAL_UNITS = {"format": "xyxy", "normalized": False, "dtype": None, "shape": None}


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

    def __setitem__(self, key: str, value: Any) -> None:
        """A new value may be in other units, so only what does not describe its numbers still holds."""
        if field := self.fields.get(key):
            units = {
                name: usual for name, usual in _USUAL_UNITS.items() if vars(field).get(name, usual) != usual
            }
            if units:
                self.fields = {**self.fields, key: field.replace(**units)}
        super().__setitem__(key, value)

    def update(self, *values: Any, **named: Any) -> None:
        for key, value in dict(*values, **named).items():
            self[key] = value

    def __ior__(self, other: Any) -> Self:  # type: ignore[override]
        self.update(other)
        return self

    def __or__(self, other: Any) -> Any:
        return self.copy().__ior__(other) if isinstance(other, dict) else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (dict(self), self.fields)


class Columns(NamedTuple):
    """A batch of dicts as a list for each key, and the fields that they all carry."""

    values: Mapping[Any, list[Any]]
    fields: Mapping[Any, Field]


def carried_fields(samples: Sequence[Any], declared: Mapping[Key, Field]) -> Mapping[Any, Field]:
    """The fields that the samples of one batch carry. Where nothing is `declared`, they must agree."""
    if FieldedSample not in set(map(type, samples)):
        return {}
    tables = [sample.fields if type(sample) is FieldedSample else _NONE for sample in samples]
    first = tables[0]
    if all(table is first for table in tables):
        return first
    keys = {key for table in tables for key in table if key in samples[0] and key not in declared}
    return {key: _common(key, tables) for key in keys}


def _common(key: str, tables: Sequence[Mapping[str, Field]]) -> Field:
    """Sources may differ in the sizes and dtypes that they declare, but not in what their values mean."""
    found = [table.get(key) or DEFAULT_FIELDS.get(key) or Value() for table in tables]
    distinct = {field.replace(dtype=None, shape=None): field for field in dict.fromkeys(found)}
    if len(distinct) > 1:
        raise ConfigError(
            f"the samples of one batch disagree on what {key!r} is: {' and '.join(map(repr, distinct))}. "
            "Open their sources alike, or say which holds for all with Pipeline(fields=...)."
        )
    return found[0] if len(set(found)) == 1 else next(iter(distinct))


def like(sample: Any, values: dict[Any, Any]) -> dict[Any, Any]:
    """New values for a sample, with the fields that it carries."""
    return FieldedSample(values, sample.fields) if isinstance(sample, FieldedSample) else values
