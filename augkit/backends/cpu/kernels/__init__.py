"""The CPU kernels. `task.py` says how they are called. Importing this package registers the bodies."""

from augkit.backends.cpu.kernels import (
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

__all__ = [
    "blur",
    "gathering",
    "histograms",
    "layers",
    "linear",
    "mean",
    "median",
    "noise",
    "overlays",
    "remapping",
    "rgb",
    "tones",
]
