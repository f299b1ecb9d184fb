"""The transforms of Albumentations 2.0.8. It is imported only to run one of them as it is."""

from augkit.translation.albumentations import colors, containers, crops, dropouts, effects, geometry, mixing
from augkit.translation.albumentations.arguments import TABLE
from augkit.translation.albumentations.pipeline import AlbumentationsPipeline, LoadedAlbumentationsPipeline
from augkit.translation.albumentations.reading import is_step, read
from augkit.translation.library import Library

__all__ = ["LIBRARY", "colors", "crops", "dropouts", "effects", "geometry", "mixing"]

LIBRARY = Library(
    "Albumentations",
    TABLE,
    read=read,
    fall_back=containers.fall_back,
    around=containers.around,
    finish=containers.finish,
    pipeline=AlbumentationsPipeline,
    loaded=LoadedAlbumentationsPipeline,
    is_step=is_step,
)
