"""What the primitives that move things share: their type rules and their lowering."""

from collections.abc import Callable

from augkit import fields
from augkit.errors import TraceError, check_choice
from augkit.fields import INTERPOLATIONS
from augkit.fields.grids import IMAGE_DTYPES
from augkit.graph.builtins.arrays import need_spatial
from augkit.graph.builtins.control import const_p, need_numbers, static_int
from augkit.graph.lowering import Lowerer
from augkit.graph.nodes import Node
from augkit.graph.types import Type
from augkit.plan.instructions import CONSTANT_BORDER, Op
from augkit.plan.tables import Border, Interpolation


def need_movable(x: Node, *numbers: Node, fill: tuple[Node, ...] = ()) -> Type:
    need_spatial(x)
    need_numbers(*numbers, *fill)
    if x.type.final:
        raise TraceError(f"{x.type} cannot move after {x.type.final}; put that step later")
    if len(fill) > 1 and (not x.type.is_pixels or len(fill) != x.type.channels):
        raise TraceError(f"fill has {len(fill)} values, but it is for {x.type}; give one, or one per channel")
    return x.type


def need_resampling(x: Type, interpolation: str) -> Type:
    check_choice("interpolation", interpolation, INTERPOLATIONS)
    smooth = isinstance(x.field, fields.Grid) and x.field.interpolation != "nearest"
    if smooth and x.dtype not in IMAGE_DTYPES and not x.is_signed:
        raise TraceError(f"{x} cannot be interpolated; cast it to float32, or declare it as nearest")
    return x


def static_size(node: Node) -> int | None:
    size = static_int(node)
    if node.primitive is const_p and (size is None or size < 1):
        raise TraceError(f"a size must be a whole number, at least 1, not {node.attrs['value']}")
    return size


def moves(op: Op, fixed: int) -> Callable[[Lowerer, Node], int]:
    """The lowering of a move whose fill follows `fixed` arguments. Only images take the step's fill."""

    def lower(program: Lowerer, node: Node) -> int:
        if node.type.is_signed:
            return program.as_floats(node)
        kind, args = node.type, program.values(node.args)
        interpolation, border = interpolation_of(node), node.attrs.get("border", "constant")
        if not kind.is_image:
            args[fixed:] = [program.constant(kind.padding)] if kind.is_pixels else []
        if op == Op.DISPLACE:
            args[1] = program.stored(node.args[1])
        return program.emit(
            node,
            op,
            args,
            first_number=fixed,
            interpolation=Interpolation[interpolation.upper()],
            antialias=interpolation == "area" or node.attrs.get("antialias", False),
            border=CONSTANT_BORDER if border == "constant" else Border[border.upper()],
            peak=kind.peak,
        )

    return lower


def interpolation_of(node: Node) -> str:
    if node.type.is_image:
        return node.attrs.get("interpolation", "nearest")
    return node.type.field.interpolation if isinstance(node.type.field, fields.Grid) else "nearest"
