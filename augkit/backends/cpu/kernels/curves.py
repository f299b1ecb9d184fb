"""The interpolation filters, on float32 vectors of distances."""

import math
from typing import Any

from numba.core import types
from numba.extending import overload

from augkit.native.vectors import absolute, maximum, minimum, select

# Taylor's series of sin(t) / t in t², highest term first. It is within 1e-6 up to pi.
_SINC = tuple((-1) ** n / math.factorial(2 * n + 1) for n in reversed(range(8)))


def _triangle(distance: Any, radius: Any) -> Any:
    return maximum(1 - absolute(distance), 0)


def _cubic(distance: Any, radius: Any) -> Any:
    """Keys's, with a = -0.5."""
    d = minimum(absolute(distance), 2)
    return select(d < 1, (1.5 * d - 2.5) * d * d + 1, ((-0.5 * d + 2.5) * d - 4) * d + 2)


def _lanczos(distance: Any, radius: Any) -> Any:
    """sinc(t) sinc(3t) with t = pi d / 3. Since sin 3t = sin t (3 - 4 sin² t), one series serves both."""
    square = distance * distance * (math.pi / 3) ** 2
    sinc = square * 0
    for coefficient in _SINC:
        sinc = sinc * square + coefficient
    return select(absolute(distance) < 3, sinc * sinc * (1 - 4 / 3 * square * sinc * sinc), 0)


def weigh(distance: Any, radius: int) -> Any:
    """The filter of this radius, which is a constant. The weights still need normalising."""
    raise TypeError("only compiled code can call this")


@overload(weigh, jit_options={"forceinline": True, "_nrt": False}, prefer_literal=True, strict=False)
def _weigh(distance: Any, radius: Any) -> Any:
    if isinstance(radius, types.IntegerLiteral):
        return {1: _triangle, 2: _cubic, 3: _lanczos}[radius.literal_value]
    return None
