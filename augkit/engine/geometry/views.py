"""Small arrays as compiled code reads and makes them. Numbers pass through float64."""

from enum import IntEnum

import numpy as np

from augkit import fields
from augkit.engine.geometry.outlines import new_outlines, outline_at, outlines_in, start_outline
from augkit.engine.geometry.patches import row_in_parent
from augkit.engine.planning.arena import allocate
from augkit.engine.planning.records import link_at
from augkit.fields.boxes import BOX_FORMATS
from augkit.graph.types import Type
from augkit.native.jit import helper, subroutine
from augkit.native.memory import Address, Record, address_of, copy_bytes, pointer, records

MOST_AXES = 3
MOST_VALUES = 1 << 14  # NumPy is quicker on more
EXACT = 2.0**53
_XYWH, _CXCYWH, _YXYX = map(BOX_FORMATS.index, ("xywh", "cxcywh", "yxyx"))

Corners = tuple[float, float, float, float]


class Element(IntEnum):
    FLOAT64 = 0
    FLOAT32 = 1
    INT64 = 2
    INT32 = 3
    UINT8 = 4
    BOOL = 5


_SIZES = tuple(np.dtype(element.name.lower()).itemsize for element in Element)

# A value's type.
FORM = np.dtype([(name, "i8") for name in ("element", "rank", "is_boxes", "format", "normalized")])
# Axes past the rank have the size 1. Strides are in bytes.
VIEW = np.dtype(
    [
        ("address", "i8"),
        ("element", "i8"),
        ("rank", "i8"),
        ("shape", "i8", (MOST_AXES,)),
        ("strides", "i8", (MOST_AXES,)),
    ]
)
VIEW_SIZE = VIEW.itemsize
form_at, view_at = records(FORM), records(VIEW)
_FORMS: dict[tuple[int, ...], tuple[np.ndarray, Address]] = {}


def form_of(kind: Type) -> tuple[int, ...] | None:
    """A row of `FORM`, unless compiled code cannot stand in for such a value's dtype or its field."""
    field = kind.field
    if kind.dtype.upper() not in Element.__members__ or len(kind.shape) > MOST_AXES:
        return None
    plain = Element[kind.dtype.upper()], len(kind.shape)
    if type(field) is fields.Boxes and "float" in kind.dtype:
        return *plain, True, BOX_FORMATS.index(field.format), field.normalized
    is_plain = field is None or type(field) in (fields.PerObject, fields.Value, fields.Label)
    return (*plain, False, 0, False) if is_plain else None


def form_address(form: tuple[int, ...]) -> Address:
    if form not in _FORMS:
        table = np.array([form], FORM)
        _FORMS.setdefault(form, (table, address_of(table)))  # another thread's may be in use by now
    return _FORMS[form][1]


@helper
def size_of(element: int) -> int:
    return _SIZES[element]


@helper
def get(address: Address, element: int) -> float:
    if element == Element.FLOAT64:
        return pointer(address, np.float64)[0]
    if element >= Element.UINT8:
        return float(pointer(address, np.uint8)[0])
    if element == Element.FLOAT32:
        return np.float64(pointer(address, np.float32)[0])
    return float(pointer(address, np.int64)[0] if element == Element.INT64 else pointer(address, np.int32)[0])


@helper
def put(address: Address, element: int, value: float) -> bool:
    """Whether the dtype holds the value, or for integers its whole part."""
    if element == Element.FLOAT64:
        pointer(address, np.float64)[0] = value
    elif element == Element.BOOL:
        pointer(address, np.uint8)[0] = value != 0.0
    elif element == Element.FLOAT32:
        pointer(address, np.float32)[0] = value
    elif element == Element.INT64 and abs(value) < EXACT:
        pointer(address, np.int64)[0] = int(value)
    elif element == Element.INT32 and abs(value) < 2.0**31:
        pointer(address, np.int32)[0] = int(value)
    elif element == Element.UINT8 and 0.0 <= value <= 255.0:
        pointer(address, np.uint8)[0] = int(value)
    else:
        return False
    return True


@helper
def place_in(view: Record, i: int, j: int, k: int) -> Address:
    return view.address + i * view.strides[0] + j * view.strides[1] + k * view.strides[2]


@helper
def value_at(view: Record, i: int, j: int, k: int) -> float:
    return get(place_in(view, i, j, k), view.element)


@helper
def values_in(view: Record) -> int:
    return view.shape[0] * view.shape[1] * view.shape[2]


@subroutine
def new_view(machine: Record, element: int, rank: int, first: int, second: int, third: int) -> Address:
    """The view of a new contiguous array, or 0: then give up."""
    size = size_of(element)
    if min(first, second, third) < 0 or max(first, 1.0) * max(second, 1.0) * max(third, 1.0) > MOST_VALUES:
        return 0
    address = allocate(machine, VIEW_SIZE + first * second * third * size)
    if address:
        view = view_at(address, 0)
        view.address, view.element, view.rank = address + VIEW_SIZE, element, rank
        view.shape[0], view.shape[1], view.shape[2] = first, second, third
        view.strides[0], view.strides[1], view.strides[2] = second * third * size, third * size, size
    return address


@helper
def corners_at(view: Record, row: int, format: int) -> Corners:
    a, b = value_at(view, row, 0, 0), value_at(view, row, 1, 0)
    c, d = value_at(view, row, 2, 0), value_at(view, row, 3, 0)
    if format == _XYWH:
        return a, b, a + c, b + d
    if format == _CXCYWH:
        return a - c / 2, b - d / 2, a + c / 2, b + d / 2
    return (b, a, d, c) if format == _YXYX else (a, b, c, d)


@subroutine
def put_corners(view: Record, row: int, format: int, corners: Corners) -> None:
    """The view holds floats."""
    left, top, right, bottom = corners
    if format == _XYWH:
        corners = left, top, right - left, bottom - top
    elif format == _CXCYWH:
        corners = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
    elif format == _YXYX:
        corners = top, left, bottom, right
    for side in range(4):
        put(place_in(view, row, side, 0), view.element, corners[side])


@helper
def _units(frame: Record, form: Record) -> tuple[float, float]:
    return (float(max(frame.width, 1)), float(max(frame.height, 1))) if form.normalized else (1.0, 1.0)


@helper
def _read_boxes(machine: Record, link_id: int, form: Record, view: Record) -> bool:
    table, link = outlines_in(machine, link_id), link_at(machine.links, link_id)
    x, y = _units(link.frame, form)
    for row in range(link.count if table else 0):
        bounds = outline_at(table, row).bounds
        put_corners(view, row, form.format, (bounds[0] / x, bounds[1] / y, bounds[2] / x, bounds[3] / y))
    return table != 0


@subroutine
def start_boxes_of(machine: Record, link: Record, form: Record, view: Record) -> bool:
    """Give the link the outlines of these boxes, unless one is not finite."""
    table = new_outlines(machine, link.count)
    x, y = _units(link.frame, form)
    for row in range(link.count if table else 0):
        left, top, right, bottom = corners_at(view, row, form.format)
        if not abs(left) + abs(top) + abs(right) + abs(bottom) < np.inf:
            return False
        outline = outline_at(table, row)
        bounds, outline.share, outline.clear = outline.bounds, 1.0, 1.0
        bounds[0], bounds[1], bounds[2], bounds[3] = left * x, top * y, right * x, bottom * y
        start_outline(outline, link.frame)
    link.outlines = table
    return table != 0


@helper
def _gather_rows(machine: Record, link_id: int, view: Record) -> bool:
    """Only objects that have left can lie between an array and a stored one."""
    for place in range(view.shape[0]):
        link, row = link_at(machine.links, link_id), place
        while not link.address:
            if link.parent < 0:
                return False
            link, row = link_at(machine.links, link.parent), row_in_parent(machine, link, row)
        copy_bytes(place_in(view, place, 0, 0), link.address + row * view.strides[0], view.strides[0])
    return True


@subroutine
def view_of(machine: Record, link_id: int, form: Record) -> Address:
    """The view of a link's array, as a step sees it. Or 0: then give up."""
    link, rank = link_at(machine.links, link_id), form.rank
    second = 4 if form.is_boxes else link.frame.width if rank > 1 else 1
    address = new_view(machine, form.element, rank, link.count, second, link.channels if rank > 2 else 1)
    if not address:
        return 0
    view = view_at(address, 0)
    if form.is_boxes:
        return address if _read_boxes(machine, link_id, form, view) else 0
    if link.address:
        view.address, machine.free = link.address, address + ((VIEW_SIZE + 15) & -16)
    elif not _gather_rows(machine, link_id, view):
        return 0
    for i in range(values_in(view) if form.element == Element.INT64 else 0):
        if not abs(get(view.address + 8 * i, form.element)) < EXACT:
            return 0
    return address
