"""torchvision's transforms, of v1 and v2, and those that timm builds on them. torch is imported late."""

from augkit.translation.library import Library
from augkit.translation.torchvision import colors, containers, conversions, geometry, objects, targets, timm
from augkit.translation.torchvision.pipeline import LoadedTorchvisionPipeline, TorchvisionPipeline

__all__ = ["LIBRARY", "colors", "containers", "conversions", "geometry", "targets", "timm"]

LIBRARY = Library(
    "torchvision",
    objects.TABLE,
    read=objects.read,
    fall_back=containers.fall_back,
    around=objects.around,
    finish=conversions.finish,
    pipeline=TorchvisionPipeline,
    loaded=LoadedTorchvisionPipeline,
    is_step=objects.is_step,
)
