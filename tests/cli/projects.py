"""Small pipelines and sources, written as a user would have them on disk."""

import json
import os
import sys
from pathlib import Path
from textwrap import dedent

import numpy as np
from PIL import Image

SMALL = "source.size=48 source.count=12 pipeline.size=32"
COMMAND = [sys.executable, "-m", "augkit"]
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(__file__).resolve().parents[2])}


def own_project(code, samples="ak.sources.shapes(12, size=48)"):
    """Write a module whose `steps` and `fields` make the pipeline. Returns the arguments that use it."""
    Path("own.py").write_text(
        "import numpy as np\nimport augkit as ak\nfrom augkit import augmentations as A\nfields = None\n"
        f"{dedent(code)}\n"
        "def pipeline(): return ak.Pipeline(steps, fields=fields, seed=0)\n"
        f"def source(): return {samples}\n"
    )
    Path("conf").mkdir(exist_ok=True)
    Path("conf/app.yaml").write_text("pipeline: {_target_: own.pipeline}\nsource: {_target_: own.source}\n")
    return "--config-dir conf --config-name app"


def noise(seed, size=(40, 60)):
    return np.random.default_rng(seed).integers(1, 255, (*size, 3), np.uint8)


def write_coco(boxes_by_image):
    """Images of 40×60 pixels with these xywh boxes. Returns the arguments that read them."""
    images, annotations = [], []
    for number, boxes in enumerate(boxes_by_image):
        Image.fromarray(noise(number)).save(f"{number}.jpg")
        images.append({"id": number, "file_name": f"{number}.jpg", "height": 40, "width": 60})
        annotations += [{"image_id": number, "category_id": 7, "bbox": box} for box in boxes]
    annotations = [{"id": number, **one} for number, one in enumerate(annotations)]
    dataset = {"images": images, "annotations": annotations, "categories": [{"id": 7, "name": "cat"}]}
    Path("coco.json").write_text(json.dumps(dataset))
    return "source=coco source.annotations=coco.json"
