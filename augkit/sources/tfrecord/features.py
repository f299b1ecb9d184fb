"""What each feature of a record is: declared as in `tf.io`, or inferred from some records."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from augkit.errors import ConfigError, DataError, check_choice, suggestion
from augkit.sources.tfrecord.example import Values

PER_OBJECT = "image/object/"
TFDS_OBJECTS, TFDS_BOXES = "objects/", "objects/bbox"
_DTYPES = {
    **dict.fromkeys(["int64", "int"], "int64"),
    **dict.fromkeys(["float32", "float"], "float32"),
    **dict.fromkeys(["string", "bytes", "str"], "string"),
}
_RAW_DTYPES = ("uint8", "int8", "uint16", "int16", "int32", "int64", "float16", "float32", "float64", "bool")


@dataclass(frozen=True)
class Feature:
    """Values of one dtype in a shape whose first size may be -1: any number of rows, or none if absent."""

    dtype: str
    shape: tuple[int, ...] = ()
    default: np.ndarray | None = None
    inferred: bool = False

    def read(self, name: str, values: Values) -> Any:
        """A NumPy scalar or bytes for the shape (), and otherwise a new array."""
        variable = self.shape[:1] == (-1,)
        if values is None:
            if self.default is not None:
                return self.default.copy()[()]
            if not variable:
                raise self._mismatch(name, "the record lacks this feature", "with a default")
            values = _array([], self.dtype)
        elif _dtype_of(values) != self.dtype:
            raise self._mismatch(name, f"the record holds {_dtype_of(values)}, not {self.dtype}", "as that")
        if not self.shape and len(values) == 1:
            return values[0]
        row = math.prod(self.shape[variable:])
        if len(values) % row if variable else len(values) != row:
            problem = f"the record's {len(values)} values do not fill the shape {list(self.shape)}"
            raise self._mismatch(name, problem, "with shape [-1] if its length varies")
        return _array(values, self.dtype).reshape(len(values) // row if variable else -1, *self.shape[1:])

    def _mismatch(self, name: str, problem: str, how: str) -> DataError:
        origin = ", unlike the records from which the features were inferred" if self.inferred else ""
        return DataError(f"{problem}{origin}. Declare it in features= {how}.", field=name)


@dataclass(frozen=True, kw_only=True)
class RawFeature(Feature):
    """One string that holds an array's own bytes. A size is a number, -1, or the name of another feature."""

    element: str
    sizes: tuple[int | str, ...]

    def unpack(self, name: str, data: bytes, example: Mapping[str, Values]) -> np.ndarray:
        shape = [_stated(size, example) if isinstance(size, str) else size for size in self.sizes]
        try:
            stored = np.frombuffer(data, np.dtype(self.element).newbyteorder("<")).reshape(shape)
        except ValueError:
            raise DataError(
                f"its {len(data):,} bytes are not {self.element} in the shape {shape}. Correct its "
                "declaration. An encoded image is a `string`.",
                field=name,
            ) from None
        return stored.astype(self.element)


def _stated(name: str, example: Mapping[str, Values]) -> int:
    values = example.get(name)
    if not isinstance(values, np.ndarray) or len(values) != 1 or values[0] < 0 or values[0] % 1:
        raise DataError("a shape names this feature, but the record has no one size in it.", field=name)
    return int(values[0])


def infer_features(examples: Sequence[Mapping[str, Values]]) -> dict[str, Feature]:
    """A scalar where every example has exactly one value, and a vector of any length otherwise."""
    features = {}
    is_tfds = any("image" in example and _holds_shares(example.get(TFDS_BOXES)) for example in examples)
    per_object = (PER_OBJECT, TFDS_OBJECTS) if is_tfds else PER_OBJECT
    for name in sorted({name for example in examples for name in example}):
        found = [values for example in examples if (values := example.get(name)) is not None]
        if found:
            single = len(found) == len(examples) and all(len(values) == 1 for values in found)
            shape: tuple[int, ...] = () if single and not name.startswith(per_object) else (-1,)
            if is_tfds and name == TFDS_BOXES:
                shape = (-1, 4)
            features[name] = Feature(_dtype_of(found[0]), shape, inferred=True)
    return features


def _holds_shares(values: Values) -> bool:
    """Whether these can be boxes as TFDS stores them."""
    if not isinstance(values, np.ndarray) or values.dtype.kind != "f" or len(values) % 4:
        return False
    return bool(len(values) and 0 <= values.min() <= values.max() <= 1)


def select_features(names: Iterable[str], inferred: Mapping[str, Feature]) -> dict[str, Feature]:
    for name in names:
        if not isinstance(name, str) or name not in inferred:
            raise ConfigError(f"features: the records have no {name!r}. {suggestion(name, inferred)}")
    return {name: inferred[name] for name in names}


def declare_feature(name: str, spec: Any) -> Feature:
    """From a dtype, a mapping with dtype, shape and default, or one of TensorFlow's spec objects."""
    key = f"features.{name}"
    kind = type(spec).__name__
    if kind == "FixedLenFeature":
        return _feature(key, spec.dtype, spec.shape, spec.default_value)
    if kind == "FixedLenSequenceFeature":  # its default pads batches, and is no part of a record
        return _feature(key, spec.dtype, (-1, *spec.shape))
    if kind == "VarLenFeature" or (kind == "RaggedFeature" and not spec.partitions and not spec.value_key):
        return _feature(key, spec.dtype, (-1,))
    if isinstance(spec, Mapping):
        for part in spec:
            check_choice(f"A key of {key}", part, ["dtype", "shape", "default", "raw"])
        if spec.get("raw", _dtype_name(spec.get("dtype")) == "uint8"):
            return _raw_feature(key, spec)
        return _feature(key, spec.get("dtype"), spec.get("shape", ()), spec.get("default"))
    if isinstance(spec, str | type | np.dtype) or kind == "DType":
        return _feature(key, spec, ())
    raise ConfigError(
        f"{key} cannot be a {kind}. Give a dtype, a mapping such as {{dtype: float32, shape: [4, 2]}}, or "
        "tf.io's FixedLenFeature, FixedLenSequenceFeature or VarLenFeature."
    )


def _dtype_name(dtype: Any) -> Any:
    return dtype.__name__ if isinstance(dtype, type) else getattr(dtype, "name", dtype)


def _raw_feature(key: str, spec: Mapping[str, Any]) -> RawFeature:
    element, shape = _dtype_name(spec.get("dtype")), spec.get("shape")
    check_choice(f"{key}.dtype", element, _RAW_DTYPES)
    given = shape if isinstance(shape, Iterable) and not isinstance(shape, str) else ()
    sizes = tuple(-1 if size is None else size for size in given)
    fixed = [size for size in sizes if not isinstance(size, str) and size != -1]
    if not sizes or sizes.count(-1) > 1 or not all(isinstance(n, Integral) and int(n) > 0 for n in fixed):
        raise ConfigError(
            f"{key}.shape cannot be {shape!r}. Raw bytes need sizes, or the names of the features that hold "
            "them, as in [28, 28] or [height, width, 3]."
        )
    if "default" in spec:
        raise ConfigError(f"{key} is raw bytes, which take no default.")
    return RawFeature("string", element=element, sizes=sizes)


def _feature(key: str, dtype: Any, shape: Any, default: Any = None) -> Feature:
    dtype = _dtype_name(dtype)
    check_choice(f"{key}.dtype", dtype, _DTYPES)
    dtype = _DTYPES[dtype]
    sizes = tuple(
        -1 if size is None else size for size in (shape if isinstance(shape, Iterable) else [shape])
    )
    variable = sizes[:1] == (-1,)
    if not all(isinstance(size, Integral) and int(size) > 0 for size in sizes[variable:]):
        raise ConfigError(f"{key}.shape cannot be {shape!r}. Give positive sizes; the first may be -1.")
    sizes = tuple(map(int, sizes))
    if default is None:
        return Feature(dtype, sizes)
    try:
        values = _default_values(default, dtype)
        fills = values.size == 1 and not variable
        return Feature(
            dtype, sizes, np.broadcast_to(values.reshape(()), sizes) if fills else values.reshape(sizes)
        )
    except (TypeError, ValueError):
        raise ConfigError(
            f"{key}.default must be {dtype} in the shape {list(sizes)}, not {default!r}."
        ) from None


def _default_values(default: Any, dtype: str) -> np.ndarray:
    if dtype != "string":
        values = np.asarray(default)
        return values.astype(dtype, casting="same_kind" if values.size else "unsafe")
    items = np.asarray(default, object).ravel()
    return _array([item if isinstance(item, bytes) else str.encode(item) for item in items], dtype)


def _dtype_of(values: list[bytes] | np.ndarray) -> str:
    return "string" if isinstance(values, list) else "float32" if values.dtype.kind == "f" else "int64"


def _array(values: Any, dtype: str) -> np.ndarray:
    return np.asarray(values, object if dtype == "string" else dtype)
