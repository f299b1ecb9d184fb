"""The job `classify` in tf.data, by each of augkit's three routes and by hand-written `tf.image` code.

    python -m benchmarks.tf_routes PHOTOS [--count 1600]

Each figure is the CPU time of the whole process for one image, with one thread. tf.data optimizes its graph
for each new iterator, so the time to the first batch is shown apart. The least of three rounds counts.
"""

import argparse
import time
from collections.abc import Callable
from itertools import cycle, islice
from typing import Any

import numpy as np
import tensorflow as tf

import augkit as ak
from augkit import augmentations as A
from benchmarks.jobs import find_photos
from benchmarks.peers.tf_image import SIZE, augment_file

BATCH_SIZE, ROUNDS = 32, 3


def routes(files: list[bytes]) -> dict[str, Any]:
    pipeline = ak.Pipeline([A.random_resized_crop(), A.horizontal_flip(), A.normalize()], size=SIZE, seed=0)
    functions: dict[str, Callable[[tf.Tensor], tf.Tensor]] = {
        "tf.image, antialiased": lambda file: augment_file(file, antialias=True),
        "tf.image, not antialiased": lambda file: augment_file(file, antialias=False),
        "dataset.map(pipeline)": pipeline,
        "to_tf_function": pipeline.to_tf_function(files[0]),
    }
    source = tf.data.Dataset.from_tensor_slices(files)
    datasets = {name: source.map(function).batch(BATCH_SIZE) for name, function in functions.items()}
    datasets["Loader.to_tf"] = ak.Loader(files, pipeline, batch_size=BATCH_SIZE, threads=0).to_tf()
    options = tf.data.Options()
    options.threading.private_threadpool_size = 1
    return {name: dataset.with_options(options) for name, dataset in datasets.items()}


def timed(dataset: tf.data.Dataset) -> tuple[float, float]:
    """Seconds for each image after the first batch, and to that batch."""
    start, batches = time.process_time(), iter(dataset)
    next(batches)
    ready = time.process_time()
    count = sum(len(batch) for batch in batches)
    return (time.process_time() - ready) / count, ready - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", help="a folder with JPEG files")
    parser.add_argument("--count", type=int, default=1600, help="images in a round; photos repeat")
    arguments = parser.parse_args()
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    files = [path.read_bytes() for path in find_photos(arguments.photos, arguments.count)]
    files = list(islice(cycle(files), max(arguments.count, 2 * BATCH_SIZE)))
    datasets = routes(files)
    # In turns, so that a change in the machine's load falls on all alike.
    rounds = [{name: timed(dataset) for name, dataset in datasets.items()} for _ in range(ROUNDS)]
    times = {name: np.min([one[name] for one in rounds], axis=0) for name in datasets}
    print("| route | µs an image | against antialiased tf.image | s to the first batch |\n|---|---|---|---|")
    for name, (each, start) in times.items():
        print(
            f"| {name} | {each * 1e6:,.0f} | {each / times['tf.image, antialiased'][0]:.2f}× | {start:.2f} |"
        )


if __name__ == "__main__":
    main()
