"""What each target has beyond the common operations, and what it refuses. Nothing here imports a target."""

from functools import partial
from typing import Any

import numpy as np

from augkit.graph.builtins.control import epoch_p, sample_index_p
from augkit.graph.builtins.draws import DRAWS
from augkit.graph.graph import Graph
from augkit.graph.nodes import Node
from augkit.lowered.clips import lower, refuse_fields
from augkit.lowered.interpreter import Dialect, as_written
from augkit.lowered.passes import smoothed
from augkit.lowered.symbols import Symbol, Tape, Unsupported
from augkit.lowered.symbols.arithmetic import common_dtype
from augkit.lowered.symbols.shapes import vector
from augkit.lowered.symbols.symbol import static, tape_of
from augkit.ops.clips import frames_at_rate_p
from augkit.ops.custom import custom_p
from augkit.ops.draws import random_array_p
from augkit.plan.tables import Border, Interpolation
from augkit.reference import draws, sampling
from augkit.reference.control import frame_of_call
from augkit.reference.kernels import blur
from augkit.reference.portable import arange, array, is_known, surely
from augkit.reference.sampling import Size, keeps_axes
from augkit.reference.values import Sample, Value


def _resized(
    filters: tuple[Interpolation, ...],
    image: Symbol,
    size: Size,
    interpolation: Interpolation,
    antialias: bool,
) -> Any:
    tape, channels = tape_of(image, size), image.dims[2]
    if interpolation not in filters or channels is None:
        return NotImplemented
    attrs = {"interpolation": interpolation, "antialias": antialias}
    return tape.emit(
        "resize", [image, vector(tape, size)], np.float32, (*map(static, size), channels), **attrs
    )


def _scaled(
    image: Symbol, back: Any, size: Size, interpolation: Interpolation, antialias: bool, border: Border | None
) -> Any:
    """The op gives 0 beyond the source, so all centres must lie inside by more than float32 can be off."""
    if interpolation not in _TENSORFLOW_FILTERS or border is not None or image.dims[2] is None:
        return NotImplemented
    steps, starts = array([back[1, 1], back[0, 0]]), array([back[1, 2], back[0, 2]])
    ends = np.stack([starts + steps * 0.5, starts + steps * (array(size) - 0.5)])
    if not keeps_axes(back) & ((ends > 0.01) & (ends < array(image.shape[:2]) - 0.01)).all():
        return NotImplemented
    tape, attrs = tape_of(image, back, size), {"interpolation": interpolation, "antialias": antialias}
    dims = (*map(static, size), image.dims[2])
    return tape.emit("scale", [image, vector(tape, size), steps, starts], np.float32, dims, **attrs)


def _projected(image: Symbol, back: Any, size: Size, interpolation: Interpolation, border: Border) -> Any:
    if interpolation != Interpolation.BILINEAR or border != Border.EDGE or image.dims[2] is None:
        return NotImplemented
    # The op counts pixels from their centres.
    matrix = (
        np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
        @ back
        @ np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])
    )
    args = [image.astype(np.float32), (matrix / matrix[2, 2]).astype(np.float32), vector(image.tape, size)]
    return image.tape.emit("project", args, np.float32, (*map(static, size), image.dims[2]))


def _window(image: Symbol, *place: Any) -> Any:
    return image.read_window(*place) if image.read_window else NotImplemented


def _weighed(values: Symbol, weights: Any) -> Any:
    if is_known(weights) and not surely(weights.all()):
        return NotImplemented
    args = [values, values.tape.lift(weights, values.dtype)]
    return values.tape.emit("correlate", args, values.dtype, (None, None, values.dims[2]))


def _as_written(ufunc: np.ufunc, *numbers: Any) -> Any:
    is_real = ufunc is np.divide or common_dtype(*numbers) == np.float64
    if ufunc not in (np.add, np.subtract, np.multiply, np.divide) or not is_real:
        return NotImplemented
    tape = tape_of(numbers)
    args = [tape.lift(number, np.float64) for number in numbers]
    return tape.emit("as_written", args, np.float64, (), name=ufunc.__name__)


def _philox(key: Any, counter: Any, index: Any) -> Any:
    if np.ndim(key):
        return NotImplemented
    return tape_of(key, counter, index).emit("philox", [key, counter, index], np.uint64, (2,))


def _arctan2(y: Any, x: Any) -> Any:
    """From the arctangent in float32, the only one that runtimes have, and one step of Newton's method."""
    slope: Any = np.where(y == 0, 0.0, y / np.where(x == 0, 0.0, x)).astype(np.float32)
    angle = slope.tape.emit("arctan", [slope], np.float32, slope.dims).astype(np.float64)
    angle = angle + np.where(x < 0, np.where(y < 0, -np.pi, np.pi), 0.0)
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    return angle + np.where(along == 0, 0.0, across / along)


def _call_variant(tape: Tape, node: Node, *values: Value) -> Value:
    operator, kinds = node.attrs["operator"], node.attrs["results"]
    if operator.tensorflow_function is None:
        raise Unsupported(
            f"the custom operator {operator.name!r} is Python. "
            f"Give it a variant with @{operator.name}.tensorflow"
        )
    args = [tape.lift(value.data, arg.type.dtype) for value, arg in zip(values, node.args, strict=True)]
    call = tape.emit("call", args, object, (), node=node)
    results = [tape.emit("result", [call], kind.dtype, kind.shape, place=at) for at, kind in enumerate(kinds)]
    return Value(results, frame_of_call(node, values))


def _all_frames(tape: Tape, node: Node, times: Value, rate: Value) -> Value:
    """An export takes its clips as arrays, and those count as at any rate."""
    return Value(arange(times.data.shape[0]))


def _refuse(reason: str, tape: Tape, node: Node, *values: Value) -> Value:
    raise Unsupported(reason)


_SMOOTH = (Interpolation.BILINEAR, Interpolation.BICUBIC)
_TENSORFLOW_FILTERS = (*_SMOOTH, Interpolation.LANCZOS)

TENSORFLOW = Dialect(
    "TensorFlow",
    natives={
        sampling.resized: partial(_resized, _TENSORFLOW_FILTERS),
        smoothed: _scaled,
        sampling.projected: _projected,
        sampling.window: _window,
        blur.weighed: _weighed,
        as_written: _as_written,
        draws.philox: _philox,
    },
    meanings={custom_p: _call_variant, frames_at_rate_p: _all_frames},
    remedy="Leave the step out, or keep Python with dataset.map(pipeline) or an ak.Loader.",
)

ONNX = Dialect(
    "ONNX",
    natives={sampling.resized: partial(_resized, _SMOOTH), np.arctan2: _arctan2},
    meanings={
        **dict.fromkeys([*DRAWS, random_array_p], partial(_refuse, "it draws, and an ONNX file must not")),
        **dict.fromkeys([epoch_p, sample_index_p], partial(_refuse, "an ONNX file has no index or epoch")),
        custom_p: partial(_refuse, "a custom operator is Python"),
        frames_at_rate_p: _all_frames,
    },
    remedy="Leave the step out, or export the evaluation recipe.",
)


def rehearse(graph: Graph, dialect: Dialect) -> None:
    """Raise the ConfigError that the export would, with no need of the target's library."""
    refuse_fields(graph, dialect)
    tape = dialect.tape(None)
    given = {key: tape.symbol(None, node.type.dtype, node.type.shape) for key, node in graph.inputs.items()}
    epoch, index = (tape.symbol(None, np.int64, ()) for _ in range(2))
    lower(graph, dialect, tape, given, Sample(0, epoch, index, index))
