"""Datasets as sources of samples. Images stay encoded until a pipeline reads them."""

from augkit.sources.arrays import arrays
from augkit.sources.coco import coco
from augkit.sources.image_folder import image_folder
from augkit.sources.mask_folder import mask_folder
from augkit.sources.shapes import shapes
from augkit.sources.stream import stream
from augkit.sources.tfrecord import tfrecord
from augkit.sources.voc import voc
from augkit.sources.webdataset import webdataset
from augkit.sources.yolo import yolo

__all__ = [
    "arrays",
    "coco",
    "image_folder",
    "mask_folder",
    "shapes",
    "stream",
    "tfrecord",
    "voc",
    "webdataset",
    "yolo",
]
