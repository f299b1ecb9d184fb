"""Small sources whose samples say who they are, and a pipeline that shows its draws."""

import io
import threading
import time

import numpy as np
from PIL import Image

import augkit as ak


def picture(index, size=(4, 6)):
    return np.random.default_rng(index).integers(0, 256, (*size, 3), dtype=np.uint8)


def numbered(count):
    return [{"image": picture(index), "label": index} for index in range(count)]


def png(array):
    file = io.BytesIO()
    Image.fromarray(array).save(file, "PNG")
    return file.getvalue()


def encoded(count, damaged=()):
    return [
        {"image": b"not a picture" if index in damaged else png(picture(index)), "label": index}
        for index in range(count)
    ]


def with_objects(count):
    """Sample `i` is 5 + i % 2 pixels high and has i % 3 objects."""
    return [
        {
            "image": picture(index, (5 + index % 2, 8)),
            "boxes": np.array([[row, 0, row + 3, 4] for row in range(index % 3)], np.float32).reshape(-1, 4),
            "labels": np.full(index % 3, index),
            "name": f"sample {index}",
        }
        for index in range(count)
    ]


def mirror_and_tell(sample):
    draw = ak.random.uniform(0, 1)
    if draw < 0.5:
        sample = ak.ops.flip(sample, horizontal=True)
    return {**sample, "draw": draw, "epoch": ak.epoch()}


def telling(seed=0):
    """Adds the fields `draw` and `epoch`, and mirrors where `draw` is under 0.5."""
    return ak.Pipeline({"tell": mirror_and_tell}, seed=seed)


def column(batches, key="label"):
    return [value for batch in batches for value in np.asarray(batch[key]).tolist()]


def plain(batches):
    """Dict batches of any framework as lists, which compare exactly."""
    return [{key: np.asarray(value).tolist() for key, value in batch.items()} for batch in batches]


def our_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("augkit-")]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return condition()
