"""Samples that fail: raised, or skipped."""

import pytest

import augkit as ak
from augkit.sources.base import Source
from tests.loader.samples import column, encoded, numbered, our_threads, picture, plain, telling

PIPELINE = telling()
FORMS = pytest.mark.parametrize("form", [list, ak.sources.stream])

pytestmark = pytest.mark.filterwarnings("ignore:skipped sample")


class Flaky(list):
    def __getitem__(self, index):
        if index == 5:
            raise OSError("the disk is gone")
        return super().__getitem__(index)


def flaky_stream():
    yield from numbered(5)
    raise OSError("the disk is gone")


def skipping(source, **arguments):
    return ak.Loader(source, PIPELINE, on_error="skip", **arguments)


@pytest.mark.parametrize("threads", [0, 3])
@pytest.mark.parametrize("source", [Flaky(numbered(9)), flaky_stream])
def test_an_exception_in_a_source_reaches_the_caller_in_its_turn(source, threads):
    before = set(our_threads())
    batches = iter(ak.Loader(source, PIPELINE, batch_size=2, threads=threads))
    assert column([next(batches), next(batches)]) == [0, 1, 2, 3]
    with pytest.raises(ak.DataError, match="sample 5: the source raised OSError: the disk is gone") as caught:
        next(batches)
    assert isinstance(caught.value.__cause__, OSError)
    assert set(our_threads()) <= before


def test_an_exception_in_a_custom_operator_reaches_the_caller():
    @ak.custom_op()
    def picky(image):
        if (image == picture(3)).all():
            raise RuntimeError("not this one")
        return image

    pipeline = ak.Pipeline([lambda sample: {**sample, "image": picky(sample["image"])}], seed=0)
    with pytest.raises(ak.DataError, match=r"sample 3\b.*not this one"):
        list(ak.Loader(numbered(6), pipeline, batch_size=2, shuffle=True))


def test_a_repeated_sample_is_named_by_its_index_and_its_place_in_the_source():
    class Described(Source, list):
        def describe(self, index):
            return f"shelf {index}"

    # The second rank's last sample is padding: sample 0 again.
    with pytest.raises(ak.DataError, match="sample 0, shelf 0, field 'image'"):
        list(ak.Loader(Described(encoded(3, damaged={0})), PIPELINE, batch_size=2, shard=(1, 2)))


@FORMS
def test_a_skip_shortens_its_batch_and_leaves_the_other_samples_alone(form):
    loader = skipping(form(encoded(10, damaged={1, 2, 9})), batch_size=4)
    with pytest.warns(UserWarning, match="skipped sample") as warned:
        batches = list(loader)
        list(loader)
    assert [column([batch]) for batch in batches] == [[0, 3], [4, 5, 6, 7], [8]]
    assert sorted(loader.skipped) == [1, 2, 9]
    assert len(warned) == 3
    clean = column(ak.Loader(encoded(10), PIPELINE, batch_size=4), "draw")
    assert column(batches, "draw") == [clean[index] for index in column(batches)]


@pytest.mark.parametrize("place", [0, 2])
@pytest.mark.parametrize(
    "odd",
    [{"image": picture(0)}, {"image": picture(0)[..., 0], "label": 9}, {"image": picture(0), "label": None}],
)
def test_the_sample_that_is_unlike_the_others_is_the_one_skipped(odd, place):
    source = numbered(4)
    source[place] = odd
    loader = skipping(source, batch_size=4)
    assert column(loader) == [index for index in range(4) if index != place]
    assert loader.skipped == [place]


def test_an_exception_in_a_sequence_is_skipped_and_one_in_a_stream_cannot_be():
    loader = skipping(Flaky(numbered(8)), batch_size=4)
    assert (column(loader), loader.skipped) == ([0, 1, 2, 3, 4, 6, 7], [5])
    with pytest.raises(ak.DataError, match="the disk is gone"):
        list(skipping(flaky_stream, batch_size=4))


def test_skips_are_listed_on_delivery_not_on_prefetch():
    loader = skipping(encoded(8, damaged={7}), batch_size=2, prefetch=9)
    batches = iter(loader)
    assert column([next(batches) for _ in range(3)]) == list(range(6))
    assert loader.skipped == []


@FORMS
def test_with_drop_last_batches_stay_full_with_fresh_draws(form):
    source = form(encoded(12, damaged={1, 2, 4, 5, 6, 7}))
    batches = plain(skipping(source, batch_size=4, drop_last=True))
    assert [len(batch["label"]) for batch in batches] == [4, 4, 4]
    assert batches[0]["label"] == [0, 3, 0, 3]
    assert set(column(batches)) == {0, 3, 8, 9, 10, 11}
    assert len(set(column(batches, "draw"))) == 12
    assert batches == plain(skipping(source, batch_size=4, drop_last=True, threads=0))


@pytest.mark.parametrize("form", [list, ak.sources.stream, iter])
def test_skips_do_not_unbalance_ranks(form):
    for rank in range(2):
        batches = list(skipping(form(encoded(8, damaged={0, 2})), batch_size=2, shard=(rank, 2)))
        assert len(batches) == 2
        assert not {0, 2} & set(column(batches))


@pytest.mark.parametrize("form", [ak.sources.stream, iter])
@pytest.mark.parametrize("drop_last", [False, True])
@pytest.mark.parametrize(("count", "rank", "shards"), [(8, 0, 2), (9, 1, 2), (12, 2, 3), (90, 1, 2)])
def test_a_rank_of_nothing_but_damage_borrows_from_the_others(form, drop_last, count, rank, shards):
    damaged = set(range(rank, count, shards))
    source = encoded(count, damaged)
    settings = {"batch_size": 2, "shard": (rank, shards), "drop_last": drop_last}
    listed, streamed = skipping(source, **settings), skipping(form(source), **settings)
    expected, batches = plain(listed), plain(streamed)
    assert batches and [batch["draw"] for batch in batches] == [batch["draw"] for batch in expected]
    assert not damaged & set(column(batches))
    assert streamed.skipped == listed.skipped
    assert batches == plain(skipping(form(source), threads=0, **settings))


@FORMS
def test_evaluation_never_sees_a_stand_in(form):
    loader = skipping(form(encoded(4, damaged={0, 2})), batch_size=1, even_shards=False)
    assert column(loader) == [1, 3]


@FORMS
def test_a_source_of_nothing_but_damage_is_an_error(form):
    with pytest.raises(ak.DataError, match="nothing to skip to"):
        list(skipping(form(encoded(6, damaged=range(6))), batch_size=2))
