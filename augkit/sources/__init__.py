"""Datasets as sources of samples. Images stay encoded until a pipeline reads them."""

from augkit.sources.arrays import arrays
from augkit.sources.coco import coco
from augkit.sources.concat import concat
from augkit.sources.dota import dota
from augkit.sources.huggingface import huggingface
from augkit.sources.image_folder import image_folder
from augkit.sources.labelme import labelme
from augkit.sources.mask_folder import mask_folder
from augkit.sources.shapes import shapes
from augkit.sources.split import split
from augkit.sources.stream import stream
from augkit.sources.table import table
from augkit.sources.tfrecord import tfrecord
from augkit.sources.video_folder import video_folder
from augkit.sources.voc import voc
from augkit.sources.webdataset import webdataset
from augkit.sources.yolo import yolo

__all__ = [
    "arrays",
    "coco",
    "concat",
    "dota",
    "huggingface",
    "image_folder",
    "labelme",
    "mask_folder",
    "shapes",
    "split",
    "stream",
    "table",
    "tfrecord",
    "video_folder",
    "voc",
    "webdataset",
    "yolo",
]
