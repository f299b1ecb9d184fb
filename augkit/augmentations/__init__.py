"""The catalogue of augmentations, a file per family. Each family lists its own in `__all__`."""

# ruff: noqa: F403
from augkit.augmentations.containers import *
