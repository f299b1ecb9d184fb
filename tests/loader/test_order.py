import hashlib
from collections import Counter

import numpy as np
import pytest

import augkit as ak
from augkit.loader.order import random_words
from tests.loader.samples import column, numbered, telling

PIPELINE = telling()
FORMS = pytest.mark.parametrize("form", [list, ak.sources.stream])


def ranks(source, count, **arguments):
    return [ak.Loader(source, PIPELINE, shard=(rank, count), **arguments) for rank in range(count)]


def test_the_words_are_splitmix64():
    state, expected = int.from_bytes(hashlib.sha256(b"key").digest()[:8], "little"), []
    for _ in range(9):
        word = state = (state + 0x9E3779B97F4A7C15) % 2**64
        word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
        expected.append(word ^ word >> 31)
    assert random_words("key", 3, 9).tolist() == expected[3:]


@FORMS
def test_shuffling_gives_each_epoch_and_seed_its_own_order(form):
    def orders(**arguments):
        loader = ak.Loader(form(numbered(30)), PIPELINE, batch_size=30, shuffle=True, **arguments)
        return [tuple(column(loader)) for _ in range(2)]

    assert orders() == orders(seed=0)
    distinct = {*orders(seed=0), *orders(seed=1)}
    assert len(distinct) == 4
    assert all(sorted(order) == list(range(30)) for order in distinct)


@FORMS
def test_every_order_is_equally_likely(form):
    loader = ak.Loader(form(numbered(3)), PIPELINE, batch_size=3, shuffle=True, threads=0)
    counts = Counter(tuple(column(loader)) for _ in range(300))
    assert len(counts) == 6
    assert all(30 <= count <= 70 for count in counts.values())


def test_a_stream_is_shuffled_within_its_buffer():
    order = column(ak.Loader(iter(numbered(60)), PIPELINE, batch_size=7, shuffle=True, shuffle_buffer=5))
    assert order != sorted(order) == list(range(60))
    assert max(index - place for place, index in enumerate(order)) == 4


@FORMS
@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize(("length", "count"), [(9, 2), (10, 4), (12, 3), (2, 5)])
def test_shards(form, shuffle, length, count):
    source = form(numbered(length))
    for drop_last in (False, True):
        loaders = ranks(source, count, batch_size=2, shuffle=shuffle, drop_last=drop_last)
        epochs = [list(loader) for loader in loaders]
        sizes = {tuple(len(batch["label"]) for batch in epoch) for epoch in epochs}
        assert [len(size) for size in sizes] == [len(loaders[0])]
        seen = [index for epoch in epochs for index in column(epoch)]
        assert len({draw for epoch in epochs for draw in column(epoch, "draw")}) == len(seen)
        if drop_last:
            assert len(set(seen)) == len(seen) == length // (2 * count) * 2 * count
        else:
            assert set(seen) == set(range(length))
            assert len(seen) - length < count
    loaders = ranks(source, count, batch_size=2, shuffle=shuffle, even_shards=False)
    epochs = [list(loader) for loader in loaders]
    assert sorted(index for epoch in epochs for index in column(epoch)) == list(range(length))
    assert list(map(len, epochs)) == list(map(len, loaders))


@FORMS
def test_a_sample_has_the_same_draws_however_the_work_is_split(form):
    def draws(count, batch_size):
        loaders = ranks(form(numbered(12)), count, batch_size=batch_size, shuffle=True)
        batches = [batch for loader in loaders for batch in loader]
        return dict(zip(column(batches), column(batches, "draw"), strict=True))

    assert draws(1, 12) == draws(3, 2) == draws(4, 1)


@pytest.mark.parametrize("arguments", [{"shuffle": True}, {"weights": [1] * 4}])
def test_random_shards_need_a_seed(arguments):
    with pytest.raises(ak.ConfigError, match="ranks overlap"):
        ak.Loader(numbered(4), telling(seed=None), batch_size=2, shard=(0, 2), **arguments)


def test_weights_set_how_often_a_sample_comes_and_each_turn_draws_afresh():
    weights = np.zeros(600)
    weights[[1, 2, 598]] = 1, 3, 6
    loaders = ranks(numbered(600), 2, batch_size=100, weights=weights)
    batches = [batch for loader in loaders for batch in loader]
    assert Counter(column(batches)) == pytest.approx({1: 60, 2: 180, 598: 360}, abs=30)
    assert len(set(column(batches, "draw"))) == 600
    assert column(loaders[0]) != column(batches[:3])
