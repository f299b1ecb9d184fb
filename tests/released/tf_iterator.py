"""A checkpoint of a `to_tf()` iterator, taken where the loader's state is."""

from itertools import islice

import tensorflow as tf

from tests.released import cases


def _iterator():
    return iter(cases.loader().to_tf().repeat().prefetch(tf.data.AUTOTUNE))


def record(folder):
    batches = _iterator()
    list(islice(batches, len(cases.loader()) + 4))
    tf.train.Checkpoint(batches=batches).write(str(folder / "tf_iterator"))


def restored(folder):
    batches = _iterator()
    tf.train.Checkpoint(batches=batches).read(str(folder / "tf_iterator")).assert_consumed()
    return batches
