"""The real `fit`, on a model that notes which batches it was given."""

import warnings

import keras
import numpy as np
import pytest
import tensorflow as tf

import augkit as ak
from tests.loader.samples import column, encoded, numbered, plain, telling

PIPELINE = telling()
pytestmark = pytest.mark.filterwarnings("ignore:Your input ran out of data")


def make(form=list, **options):
    return ak.Loader(form(numbered(16)), PIPELINE, batch_size=4, shuffle=True, **options)


def draws(epochs, form=list):
    loader = make(form)
    return [batch["draw"].tolist() for _ in range(epochs) for batch in loader]


def fit(dataset, *callbacks, **options):
    seen = []

    class Noting(keras.Model):
        def call(self, batch):
            return batch

        def train_step(self, batch):
            seen.append(batch.numpy().tolist())
            return {}

    model = Noting()
    model.compile(run_eagerly=True)
    model.fit(dataset, callbacks=list(callbacks), shuffle=False, verbose=0, **options)
    return seen


@pytest.mark.parametrize("form", [list, ak.sources.stream])
@pytest.mark.parametrize(("steps", "prefetch"), [(10, 0), (10, 5), (4, 2), (4, 9)])
def test_a_repeated_dataset_never_replays_a_batch(form, steps, prefetch):
    loader = make(form)
    dataset = loader.to_tf(x="draw").repeat()
    dataset = dataset.prefetch(prefetch) if prefetch else dataset
    seen = fit(dataset, loader.keras_callback(), epochs=6, steps_per_epoch=steps)
    assert seen == draws(15, form)[: 6 * steps]


def test_initial_epoch_goes_on_behind_what_the_run_before_had():
    def rest(loader, epoch):
        dataset, options = loader.to_tf(x="draw").repeat(), {"initial_epoch": epoch, "epochs": epoch + 2}
        return fit(dataset, loader.keras_callback(), steps_per_epoch=10, **options)

    expected, first, restored = draws(10), make(), make()
    assert rest(make(), 2) == expected[20:40]
    assert rest(make(), 1) == expected[12:32]
    fit(first.to_tf(x="draw").repeat(), first.keras_callback(), steps_per_epoch=10)
    restored.load_state_dict(first.state_dict())
    assert rest(restored, 1) == expected[10:30]


def test_peeks_between_epochs_use_up_nothing():
    loader = make()
    dataset = loader.to_tf(x="draw")
    peek = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: list(dataset.take(1)))
    list(dataset.take(1))
    assert fit(dataset, peek, loader.keras_callback(), epochs=3) == draws(3)


def test_new_names_and_sample_weights():
    dataset = make().to_tf(x={"photo": "image"}, y={"a": "label", "b": "label"}, sample_weight="draw")
    for (x, y, weights), batch in zip(dataset, make(), strict=True):
        assert plain([{**x, **y, "w": weights}]) == plain(
            [{"photo": batch["image"], "a": batch["label"], "b": batch["label"], "w": batch["draw"]}]
        )
    with pytest.raises(ak.ConfigError, match="sample_weight needs y"):
        make().to_tf(x="image", sample_weight="draw")
    with pytest.raises(ak.ConfigError, match=r"sample_weight: .* Did you mean 'draw'"):
        make().to_tf(x="image", y="label", sample_weight={"a": "drw"})


@pytest.mark.parametrize("form", [list, ak.sources.stream])
def test_a_data_error_is_at_the_top_of_a_short_message(form):
    dataset = ak.Loader(form(encoded(4, damaged={2})), PIPELINE, batch_size=2).to_tf(x="draw")
    with pytest.raises(tf.errors.OpError) as caught:
        fit(dataset)
    lines = [line for line in str(caught.value).splitlines() if line.strip()]
    assert "DataError: sample 2, field 'image'" in lines[0]
    assert len(lines) <= 16, str(caught.value)


def test_shards_of_a_dataset_whose_order_differs_by_rank_get_a_warning():
    def shard(dataset, count=2):
        return ak.Loader(dataset, PIPELINE, batch_size=4, shard=(0, count))

    tf.random.set_seed(None)
    dataset = tf.data.Dataset.from_tensor_slices({"image": np.zeros((8, 4, 4, 3), np.uint8)})
    for source in (dataset.shuffle(8).take(8), ak.sources.stream(dataset.shuffle(8), size=8)):
        with pytest.warns(UserWarning, match="shuffled without a seed"):
            shard(source)
    with pytest.warns(UserWarning, match="deterministic=False"):
        shard(dataset.map(dict, num_parallel_calls=2, deterministic=False).take(8))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        shard(dataset.shuffle(8, seed=0).map(dict, num_parallel_calls=2))
        shard(dataset.shuffle(8), count=1)


@pytest.mark.parametrize("workers", ["threads", "processes"])
def test_pixels_reach_tensorflow_without_a_copy(workers, monkeypatch):
    from augkit.loader.adapters.tensorflow_layout import Layout

    flatten, addresses = Layout.flatten, []

    def noting(layout, batch):
        addresses.append(batch["image"].ctypes.data)
        return flatten(layout, batch)

    monkeypatch.setattr(Layout, "flatten", noting)
    pipeline = ak.Pipeline([ak.augmentations.random_resized_crop(size=128)], seed=0)
    loaders = [
        ak.Loader(numbered(8), pipeline, batch_size=4, threads=1, workers=w) for w in (workers, "threads")
    ]
    batches = list(loaders[0].to_tf())
    assert [np.asarray(memoryview(batch["image"])).ctypes.data for batch in batches] == addresses
    assert column(batches, "image") == column(loaders[1], "image")
