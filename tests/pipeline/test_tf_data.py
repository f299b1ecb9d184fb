"""`dataset.map(pipeline)`, and `dataset.map` of an exported function."""

import io

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import augkit as ak
from augkit import augmentations as A
from tests.pictures import scene

PICTURES = [scene(30 + 3 * number, 50 - 2 * number) for number in range(4)]
BOXES = [np.float32([[2, 3, 20, 25]] * count).reshape(-1, 4) for count in (2, 0, 1, 3)]


def png(array):
    Image.fromarray(array).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


FILES = [png(picture) for picture in PICTURES]


def assert_equal(first, second):
    tf.nest.map_structure(np.testing.assert_array_equal, first, second)


def test_files_and_labels_get_static_shapes_and_fresh_draws_at_each_pass():
    tf.random.set_seed(0)  # after which TensorFlow's own random ops repeat at each pass
    pipeline = ak.Pipeline([A.random_resized_crop(size=16), A.normalize()], seed=0)
    for function in (pipeline, pipeline.to_tf_function((FILES[0], np.int32(0)))):
        dataset = tf.data.Dataset.from_tensor_slices((FILES, np.arange(4, dtype=np.int32))).map(function)
        assert dataset.element_spec == (tf.TensorSpec((16, 16, 3)), tf.TensorSpec((), tf.int32))
        first, second = (next(dataset.batch(4).as_numpy_iterator()) for _ in range(2))
        assert first[1].tolist() == second[1].tolist() == [0, 1, 2, 3]
        assert not any(map(np.array_equal, first[0], second[0]))


@ak.custom_op
def noisy(image, rng):
    return image ^ rng.integers(0, 4, image.shape, np.uint8)


def test_nested_and_ragged_elements_with_an_index():
    steps = [A.random_crop(size=20), A.horizontal_flip(), lambda s: s | {"image": noisy(s["image"])}]
    pipeline = ak.Pipeline(steps, fields={"objects/bbox": ak.Boxes()}, seed=0)
    labels, masks = [np.arange(len(boxes)) for boxes in BOXES], [png(x[..., 0] // 64) for x in PICTURES]
    rings = [
        [[box.reshape(2, 2)[[[0, 0], [1, 0], [1, 1]], [0, 1]].tolist()] for box in boxes] for boxes in BOXES
    ]
    objects = {
        "bbox": tf.ragged.constant([boxes.tolist() for boxes in BOXES]),
        "labels": tf.ragged.constant(labels),
        "polygons": tf.ragged.constant(rings, ragged_rank=3),
    }
    dataset = tf.data.Dataset.from_tensor_slices(
        {"image": FILES, "mask": masks, "name": list("abcd"), "objects": objects}
    )
    mapped = dataset.enumerate().map(lambda index, x: pipeline(x, index=index, epoch=1), num_parallel_calls=2)
    assert mapped.element_spec["objects"]["bbox"] == tf.TensorSpec((None, 4))
    for index, result in enumerate(mapped.as_numpy_iterator()):
        given = {"bbox": BOXES[index], "labels": labels[index], "polygons": rings[index]}
        sample = {"image": FILES[index], "mask": masks[index], "name": b"abcd"[index:][:1], "objects": given}
        expected = pipeline(sample, index=index, epoch=1)
        expected["objects"]["polygons"] = ak.Polygons().dense(expected["objects"]["polygons"])
        assert_equal(result, expected)
    assert next(iter(mapped.ragged_batch(4)))["objects"]["bbox"].shape == (4, None, 4)


def test_decoded_pictures_of_any_size_in_a_nested_tuple():
    pipeline = ak.Pipeline([A.horizontal_flip(p=1)])
    samples = [(picture, {"boxes": boxes}) for picture, boxes in zip(PICTURES, BOXES, strict=True)]
    specs = (tf.TensorSpec((None, None, None), tf.uint8), {"boxes": tf.TensorSpec((None, 4))})
    dataset = tf.data.Dataset.from_generator(lambda: iter(samples), output_signature=specs)
    for function in (pipeline, pipeline.to_tf_function(samples[0])):
        assert_equal(list(dataset.map(function).as_numpy_iterator()), list(map(pipeline, samples)))


def test_clips_keep_their_axis_of_time():
    pipeline = ak.Pipeline([A.center_crop(size=16), A.reverse_time(p=1)])
    clip = np.stack([scene(20, 24), scene(20, 24)[::-1], 255 - scene(20, 24)])
    dataset = tf.data.Dataset.from_tensors({"video": clip}).map(pipeline)
    assert dataset.element_spec["video"].shape == (None, 16, 16, 3)
    assert_equal(next(dataset.as_numpy_iterator())["video"], clip[::-1, 2:18, 4:20])
    with pytest.raises(ak.ConfigError, match="only decoded"):
        tf.data.Dataset.from_tensors({"video": [png(frame) for frame in clip]}).map(pipeline)


def test_mistakes_are_named():
    dataset = tf.data.Dataset.from_tensor_slices({"image": FILES, "label": [0, 1, 0, 1]})
    with pytest.raises(ak.ConfigError, match=r"one sample at a time.*ak\.Loader"):
        dataset.map(ak.Pipeline([A.mixup(num_classes=2)]))
    with pytest.raises(ak.ConfigError, match=r"unknown number of axes.*tf\.ensure_shape"):
        dataset.map(lambda x: tf.io.decode_image(x["image"])).map(ak.Pipeline([]))
    with pytest.raises(ak.DataError, match=r"map it before `batch`"):
        dataset.batch(2).map(ak.Pipeline([]))
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"field 'mask'.*Declare what a file decodes to"):
        list(dataset.map(lambda x: {"mask": x["image"]}).map(ak.Pipeline([])))
    with pytest.raises(TypeError, match="takes one sample"):
        ak.Pipeline([])(PICTURES[0], 3)
