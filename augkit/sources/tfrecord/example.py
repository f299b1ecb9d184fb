"""Read and write `tf.train.Example` messages, without TensorFlow or protobuf.

An Example holds Features (field 1), which holds map entries (1) of a name (1) and a Feature (2). A Feature
holds a list of bytes (1), floats (2) or integers (3), whose values are its field 1, packed or one by one.
"""

from collections.abc import Container, Iterator, Mapping
from typing import Any

import numpy as np

from augkit.errors import DataError

# A feature's values: a list of bytes, a float32 or int64 vector, or None if the record gives no kind.
Values = list[bytes] | np.ndarray | None

_VARINT, _FIXED64, _SIZED, _FIXED32 = 0, 1, 2, 5  # protobuf's wire types
_BYTES, _FLOATS, _INTEGERS = 1, 2, 3
_LONGEST_VARINT = 10
_FEW = 32  # up to this many bytes or numbers, a Python loop beats NumPy's set-up


def parse_example(data: bytes, names: Container[str] | None = None) -> dict[str, Values]:
    """The features of a serialized Example: all of them, or those in `names`."""
    features: dict[str, Values] = {}
    try:
        for number, wire, start, end in _fields(data, 0, len(data)):
            if number == 2 and wire == _SIZED and end > start and names is None:
                raise DataError(
                    "the record is a SequenceExample, whose feature lists cannot be read. "
                    "Declare features= to read its context."
                )
            if number != 1 or wire != _SIZED:
                continue
            for entry in _messages(data, start, end):
                parts = {number: (first, last) for number, _, first, last in _fields(data, *entry)}
                name = data[slice(*parts.get(1, (0, 0)))].decode()
                if names is None or name in names:
                    features[name] = _values(data, *parts.get(2, (0, 0)))
    except DataError:
        raise
    except (IndexError, ValueError):
        raise DataError(f"the record is not a tf.train.Example: it begins with {data[:16]!r}.") from None
    return features


def serialize_example(features: Mapping[str, Any]) -> bytes:
    """An Example of bytes, strings, numbers, and lists or arrays of them. Arrays are flattened."""
    entries = (
        _sized(1, _sized(1, name.encode()) + _sized(2, _feature(name, value)))
        for name, value in features.items()
    )
    return _sized(1, b"".join(entries))


def _fields(data: bytes, at: int, end: int) -> Iterator[tuple[int, int, int, int]]:
    """The number, the wire type, and the value's start and end, of each field in a message."""
    while at < end:
        tag, at = _varint(data, at)
        wire = tag & 7
        if wire == _SIZED:
            length, at = _varint(data, at)
        elif wire == _VARINT:
            length = _varint(data, at)[1] - at
        elif wire in (_FIXED32, _FIXED64):
            length = 4 if wire == _FIXED32 else 8
        else:
            raise ValueError("unknown wire type")
        if at + length > end or tag < 8:
            raise ValueError("invalid field")
        yield tag >> 3, wire, at, at + length
        at += length


def _messages(data: bytes, start: int, end: int) -> list[tuple[int, int]]:
    return [(first, last) for number, _, first, last in _fields(data, start, end) if number == 1]


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = data[at]
    if value < 0x80:
        return value, at + 1
    value &= 0x7F
    for place in range(1, _LONGEST_VARINT):
        byte = data[at + place]
        value |= (byte & 0x7F) << 7 * place
        if byte < 0x80:
            return value, at + place + 1
    raise ValueError("endless varint")


def _values(data: bytes, start: int, end: int) -> Values:
    kind, pieces = 0, list[bytes]()
    for number, _, first, last in _fields(data, start, end):
        if number in (_BYTES, _FLOATS, _INTEGERS):
            if number != kind:
                kind, pieces = number, []
            pieces += [data[at:until] for at, until in _messages(data, first, last)]
    if kind == _BYTES:
        return pieces
    # Values stored one by one, joined, are the packed form.
    if kind == _FLOATS:
        return np.frombuffer(b"".join(pieces), "<f4").astype(np.float32)
    return _unpack_integers(b"".join(pieces)) if kind == _INTEGERS else None


def _unpack_integers(packed: bytes) -> np.ndarray:
    if len(packed) <= _FEW:
        numbers, at = [], 0
        while at < len(packed):
            number, at = _varint(packed, at)
            numbers.append(number & (1 << 64) - 1)
        return np.array(numbers, np.uint64).view(np.int64)
    digits = np.frombuffer(packed, np.uint8)
    lengths = np.diff(np.flatnonzero(digits < 0x80), prepend=-1)
    if digits[-1] >= 0x80 or lengths.max() > _LONGEST_VARINT:
        raise ValueError("endless varint")
    starts = np.cumsum(lengths) - lengths
    places = (np.arange(len(digits)) - np.repeat(starts, lengths)).astype(np.uint64)
    return np.bitwise_or.reduceat((digits & 0x7F).astype(np.uint64) << 7 * places, starts).view(np.int64)


def _feature(name: str, value: Any) -> bytes:
    if isinstance(value, bytes | str):
        value = [value]
    # NumPy's own string types would drop trailing zero bytes.
    is_text = isinstance(value, list | tuple) and any(isinstance(item, bytes | str) for item in value)
    values = np.asarray(value, object if is_text else None).ravel()
    if values.dtype.kind == "f":
        return _sized(_FLOATS, _sized(1, values.astype("<f4").tobytes()))
    if values.dtype.kind in "bi" or (values.dtype.kind == "u" and values.max(initial=0) < 2**63):
        return _sized(_INTEGERS, _sized(1, _pack_integers(values.astype(np.int64).view(np.uint64))))
    if all(isinstance(item, bytes | str) for item in values):
        items = (item.encode() if isinstance(item, str) else item for item in values)
        return _sized(_BYTES, b"".join(_sized(1, item) for item in items))
    raise DataError("an Example holds only bytes, strings, floats and 64-bit integers.", field=name)


def _pack_integers(numbers: np.ndarray) -> bytes:
    if len(numbers) <= _FEW:
        return b"".join(map(_pack_varint, numbers.tolist()))
    places = np.arange(max(-(-int(numbers.max()).bit_length() // 7), 1), dtype=np.uint64)
    rest = numbers[:, None] >> 7 * places
    digits = (rest & 0x7F).astype(np.uint8) | (rest >= 0x80).astype(np.uint8) << 7
    return digits[(rest > 0) | (places == 0)].tobytes()


def _pack_varint(number: int) -> bytes:
    digits = bytearray()
    while number >= 0x80:
        digits.append(number & 0x7F | 0x80)
        number >>= 7
    digits.append(number)
    return bytes(digits)


def _sized(number: int, contents: bytes) -> bytes:
    return bytes([number << 3 | _SIZED]) + _pack_varint(len(contents)) + contents
