"""Primitives about the frame that a value lies in."""

import numpy as np

from augkit import fields
from augkit.errors import TraceError
from augkit.graph.builtins.arrays import need_spatial
from augkit.graph.lowering import Call, Lowerer, instruction
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.types import BOOL, INT, Type
from augkit.plan.instructions import Op

TRANSFORM_SIZE = 13  # a 3×3 matrix from the source's pixels, the source's size, and the present size


@primitive("frame")
def frame_p(x: Node, *, axis: int) -> Type:
    """The height (axis 0) or the width of the frame."""
    need_spatial(x)
    return INT


@frame_p.lowers
def _(program: Lowerer, node: Node) -> int:
    return program.emit(node, Op.WIDTH if node.attrs["axis"] else Op.HEIGHT, program.values(node.args))


@primitive("aligned")
def aligned_p(x: Node, *images: Node, names: tuple[str | int, ...]) -> Type:
    """A check that `x` lies on one of the images. `names` are the fields, in the same order."""
    for value in (x, *images):
        need_spatial(value)
    if not images or len(names) != 1 + len(images):
        raise TraceError("aligned needs an image, and a name for each value")
    return BOOL


aligned_p.lowers(instruction(Op.ALIGNED))


@primitive("transform")
def transform_p(x: Node) -> Type:
    need_spatial(x)
    return Type("float64", (TRANSFORM_SIZE,), fields.Value(), final="record_transform")


@transform_p.lowers
def _(program: Lowerer, node: Node) -> int:
    def serve(call: Call) -> None:
        frames = call.frames(0)
        for place in np.flatnonzero(frames["bend"] > 0).tolist():
            reason = "no matrix tells how this image moved: it was bent, sliced, or resized by custom code"
            raise call.error(place, reason)
        sizes = frames[["source_height", "source_width", "height", "width"]].tolist()
        call.put([np.append(_from_source(frame), size) for frame, size in zip(frames, sizes, strict=True)])

    return program.python(node, serve)


def _from_source(frame: np.void) -> np.ndarray:
    """The matrix from the source's pixels to the frame's."""
    matrix = np.diag([frame["width"], frame["height"], 1]) @ frame["pose"].reshape(3, 3)
    matrix = matrix / [frame["source_width"], frame["source_height"], 1]
    return matrix / matrix[2, 2]


@primitive("after_move")
def after_move_p(moved: Node, before: Node) -> Type:
    """Pixels that have just moved, with their values changed as their field says."""
    need_spatial(before)
    if not moved.type.is_pixels or moved.type.is_stack:
        raise TraceError(f"only pixels have values that turn, not {moved.type}")
    return moved.type


@after_move_p.lowers
def _(program: Lowerer, node: Node) -> int:
    field = node.type.field
    assert isinstance(field, fields.Grid)

    def serve(call: Call) -> None:
        results = []
        for place, (value, now, before) in enumerate(
            zip(call.values(0), call.frames(0), call.frames(1), strict=True)
        ):
            step = field.felt_pose(_from_source(now)) @ np.linalg.inv(field.felt_pose(_from_source(before)))
            step = np.round(step / step[2, 2], 12)
            if step[2, :2].any():
                raise call.error(place, f"{type(field).__name__} cannot follow a perspective")
            results.append(field.after_move(value, step[:2, :2]))
        call.put(results, like=0)

    return program.python(node, serve)
