import pickle

import numpy as np
import pytest

import augkit as ak
from tests.loader.samples import column, numbered, picture, plain, telling, with_objects


@pytest.mark.parametrize(("drop_last", "sizes"), [(False, [4, 4, 2]), (True, [4, 4])])
@pytest.mark.parametrize("form", [list, ak.sources.stream])
def test_last_batch(form, drop_last, sizes):
    loader = ak.Loader(form(numbered(10)), telling(), batch_size=4, drop_last=drop_last)
    assert [len(batch["image"]) for batch in loader] == sizes
    assert len(loader) == len(sizes)


def test_kept_batches_are_distinct_and_right():
    batches = list(ak.Loader(numbered(40), telling(), batch_size=2, threads=2))
    assert column(batches) == list(range(40))
    mirrored = [draw < 0.5 for draw in column(batches, "draw")]
    assert 5 < sum(mirrored) < 35
    expected = [picture(index)[:, :: -1 if mirrored[index] else 1] for index in range(40)]
    np.testing.assert_array_equal(column(batches, "image"), expected)


def test_a_sample_is_what_the_pipeline_gives_for_its_index():
    source, pipeline = numbered(7), telling()
    loader = ak.Loader(source, pipeline, batch_size=3, shuffle=True, seed=5)
    loader.set_epoch(3)
    batches = list(loader)
    expected = [float(pipeline(source[i], index=i, epoch=3)["draw"]) for i in column(batches)]
    assert column(batches, "draw") == pytest.approx(expected)


@pytest.mark.parametrize("form", [list, ak.sources.stream])
def test_batches_do_not_depend_on_threads_or_prefetch(form):
    pipeline, source = telling(), form(numbered(23))
    runs = [
        plain(ak.Loader(source, pipeline, batch_size=3, shuffle=True, threads=threads, prefetch=ahead))
        for threads, ahead in [(0, 0), (1, 0), (2, 1), (5, 7)]
    ]
    assert all(run == runs[0] for run in runs)


def test_each_iteration_that_is_pulled_from_is_the_next_epoch():
    loader = ak.Loader(numbered(6), telling(), batch_size=2)
    iter(loader)
    assert column(loader, "epoch") == [0] * 6
    assert column([next(iter(loader))], "epoch") == [1, 1]
    assert column(loader, "epoch") == [2] * 6
    loader.set_epoch(9)
    assert column(loader, "epoch") + column(loader, "epoch") == [9] * 6 + [10] * 6


def test_epochs_and_shards_never_repeat_draws():
    pipeline, draws = telling(), []
    for rank in range(3):
        loader = ak.Loader(numbered(10), pipeline, batch_size=2, shuffle=True, shard=(rank, 3))
        draws += column(loader, "draw") + column(loader, "draw")
    assert len(set(draws)) == len(draws) == 24


def test_a_schedule_reaches_prefetched_batches_and_resumed_runs():
    flip = ak.augmentations.horizontal_flip(p=ak.schedule(epochs=[0, -1], values=[1, 0], kind="step"))
    pipeline = ak.Pipeline([flip], seed=0, epochs=2)
    upright = np.stack([picture(index) for index in range(8)])
    loader, resumed = (ak.Loader(numbered(8), pipeline, batch_size=2, prefetch=50) for _ in range(2))
    np.testing.assert_array_equal(column(loader, "image"), upright[:, :, ::-1])
    second = iter(loader)
    first = next(second)
    resumed.load_state_dict(loader.state_dict())
    np.testing.assert_array_equal(column([first, *second], "image"), upright)
    np.testing.assert_array_equal(column(resumed, "image"), upright[2:])


def test_both_collations():
    source, pipeline = with_objects(3), ak.Pipeline([])
    (padded,) = ak.Loader(source, pipeline, batch_size=3)
    assert padded["labels"].tolist() == [[-1, -1], [1, -1], [2, 2]]
    assert padded["num_objects"].tolist() == [0, 1, 2]
    assert padded["image_size"].tolist() == [[5, 8], [6, 8], [5, 8]]
    (ragged,) = ak.Loader(source, pipeline, batch_size=3, collate="ragged")
    for key in ("image", "boxes", "labels"):
        assert [row.tolist() for row in ragged[key]] == [sample[key].tolist() for sample in source]


def test_an_empty_source_has_empty_epochs():
    loader = ak.Loader([], telling(), batch_size=2, shuffle=True)
    assert (list(loader), len(loader), bool(loader)) == ([], 0, False)


def test_a_used_loader_pickles():
    loader = ak.Loader(numbered(6), telling(), batch_size=2, shuffle=True, cache="memory")
    list(loader)
    assert plain(pickle.loads(pickle.dumps(loader))) == plain(loader)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"batch_size": 0}, "batch_size must be a whole number, 1 or more"),
        ({"batch_size": 2.0}, "batch_size must be a whole number"),
        ({"shuffle": 1000}, "shuffle must be true or false"),
        ({"threads": -1}, "threads must be"),
        ({"collate": "raged"}, "Did you mean 'ragged'"),
        ({"cache": True}, "cache cannot be True"),
        ({"on_error": "ignore"}, "on_error cannot be"),
        ({"shard": (2, 2)}, "ranks from 0 to 1"),
        ({"shard": "all"}, r"shard must be \(rank, count\)"),
        ({"weights": [1, 2]}, "one number for each of the 4 samples"),
        ({"weights": [1, -1, 1, 1]}, "0 or more"),
        ({"weights": [0, 0, 0, 0]}, "at least one must be above 0"),
        ({"weights": [1, np.nan, 1, 1]}, "finite"),
        ({"source": iter([]), "weights": [1]}, "weights needs a source with random access"),
        ({"source": iter([]), "cache": "memory"}, "cache needs a source with random access"),
        ({"source": "photos"}, "image_folder"),
        ({"source": {"image": []}}, "ak.sources.arrays"),
        ({"source": 3}, "must be a sequence"),
        ({"pipeline": []}, r"ak.Pipeline\(steps\)"),
    ],
)
def test_wrong_arguments(arguments, message):
    with pytest.raises(ak.ConfigError, match=message):
        ak.Loader(**{"source": numbered(4), "pipeline": telling(), "batch_size": 2, **arguments})
