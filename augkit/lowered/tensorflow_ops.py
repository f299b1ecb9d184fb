"""The array operations, as TensorFlow's."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from augkit.errors import ConfigError
from augkit.graph.nodes import Node
from augkit.lowered.symbols import Handle, Spec, Symbol
from augkit.plan.tables import Interpolation

try:
    import tensorflow as tf
except ModuleNotFoundError as error:
    error.add_note("to_tf_function needs the extra `tensorflow`: pip install tensorflow")
    raise

__all__ = ["TensorFlowOps", "dtype_of", "tf"]

PHILOX = 1  # TensorFlow's number for it
_FILTERS = {
    Interpolation.BILINEAR: "triangle",
    Interpolation.BICUBIC: "keyscubic",
    Interpolation.LANCZOS: "lanczos3",
}
# TensorFlow is several times faster with a whole row to broadcast than with a value for each channel.
_BROADCASTING, _FEW_CHANNELS = ("add", "subtract", "multiply", "divide"), ((2,), (3,), (4,))
_LOGIC = {"and": tf.logical_and, "or": tf.logical_or, "xor": tf.not_equal}


def dtype_of(dtype: np.dtype | str) -> Any:
    return tf.string if np.dtype(dtype) == object else tf.as_dtype(dtype)


def _int32(tensor: Handle) -> Handle:
    return tf.cast(tensor, tf.int32)


def _resize(image: Handle, size: Handle, *, interpolation: Interpolation, antialias: bool) -> Handle:
    """The op behind `tf.image.resize`, whose bicubic filter is the right one only with antialiasing."""
    if interpolation == Interpolation.BILINEAR and not antialias:
        return tf.raw_ops.ResizeBilinear(images=image[None], size=_int32(size), half_pixel_centers=True)[0]
    resized = tf.raw_ops.ScaleAndTranslate(
        images=tf.expand_dims(image, 0),
        size=_int32(size),
        scale=tf.cast(size, tf.float32) / tf.cast(tf.shape(image)[:2], tf.float32),
        translation=[0.0, 0.0],
        kernel_type=_FILTERS[interpolation],
        antialias=antialias,
    )
    return tf.squeeze(resized, 0)


def _scale(
    image: Handle,
    size: Handle,
    steps: Handle,
    starts: Handle,
    *,
    interpolation: Interpolation,
    antialias: bool,
) -> Handle:
    """Pixel i is read at start + step * (i + 0.5). The op cannot mirror, so that is done after it."""
    starts = tf.minimum(starts, starts + steps * tf.cast(size, steps.dtype))
    scaled = tf.raw_ops.ScaleAndTranslate(
        images=tf.expand_dims(image, 0),
        size=_int32(size),
        scale=tf.cast(1 / abs(steps), tf.float32),
        translation=tf.cast(-starts / abs(steps), tf.float32),
        kernel_type=_FILTERS[interpolation],
        antialias=antialias,
    )
    return tf.reverse(tf.squeeze(scaled, 0), tf.reshape(tf.where(steps < 0), [-1]))


def _project(image: Handle, matrix: Handle, size: Handle) -> Handle:
    return tf.raw_ops.ImageProjectiveTransformV3(
        images=image[None],
        transforms=tf.reshape(matrix, [1, 9])[:, :8],
        output_shape=_int32(size),
        fill_value=0.0,
        interpolation="BILINEAR",
        fill_mode="NEAREST",
    )[0]


def _correlate(values: Handle, weights: Handle) -> Handle:
    filters = tf.tile(weights[:, :, None, None], [1, 1, values.shape[2], 1])
    return tf.nn.depthwise_conv2d(values[None], filters, [1, 1, 1, 1], "VALID")[0]


def _as_written(x: Handle, y: Handle, *, name: str) -> Handle:
    """Grappler regroups sums and products, and multiplies by a divisor's reciprocal. These ops stop it.

    A divisor of 0 has been refused already.
    """
    return tf.raw_ops.DivNoNan(x=x, y=y) if name == "divide" else tf.ensure_shape(OPS[name](x, y), [])


def _philox(key: Handle, counter: Handle, index: Handle) -> Handle:
    return tf.raw_ops.StatelessRandomUniformFullIntV2(
        shape=[2], key=tf.reshape(key, [1]), counter=tf.stack([counter, index]), alg=PHILOX, dtype=tf.uint64
    )


def _call(*args: Handle, node: Node) -> list[Handle]:
    """A custom operator's variant. Autograph makes branches of its `if`s."""
    operator, kinds, given = node.attrs["operator"], node.attrs["results"], list(args)
    named = {"rng": tf.stack([given.pop(0), tf.constant(0, tf.int64)])} if node.attrs["seeded"] else {}
    named |= {keyword: given.pop() for keyword in reversed(node.attrs["keywords"])}
    where = f"the TensorFlow variant of the custom operator {operator.name!r}"
    try:
        returned = tf.function(operator.tensorflow_function)(*given, **named)
    except Exception as error:
        raise ConfigError(f"{where} raised {type(error).__name__}: {error}") from error
    results = returned if node.attrs["several"] else [returned]
    if not isinstance(results, tuple | list) or len(results) != len(kinds):
        raise ConfigError(f"{where} must return a tuple of {len(kinds)} values, as the operator declares.")
    for result, kind in zip(results, kinds, strict=True):
        if not (
            tf.is_tensor(result)
            and tf.TensorSpec(kind.shape, dtype_of(kind.dtype)).is_compatible_with(result)
        ):
            raise ConfigError(f"{where} returned {result!r}, but the operator is declared to return {kind}.")
    return [tf.ensure_shape(result, kind.shape) for result, kind in zip(results, kinds, strict=True)]


def _reduction(function: Callable[..., Handle]) -> Callable[..., Handle]:
    return lambda x, axes, keepdims: function(x, list(axes), keepdims)


OPS: dict[str, Callable[..., Handle]] = {
    "add": tf.math.add,
    "subtract": tf.math.subtract,
    "multiply": tf.math.multiply,
    "divide": lambda x, y: tf.realdiv(x, y) if x.dtype.is_floating else tf.raw_ops.Div(x=x, y=y),
    "mod": tf.math.floormod,
    "power": tf.math.pow,
    "minimum": tf.math.minimum,
    "maximum": tf.math.maximum,
    "negative": tf.math.negative,
    "absolute": lambda x: x if x.dtype.is_unsigned else tf.math.abs(x),
    "and": tf.bitwise.bitwise_and,
    "or": tf.bitwise.bitwise_or,
    "xor": tf.bitwise.bitwise_xor,
    "not": tf.math.logical_not,
    "left_shift": tf.bitwise.left_shift,
    "right_shift": tf.bitwise.right_shift,
    "less": tf.math.less,
    "less_equal": tf.math.less_equal,
    "equal": tf.math.equal,
    "floor": tf.math.floor,
    "ceil": tf.math.ceil,
    "rint": tf.math.rint,
    "sqrt": tf.math.sqrt,
    "exp": tf.math.exp,
    "log": tf.math.log,
    "sin": tf.math.sin,
    "cos": tf.math.cos,
    "arctan2": tf.math.atan2,
    "where": tf.where,
    "same": lambda x, known: tf.identity(x),
    "dim": lambda x, axis: tf.gather(tf.shape(x, tf.int64), axis),
    "arange": lambda count: tf.range(count, dtype=tf.int64),
    "broadcast": tf.broadcast_to,
    "reshape": tf.reshape,
    "expand": tf.expand_dims,
    "transpose": lambda x, order: tf.transpose(x, order),
    "stack": lambda *values, axis: tf.stack(values, axis),
    "concatenate": lambda *values, axis: tf.concat(values, axis),
    "slice": lambda x, starts, stops, steps: tf.strided_slice(x, starts, stops, tf.constant(steps, tf.int64)),
    "reverse": lambda x, axes: tf.reverse(x, axes),
    "take": lambda x, indices, axis: tf.raw_ops.GatherV2(params=x, indices=indices, axis=axis),
    "pick": tf.gather_nd,
    "scatter": lambda x, places, values: tf.tensor_scatter_nd_update(x, places[:, None], values),
    "nonzero": lambda x: tf.reshape(tf.where(x), [-1]),
    "sum": _reduction(tf.math.reduce_sum),
    "prod": _reduction(tf.math.reduce_prod),
    "min": _reduction(tf.math.reduce_min),
    "max": _reduction(tf.math.reduce_max),
    "any": _reduction(tf.math.reduce_any),
    "all": _reduction(tf.math.reduce_all),
    "argmax": lambda x, axis: tf.math.argmax(x, axis),
    "cumsum": lambda x, axis: tf.math.cumsum(x, axis),
    "argsort": lambda x: tf.cast(tf.argsort(tf.cast(x, tf.float64), stable=True), tf.int64),
    "bincount": lambda x, bins: tf.raw_ops.Bincount(arr=x, size=bins, weights=tf.zeros([0], tf.int64)),
    "matmul": tf.linalg.matmul,
    "resize": _resize,
    "scale": _scale,
    "project": _project,
    "correlate": _correlate,
    "as_written": _as_written,
    "philox": _philox,
    "call": _call,
    "result": lambda results, place: results[place],
    "python": lambda *args, function: function(*args),  # which writes TensorFlow's ops itself
}


class TensorFlowOps:
    def emit(self, op: str, args: Sequence[Symbol], result: Spec, attrs: Mapping[str, Any]) -> Handle:
        handles, dtype = [arg.handle for arg in args], dtype_of(result.dtype)
        if op == "constant":
            return tf.constant(attrs["value"], dtype)
        if op == "cast":
            return tf.cast(handles[0], dtype)
        if op in _BROADCASTING and args[0].ndim == 3 and args[1].dims in _FEW_CHANNELS:
            handles[1] = tf.tile(handles[1][None], [args[0].dims[1] or tf.shape(handles[0])[1], 1])
        tensor = (_LOGIC[op] if op in _LOGIC and dtype == tf.bool else OPS[op])(*handles, **attrs)
        if any(size is not None for size in result.dims):
            tensor.set_shape(result.dims)
        return tensor

    def switch(
        self, index: Symbol, arms: Sequence[Callable[[], list[Symbol]]], results: Sequence[Spec]
    ) -> Sequence[Handle]:
        def as_tensors(arm: Callable[[], list[Symbol]]) -> Callable[[], list[Handle]]:
            return lambda: [symbol.handle for symbol in arm()] or [tf.constant(True)]

        functions = [as_tensors(arm) for arm in arms]
        if index.dtype == bool:
            tensors = tf.nest.flatten(tf.cond(index.handle, functions[1], functions[0]))
        else:
            tensors = tf.nest.flatten(tf.switch_case(_int32(index.handle), functions))
        for tensor, spec in zip(tensors, results, strict=False):
            tensor.set_shape(spec.dims)
        return tensors[: len(results)]

    def loop(
        self, count: Symbol, body: Callable[[Handle], list[Symbol]], results: Sequence[Spec]
    ) -> Sequence[Handle]:
        """The number is a result too, so that there is one."""
        *tensors, _ = tf.map_fn(
            lambda number: [*(symbol.handle for symbol in body(number)), number],
            tf.range(count.handle),
            fn_output_signature=[*(dtype_of(spec.dtype) for spec in results), tf.int64],
        )
        for tensor, spec in zip(tensors, results, strict=True):
            tensor.set_shape([None, *spec.dims])
        return tensors

    def check(self, condition: Symbol, message: Sequence[str | Symbol]) -> None:
        parts = [tf.constant(part) if isinstance(part, str) else part.handle for part in message]
        tf.raw_ops.Assert(condition=condition.handle, data=parts)
