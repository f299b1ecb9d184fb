"""What each kernel computes."""

import numpy as np

from augkit.plan.kernels import Effect, PointKernel
from augkit.reference.kernels import (  # noqa: F401
    blur,
    gathering,
    histograms,
    layers,
    linear,
    mean,
    median,
    noise,
    overlays,
    remapping,
    rgb,
    tones,
)
from augkit.reference.kernels.base import BODIES, Picture


def run_kernel(effect: Effect, values: np.ndarray, colors: int, peak: float) -> np.ndarray:
    """The effect's parameters and operand are plain values here."""
    kernel, parameters = effect.kernel, dict(effect.parameters)
    parameters |= {name: np.array(parameters[name], np.float64) for name in kernel.lists}
    picture = Picture(values.astype(np.float64), colors, peak, effect.operand)
    if isinstance(kernel, PointKernel) and kernel.measure:
        picture = picture._replace(operand=BODIES[kernel.measure](picture, **parameters))
    changed = BODIES[kernel](picture, **parameters)
    return np.concatenate([changed, picture.values[..., changed.shape[2] :]], axis=2)
