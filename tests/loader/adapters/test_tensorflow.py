import gc
from itertools import islice

import keras
import numpy as np
import pytest
import tensorflow as tf

import augkit as ak
from tests.loader.samples import (
    column,
    encoded,
    eventually,
    numbered,
    our_threads,
    picture,
    plain,
    png,
    telling,
    with_objects,
)

PIPELINE = telling()
FORMS = pytest.mark.parametrize("form", [list, ak.sources.stream])
TO_2_BY_3 = ak.Pipeline([lambda sample: ak.ops.resize(sample, size=(2, 3))])


def make(form=list, **changes):
    return ak.Loader(form(numbered(10)), PIPELINE, **{"batch_size": 4, "shuffle": True, **changes})


@FORMS
def test_passes_are_the_loaders_epochs_and_kept_batches_stay_right(form):
    dataset, loader = make(form).to_tf(), make(form)
    assert len(dataset) == 3
    iter(dataset)
    kept = list(dataset) + list(dataset.repeat(2))
    assert plain(kept) == plain(loader) + plain(loader) + plain(loader)


def test_static_dimensions_and_pairs():
    def specs(drop_last, **keys):
        return (
            ak.Loader(with_objects(5), TO_2_BY_3, batch_size=2, drop_last=drop_last)
            .to_tf(**keys)
            .element_spec
        )

    assert specs(False, x="image") == tf.TensorSpec([None, 2, 3, 3], tf.uint8)
    assert specs(True, x="image", y=["boxes", "name"]) == (
        tf.TensorSpec([2, 2, 3, 3], tf.uint8),
        {"boxes": tf.TensorSpec([2, None, 4], tf.float32), "name": tf.TensorSpec([2], tf.string)},
    )
    with pytest.raises(ak.ConfigError, match="Did you mean 'boxes'"):
        specs(False, x="image", y="box")
    with pytest.raises(ak.ConfigError, match="y needs x"):
        specs(False, y="boxes")


def test_tuples_and_bare_images():
    pipeline = ak.Pipeline([], fields=[ak.Image(), ak.Label()])
    ((labels, images),) = ak.Loader([(picture(0), 7)], pipeline, batch_size=1).to_tf(x=1, y=0)
    assert (labels.numpy().tolist(), images.numpy().tolist()) == ([7], [picture(0).tolist()])
    (images,) = ak.Loader([picture(0)], ak.Pipeline([]), batch_size=1).to_tf()
    np.testing.assert_array_equal(images, [picture(0)])


@FORMS
def test_ragged_batches(form):
    source = with_objects(4)
    for sample in source:
        sample["masks"] = np.repeat(sample["image"][None, ..., 0] % 2, len(sample["boxes"]), axis=0)
    dataset = ak.Loader(form(source), ak.Pipeline([]), batch_size=3, collate="ragged").to_tf()
    assert dataset.element_spec["boxes"].shape.as_list() == [None, None, 4]
    batches = list(dataset)
    for key in ("image", "boxes", "labels", "masks"):
        assert [row for batch in batches for row in batch[key].to_list()] == [s[key].tolist() for s in source]
    assert column(batches, "name") == [b"sample 0", b"sample 1", b"sample 2", b"sample 3"]


def test_a_dataset_of_encoded_ragged_and_sparse_tensors_is_a_source():
    boxes = [[], [[0, 0, 3, 4]], [[1, 0, 4, 4], [2, 1, 5, 3]]]
    ring = [[0, 0], [3, 0], [3, 4]]
    polygons = [[], [[ring]], [[ring, [*ring, [0, 4]]], [ring]]]
    source = tf.data.Dataset.from_tensor_slices(
        {
            "image": [png(picture(index)) for index in range(3)],
            "boxes": tf.ragged.constant(boxes, tf.float32, ragged_rank=1, inner_shape=(4,)),
            "polygons": tf.ragged.constant(polygons, tf.float32, ragged_rank=3),
            "labels": tf.ragged.constant([[], [5], [6, 7]]),
        }
    ).map(lambda sample: {**sample, "labels": tf.sparse.from_dense(sample["labels"])})
    loader = ak.Loader(source, ak.Pipeline([]), batch_size=3, collate="ragged")
    assert len(loader) == 1
    (batch,) = loader.to_tf()
    assert batch["image"].to_list() == [picture(index).tolist() for index in range(3)]
    assert batch["boxes"].to_list() == boxes
    points = batch["polygons"].flat_values.numpy()
    assert points[~np.isnan(points[:, 0])].tolist() == [*ring, *ring, *ring, [0, 4], *ring]
    assert batch["polygons"].row_lengths().numpy().tolist() == [0, 1, 2]
    assert batch["labels"].to_list() == [[], [5], [6, 7]]


@FORMS
def test_samples_without_objects_do_not_decide_the_signature(form):
    background = {"image": picture(0), "boxes": [], "keypoints": []}
    person = {"image": picture(1), "boxes": np.float64([[0, 0, 2, 2]]), "keypoints": np.ones((1, 2, 3))}
    dataset = ak.Loader(form([background, person, background]), ak.Pipeline([]), batch_size=1).to_tf()
    assert column(dataset, "boxes") == [[], [[0, 0, 2, 2]], []]
    assert column(dataset, "keypoints") == [[], person["keypoints"].tolist(), []]


def test_a_one_shot_generator_loses_nothing_to_the_signature():
    dataset = ak.Loader(iter(numbered(5)), PIPELINE, batch_size=2).to_tf()
    assert dataset.cardinality() == tf.data.UNKNOWN_CARDINALITY
    assert column(dataset) == list(range(5))
    with pytest.raises(tf.errors.OpError, match="cannot start again"):
        list(dataset)


def test_two_iterators_at_once_are_two_epochs():
    dataset, loader = make().to_tf().prefetch(2), make()
    first, second = zip(*zip(dataset, dataset, strict=True), strict=True)
    assert plain([*first, *second, *dataset]) == plain(loader) + plain(loader) + plain(loader)


def test_an_old_iterator_goes_on_without_turning_the_epochs_back():
    dataset = make().to_tf()
    old = iter(dataset)
    next(old)
    assert set(column(dataset.repeat(2), "epoch")) == {1, 2}
    assert column(old, "epoch") + column(dataset, "epoch") == [0] * 6 + [3] * 10


@FORMS
def test_a_loaders_state_follows_the_dataset(form):
    loader = make(form)
    next(iter(loader.to_tf()))
    assert (loader.state_dict()["epoch"], loader.state_dict()["batch"]) == (0, 1)


@FORMS
def test_an_abandoned_iterator_leaves_no_thread(form):
    dataset = make(form, batch_size=1, prefetch=0).to_tf()
    assert len(list(dataset.take(1))) == 1
    assert eventually(lambda: not our_threads())


@pytest.mark.filterwarnings("error:a symbolic checkpoint")
@pytest.mark.parametrize("done", [1, 4, 6])
def test_an_iterator_resumes_from_a_checkpoint(tmp_path, done):
    batches = iter(make().to_tf().repeat(4))
    list(islice(batches, done))
    path = tf.train.Checkpoint(batches=batches).save(tmp_path / "run")
    resumed = iter(make().to_tf().repeat(4))
    tf.train.Checkpoint(batches=resumed).restore(path)
    rest = plain(resumed)
    assert len(rest) == 12 - done
    assert rest == plain(batches)


def test_a_symbolic_checkpoint_says_that_it_lacks_the_epoch(tmp_path):
    options = tf.data.Options()
    options.experimental_symbolic_checkpoint = True
    batches, resumed = (iter(make().to_tf().repeat().with_options(options)) for _ in range(2))
    list(islice(batches, 4))
    path = tf.train.Checkpoint(batches=batches).save(tmp_path / "run")
    with pytest.warns(UserWarning, match="goes on in epoch 0"):
        tf.train.Checkpoint(batches=resumed).restore(path)
        next(resumed)


def resumed_after_one_batch(form=list):
    loader, resumed = make(form), make(form)
    next(iter(loader))
    resumed.load_state_dict(loader.state_dict())
    return resumed


@FORMS
def test_a_loaded_state_shortens_the_first_pass_only(form):
    dataset, loader = resumed_after_one_batch(form).to_tf(), resumed_after_one_batch(form)
    assert len(dataset) == 3
    assert [plain(dataset) for _ in range(3)] == [plain(loader) for _ in range(3)]


def test_a_state_loaded_after_the_export_is_refused():
    loader = make()
    dataset = loader.to_tf()
    loader.load_state_dict(resumed_after_one_batch().state_dict())
    with pytest.raises(tf.errors.OpError, match=r"Load it first, then call to_tf\(\)"):
        list(dataset)


@pytest.mark.filterwarnings("ignore:skipped sample")
def test_errors_keep_their_message_and_skips_keep_the_cardinality():
    def export(**arguments):
        return ak.Loader(encoded(5, damaged={0, 4}), PIPELINE, batch_size=2, **arguments).to_tf()

    with pytest.raises(tf.errors.OpError, match="sample 2, field 'image'"):
        list(ak.Loader(encoded(5, damaged={2}), PIPELINE, batch_size=2).to_tf())
    dataset = export(on_error="skip")
    assert len(dataset) == len(list(dataset)) == 3
    assert column(export(on_error="skip", even_shards=False)) == [1, 2, 3]


def test_samples_that_break_the_signature_are_named():
    source = [{"image": picture(0), "score": 1}, {"image": picture(1), "score": 0.5}]
    with pytest.raises(tf.errors.OpError, match="field 'score': it is int64 in the first sample"):
        list(ak.Loader(source, PIPELINE, batch_size=1).to_tf())


def epochs_seen_by_keras(loader, callbacks=(), **arguments):
    """For each of Keras's epochs, the mean over its samples of the loader's epoch."""
    model = keras.Sequential([keras.Input(()), keras.layers.Lambda(lambda x: x[:, None])])
    model.compile(loss="mse", metrics=[keras.metrics.MeanMetricWrapper(lambda y, x: x, name="seen")])
    steps = []
    counter = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, logs: steps.append(logs["seen"]))
    model.fit(
        loader.to_tf(x="epoch", y="draw"),
        callbacks=[*callbacks, counter],
        verbose=0,
        shuffle=False,
        **arguments,
    )
    return steps


@pytest.mark.filterwarnings("ignore:The model does not have any trainable weights")
def test_keras_epochs_are_the_loaders():
    assert epochs_seen_by_keras(make(), epochs=3) == [0, 1, 2]
    loader = make()
    assert epochs_seen_by_keras(loader, [loader.keras_callback()], initial_epoch=5, epochs=7) == [5, 6]
    loader = resumed_after_one_batch()
    assert epochs_seen_by_keras(loader, [loader.keras_callback()], epochs=3) == [0, 1, 2]


def test_the_tuner_is_off_until_it_is_asked_for():
    dataset, options = make().to_tf(), tf.data.Options()
    assert dataset.options().autotune.enabled is False
    options.autotune.enabled = True
    tuned = dataset.with_options(options)
    assert tuned.options().autotune.enabled
    assert plain(tuned) == plain(make())


def test_a_dataset_outlives_all_that_made_it():
    dataset = make().to_tf().map(lambda batch: batch, num_parallel_calls=tf.data.AUTOTUNE)
    gc.collect()
    assert plain(dataset) == plain(make())
