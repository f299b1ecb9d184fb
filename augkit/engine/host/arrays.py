"""Array ops, in NumPy."""

import math
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from augkit import fields, limits
from augkit.engine.geometry.boxes import start_boxes
from augkit.engine.host.base import (
    HANDLERS,
    arguments,
    batch_op,
    for_each_sample,
    frame_argument,
    host_op,
    put,
)
from augkit.engine.planning.draws import draw_array
from augkit.engine.planning.problems import data_error
from augkit.engine.planning.workspace import Rows, Workspace
from augkit.engine.running.values import read
from augkit.errors import DataError
from augkit.graph.nodes import Node
from augkit.graph.rules.arrays import WHOLE, index_parts
from augkit.graph.rules.numbers import ELEMENTWISE
from augkit.graph.types import Type
from augkit.native.memory import address_of


def saturated(values: Any, kind: Type) -> Any:
    """In the type's dtype, without wrapping around."""
    values, dtype = np.asarray(values), np.dtype(kind.dtype)
    if dtype.kind in "iu" and not np.can_cast(values.dtype, dtype):
        if values.dtype.kind == "f":
            values = np.nan_to_num(np.floor(values + 0.5) if kind.is_spatial else values).astype(np.float64)
        most = min(np.iinfo(dtype).max, 2**63 - 1024)  # the largest that a float64 holds below int64's end
        values = np.clip(values, np.iinfo(dtype).min, most)
    return values.astype(dtype, copy=False)


def _fits(value: Any, dtype: str) -> bool:
    if isinstance(value, np.ndarray):
        return value.dtype in (dtype, bool)
    return np.dtype(dtype).kind in "iu" and np.iinfo(dtype).min <= value <= np.iinfo(dtype).max


def _by_element(function: Callable[..., Any], workspace: Workspace, index: int, rows: Rows) -> None:
    node = workspace.program.nodes[index]
    widens = any(arg.type.dtype in ("uint8", "uint16", "int8", "int16") for arg in node.args)
    has_booleans = any(arg.type.dtype == "bool" for arg in node.args)
    widens = (widens or has_booleans) and node.type.dtype != "bool"
    # These give one of their operands, or 0. A mask widened for them would take eight times the memory.
    only_chooses = node.op in ("where", "minimum", "maximum") or (node.op == "multiply" and has_booleans)

    def compute(*values: Any) -> Any:
        if widens and not (only_chooses and all(_fits(x, node.type.dtype) for x in values)):
            values = tuple(
                x.astype(np.int64) if isinstance(x, np.ndarray | np.generic) and x.dtype.kind in "biu" else x
                for x in values
            )
        return saturated(function(*values), node.type)

    for_each_sample(workspace, index, rows, compute)


HANDLERS.update({name: partial(_by_element, function) for name, (_, function, _) in ELEMENTWISE.items()})
HANDLERS["where"] = partial(_by_element, np.where)


@batch_op("cast")
def _cast(workspace: Workspace, index: int, rows: Rows) -> None:
    for_each_sample(workspace, index, rows, lambda x, dtype: saturated(x, workspace.program.types[index]))


@host_op("dim")
def _dim(x: np.ndarray, *, axis: int) -> int:
    return x.shape[axis]


@host_op("reshape")
def _reshape(x: Any, *shape: float) -> np.ndarray:
    return np.reshape(x, [int(n) for n in shape])


@host_op("reduce")
def _reduce(x: np.ndarray, *, how: str, axis: Any) -> Any:
    return getattr(np, how)(x, axis=axis, **({"dtype": np.float64} if how in ("mean", "std") else {}))


def _checked_shape(sizes: tuple[float, ...]) -> list[int]:
    if not (min(sizes, default=0) >= 0 and math.prod(sizes) <= limits.max_pixels()):
        raise DataError(f"an array cannot have the shape {sizes}: it is negative, or past the pixel limit.")
    return [int(n) for n in sizes]


@host_op("arange")
def _arange(count: int) -> np.ndarray:
    return np.arange(*_checked_shape((count,)))


@host_op("argsort")
def _argsort(x: np.ndarray) -> np.ndarray:
    return np.argsort(x, kind="stable")


@host_op("stack")
def _stack(*values: Any, axis: int) -> np.ndarray:
    return np.stack(values, axis)


@host_op("concatenate")
def _concatenate(*values: np.ndarray, axis: int) -> np.ndarray:
    return np.concatenate(values, axis)


def _key(keys: Sequence[Any], pattern: tuple[Any, ...]) -> tuple[Any, ...]:
    remaining = iter(keys)

    def part(description: Any) -> Any:
        if isinstance(description, tuple):
            return slice(*(next(remaining) if bound == "at" else bound for bound in description))
        return next(remaining) if description == "at" else None if description == "new" else ...

    return tuple(map(part, pattern))


@batch_op("index")
def _index(workspace: Workspace, index: int, rows: Rows) -> None:
    for_each_sample(workspace, index, rows, lambda x, *keys, pattern: x[_key(keys, pattern)])
    node = workspace.program.nodes[index]
    source = node.args[0].type
    if source.is_pixels and not source.is_stack and len(node.type.shape) > 1:
        # Slicing rows or columns moves the picture. Others sliced in the same way still lie on it.
        parts = index_parts(source, node.args[1:], node.attrs["pattern"])
        pattern = tuple("at" if isinstance(part, Node) else part for part in parts if part != "new")
        plane = slice(source.height_axis, source.height_axis + 2)
        if pattern[plane] != (WHOLE, WHOLE):
            ids, values = workspace.ids(index, rows), arguments(workspace, index, rows)
            marks = [_mark(_key(keys, pattern)[plane], x.shape[plane]) for x, *keys in values]
            workspace.frames["bend"][ids] += marks


def _mark(key: tuple[Any, ...], size: tuple[int, ...]) -> int:
    """A number that tells which rows and columns were taken, and is 0 for all of them."""
    taken = [
        list(range(n)[part]) if isinstance(part, slice) else np.asarray(part).tolist()
        for part, n in zip(key, size, strict=False)
    ]
    return 0 if taken == [list(range(n)) for n in size] else zlib.crc32(repr(taken).encode()) % 2**20 + 1


@batch_op("declare")
def _declare(workspace: Workspace, index: int, rows: Rows) -> None:
    node, (source, *frame) = workspace.program.nodes[index], workspace.program.args[index]
    values = read(workspace, source, rows, node.args[0].type)
    if len(frame) < 2 or not node.type.is_points:
        has_frame = len(frame) == 1 and node.type.is_spatial
        put(workspace, index, rows, values, frame[0] if has_frame else frame_argument(workspace, index))
        return
    put(workspace, index, rows, values, None)
    ids, sizes = workspace.ids(index, rows), workspace.registers[rows.numbers][:, frame]
    if (wrong := ~((sizes >= 1) & (sizes < 2**31) & (sizes % 1 == 0)).all(1)).any():
        raise data_error(
            workspace, int(rows.numbers[wrong][0]), index, "a frame's size must be whole numbers from 1"
        )
    workspace.set_source_sizes(ids, *sizes.T)
    if isinstance(node.type.field, fields.Boxes):
        start_boxes(workspace, ids, node.type.field, values, given=False)


@batch_op("random_array")
def _random_array(workspace: Workspace, index: int, rows: Rows) -> None:
    seed, epoch = workspace.draws[:2]
    samples = iter(rows.numbers.tolist())

    def draw(counter: int, *shape: float, normal: bool, per: str) -> np.ndarray:
        values, row, per_batch = np.empty(_checked_shape(shape)), next(samples), per == "batch"
        sample = workspace.draws.indices[0] if per_batch else workspace.indices[row]
        draw_array.call(address_of(values), values.size, normal, seed, epoch, per_batch, counter, sample)
        return values

    for_each_sample(workspace, index, rows, draw)


@batch_op("transform")
def _transform(workspace: Workspace, index: int, rows: Rows) -> None:
    results = []
    for row, frame in zip(
        rows.numbers.tolist(),
        workspace.frames[workspace.ids(workspace.program.args[index][0], rows)],
        strict=True,
    ):
        if frame["bend"] > 0:
            reason = "no matrix tells how this image moved: it was bent, sliced, or resized by custom code"
            raise data_error(workspace, row, index, reason)
        sizes = [frame[name] for name in ("source_height", "source_width", "height", "width")]
        matrix = np.diag([sizes[3], sizes[2], 1]) @ frame["pose"].reshape(3, 3) / [sizes[1], sizes[0], 1]
        results.append(np.append(matrix / matrix[2, 2], sizes))
    put(workspace, index, rows, results, None)
