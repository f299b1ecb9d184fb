"""What each kernel computes."""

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
from augkit.reference.kernels.base import run_kernel

__all__ = ["run_kernel"]
