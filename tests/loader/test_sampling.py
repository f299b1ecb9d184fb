import itertools
import json

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from tests.loader.samples import column, encoded, numbered, plain, telling, with_objects


def sampled(sampler, source=None, **options):
    return ak.Loader(source or numbered(10), telling(), sampler=sampler, **{"batch_size": 2, **options})


def test_the_order_is_the_samplers_and_repeats_draw_afresh():
    loader = sampled(np.array([7, 3, 7, 0, 7]))
    batches = list(loader)
    assert column(batches) == [7, 3, 7, 0, 7] and len(loader) == len(batches) == 3
    expected = [telling()(numbered(10)[index % 10], index=index)["draw"] for index in (7, 3, 17, 0, 27)]
    assert column(batches, "draw") == expected


@pytest.mark.parametrize("length", [1, 7, 9, 10])
@pytest.mark.parametrize("options", [{}, {"drop_last": True}, {"even_shards": False}])
def test_shards_are_dealt_as_without_a_sampler(length, options):
    for rank in range(3):
        loader = sampled(range(length), numbered(length), shard=(rank, 3), **options)
        usual = ak.Loader(numbered(length), telling(), batch_size=2, shard=(rank, 3), **options)
        assert plain(loader) == plain(usual) and len(loader) == len(usual)


def test_endless_and_single_use_samplers():
    loader = sampled(itertools.cycle([4, 5, 6]))
    assert column(itertools.islice(loader, 3)) == [4, 5, 6, 4, 5, 6]
    with pytest.raises(TypeError, match="the sampler has no length"):
        len(loader)
    with pytest.raises(ak.ConfigError, match="can be read once"):
        list(loader)


def test_stand_ins_are_never_samples_that_the_sampler_leaves_out():
    with pytest.warns(UserWarning, match="skipped"):
        assert column(sampled([0, 1, 8], encoded(10, damaged={0, 1}), on_error="skip")) == [8, 8]


def test_torchs_distributed_sampler_gets_the_epoch_and_resumes():
    data = pytest.importorskip("torch.utils.data")

    def sampler(rank=1):
        return data.DistributedSampler(range(10), num_replicas=2, rank=rank)

    loader, theirs = sampled(sampler()), sampler()
    for epoch in range(2):
        theirs.set_epoch(epoch)
        assert column(loader) == list(theirs)
    next(batches := iter(loader))
    state, rest = json.loads(json.dumps(loader.state_dict())), plain(batches)
    for rank in (0, 1):  # one rank's state serves the other too
        resumed = sampled(sampler(rank))
        resumed.load_state_dict(state)
        assert (plain(resumed) == rest) == (rank == 1)
    with pytest.raises(ak.ConfigError, match="Leave out shard"):
        sampled(sampler(), shard=(1, 2))
    with pytest.raises(ak.ConfigError, match="pass the sampler inside it"):
        list(sampled(data.BatchSampler(range(10), 2, False)))


def test_ranks_that_are_given_the_same_index_draw_differently():
    samplers = [type("Repeating", (list,), {"rank": rank, "num_replicas": 2})([3, 3]) for rank in range(2)]
    assert len({draw for sampler in samplers for draw in column(sampled(sampler), "draw")}) == 4


def test_resuming_in_another_order_is_noticed():
    next(iter(loader := sampled([1, 2, 3, 4])))
    resumed = sampled([4, 3, 2, 1])
    resumed.load_state_dict(loader.state_dict())
    with pytest.warns(UserWarning, match="another order than before"):
        assert column(resumed) == [2, 1]
    usual = ak.Loader(numbered(10), telling(), batch_size=2)
    assert (usual.state_dict()["format"], loader.state_dict()["format"]) == (1, 2)
    for first, second in ((usual, loader), (loader, usual)):
        with pytest.raises(ak.ConfigError, match="only one of them has a sampler"):
            first.load_state_dict(second.state_dict())


@pytest.mark.parametrize(
    ("sampler", "options", "message"),
    [
        ([10], {}, "gave 10, but .* from 0 to 9"),
        ([-1], {}, "gave -1"),
        ([1.0], {}, "gave 1.0"),
        ([True, False], {}, "gave True"),
        (5, {}, "must be an iterable"),
        ([1], {"shuffle": True}, "Leave out shuffle"),
        ([1], {"source": iter([1])}, "sampler needs a source with random access"),
        (type("Wrong", (list,), {"__len__": lambda _: 4})([1]), {}, "length is 4, but it gave 1"),
    ],
)
def test_bad_samplers_are_refused(sampler, options, message):
    with pytest.raises(ak.ConfigError, match=message):
        list(sampled(sampler, **options))


def test_a_function_collates_the_augmented_samples():
    source, pipeline = with_objects(5), ak.Pipeline([A.horizontal_flip()], seed=0)
    batches = list(ak.Loader(source, pipeline, batch_size=3, collate=tuple))
    assert list(map(len, batches)) == [3, 2]
    np.testing.assert_equal(sum(batches, ()), [pipeline(one, index=i) for i, one in enumerate(source)])
    with pytest.raises(ak.ConfigError, match="collate returned None"):
        list(ak.Loader(source, pipeline, batch_size=3, collate=lambda samples: None))
