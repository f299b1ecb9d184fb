"""Fields say what each value of a sample is, so that every step moves it correctly."""

from augkit.fields.arguments import Shape
from augkit.fields.base import Field
from augkit.fields.boxes import BOX_FORMATS, Boxes, RotatedBoxes
from augkit.fields.frames import Frames
from augkit.fields.grids import COLORS, INTERPOLATIONS, Grid, Image, Mask, Masks, Raster
from augkit.fields.inference import DEFAULT_FIELDS, declarations
from augkit.fields.plain import Count, Label, PerObject, Value
from augkit.fields.points import Keypoints, Points
from augkit.fields.polygons import Polygons
from augkit.fields.scene import Depth, Flow, Intrinsics, Normals

__all__ = [
    "BOX_FORMATS",
    "COLORS",
    "DEFAULT_FIELDS",
    "INTERPOLATIONS",
    "KINDS",
    "PIXEL_FIELDS",
    "POINT_FIELDS",
    "Boxes",
    "Count",
    "Depth",
    "Field",
    "Flow",
    "Frames",
    "Grid",
    "Image",
    "Intrinsics",
    "Keypoints",
    "Label",
    "Mask",
    "Masks",
    "Normals",
    "PerObject",
    "Points",
    "Polygons",
    "Raster",
    "RotatedBoxes",
    "Shape",
    "Value",
    "declarations",
]

# The built-in kinds. To cover users' kinds too, test for Grid or Points.
PIXEL_FIELDS = (Image, Mask, Masks, Raster)
POINT_FIELDS = (Boxes, RotatedBoxes, Keypoints, Polygons)
KINDS: dict[str, type[Field]] = {
    kind.__name__: kind
    for kind in (
        *PIXEL_FIELDS,
        *POINT_FIELDS,
        PerObject,
        Count,
        Label,
        Value,
        Frames,
        Depth,
        Flow,
        Intrinsics,
        Normals,
    )
}
