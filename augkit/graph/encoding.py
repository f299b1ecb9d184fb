"""Attributes and types as JSON. Decoding builds nothing but numbers, text, arrays, fields and types."""

import base64
import math
from dataclasses import fields as dataclass_fields
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np

from augkit.errors import ConfigError
from augkit.fields import Field, Shape
from augkit.fields.base import find_kind, kind_name
from augkit.graph.types import Type

DTYPES = (
    *("bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"),
    *("float16", "float32", "float64", "object"),
)
_TYPE_PARTS = [part for part in dataclass_fields(Type) if part.init]
MAX_AXES = 32
MAX_SIZE = 2**31 - 1  # along one axis


class UnknownKind(LookupError):
    """The graph has a user's kind of field, whose class this process has not defined."""


def encode(value: Any) -> Any:
    """JSON's own values stand for themselves, and a list for a tuple. The rest are objects with one key."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, tuple | list):
        return [encode(item) for item in value]
    if isinstance(value, bytes):
        return {"bytes": base64.b64encode(value).decode()}
    if isinstance(value, np.ndarray):
        return {"array": _encode_array(value)}
    if isinstance(value, Type):
        usual = Type("")
        names = [part.name for part in _TYPE_PARTS]
        return {
            "type": {n: encode(getattr(value, n)) for n in names if getattr(value, n) != getattr(usual, n)}
        }
    if isinstance(value, Field):
        return {"field": {"kind": kind_name(type(value)), **{n: encode(v) for n, v in vars(value).items()}}}
    raise ConfigError(f"a {type(value).__name__} cannot be saved; use numbers, text, arrays and fields.")


def _encode_array(array: np.ndarray) -> dict[str, Any]:
    if array.dtype.kind in "OSU":
        return {"dtype": "object", "shape": list(array.shape), "data": [encode(item) for item in array.flat]}
    if array.dtype.name not in DTYPES:
        raise ConfigError(f"an array of {array.dtype} cannot be saved; cast it to an integer or float type.")
    data = base64.b64encode(array.astype(array.dtype.newbyteorder("<")).tobytes()).decode()
    return {"dtype": array.dtype.name, "shape": list(array.shape), "data": data}


def decode(value: Any) -> Any:
    """Raises a ValueError, or whatever Python does, on anything that `encode` cannot have written."""
    if isinstance(value, list):
        return tuple(map(decode, value))
    if type(value) is int and not -(2**63) <= value < 2**64:
        raise ValueError("an integer has more than 64 bits")
    if not isinstance(value, dict):
        return value
    ((tag, body),) = value.items()
    match tag:
        case "float":
            return {"inf": math.inf, "-inf": -math.inf, "nan": math.nan}[body]
        case "bytes":
            return base64.b64decode(body, validate=True)
        case "array":
            return _decode_array(**body)
        case "field":
            return _decode_field(**body)
        case "type":
            return _checked_type(Type(**{name: decode(item) for name, item in body.items()}))
    raise ValueError(f"{tag!r} is no kind of value")


def _decode_field(kind: str, **arguments: Any) -> Field:
    if (found := find_kind(kind)) is None:
        raise UnknownKind(kind) if "." in kind else ValueError(f"{kind!r} is no kind of field")
    return found(**{name: decode(item) for name, item in arguments.items()})


def _decode_array(dtype: str, shape: list[int], data: Any) -> np.ndarray:
    if dtype not in DTYPES or not conforms(tuple(shape), tuple[int, ...]) or min(shape, default=0) < 0:
        raise ValueError(f"an array cannot be {dtype!r} with the shape {shape}")
    if dtype == "object":
        return np.fromiter(map(_decode_object, data), dtype=object, count=len(data)).reshape(shape)
    stored = np.dtype(dtype).newbyteorder("<")
    array = np.frombuffer(base64.b64decode(data, validate=True), stored).reshape(shape)
    return array.view(np.uint8) != 0 if dtype == "bool" else array.astype(dtype)


def _decode_object(item: Any) -> Any:
    return [_decode_object(part) for part in item] if isinstance(item, list) else decode(item)


def check_shape(shape: Shape) -> None:
    if len(shape) > MAX_AXES or any(size is not None and not 0 <= size <= MAX_SIZE for size in shape):
        raise ValueError(f"{shape} is not a shape")


def _checked_type(kind: Type) -> Type:
    """Kernels trust types, so one that tracing cannot produce is refused."""
    well_formed = all(conforms(getattr(kind, part.name), part.type) for part in _TYPE_PARTS)
    if not well_formed or kind.dtype not in DTYPES:
        raise ValueError(f"{kind!r} is not a type")
    check_shape(kind.shape)
    shape = kind.shape[1:] if kind.is_stack else kind.shape
    if kind.channels_first:
        if not kind.is_image or len(shape) != 3:
            raise ValueError(f"{kind} cannot have its channels first")
        shape = (*shape[1:], shape[0])
    if kind.field is not None:
        declared = Type(kind.dtype, shape).as_field(kind.field)
        if (declared.shape, declared.field) != (shape, kind.field):
            raise ValueError(f"{kind} does not fit its field")
    return kind


def conforms(value: Any, annotation: Any) -> bool:
    """Whether a decoded value is what an annotation asks for."""
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return any(conforms(value, part) for part in parts)
    if origin is Literal:
        return any(type(value) is type(part) and value == part for part in parts)
    if origin is tuple:
        if not isinstance(value, tuple):
            return False
        wanted = parts[:1] * len(value) if parts[-1] is ... else parts
        return len(wanted) == len(value) and all(map(conforms, value, wanted))
    if annotation is float:
        return type(value) in (int, float)
    return annotation is Any or (type(value) is int if annotation is int else isinstance(value, annotation))
