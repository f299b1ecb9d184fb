"""`dataset.map(pipeline)`: each element goes through the fused kernels, in a callback with static shapes."""

import io
import itertools
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from augkit import fields
from augkit.errors import ConfigError, DataError
from augkit.fields import Field
from augkit.fields.forms import Key, in_form, items_in
from augkit.fields.inference import form_with, infer_field, is_decodable
from augkit.graph.builtins.control import NEEDS_BATCH, partner_p
from augkit.graph.clips import split, takes_clips
from augkit.graph.graph import Graph
from augkit.graph.types import Type

Tensor = Any

# A size that a tensor leaves open is tried with both, and is static only where they lead to the same result.
TRIED_SIZES = (32, 33)


def is_symbolic(sample: object) -> bool:
    """Whether TensorFlow is tracing a function, and the sample holds that function's tensors."""
    tf: Any = sys.modules.get("tensorflow")
    if not hasattr(tf, "inside_function") or not tf.inside_function():
        return False
    return any(map(tf.is_symbolic_tensor, tf.nest.flatten(sample, expand_composites=True)))


def mapped(
    sample: Any,
    index: Any,
    epoch: Any,
    declared: Mapping[Key, Field],
    trace: Callable[[Any], Graph],
    run: Callable[..., Any],
) -> Any:
    """`run(sample, index=, epoch=)` augments one real sample."""
    import tensorflow as tf

    form = form_with(sample, declared)
    tensors = {key: _as_tensor(value) for key, value in items_in(sample, form).items()}
    graph, other = (
        trace(in_form({key: _example(form, key, x, declared, size) for key, x in tensors.items()}, form))
        for size in TRIED_SIZES
    )
    if any(node.primitive is partner_p for node in graph.nodes):
        raise ConfigError(f"dataset.map sees one sample at a time, and {NEEDS_BATCH}")
    kinds = {key: _dense(node.type, other.outputs[key].type) for key, node in graph.outputs.items()}
    for key, count in split(graph).time_axes().items() if takes_clips(graph) else ():
        kinds[key] = Type(kinds[key].dtype, (None,) * count + kinds[key].shape)

    def augment(index: np.ndarray, epoch: np.ndarray, *arrays: Any) -> list[np.ndarray]:
        remaining = iter(arrays)
        given = {key: _value(remaining, depth) for key, depth in depths.items()}
        result = run(in_form(given, form), index=None if is_fresh else int(index), epoch=int(epoch))
        items = items_in(result, graph.output_form)
        return [_array(key, items[key], node.type, kinds[key]) for key, node in graph.outputs.items()]

    depths, is_fresh = {key: getattr(x, "ragged_rank", 0) for key, x in tensors.items()}, index is None
    numbers = [tf.cast(x, tf.int64) if tf.is_tensor(x) else np.int64(x or 0) for x in (index, epoch)]
    parts = tf.nest.flatten(list(tensors.values()), expand_composites=True)
    dtypes = [tf.string if kind.dtype == "object" else kind.dtype for kind in kinds.values()]
    results = tf.nest.flatten(tf.numpy_function(augment, [*numbers, *parts], dtypes, name="augkit"))
    for tensor, kind in zip(results, kinds.values(), strict=True):
        tensor.set_shape(kind.shape)
    return in_form(dict(zip(kinds, results, strict=True)), graph.output_form)


def _as_tensor(value: Any) -> Tensor:
    import tensorflow as tf

    if isinstance(value, tf.SparseTensor):  # as `VarLenFeature` parses lists
        return tf.sparse.to_dense(value)
    return value if isinstance(value, tf.RaggedTensor) else tf.convert_to_tensor(value)


def _example(form: str, key: Key, tensor: Tensor, declared: Mapping[Key, Field], size: int) -> Any:
    """A value of the tensor's type, which is all that tracing looks at."""
    if tensor.shape.rank is None:
        raise ConfigError(
            f"the tensor {key!r} has an unknown number of axes. Give it a shape with tf.ensure_shape, "
            "or leave an image encoded."
        )
    shape, is_text = tensor.shape.as_list(), tensor.dtype.name == "string"
    blank = np.zeros([size if n is None else n for n in shape], object if is_text else tensor.dtype.name)
    field = infer_field(form, key, b"" if is_text and not shape else blank[()], declared)
    is_clip = isinstance(field, fields.Frames) or (key == "video" and key not in declared)
    if is_clip and is_text:
        raise ConfigError(f"dataset.map takes the clip {key!r} only decoded. For files, use Loader.to_tf.")
    if isinstance(field, fields.Polygons):
        return []
    if is_decodable(field) and len(shape) == (1 if is_text else 4) and field.shape is None:
        reason = "it is a batch, but a pipeline takes one sample: map it before `batch`, or after `unbatch`."
        raise DataError(reason, field=key)
    if is_decodable(field) and (not shape if is_text else len(shape) == 1):
        return _file(field, size)
    usual = field.shape or field.usual[1] if field else ()
    if isinstance(field, fields.Keypoints) and shape[-1:] == [None] and field.shape is None:
        raise ConfigError(
            f"the tensor {key!r} does not say whether a keypoint has 2 or 3 numbers. Declare its shape."
        )
    if len(usual) == len(shape):
        blank = np.zeros([a or b or size for a, b in zip(shape, usual, strict=True)], blank.dtype)
    return np.full(blank.shape, b"", object)[()] if is_text else blank[()]


def _file(field: fields.Grid, size: int) -> Any:
    """An image decodes as its field says. A mask is taken for one channel of uint8, unless it is declared."""
    from PIL import Image

    from augkit import codecs

    shape = [n or size for n in field.shape or (size, size)]
    if not isinstance(field, fields.Image):
        return np.zeros(shape, field.dtype or "uint8")
    Image.new("RGB", (shape[1], shape[0])).save(buffer := io.BytesIO(), "PNG")
    return codecs.open_encoded(buffer.getvalue(), field)


def _dense(kind: Type, other: Type) -> Type:
    shape = tuple(a if a == b else None for a, b in zip(kind.shape, other.shape, strict=True))
    return Type(*kind.field.dense_type(kind.dtype, shape)) if kind.field else Type(kind.dtype, shape)


def _value(arrays: Iterator[Any], depth: int) -> Any:
    """A ragged tensor comes as its values and the splits of each level, and becomes nested lists."""
    value = next(arrays)
    splits: Sequence[np.ndarray] = [next(arrays) for _ in range(depth)]
    for level in reversed(splits):
        value = [value[start:end] for start, end in itertools.pairwise(level.tolist())]
    return value[()] if isinstance(value, np.ndarray) and not value.ndim else value


def _array(key: Key, value: Any, given: Type, kind: Type) -> np.ndarray:
    if isinstance(given.field, fields.Polygons):
        return given.field.dense(given.field.from_user(value))
    array = np.asarray(
        value.get() if hasattr(value, "__cuda_array_interface__") else value, _loose(value, kind)
    )
    if (
        array.shape[:1] == (0,)
        and kind.shape
        and (array.ndim != len(kind.shape) or array.dtype != kind.dtype)
    ):
        array = np.zeros([0, *(n or 0 for n in kind.shape[1:])], kind.dtype)
    fits = array.ndim == len(kind.shape) and all(
        n in (None, m) for n, m in zip(kind.shape, array.shape, strict=True)
    )
    if not fits or array.dtype != kind.dtype:
        raise DataError(
            f"it comes out as {Type(array.dtype.name, array.shape)}, but the dataset promised {kind}. "
            "Declare what a file decodes to, as in ak.Mask(dtype='uint16', shape=(None, None, 3)).",
            field=key,
        )
    return array


def _loose(value: Any, kind: Type) -> str | None:
    """Python's numbers and text have no dtype of their own."""
    return kind.dtype if kind.dtype == "object" or not hasattr(value, "dtype") else None
