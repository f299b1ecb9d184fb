"""Which field each value of a batch has, where that depends on the rest of the sample."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

from augkit import fields
from augkit.errors import ConfigError, DataError
from augkit.fields import Field
from augkit.fields.forms import Key, is_file_record, items_of, name_of, top_of
from augkit.fields.inference import (
    declared_at,
    declared_for,
    infer_field,
    is_encoded,
    is_file_bytes,
    is_pil,
    is_scalar,
)
from augkit.fields.nesting import Nesting, PathKey, parts_of, spellings_of
from augkit.graph.types import Type

Columns = Mapping[Key, list[Any]]


def fields_of(form: str, columns: Columns, declared: Mapping[Key, Field]) -> dict[Key, Field | None]:
    """None for a value that nothing accounts for."""
    _check_positions(form, columns, declared)
    found = {key: infer_field(form, key, values[0], declared) for key, values in columns.items()}
    for key in found:
        if name_of(key, form) == "video" and not declared_for(key, declared, form):
            found[key] = fields.Frames() if _is_video(columns[key][0], found) else found[key]
    files = [key for key, field in found.items() if field is None and is_file_record(columns[key][0])]
    if len(files) == 1 and not any(isinstance(field, fields.Image) for field in found.values()):
        found[files[0]] = fields.Image()  # beside another picture, it could as well be a mask
    for key, field in found.items():
        if isinstance(field, fields.Value) and not declared_for(key, declared, form):
            _check_flat(key, columns[key])
        if isinstance(key, PathKey) and not declared_at(key, declared):
            _check_spelling(key, columns, declared)
            if _is_among_objects(key, found) and not is_scalar(columns[key][0]):
                found[key] = _among_objects(key, field, columns)
    return found


def _is_video(value: Any, found: Mapping[Key, Field | None]) -> bool:
    """Beside a picture, a name or a file only says which video that picture was taken from."""
    if isinstance(value, str):
        return False
    if is_encoded(value) or is_file_record(value) or is_file_bytes(value):
        return not any(isinstance(field, fields.Image) for field in found.values())
    return not is_scalar(value)


def _check_positions(form: str, columns: Columns, declared: Mapping[Key, Field]) -> None:
    positions = [key for key in declared if isinstance(key, int)]
    top = form.root.children if isinstance(form, Nesting) else columns
    if form != "bare" and any(position not in top for position in positions):
        raise ConfigError(
            f"fields is a list of {max(positions) + 1}, but the sample is a {top_of(form)} of {len(top)}."
        )


def _check_flat(key: Key, values: list[Any]) -> None:
    """The first sample may have None where a later one nests."""
    for value in values:
        if isinstance(value, Mapping) and not all(map(is_scalar, items_of(value).values())):
            raise DataError(
                f"it is {values[0]!r:.40}, but others in its batch have a dict with arrays there. "
                "Give every sample the same fields, with empty arrays where there are no objects.",
                field=key,
                position=0,
            )


def _check_spelling(key: PathKey, columns: Columns, declared: Mapping[Key, Field]) -> None:
    """A path that misses its value would leave it with the default of its name, in other units perhaps."""
    if (name := name_of(key)) not in fields.DEFAULT_FIELDS or name in declared:
        return
    present = {spelling for other in columns for spelling in spellings_of(other)}
    for path in declared:
        if isinstance(path, str) and path.endswith(f"/{name}") and path not in present:
            raise ConfigError(
                f"fields declares {path!r}, which the sample does not have, and not {key!r}, which it has. "
                f"Declare {key!r}."
            )


def _is_among_objects(key: PathKey, found: Mapping[Key, Field | None]) -> bool:
    return any(
        parts_of(other)[:-1] == key.parts[:-1]
        and field
        and (field.per_object or isinstance(field, fields.Points))
        for other, field in found.items()
    )


def _among_objects(key: PathKey, by_name: Field | None, columns: Columns) -> Field | None:
    """TFDS calls the objects' classes `label`, and gives them an `id` as it gives the sample one."""
    if isinstance(by_name, fields.Label):
        return by_name if is_pil(columns[key][0]) else fields.PerObject()
    return None if isinstance(by_name, fields.Value) and name_of(key) in columns else by_name


def check_one_group(types: Mapping[Key, Type]) -> None:
    """Row i of every per-object value is the same object, which two groups would be only by chance."""
    shapes = {
        key: parts_of(key)[:-1] for key, kind in types.items() if kind.is_per_object and kind.is_spatial
    }
    for (first, here), (second, there) in combinations(shapes.items(), 2):
        is_around = here[: len(there)] == there or there[: len(here)] == here
        if here != there and (not is_around or type(types[first].field) is type(types[second].field)):
            raise DataError(
                f"{first!r} and {second!r} look like two groups of objects, but a sample has one. If they "
                "have a row for each of the same objects, put them into one dict. If not, concatenate the "
                "groups, and tell them apart by a value that is declared as ak.PerObject().",
                position=0,
            )
