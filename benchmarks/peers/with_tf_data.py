"""`tf.image` has no rotation, and nothing for objects, so this has only two jobs."""

import numpy as np
import tensorflow as tf

from benchmarks.peers.tf_image import augment_file, normalize

tf.config.threading.set_intra_op_parallelism_threads(1)
tf.config.threading.set_inter_op_parallelism_threads(1)


def epoch_of(dataset):
    options = tf.data.Options()
    options.threading.private_threadpool_size = 1
    dataset = dataset.with_options(options)
    return lambda: ({"image": np.asarray(memoryview(batch))} for batch in dataset)


def _classify(samples, size):
    return epoch_of(
        tf.data.Dataset.from_tensor_slices([s["image"] for s in samples]).map(augment_file).batch(size)
    )


def _small(samples, size):
    """Only the crop is done sample by sample."""

    def finish(images):
        shape = (tf.shape(images)[0], 2, 1)
        sides = tf.random.uniform(shape, 5, 18)
        places = tf.range(32.0) - tf.random.uniform(shape) * (32 - sides)
        inside = (places >= 0) & (places < sides)
        erased = inside[:, 0, :, None, None] & inside[:, 1, None, :, None]
        return normalize(tf.where(erased, tf.zeros((), tf.uint8), tf.image.random_flip_left_right(images)))

    def crop(image):
        return tf.image.random_crop(tf.pad(image, [[4, 4], [4, 4], [0, 0]]), (32, 32, 3))

    images = tf.data.Dataset.from_tensor_slices(np.stack([s["image"] for s in samples]))
    return epoch_of(images.map(crop).batch(size).map(finish))


WAYS = {"classify": [_classify], "small": [_small]}
