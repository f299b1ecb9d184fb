"""Polygons to masks: TFRecords of 8 floats -> reshape to 4×2 -> a numba rasterizer -> a tf.data.Dataset.

Run `python examples/polygons_to_masks.py`. It needs TensorFlow, and writes its own records.
"""

import tempfile
from pathlib import Path

import numba
import numpy as np
import tensorflow as tf

import augkit as ak

SIZE = 64


@ak.custom_op(returns=ak.Mask(dtype="float32", shape=(SIZE, SIZE)))
@numba.njit(nogil=True)
def rasterize(points):
    """1 where a pixel's centre is inside the polygon: a ray from it crosses an odd number of edges."""
    mask = np.zeros((SIZE, SIZE), np.float32)
    for row in range(SIZE):
        y = row + 0.5
        for corner in range(len(points)):
            (x0, y0), (x1, y1) = points[corner - 1], points[corner]
            if (y0 > y) != (y1 > y):
                crossing = x0 + (y - y0) * (x1 - x0) / (y1 - y0)
                for column in range(SIZE):
                    if column + 0.5 < crossing:
                        mask[row, column] = 1 - mask[row, column]
    return mask


def polygon_to_mask(sample):
    return {"mask": rasterize(ak.ops.reshape(sample["polygon"], (4, 2)))}


def write_records(path, count=20):
    """Quadrilaterals with a corner in each quarter of the picture. Returns them as count × 4 × 2."""
    quarters = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    polygons = np.float32((quarters + np.random.default_rng(0).random((count, 4, 2))) * SIZE / 2)
    with tf.io.TFRecordWriter(str(path)) as writer:
        for polygon in polygons:
            example = tf.train.Example()
            example.features.feature["polygon"].float_list.value.extend(polygon.flat)
            writer.write(example.SerializeToString())
    return polygons


def make_source(path):
    return ak.sources.tfrecord(path, features={"polygon": tf.io.FixedLenFeature([8], tf.float32)})


def make_pipeline():
    return ak.Pipeline([polygon_to_mask], fields={"polygon": ak.Value()})


def main(folder):
    write_records(folder / "polygons.tfrecord")
    source, pipeline = make_source(folder / "polygons.tfrecord"), make_pipeline()
    pipeline.save(folder / "pipeline.json", example=source[0])
    loaded = ak.load(folder / "pipeline.json", trust_code=True)
    datasets = [ak.Loader(source, one, batch_size=8).to_tf(x="mask") for one in (pipeline, loaded)]
    for masks, again in zip(*datasets, strict=True):
        print(
            f"{masks.shape}, {np.mean(masks):.0%} covered, same when loaded: {np.array_equal(masks, again)}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
