"""Letterbox for serving: encoded bytes -> BGR -> a resize to a size computed from the image -> a canvas.

Run `python examples/letterbox_serving.py`. The second variant needs PyTorch. It paints its own picture.
"""

import io
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

import augkit as ak

HEIGHT, WIDTH = 160, 224
GREY = 128
CANVAS = ak.Image(color="bgr", dtype="float32", shape=(HEIGHT, WIDTH, 3))


@ak.custom_op(returns=CANVAS)
def paste_with_numpy(image):
    height, width = image.shape[:2]
    top, left = (HEIGHT - height) // 2, (WIDTH - width) // 2
    canvas = np.full((HEIGHT, WIDTH, 3), GREY, np.float32)
    canvas[top : top + height, left : left + width] = image
    return canvas


@ak.custom_op(returns=CANVAS)
def paste_with_torch(image):
    import torch

    rows, columns = HEIGHT - image.shape[0], WIDTH - image.shape[1]
    sides = (0, 0, columns // 2, columns - columns // 2, rows // 2, rows - rows // 2)
    return torch.nn.functional.pad(torch.from_numpy(image), sides, value=GREY)


def letterbox(image, paste):
    height, width = image.shape[:2]
    scale = min(HEIGHT / height, WIDTH / width)
    pixels = ak.ops.cast(image, "float32")  # still from 0 to 255
    return paste(ak.ops.resize(pixels, size=(height * scale, width * scale), antialias=False))


def make_pipeline(paste):
    return ak.Pipeline([partial(letterbox, paste=paste)], fields=[ak.Image(color="bgr")])


def paint_jpeg(height, width):
    coarse = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
    buffer = io.BytesIO()
    Image.fromarray(coarse).resize((width, height), Image.BICUBIC).save(buffer, "JPEG")
    return buffer.getvalue()


def main(folder):
    request = paint_jpeg(300, 700)
    for paste in (paste_with_numpy, paste_with_torch):
        pipeline, path = make_pipeline(paste), folder / f"{paste.__name__}.json"
        pipeline.save(path, example=paint_jpeg(48, 64))
        served = ak.load(path, trust_code=True)(request)
        same = np.array_equal(served, pipeline(request))
        print(f"{paste.__name__}: {served.dtype} {served.shape}, same when loaded: {same}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
