"""Indexing, with NumPy's meaning."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from augkit import fields
from augkit.errors import TraceError
from augkit.graph.builtins.arrays import raw_type, recoloured
from augkit.graph.builtins.control import need_numbers, static_int
from augkit.graph.builtins.numbers import broadcast, saturated
from augkit.graph.lowering import Call, Lowerer
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.types import BOOL, Type

WHOLE = (None, None, None)  # the pattern of `:`


@primitive("index")
def index_p(x: Node, *keys: Node, pattern: tuple[object, ...]) -> Type:
    """`pattern` is described in `tracing.operators.index_pattern`."""
    parts = index_parts(x.type, keys, pattern)
    axes: list[tuple[int | None, int | None]] = []  # for each axis of the result: its size, and its source
    picks: list[tuple[int, int, Type]] = []  # integers and arrays: place in the result, source axis, type
    source = 0
    for part in parts:
        if part == "new":
            axes.append((1, None))
        elif isinstance(part, Node):
            _check_key(part, x.type.shape[source])
            picks.append((len(axes), source, part.type))
            source += _consumed(part)
        else:
            size = x.type.shape[source]
            known = size is not None and "at" not in part
            axes.append((len(range(*slice(*part).indices(size or 0))) if known else None, source))
            source += 1
    if any(key.shape for _, _, key in picks):
        shape = broadcast(*((None,) if key.dtype == "bool" else key.shape for _, _, key in picks))
        place = picks[0][0] if len({place for place, _, _ in picks}) == 1 else 0
        rows = picks[0][1] if len(picks) == 1 and len(picks[0][2].shape) == 1 else None
        axes[place:place] = [(size, rows) for size in shape]
    untouched = all(part == WHOLE for part in parts[1:])
    sliced = {source for _, source in axes} - {source for _, source, _ in picks}
    return _indexed(x.type, tuple(size for size, _ in axes), [s for _, s in axes], sliced, untouched)


@index_p.computes
def _(node: Node, x: np.ndarray, *keys: Any, pattern: tuple[Any, ...]) -> Any:
    return x[index_key(keys, pattern)]


@index_p.lowers
def _(program: Lowerer, node: Node) -> int:
    """Slicing rows or columns moves the picture. Others sliced in the same way still lie on it."""
    if _lists_channels(node, node.args[1:]):
        return program.python(node, lambda call: call.compute(_pick_channels))
    source = node.args[0].type
    parts = index_parts(source, node.args[1:], node.attrs["pattern"])
    # Raw numbers keep the frame of the pixels that they were made of, and may become an image again.
    is_look_up = any(key.type.is_spatial for key in node.args[1:])
    is_raw_picture = source.field is None and len(source.shape) in (2, 3) and not is_look_up
    if not (source.is_pixels or is_raw_picture) or source.is_stack or len(node.type.shape) < 2:
        return program.python(node)
    pattern = tuple("at" if isinstance(part, Node) else part for part in parts if part != "new")
    plane = slice(source.height_axis, source.height_axis + 2)

    def serve(call: Call) -> None:
        call.compute()
        marks = []
        for (x, *keys), frame in zip(call.arguments(), call.frames(0), strict=True):
            is_picture = source.is_pixels or x.shape[plane] == (frame["height"], frame["width"])
            marks.append(_mark(index_key(keys, pattern)[plane], x.shape[plane]) if is_picture else 0)
        call.mark_moved(marks)

    return program.python(node, None if pattern[plane] == (WHOLE, WHOLE) else serve)


def _lists_channels(node: Node, keys: Sequence[Node]) -> bool:
    """Whether the index is `image[..., [0, 2]]`. NumPy is much faster if it takes the channels one by one."""
    image = node.args[0].type
    if not image.is_image or len(image.shape) != 3 or image.channels_first:
        return False
    *plane, last = index_parts(image, tuple(keys), node.attrs["pattern"])
    is_list = isinstance(last, Node) and last.type.dtype != "bool" and len(last.type.shape) == 1
    return is_list and plane == [WHOLE, WHOLE]


def _pick_channels(node: Node, x: np.ndarray, channels: np.ndarray, *, pattern: object) -> np.ndarray:
    result = np.empty((*x.shape[:2], len(channels)), x.dtype)
    for place, channel in enumerate(channels):
        result[..., place] = x[..., channel]
    return result


def _put_channels(
    node: Node, x: np.ndarray, value: Any, replaced: Any, channels: np.ndarray, *, pattern: object
) -> np.ndarray:
    result, values = np.array(x), np.broadcast_to(saturated(value, node.type), (*x.shape[:2], len(channels)))
    for place, channel in enumerate(channels):
        result[..., channel] = values[..., place]
    return result


@primitive("assign")
def assign_p(x: Node, value: Node, replaced: Node, *keys: Node, pattern: tuple[object, ...]) -> Type:
    """`x` after `x[key] = value`. Where `value` may be pixels from elsewhere, `replaced` is `x[key]`."""
    if not x.type.shape or "object" in (x.type.dtype, value.type.dtype):
        raise TraceError(f"{value.type} cannot be written into {x.type}; use an ak.custom_op")
    broadcast(index_p.infer(x, *keys, pattern=pattern).shape, value.type.shape)
    return x.type


@assign_p.computes
def _(node: Node, x: np.ndarray, value: Any, replaced: Any, *keys: Any, pattern: tuple[Any, ...]) -> Any:
    result = np.array(x)
    result[index_key(keys, pattern)] = saturated(value, node.type)
    return result


@assign_p.lowers
def _(program: Lowerer, node: Node) -> int:
    """Pixels that are written to another place have moved. Others written in the same way lie on them."""
    x, value, replaced = (arg.type for arg in node.args[:3])
    by_channel = _lists_channels(node, node.args[3:]) and len(value.shape) <= 3

    def serve(call: Call) -> None:
        call.compute(_put_channels if by_channel else None)
        frames = zip(call.frames(1), call.frames(2), strict=True)
        call.mark_moved([_paste_mark(source, place, value.is_pixels) for source, place in frames])

    may_move = x.is_pixels and replaced.is_pixels and not any(kind.is_stack for kind in (x, value, replaced))
    return program.python(node, serve if may_move else None)


def _paste_mark(source: np.void, place: np.void, is_pixels: bool) -> int:
    """A number that tells from where to where pixels went, and is 0 if they stayed or are new."""
    bends = float(source["bend"]), float(place["bend"])
    stayed = bends[0] == bends[1] and np.allclose(source["pose"], place["pose"])
    are_new = not is_pixels and not bends[0]
    return 0 if stayed or are_new else _number(bends)


def _number(move: object) -> int:
    return zlib.crc32(repr(move).encode()) % 2**20 + 1


def index_key(keys: Sequence[Any], pattern: tuple[Any, ...]) -> tuple[Any, ...]:
    remaining = iter(keys)

    def part(description: Any) -> Any:
        if isinstance(description, tuple):
            return slice(*(next(remaining) if bound == "at" else bound for bound in description))
        return next(remaining) if description == "at" else None if description == "new" else ...

    return tuple(map(part, pattern))


def _mark(key: tuple[Any, ...], size: tuple[int, ...]) -> int:
    """A number that tells which rows and columns were taken, and is 0 for all of them."""
    taken = [
        list(range(n)[part]) if isinstance(part, slice) else np.asarray(part).tolist()
        for part, n in zip(key, size, strict=False)
    ]
    return 0 if taken == [list(range(n)) for n in size] else _number(taken)


def _consumed(key: Node) -> int:
    return len(key.type.shape) if key.type.dtype == "bool" else 1


def _check_key(key: Node, size: int | None) -> None:
    if np.dtype(key.type.dtype).kind not in "biu" or key.type == BOOL:
        raise TraceError(f"an index must be integers or an array of booleans, not {key.type}")
    if size is not None and (at := static_int(key)) is not None and not -size <= at < size:
        raise TraceError(f"index {at} is out of range for an axis of size {size}")


def index_parts(x: Type, keys: tuple[Node, ...], pattern: tuple[object, ...]) -> list:
    """One part per axis: "new", a key node, or a slice's bounds."""
    remaining, parts = iter(keys), []
    for part in pattern:
        if isinstance(part, tuple):
            need_numbers(*(next(remaining) for bound in part if bound == "at"))
        parts.append(next(remaining) if part == "at" else part)
    used = sum(_consumed(p) if isinstance(p, Node) else isinstance(p, tuple) for p in parts)
    if used > len(x.shape) or parts.count("...") > 1:
        raise TraceError(f"too many indices for {x}")
    place = parts.index("...") if "..." in parts else len(parts)
    parts[place : place + 1] = [WHOLE] * (len(x.shape) - used)
    return parts


def _indexed(x: Type, shape: fields.Shape, sources: list[int | None], sliced: set, untouched: bool) -> Type:
    if x.is_pixels:
        plane = [x.height_axis, x.height_axis + 1]
        if not sliced.issuperset(plane):
            return raw_type(x.dtype, shape)
        if x.has_planes:
            if sources == list(range(len(x.shape))) and shape[3:] == x.shape[3:]:
                return replace(x, shape=shape)
            is_one_mask = isinstance(x.field, fields.Masks) and sources == [1, 2]
            return replace(x, shape=shape, field=fields.Mask() if is_one_mask else None)
        if x.is_stack and sources == [1, 2, 3] and untouched:
            return replace(x, shape=shape)
        if x.channels_first and not x.is_stack and sources == [0, 1, 2] and shape[0]:
            return recoloured(x, shape)
        if not x.height_axis and sources[:2] == plane and len(shape) <= 3 and None not in shape[2:]:
            return recoloured(x, shape) if math.prod(n or 0 for n in shape[2:]) else Type(x.dtype, shape)
    elif x.is_per_object and sources[:1] == [0] and (untouched or isinstance(x.field, fields.PerObject)):
        return replace(x, shape=shape)
    return raw_type(x.dtype, shape)
