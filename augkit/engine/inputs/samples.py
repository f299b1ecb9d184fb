"""Users' samples: decide what each value is, and bring it into the one form that the engine takes."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np

from augkit import codecs, fields
from augkit.backends.interface import Device
from augkit.backends.memory import contiguous, is_on_device, to_host
from augkit.engine.inputs.clips import typed_clips
from augkit.engine.inputs.lookalikes import check_rows, is_label_map, undeclared
from augkit.engine.inputs.naming import check_one_group, fields_of
from augkit.engine.inputs.tv_tensors import check_canvases, from_tv_tensor
from augkit.errors import DataError, TraceError
from augkit.fields import Field
from augkit.fields.forms import Key, items_in
from augkit.fields.inference import NUMBERS, TEXT, declared_for, form_with, is_decodable, is_pil, is_tv_tensor
from augkit.fields.nesting import Nesting
from augkit.graph.types import Type

IF_FRAMES = "If it is the frames of a clip or the slices of a scan, declare ak.Frames(ak.Image())"

Declarations = Mapping[Key, Field]
TypedColumns = dict[Key, tuple[Type, list[Any]]]


def columns_of(
    samples: Sequence[Any], declared: Declarations | None = None
) -> tuple[str, dict[Key, list[Any]]]:
    """The samples' form, and the values under each key."""
    form = form_with(samples[0], declared or {})
    if form == "bare":
        return form, {0: list(samples)}
    try:
        if isinstance(form, Nesting):
            rows = [items_in(sample, form) for sample in samples]
            return form, {key: [row[key] for row in rows] for key in form.keys}
        keys = list(samples[0] if form == "dict" else range(len(samples[0])))
        if sum(map(len, samples)) == len(keys) * len(samples):
            return form, {key: list(map(itemgetter(key), samples)) for key in keys}
    except (KeyError, IndexError, TypeError):
        pass
    raise _unlike(samples, declared or {})


def _unlike(samples: Sequence[Any], declared: Declarations) -> DataError:
    forms = [form_with(sample, declared) for sample in samples]
    keys = [list(items_in(sample, form)) for sample, form in zip(samples, forms, strict=True)]
    sorts: list[Hashable] = [(form == "bare", frozenset(own)) for form, own in zip(forms, keys, strict=True)]
    shown: list[Any] = keys
    if len(set(sorts)) == 1:  # they differ only in their containers
        sorts, shown = list(forms), forms
    usual = _usual_first(sorts)[0]
    position = next((position for position, sort in enumerate(sorts) if sort != sorts[usual]), 0)
    return DataError(
        f"it has the fields {shown[position]}, but others in its batch have {shown[usual]}. "
        "Give every sample the same fields, with empty arrays where there are no objects.",
        position=position,
    )


def _usual_first(sorts: Sequence[Hashable]) -> list[int]:
    """Positions, from the commonest sort to the rarest. The odd one out is blamed, and may be skipped."""
    counts = Counter(sorts)
    return sorted(range(len(sorts)), key=lambda position: -counts[sorts[position]])


def typed_columns(
    form: str,
    columns: dict[Key, list[Any]],
    declared: Declarations,
    earlier: Mapping[Key, Type],
    device: Device | None = None,
) -> TypedColumns:
    """Each column's type, and its values as contiguous arrays, encoded images or scalars.

    A column with no objects in it says little about itself, so it keeps its `earlier` type.
    """
    found = fields_of(form, columns, declared)
    result: TypedColumns = {}
    size = None  # of the first sample's first image, by which the other values are judged
    image: Key = ""
    for key in sorted(columns, key=lambda key: not isinstance(found[key], fields.Image)):
        field, values = found[key], columns[key]
        try:
            if field is None:
                raise undeclared(form, key, values[0])
            if isinstance(field, fields.Frames):
                values = [placed(x, field.field, device) if is_on_device(x) else x for x in values]
                result[key] = typed_clips(values, field, earlier.get(key), _typed_column)
                continue
            if (
                size
                and isinstance(field, fields.Label)
                and not declared_for(key, declared, form)
                and is_label_map(values[0], size)
            ):
                field = fields.Mask()
            if any(map(is_tv_tensor, values)):
                if isinstance(form, Nesting) or is_tv_tensor(columns.get(image, [None])[0]):
                    check_canvases(values, result[image][1] if image in result else ())
                values = [from_tv_tensor(value, field) for value in values]
            if any(map(is_on_device, values)):
                values = [placed(value, field, device) for value in values]
            kind, values = result[key] = _typed_column(values, field, earlier.get(key))
            if size and isinstance(field, fields.PerObject):
                check_rows(values[0], size)
        except DataError as error:
            error.field, error.position = None if form == "bare" else key, error.position or 0
            raise
        if size is None and kind.is_image:
            size, image = values[0].shape[:2], key
    check_one_group(types_of(result))
    return {key: result[key] for key in columns}


def types_of(typed: TypedColumns) -> dict[Key, Type]:
    return {key: kind for key, (kind, _) in typed.items()}


def values_of(typed: TypedColumns) -> dict[Key, list[Any]]:
    return {key: values for key, (_, values) in typed.items()}


def placed(value: Any, field: Field | None, device: Device | None) -> Any:
    """Pixels on the pipeline's device stay there. Planning reads all else, on the host."""
    if device and isinstance(field, fields.Grid) and is_on_device(value):
        return device.adopt(value)
    return to_host(value)


def _typed_column(values: list[Any], field: Field, earlier: Type | None) -> tuple[Type, list[Any]]:
    converted = []
    for position, value in enumerate(values):
        try:
            converted.append(_converted(value, field))
        except DataError as error:
            error.position = position
            raise
    has_rows = field.per_object or isinstance(field, fields.Points)
    if isinstance(field, fields.Value):  # [] tells no dtype, so it takes that of the others
        empties = [isinstance(value, list | tuple) and not value for value in values]
        has_rows = any(empties) and not all(empties) and all(getattr(x, "ndim", 0) for x in converted)
    telling = [i for i, x in enumerate(converted) if not (has_rows and getattr(x, "shape", ())[:1] == (0,))]
    if telling or isinstance(field, fields.Value):
        telling = telling or [0]
        try:
            kind = _common_type(converted, telling, field)
        except DataError:
            order = _usual_first([_sort_of(converted[position], field) for position in telling])
            kind = _common_type(converted, [telling[place] for place in order], field)
    elif earlier is not None and earlier.field == field.replace(dtype=None, shape=None):
        kind = earlier
    elif converted[0].shape != (0,) or (
        isinstance(values[0], np.ndarray)
        and values[0].dtype != np.float64
        and isinstance(field, fields.PerObject)
    ):
        kind = _common_type(converted, [0], field)
    else:
        dtype, shape = field.usual
        kind = Type(field.dtype or dtype, field.shape or shape).as_field(field)
    for position in telling if kind.dtype == "uint64" else ():
        if np.any(converted[position] < 0):
            raise DataError("it is negative, but others in its batch are uint64.", position=position)
    if not kind.shape:
        return kind, converted
    return kind, [
        x
        if isinstance(x, codecs.Encoded)
        else _no_rows(x, kind)
        if has_rows and not len(x)
        else contiguous(x, kind.dtype)
        for x in converted
    ]


def _no_rows(value: np.ndarray, kind: Type) -> np.ndarray:
    """Masks of no objects keep the size that they tell, which may be all that the sample has."""
    told = value.shape[1:] if kind.is_pixels and value.ndim == len(kind.shape) else [0] * len(kind.shape[1:])
    sizes = (n or size or int(kind.is_pixels) for n, size in zip(kind.shape[1:], told, strict=True))
    return np.zeros([0, *sizes], kind.dtype)


def _sort_of(value: Any, field: Field) -> Hashable:
    """What values must share to be in one column: not their sizes, but their dtype and channels."""
    shape = getattr(value, "shape", ())
    fixed = field.varying(shape) if isinstance(field, fields.Grid) else shape[1:]
    return str(getattr(value, "dtype", type(value))), len(shape), fixed


def _common_type(values: list[Any], positions: list[int], field: Field) -> Type:
    seen: set[tuple[Any, ...]] = set()
    common, any_size = None, is_decodable(field) and field.shape is None
    for position in positions:
        value = values[position]
        try:
            is_numeric = isinstance(value, (np.ndarray, codecs.Encoded, *NUMBERS)) or is_on_device(value)
            dtype = (
                (value.dtype if hasattr(value, "dtype") else np.result_type(value))
                if is_numeric
                else "object"
            )
            shape = getattr(value, "shape", ()) if is_numeric else ()
            key = (dtype, shape)
            if any_size and len(shape) > 1:  # photos come in many sizes, which all have one type
                _check_pixels(shape, field)
                key = (dtype, (None, None, *shape[2:]))
            if key not in seen:
                seen.add(key)
                kind = _type_of(np.dtype(dtype), shape, field)
                common = kind if common is None else _joined(common, kind)
        except (DataError, TraceError) as error:
            raise DataError(str(error).rstrip(".") + ".", position=position) from None
    assert common is not None
    return common


def _type_of(dtype: np.dtype, shape: tuple[int, ...], field: Field) -> Type:
    if dtype.kind not in "biufO" or dtype.itemsize > 8:
        raise DataError(f"its dtype {dtype} is not supported")
    if isinstance(field, fields.Grid) and len(shape) > 1:
        _check_pixels(shape, field)
    kind = Type(dtype.name, shape).as_field(field)
    if field.shape is None:
        return replace(kind, shape=field.varying(kind.shape))
    sizes = zip(field.varying(kind.shape), field.shape, strict=True)
    return replace(kind, shape=tuple(size if declared is None else declared for size, declared in sizes))


def _check_pixels(shape: tuple[int, ...], field: Field) -> None:
    if 0 in shape and not (field.per_object and shape[0] == 0):
        raise DataError(f"it has no pixels: its shape is {shape}")
    if isinstance(field, fields.Image) and len(shape) == 4:
        raise DataError(
            f"its shape is {shape}, but Image must be height × width, with or without channels. {IF_FRAMES}"
        )
    if isinstance(field, fields.Image) and len(shape) == 3 and field.shape is None:
        first, height, last = shape
        is_photo = (first == 3 and last > 4) or (first in (1, 4) and last > 16)
        has_bands = last > 16 and 4 * first <= min(height, last)
        is_scan = last > 32 and height == last and field.color != "bands"  # slices are square, as a rule
        if height > 4 and (is_photo or has_bands or is_scan):
            raise DataError(
                f"its shape {shape} looks channels first, but images are height × width × channels. "
                f"Transpose it, or if it has {last} channels, declare ak.Image(shape=(None, None, {last})). "
                + IF_FRAMES
            )


def _joined(first: Type, second: Type) -> Type:
    if first.shape != second.shape or (
        first.dtype != second.dtype and (first.is_pixels or "object" in (first.dtype, second.dtype))
    ):
        raise DataError(
            f"it is {second}, but earlier samples of its batch have {first}. Convert them to one kind"
        )
    if "uint64" in (first.dtype, second.dtype) and "int" in first.dtype and "int" in second.dtype:
        return replace(first, dtype="uint64")  # NumPy would take float64, which rounds ids and hashes
    return replace(first, dtype=np.result_type(first.dtype, second.dtype).name)


def _converted(value: Any, field: Field) -> Any:
    if is_on_device(value):
        return _declared_dtype(value, field, is_list=False)
    value = codecs.as_file(value, field) if is_decodable(field) else value
    if is_decodable(field) and not isinstance(value, np.ndarray):
        if codecs.is_encoded(value):
            return codecs.open_encoded(value, field)
        if isinstance(value, str):
            declare = ", or declare ak.Image(path=True)" if isinstance(field, fields.Image) else ""
            raise DataError(f"it is a string. To have a file read, give pathlib.Path(name){declare}.")
        value = codecs.from_pil(value, field) if is_pil(value) else value
    value = field.from_user(value)
    if isinstance(value, TEXT) and not isinstance(field, fields.Value | fields.Label):
        raise DataError(f"it is {value!r:.40}, but it must be an array. Where there are no objects, give [].")
    is_opaque = not (isinstance(value, (list, tuple, *NUMBERS)) or hasattr(value, "__array__"))
    if isinstance(value, TEXT) or (is_opaque and isinstance(field, fields.Value)):
        return value
    if is_opaque and not isinstance(value, Sequence):
        raise DataError(f"it is a {type(value).__name__}, which is no {type(field).__name__}. Give an array.")
    if isinstance(value, NUMBERS) and field.dtype is None:
        return value
    return _declared_dtype(_as_array(value, field), field, is_list=isinstance(value, list | tuple))


def _as_array(value: Any, field: Field) -> Any:
    try:
        array = np.asarray(value)
    except ValueError:
        if isinstance(field, fields.Value | fields.PerObject):
            return np.fromiter(value, object, len(value))
        raise DataError("its rows differ in length.") from None
    except (TypeError, RuntimeError) as error:  # a tensor in bfloat16, or one with a gradient
        raise DataError(f"it cannot become a NumPy array: {error}") from None
    return np.array(value, object) if array.dtype.kind in "SU" else array


def _declared_dtype(array: np.ndarray, field: Field, *, is_list: bool) -> Any:
    dtype = field.dtype
    if array.dtype == object:
        return array if array.ndim else _converted(array.item(), field)
    if dtype is None and is_list and isinstance(field, fields.Points):
        dtype = "float32"
    if (
        isinstance(field, fields.Grid)
        and field.continuous
        and array.dtype == np.float64
        and dtype in (None, "float32")
    ):
        return array.astype(np.float32)
    if isinstance(field, fields.Image) and array.dtype.name not in ((dtype,) if dtype else field.dtypes):
        expected = f"it is declared as {dtype}" if dtype else f"it must be {field.dtypes_text}"
        raise DataError(f"its dtype is {array.dtype}, but {expected}. Convert it.")
    if dtype is not None and array.dtype != dtype:
        with np.errstate(invalid="ignore"):
            before, array = array, array.astype(dtype)
        if array.dtype.kind != "f" and not np.array_equal(before, array):
            raise DataError(f"it is declared as {dtype}, which cannot hold its {before.dtype} values.")
    return array if array.ndim else array[()]
