"""An external iterator into PyTorch: batches of JPEG bytes -> decode, resize, cast -> a sized iterable.

Run `python examples/iterator_torch.py`. It needs PyTorch, and paints its own pictures.
"""

import io

import numpy as np
from PIL import Image

import augkit as ak
from augkit import augmentations as A

SIZE = (48, 64)


def paint_jpegs(count):
    """Blurry colours, each picture in a size of its own."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        colours = Image.fromarray(rng.integers(0, 256, (6, 6, 3), dtype=np.uint8))
        file = io.BytesIO()
        colours.resize(rng.integers(80, 200, 2).tolist()).save(file, "JPEG")
        yield file.getvalue()


class ExternalIterator:
    """Whole batches of encoded images and labels, as one would write for DALI's `external_source`."""

    def __init__(self, jpegs, batch_size):
        self.jpegs, self.batch_size = jpegs, batch_size

    def __iter__(self):
        self.start = 0
        return self

    def __next__(self):
        rows = range(self.start, min(self.start + self.batch_size, len(self.jpegs)))
        if not rows:
            raise StopIteration
        self.start = rows.stop
        return [self.jpegs[row] for row in rows], np.array(rows)


def make_batches(jpegs, batch_size=4):
    source = ak.sources.stream(ExternalIterator(jpegs, batch_size), size=len(jpegs), batched=True)
    # Antialiased bilinear resizing is what DALI calls triangular. to_torch puts the channels first.
    steps = [A.resize(size=SIZE, interpolation="bilinear"), A.to_dtype(dtype="float32")]
    pipeline = ak.Pipeline(steps, fields=[ak.Image(), ak.Label()])
    return ak.Loader(source, pipeline, batch_size=batch_size).to_torch()


if __name__ == "__main__":
    batches = make_batches(list(paint_jpegs(10)))
    for epoch in range(2):  # no reset() in between
        for step, (images, labels) in enumerate(batches, 1):
            print(f"epoch {epoch}, batch {step} of {len(batches)}: {tuple(images.shape)} {labels.tolist()}")
