"""Join one more move to a pass, by the rules of `engine/fusing/geometry.py`.

They are written without branches here, as each would be one in the exported graph.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from augkit.engine.fusing.geometry import SLACK
from augkit.graph.nodes import Node
from augkit.lowered.chains import RESAMPLING
from augkit.lowered.passes import Entries, Flag, Pass, entries_of, matrix_of, only
from augkit.lowered.symbols import Tape, recorded
from augkit.ops.geometry import pad_p, warp_p
from augkit.plan.tables import MAX_EDGES, Border, Interpolation
from augkit.reference.moves import MOVES, NUDGE, antialiases, fill_of, filter_of, strides
from augkit.reference.portable import array, is_known, surely, take, whole
from augkit.reference.sampling import Size, keeps_axes, swaps_axes
from augkit.reference.values import Value, stored


class _Step(NamedTuple):
    matrix: np.ndarray
    back: np.ndarray
    size: Size
    fill: np.ndarray
    is_exact: Flag  # it takes pixels to pixels
    opens: Flag  # it looks beyond the frame


def moved(tape: Tape, node: Node, before: Pass, values: Sequence[Value], is_last_filter: bool) -> Pass:
    """`values` are the node's other arguments."""
    step = _step(tape, node, before.frame.size, values)
    joins, kind = _can_join(node, before, step), node.args[0].type
    current = recorded(tape, lambda: before if joins else Pass.of(before.finished(tape, kind), kind))

    def join() -> Pass:
        if step.is_exact:
            return _joined(node, current, step, step.back)
        return _resampled(tape, node, current, step, is_last_filter)

    frame = before.frame.moved(step.matrix, step.size)
    return replace(recorded(tape, join), frame=frame)


def _step(tape: Tape, node: Node, before: Size, values: Sequence[Value]) -> _Step:
    def described() -> tuple[Entries, Size, np.ndarray]:
        move = MOVES[node.primitive](node, before, *values)
        return entries_of(array(move.matrix)), move.size, fill_of(node, move.fill)

    entries, size, fill = recorded(tape, described)
    back = np.linalg.inv(matrix_of(entries))
    is_exact = _is_exact(back) if node.primitive in RESAMPLING else np.True_
    opens = _carried(_sides(before), back, size)[1].any() if _may_open(node) else np.False_
    return _Step(matrix_of(entries), back, size, fill, is_exact, opens)


def _is_exact(m: np.ndarray) -> Flag:
    unit = (abs(m[0, 0] + m[0, 1]) == 1) & (abs(m[1, 0] + m[1, 1]) == 1) & (m[2, 2] == 1)
    is_whole = (np.floor(m[0, 2]) == m[0, 2]) & (np.floor(m[1, 2]) == m[1, 2])
    return (keeps_axes(m) | swaps_axes(m)) & unit & is_whole


def _may_open(node: Node) -> bool:
    return node.primitive in (pad_p, warp_p)


def _border(node: Node) -> Border | None:
    name = node.attrs.get("border", "constant")
    return None if name == "constant" else Border[name.upper()]


def _can_join(node: Node, current: Pass, step: _Step) -> Flag:
    is_resize = current.upright | (current.is_smooth & keeps_axes(matrix_of(current.back)))
    exact_joins = ~(is_resize & swaps_axes(step.back))
    joins = _either(step.is_exact, exact_joins, ~current.is_bordered & _filter_joins(node, current, step))
    if not _may_open(node):
        return joins
    if _border(node) is not None:
        opens_well = ~(current.is_filtered | current.applied | current.has_edges)
    else:
        same_fill = (current.fill == step.fill).all() & (current.edges.shape[0] + 4 <= MAX_EDGES)
        opens_well = joins & (same_fill | ~current.has_edges)
    return _either(step.opens, opens_well & ~current.is_bordered, joins)


def _filter_joins(node: Node, current: Pass, step: _Step) -> Flag:
    if node.primitive not in RESAMPLING:
        return np.True_
    so_far, back, interpolation = matrix_of(current.back), step.back, filter_of(node)
    is_smooth = np.bool_(interpolation != Interpolation.NEAREST)
    is_alike = current.filters[interpolation] & (~is_smooth | antialiases(node))
    if not surely(~is_alike):
        shrunk = np.maximum(*strides(so_far, current.frame.size)) > 1.01
        enlarges = np.minimum(*strides(back, step.size)) < 0.99
        is_alike = is_alike & ~(shrunk & (enlarges | (is_smooth & keeps_axes(so_far) & ~keeps_axes(back))))
    is_resize = is_smooth & keeps_axes(back)
    is_first = ~(current.is_filtered | current.applied) & ~(is_resize & current.has_edges)
    return ~(is_resize & swaps_axes(so_far)) & (is_first | is_alike)


def _resampled(tape: Tape, node: Node, current: Pass, step: _Step, is_last_filter: bool) -> Pass:
    interpolation, back = filter_of(node), step.back
    if interpolation == Interpolation.NEAREST:
        back = np.array([[1, 0, NUDGE], [0, 1, NUDGE], [0, 0, 1]]) @ back
    source = stored(current.source, node.type.dtype)  # as the backends have the result of an earlier pass
    current = replace(current, source=source, window=_narrowed(current), filters=only(interpolation))
    joined = _joined(node, current, step, back)
    # How a warp is antialiased depends on the frame that it ends in.
    waits = antialiases(node) and not (is_last_filter and surely(keeps_axes(matrix_of(joined.back))))
    if interpolation == Interpolation.NEAREST or waits:
        return joined
    return joined.with_filter_applied(tape, node.type, interpolation, antialiases(node))


def _joined(node: Node, current: Pass, step: _Step, back: np.ndarray) -> Pass:
    edges, fill, window, borders = current.edges, current.fill, current.window, current.borders
    if not surely(~(hides := step.opens & ~current.is_filtered)):  # what was cropped must not show again
        window = tuple(map(partial(_either, hides), _narrowed(current), window))
    if (border := _border(node)) is not None:
        pairs = zip(Border, borders, strict=True)
        borders = tuple(shows | (step.opens & (one == border)) for one, shows in pairs)
    elif _may_open(node):
        edges = np.concatenate([edges, _sides(current.frame.size)])
        fill = _either(step.opens, step.fill, fill)
    if not surely(edges.shape[0] == 0):
        edges, cuts = _carried(edges, back, step.size)
        edges = take(edges, np.flatnonzero(cuts), 0)
    return replace(
        current,
        frame=replace(current.frame, size=step.size),
        back=entries_of(matrix_of(current.back) @ back),
        edges=edges,
        fill=fill,
        window=window,
        borders=borders,
    )


def _sides(size: Size) -> np.ndarray:
    """Of a frame, as edges."""
    height, width = size
    normals = np.array([[1.0, 0], [-1, 0], [0, 1], [0, -1]])
    return np.concatenate([normals, array([[0], [width], [0], [height]])], 1)


def _carried(edges: np.ndarray, back: np.ndarray, size: Size) -> tuple[np.ndarray, np.ndarray]:
    """Edges in the coordinates after a move, and which of them leave a pixel there not wholly inside."""
    (height, width), edges = size, edges @ back
    depth = abs(back[2, 0] * width / 2 + back[2, 1] * height / 2 + back[2, 2])
    edges = edges / np.maximum(np.hypot(edges[:, :1], edges[:, 1:2]), np.maximum(depth, 1e-12))
    slopes = edges[:, :2]
    least = edges[:, 2] + np.minimum(slopes * 0.5, slopes * (array([width, height]) - 0.5)).sum(1)
    return edges, least < 0.5 - SLACK


def _narrowed(current: Pass) -> tuple[Any, Any, Any, Any]:
    """The window, within the source pixels that the frame shows."""
    back, (height, width) = matrix_of(current.back), current.frame.size
    is_straight, window = keeps_axes(back) | swaps_axes(back), list(current.window)
    for row in range(2):
        near, far = back[row, 2], back[row, 0] * width + back[row, 1] * height + back[row, 2]
        start, stop = window[row::2]
        first = np.minimum(np.maximum(start, np.floor(np.minimum(near, far) + SLACK)), stop - 1)
        end = np.maximum(np.minimum(stop, np.ceil(np.maximum(near, far) - SLACK)), first + 1)
        window[row::2] = _either(is_straight, whole(first), start), _either(is_straight, whole(end), stop)
    left, top, right, bottom = window
    return left, top, right, bottom


def _either(condition: Flag, if_true: Any, if_false: Any) -> Any:
    """As `np.where`, but what is known stays known."""
    if is_known(condition):
        return if_true if condition else if_false
    if is_known(if_true, if_false) and np.array_equal(if_true, if_false):
        return if_true
    return np.where(condition, if_true, if_false)
