"""The CPU kernels. `task.py` says how they are called. Importing this package registers the bodies."""

from augkit.backends.cpu.kernels import blur, histograms, linear, mean, median, noise, overlays, rgb, tones

__all__ = ["blur", "histograms", "linear", "mean", "median", "noise", "overlays", "rgb", "tones"]
