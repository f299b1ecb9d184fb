"""Ops that move one spatial value, and ops about the frame that it lies in."""

from dataclasses import replace

from augkit import fields
from augkit.errors import TraceError, check_choice
from augkit.fields import INTERPOLATIONS, Field
from augkit.fields.grids import IMAGE_DTYPES
from augkit.graph.nodes import Node, primitive
from augkit.graph.rules.control import need_numbers, static_int
from augkit.graph.types import BOOL, INT, Type

BORDERS = ("constant", "edge", "reflect", "symmetric")
TRANSFORM_SIZE = 13  # a 3×3 matrix from the source's pixels, the source's size, and the present size


def need_spatial(x: Node) -> None:
    if not x.type.is_spatial or x.type.is_stack:
        raise TraceError(f"{x.type} has no frame; say what it is with ak.ops.declare(x, field, frame=image)")


def _moved(x: Node, *numbers: Node, fill: tuple[Node, ...] = ()) -> Type:
    need_spatial(x)
    need_numbers(*numbers, *fill)
    if x.type.final:
        raise TraceError(f"{x.type} cannot move after {x.type.final}; put that step later")
    if len(fill) > 1 and (not x.type.is_pixels or len(fill) != x.type.channels):
        raise TraceError(f"fill has {len(fill)} values, but it is for {x.type}; give one, or one per channel")
    return x.type


def _resampled(x: Type, interpolation: str) -> Type:
    check_choice("interpolation", interpolation, INTERPOLATIONS)
    smooth = isinstance(x.field, fields.Grid) and x.field.interpolation != "nearest"
    if smooth and x.dtype not in IMAGE_DTYPES:
        raise TraceError(f"{x} cannot be interpolated; cast it to float32, or declare it as nearest")
    return x


def _size(node: Node) -> int | None:
    size = static_int(node)
    if node.op == "const" and (size is None or size < 1):
        raise TraceError(f"a size must be a whole number, at least 1, not {node.attrs['value']}")
    return size


@primitive("flip")
def _flip(x: Node, horizontal: Node, vertical: Node) -> Type:
    return _moved(x, horizontal, vertical)


@primitive("transpose")
def _transpose(x: Node) -> Type:
    return _moved(x).with_size(*x.type.size[::-1]) if x.type.is_pixels else _moved(x)


@primitive("resize")
def _resize(x: Node, height: Node, width: Node, *, interpolation: str, antialias: bool) -> Type:
    return _resampled(_moved(x, height, width), interpolation).with_size(_size(height), _size(width))


@primitive("crop")
def _crop(x: Node, top: Node, left: Node, height: Node, width: Node) -> Type:
    return _moved(x, top, left, height, width).with_size(_size(height), _size(width))


@primitive("pad")
def _pad(x: Node, top: Node, bottom: Node, left: Node, right: Node, *fill: Node, border: str) -> Type:
    check_choice("border", border, BORDERS)
    result = _moved(x, top, bottom, left, right, fill=fill)
    if not result.is_pixels:
        return result
    height, width = result.size
    sums = [(height, *map(static_int, (top, bottom))), (width, *map(static_int, (left, right)))]
    return result.with_size(*(None if None in parts else sum(parts) for parts in sums))  # type: ignore[arg-type]


@primitive("warp")
def _warp(
    x: Node, height: Node, width: Node, *rest: Node, interpolation: str, antialias: bool, border: str
) -> Type:
    """`rest` is the matrix, row by row, and then the fill."""
    check_choice("border", border, BORDERS)
    if len(rest) < 9:
        raise TraceError("a warp's matrix is 3×3")
    result = _moved(x, height, width, *rest[:9], fill=rest[9:])
    return _resampled(result, interpolation).with_size(_size(height), _size(width))


@primitive("displace")
def _displace(x: Node, offsets: Node, *fill: Node, interpolation: str, border: str) -> Type:
    check_choice("border", border, BORDERS)
    grid = offsets.type
    if grid.dtype != "float32" or grid.field or len(grid.shape) != 3 or grid.shape[2] != 2:
        raise TraceError(f"offsets must be a float32 grid of rows × columns × 2, not {grid}")
    return _resampled(_moved(x, fill=fill), interpolation)


@primitive("paste")
def _paste(x: Node, patch: Node, top: Node, left: Node, mask: Node | None = None) -> Type:
    need_spatial(patch)
    canvas, other = _moved(x, top, left), patch.type
    same = canvas.is_pixels and other.is_pixels and type(canvas.field) is type(other.field)
    if not same or (canvas.dtype, canvas.channels) != (other.dtype, other.channels):
        raise TraceError(f"{other} cannot be pasted on {canvas}: they must be pixels of one kind and dtype")
    if canvas.standardized != other.standardized:
        raise TraceError("only one of the images to paste together is normalized; normalize afterwards")
    if mask and (mask.type.dtype not in ("bool", "uint8") or len(mask.type.shape) != 2):
        raise TraceError(f"a paste's mask must be height × width, bool or uint8, not {mask.type}")
    return canvas


@primitive("frame")
def _frame(x: Node, *, axis: int) -> Type:
    """The height (axis 0) or the width of the frame."""
    need_spatial(x)
    return INT


@primitive("aligned")
def _aligned(x: Node, *images: Node, names: tuple[str | int, ...]) -> Type:
    """A check that `x` lies on one of the images. `names` are the fields, in the same order."""
    for value in (x, *images):
        need_spatial(value)
    if not images or len(names) != 1 + len(images):
        raise TraceError("aligned needs an image, and a name for each value")
    return BOOL


@primitive("transform")
def _transform(x: Node) -> Type:
    need_spatial(x)
    return Type("float64", (TRANSFORM_SIZE,), fields.Value(), final="record_transform")


@primitive("declare")
def _declare(x: Node, *frame: Node, field: Field, own_frame: bool = False, final: str = "") -> Type:
    """`frame` is nothing, a spatial value, or a height and a width."""
    if len(frame) == 1:
        need_spatial(frame[0])
    else:
        need_numbers(*frame)
    if len(frame) > 2 or (isinstance(field, fields.Points) and not frame and not x.type.is_points):
        raise TraceError("points need a frame: pass frame=image, or frame=(height, width)")
    kept = x.type if x.type.is_image and isinstance(field, fields.Image) else Type(x.type.dtype, x.type.shape)
    return replace(kept.as_field(field), own_frame=own_frame, final=final)
