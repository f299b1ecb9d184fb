"""The job `classify` in hand-written `tf.image` code. Importing this sets none of TensorFlow's threads."""

import numpy as np
import tensorflow as tf

from benchmarks.peers import MEAN, STD

SIZE = 224


def normalize(images):
    return (tf.cast(images, tf.float32) - np.float32(MEAN) * 255) * (1 / (np.float32(STD) * 255))


def augment_file(file, antialias=False):
    start, extent, _ = tf.image.sample_distorted_bounding_box(
        tf.io.extract_jpeg_shape(file),
        tf.zeros([0, 0, 4]),
        min_object_covered=0.0,
        area_range=(0.08, 1.0),
        max_attempts=10,
        use_image_if_no_bounding_boxes=True,
    )
    image = tf.io.decode_and_crop_jpeg(file, tf.concat([start[:2], extent[:2]], 0), channels=3)
    image = tf.image.resize(image, (SIZE, SIZE), antialias=antialias)
    return normalize(tf.image.random_flip_left_right(image))
