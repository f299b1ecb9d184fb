"""3×3 matrices as nested lists of numbers, traced or not, so that a warp is planned without arrays."""

import math
from functools import reduce
from typing import Any

import augkit as ak

Matrix = list[list[Any]]


def translation(x: Any, y: Any) -> Matrix:
    return [[1, 0, x], [0, 1, y], [0, 0, 1]]


def scaling(x: Any, y: Any) -> Matrix:
    return [[x, 0, 0], [0, y, 0], [0, 0, 1]]


def rotation(degrees: Any) -> Matrix:
    """Counter-clockwise as one sees it, with y pointing down."""
    cos, sin = cos_and_sin(degrees)
    return [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]


def shearing(x_degrees: Any, y_degrees: Any) -> Matrix:
    """Along x and then along y, with torchvision's signs."""
    x, y = (-sin / cos for cos, sin in map(cos_and_sin, (x_degrees, y_degrees)))
    return in_order([[1, x, 0], [0, 1, 0], [0, 0, 1]], [[1, 0, 0], [y, 1, 0], [0, 0, 1]])


def square_to_corners(corners: list[tuple[Any, Any]]) -> Matrix:
    """The perspective that takes the unit square's corners, clockwise from the top left, to `corners`."""
    (x0, y0), (x1, y1), (x2, y2), (x3, y3) = corners
    # Both are 0 for a parallelogram, which needs no perspective.
    excess_x, excess_y = x0 - x1 + x2 - x3, y0 - y1 + y2 - y3
    area = (x1 - x2) * (y3 - y2) - (x3 - x2) * (y1 - y2)
    g = (excess_x * (y3 - y2) - excess_y * (x3 - x2)) / area
    h = (excess_y * (x1 - x2) - excess_x * (y1 - y2)) / area
    return [[x1 * (1 + g) - x0, x3 * (1 + h) - x0, x0], [y1 * (1 + g) - y0, y3 * (1 + h) - y0, y0], [g, h, 1]]


def inverted(matrix: Matrix) -> Matrix:
    """Up to a factor, which means nothing to a warp."""
    (a, b, c), (d, e, f), (g, h, i) = matrix
    return [
        [e * i - f * h, c * h - b * i, b * f - c * e],
        [f * g - d * i, a * i - c * g, c * d - a * f],
        [d * h - e * g, b * g - a * h, a * e - b * d],
    ]


def mapped(matrix: Matrix, x: Any, y: Any) -> tuple[Any, Any]:
    """Where the point goes."""
    across, down, depth = (_dot(row, (x, y, 1)) for row in matrix)
    return across / depth, down / depth


def cos_and_sin(degrees: Any) -> tuple[Any, Any]:
    """Exact at quarter turns, so that those move whole pixels."""
    radians = degrees * (math.pi / 180)
    cos, sin = (ak.ops.where(abs(x) < 1e-12, 0.0, x) for x in (ak.ops.cos(radians), ak.ops.sin(radians)))
    return cos, sin


def in_order(*matrices: Matrix) -> Matrix:
    """The one matrix that applies the first, then the second, and so on."""
    return reduce(_followed_by, matrices)


def _followed_by(first: Matrix, second: Matrix) -> Matrix:
    columns = list(zip(*first, strict=True))
    return [[_dot(row, column) for column in columns] for row in second]


def _dot(row: list[Any], column: tuple[Any, ...]) -> Any:
    """Most entries are a constant 0 or 1, and add no node to the graph."""
    pairs = [(a, b) for a, b in zip(row, column, strict=True) if not (_is(a, 0) or _is(b, 0))]
    terms = [b if _is(a, 1) else a if _is(b, 1) else a * b for a, b in pairs]
    return sum(terms[1:], terms[0]) if terms else 0


def _is(entry: Any, constant: int) -> bool:
    return isinstance(entry, int | float) and entry == constant
