import multiprocessing

import numpy as np
import pytest
from scipy import stats

import augkit as ak
from augkit.engine.planning.draws import philox

COUNT = 4000


def draws(function, count=COUNT, *, epoch=0, **arguments):
    pipeline = ak.Pipeline({"draw": lambda s: {"x": function()}}, **{"seed": 0, **arguments})
    return pipeline.batch([{}] * count, indices=range(count), epoch=epoch)["x"]


def test_philox_gives_its_published_answers():
    """The known answers for Philox4x32-10 that come with Random123, in 64-bit halves."""

    def run(*words):
        with np.errstate(over="ignore"):
            return tuple(map(int, philox.py_func(*map(np.uint64, words))))

    assert run(0, 0, 0) == (0xE169C58D6627E8D5, 0x9B00DBD8BC57AC4C)
    assert run(*[2**64 - 1] * 3) == (0x41C83B0E408F276D, 0x6D5451FDA20BC7C6)


@pytest.mark.parametrize(
    ("function", "distribution"),
    [
        (lambda: ak.random.uniform(-1, 3), stats.uniform(-1, 4)),
        (lambda: ak.random.normal(2, 3), stats.norm(2, 3)),
        (lambda: ak.random.beta(0.3, 0.3), stats.beta(0.3, 0.3)),
        (lambda: ak.random.beta(2, 5), stats.beta(2, 5)),
        (lambda: ak.random.uniform(shape=(2,)), stats.uniform()),
        (lambda: ak.random.normal(1, 2, shape=2), stats.norm(1, 2)),
    ],
)
def test_continuous_draws(function, distribution):
    values = draws(function)
    assert stats.kstest(values.ravel(), distribution.cdf).pvalue > 0.001
    assert np.array_equal(values[:20], draws(function, 20, mode="eager"))


@pytest.mark.parametrize(
    ("function", "shares"),
    [
        (lambda: ak.random.coin_flip(0.2), [0.8, 0.2]),
        (lambda: ak.random.integers(-2, 1), [1 / 3] * 3),
        (lambda: ak.random.integers(-2, 1, shape=1), [1 / 3] * 3),
        (lambda: ak.random.choice([5, 6, 7, 8], weights=[1, 0, 2, 1]), [0.25, 0.5, 0.25]),
        (lambda: ak.random.permutation(3), [1 / 6] * 6),
        (lambda: ak.random.permutation(ak.ops.arange(3)), [1 / 6] * 6),
    ],
)
def test_discrete_draws(function, shares):
    values = draws(function)
    counts = np.unique(values, axis=0, return_counts=True)[1]
    assert stats.chisquare(counts, np.multiply(shares, COUNT)).pvalue > 0.001
    assert np.array_equal(values[:20], draws(function, 20, mode="eager"))


def test_draws_depend_on_seed_epoch_and_index_alone():
    first = draws(ak.random.uniform, 50)
    others = [draws(ak.random.uniform, 50, seed=1), draws(ak.random.uniform, 50, epoch=1)]
    assert len(np.unique([first, *others])) == 150
    pipeline = ak.Pipeline(
        {"other": lambda s: {"y": ak.random.normal()}, "draw": lambda s: {"x": ak.random.uniform()}}, seed=0
    )
    assert pipeline({}, index=7)["x"] == first[7]


@pytest.mark.parametrize("mode", ["graph", "eager"])
def test_a_draw_per_batch(mode):
    pipeline = ak.Pipeline(
        [lambda s: [ak.random.uniform(per="batch"), ak.random.normal(shape=2, per="batch")]],
        seed=0,
        mode=mode,
    )
    first, second = (pipeline.batch([{}] * 3, indices=indices) for indices in ([0, 1, 2], [3, 4, 5]))
    for one, other in zip(first, second, strict=True):
        assert (one == one[0]).all() and (one != other).all()


@pytest.mark.parametrize("mode", ["graph", "eager"])
def test_partners_are_other_samples_as_the_step_found_them(mode):
    def mix(s):
        others = ak.partners(3)
        return {"own": s["id"], "others": [other["id"] + 0 for other in others]}

    pipeline = ak.Pipeline([lambda s: {"id": s["id"] * 10}, mix], seed=0, mode=mode)
    batch = pipeline.batch([{"id": i} for i in range(4)])
    assert [sorted([own, *others]) for own, others in zip(batch["own"], batch["others"], strict=True)] == [
        [0, 10, 20, 30]
    ] * 4
    assert pipeline.batch([{"id": 1}])["others"].tolist() == [[10] * 3]
    with pytest.raises(ak.ConfigError, match="needs a batch"):
        pipeline({"id": 1})


def test_calls_without_an_index_draw_afresh_also_after_a_fork():
    pipeline = ak.Pipeline([lambda s: [ak.random.uniform()]], seed=0)
    values = [pipeline({})[0] for _ in range(3)]
    assert values[0] == ak.Pipeline(pipeline.steps, seed=0)({})[0]
    context = multiprocessing.get_context("fork")
    queue = context.SimpleQueue()
    for _ in range(2):
        worker = context.Process(target=lambda: queue.put(pipeline({})[0]))
        worker.start()
        worker.join(60)
        assert worker.exitcode == 0
        values.append(queue.get())
    assert len({*values, pipeline({})[0]}) == 6


@pytest.mark.parametrize("mode", ["graph", "eager"])
@pytest.mark.parametrize(
    "function",
    [lambda: ak.random.coin_flip(1.5), lambda: ak.random.integers(3, 3), lambda: ak.random.beta(0, 1)],
)
def test_impossible_parameters(function, mode):
    with pytest.raises(ak.AugkitError, match="impossible"):
        draws(function, 1, mode=mode)
