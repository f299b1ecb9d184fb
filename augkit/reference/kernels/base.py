"""What the body of a kernel gets."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np

from augkit.plan.kernels import Effect, Kernel, PointKernel
from augkit.reference.portable import array, real

F = TypeVar("F", bound=Callable[..., np.ndarray])

# `body(picture, **parameters)` gives a measurement's table, or else the new values of the leading channels:
# those of the colours, or of alpha too.
BODIES: dict[Kernel, Callable[..., np.ndarray]] = {}


class Picture(NamedTuple):
    """`values` are floats, height × width × channels. `operand` is the effect's, or the measured table."""

    values: np.ndarray
    color_count: int
    peak: float
    operand: np.ndarray

    @property
    def colors(self) -> np.ndarray:
        return self.values[..., : self.color_count]

    def clip(self, values: np.ndarray) -> np.ndarray:
        return np.clip(values, 0, self.peak)


def defines(kernel: Kernel) -> Callable[[F], F]:
    def register(body: F) -> F:
        BODIES[kernel] = body
        return body

    return register


def run_kernel(effect: Effect, values: np.ndarray, colors: int, peak: float) -> np.ndarray:
    """The effect's parameters and operand are plain values here."""
    kernel, parameters = effect.kernel, dict(effect.parameters)
    picture = Picture(real(values), colors, peak, effect.operand)
    parameters |= {name: array(parameters[name], picture.values.dtype) for name in kernel.lists}
    if isinstance(kernel, PointKernel) and kernel.measure:
        picture = picture._replace(operand=BODIES[kernel.measure](picture, **parameters))
    changed = BODIES[kernel](picture, **parameters).astype(picture.values.dtype)
    return np.concatenate([changed, picture.values[..., changed.shape[2] :]], axis=2)
