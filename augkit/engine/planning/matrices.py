"""3×3 matrices as tuples of nine numbers, row by row."""

import math
from typing import Any

import numpy as np

from augkit.native.jit import helper, subroutine

Matrix = tuple[float, float, float, float, float, float, float, float, float]
IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)


@helper
def load(m: Any) -> Matrix:
    return m[0], m[1], m[2], m[3], m[4], m[5], m[6], m[7], m[8]


@helper
def store(target: Any, m: Matrix) -> None:
    """No loop: an index that varies would take the tuple through memory."""
    target[0], target[1], target[2], target[3], target[4], target[5], target[6], target[7], target[8] = m


@helper
def scaling(x: float, y: float, left: float, top: float) -> Matrix:
    return x, 0.0, left, 0.0, y, top, 0.0, 0.0, 1.0


@subroutine
def product(a: Matrix, b: Matrix) -> Matrix:
    a0, a1, a2, a3, a4, a5, a6, a7, a8 = a
    b0, b1, b2, b3, b4, b5, b6, b7, b8 = b
    return (
        a0 * b0 + a1 * b3 + a2 * b6, a0 * b1 + a1 * b4 + a2 * b7, a0 * b2 + a1 * b5 + a2 * b8,
        a3 * b0 + a4 * b3 + a5 * b6, a3 * b1 + a4 * b4 + a5 * b7, a3 * b2 + a4 * b5 + a5 * b8,
        a6 * b0 + a7 * b3 + a8 * b6, a6 * b1 + a7 * b4 + a8 * b7, a6 * b2 + a7 * b5 + a8 * b8,
    )  # fmt: skip


@helper
def scaled(m: Matrix, x: float, y: float) -> Matrix:
    """`m`, and then a scaling about the origin."""
    return x * m[0], x * m[1], x * m[2], y * m[3], y * m[4], y * m[5], m[6], m[7], m[8]


@helper
def magnitude(m: Matrix) -> float:
    a, b, c, d, e, f, g, h, i = m
    return (abs(a) + abs(b) + abs(c)) + (abs(d) + abs(e) + abs(f)) + (abs(g) + abs(h) + abs(i))


@helper
def inverted(m: Matrix) -> Matrix:
    """Not finite if `m` is singular."""
    a, b, c, d, e, f, g, h, i = m
    det = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)
    return (
        (e * i - f * h) / det, (c * h - b * i) / det, (b * f - c * e) / det,
        (f * g - d * i) / det, (a * i - c * g) / det, (c * d - a * f) / det,
        (d * h - e * g) / det, (b * g - a * h) / det, (a * e - b * d) / det,
    )  # fmt: skip


@helper
def mapped(m: Matrix, x: float, y: float) -> tuple[float, float]:
    w = m[6] * x + m[7] * y + m[8]
    x, y = m[0] * x + m[1] * y + m[2], m[3] * x + m[4] * y + m[5]
    return (x, y) if w == 1.0 else (x / w, y / w)


@helper
def is_affine(m: Matrix) -> bool:
    return (m[6] == 0.0) & (m[7] == 0.0)


@helper
def keeps_axes(m: Matrix) -> bool:
    return is_affine(m) & (m[1] == 0.0) & (m[3] == 0.0)


@helper
def swaps_axes(m: Matrix) -> bool:
    return is_affine(m) & (m[0] == 0.0) & (m[4] == 0.0)


@helper
def is_exact(m: Matrix) -> bool:
    """Whether it takes pixels to pixels, as flips, quarter turns and whole shifts do."""
    unit = (abs(m[0] + m[1]) == 1.0) & (abs(m[3] + m[4]) == 1.0) & (m[8] == 1.0)
    return (
        (keeps_axes(m) | swaps_axes(m))
        & unit
        & (m[2] - np.floor(m[2]) == 0.0)
        & (m[5] - np.floor(m[5]) == 0.0)
    )


@subroutine
def strides(m: Matrix, height: int, width: int) -> tuple[float, float]:
    """How far the result's x and y can move for a step of one pixel, in the middle of a frame."""
    x, y = mapped(m, width / 2, height / 2)
    w = abs(m[6] * width / 2 + m[7] * height / 2 + m[8])
    across, down = m[0] - x * m[6], m[1] - x * m[7]
    along_x = math.sqrt(across * across + down * down) / w
    across, down = m[3] - y * m[6], m[4] - y * m[7]
    return along_x, math.sqrt(across * across + down * down) / w
