"""Image augmentation from Hydra configs, traced into one conditional graph and run by fused kernels."""

import inspect
import sys

from augkit import augmentations, config, fields, limits, ops, parameters, random, sources
from augkit.errors import AugkitError, ConfigError, DataError, TraceError
from augkit.fields import (
    Boxes,
    Count,
    Frames,
    Image,
    Keypoints,
    Label,
    Mask,
    Masks,
    PerObject,
    Polygons,
    Raster,
    RotatedBoxes,
    Value,
)
from augkit.fields.scene import Depth, Flow, Intrinsics, Normals
from augkit.inspection.previews import preview
from augkit.loader import Loader
from augkit.loading import load
from augkit.ops.batch import epoch, partners
from augkit.ops.custom import custom_op
from augkit.ops.inverse import undo
from augkit.pipeline import Pipeline
from augkit.steps import augmentation, schedule
from augkit.tracing import cond, switch
from augkit.translation import from_albumentations, from_torchvision

__all__ = [
    "AugkitError",
    "Boxes",
    "ConfigError",
    "Count",
    "DataError",
    "Depth",
    "Flow",
    "Frames",
    "Image",
    "Intrinsics",
    "Keypoints",
    "Label",
    "Loader",
    "Mask",
    "Masks",
    "Normals",
    "PerObject",
    "Pipeline",
    "Polygons",
    "Raster",
    "RotatedBoxes",
    "TraceError",
    "Value",
    "augmentation",
    "augmentations",
    "cond",
    "custom_op",
    "epoch",
    "from_albumentations",
    "from_torchvision",
    "limits",
    "load",
    "ops",
    "parameters",
    "partners",
    "preview",
    "random",
    "schedule",
    "sources",
    "switch",
    "undo",
]

# Pickles, and so saved custom operators, name a function by its module. Only the public ones never move.
for _module in (fields, ops, random, sys.modules[__name__]):
    for _value in (getattr(_module, _name) for _name in _module.__all__):
        if inspect.isfunction(_value) or (_module is fields and inspect.isclass(_value)):
            _value.__module__ = _module.__name__

config.register()
