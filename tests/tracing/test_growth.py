"""The graph and the work to make it grow with the program, not with its number of paths."""

import functools

import pytest
from omegaconf import OmegaConf

import augkit as ak
from augkit.tracing import regions
from tests.tracing.modes import agree, body, chain, define, marks, maybe, maybe_copy, maybe_raise, trace


class Compose:
    def __init__(self, transforms):
        self.__transforms = tuple(transforms)

    def __call__(self, x):
        for transform in self.__transforms:
            x = transform(x)
        return x


def configured(s, options):
    return maybe(s, options.tags[0])


def with_configs(n):
    return chain(functools.partial(configured, options=OmegaConf.create({"tags": [i]})) for i in range(n))


CHAIN = "step = functools.reduce(lambda f, g: lambda x: f(g(x)), marks({}, maybe))"
TRIES = """\
for _ in range({}):
    w, h = uniform(), uniform()
    if 0.1 < w <= 0.5 and 0.1 < h <= 0.5:
        return mark(s, round(100 * w))"""

LINEAR = {
    "reduce": lambda n: chain(marks(n, maybe)),
    "reduce, new dicts": lambda n: chain(marks(n, maybe_copy)),
    "reduce, raising": lambda n: chain(marks(n, functools.partial(maybe_raise, chance=0.02))),
    "reduce, configs": with_configs,
    "reduce, no source": lambda n: define(CHAIN.format(n), has_source=False),
    "reduce in the step": lambda n: body(f"s = functools.reduce(lambda s, f: f(s), marks({n}, maybe), s)"),
    "compose": lambda n: Compose(marks(n, maybe)),
    "ifs": lambda n: body("\n".join(f"if coin_flip():\n    s = mark(s, {i})" for i in range(n))),
    "ifs in a loop": lambda n: body(f"for t in marks({n}):\n    if coin_flip():\n        s = t(s)"),
    "continue": lambda n: body(f"for t in marks({n}):\n    if coin_flip(): continue\n    s = t(s)"),
    "picks": lambda n: body(f"for _ in range({n}):\n    op = marks(3)[integers(3)]\n    s = op(s)"),
    "cond, no source": lambda n: body(
        f"for t in marks({n}): s = ak.cond(coin_flip(), t, lambda s: s, s)", has_source=False
    ),
}


@pytest.fixture
def runs(monkeypatch):
    made = []
    explore = regions.Region._explore
    monkeypatch.setattr(regions.Region, "_explore", lambda *args: made.append(1) or explore(*args))
    return made


@pytest.mark.parametrize("name", LINEAR)
def test_twice_the_branches_cost_twice_as_much(name, runs):
    ten, runs_for_ten = trace(LINEAR[name](10)), len(runs)
    twenty = trace(LINEAR[name](20))
    assert len(twenty.nodes) < 2.3 * len(ten.nodes)
    assert len(runs) - runs_for_ten < 2.3 * runs_for_ten
    agree(LINEAR[name](20), count=6)


@pytest.mark.parametrize(
    "make",
    [
        lambda n: body(TRIES.format(n)),
        lambda n: body("n = 0\n" + "if coin_flip(): n += 1\n" * n + "s['a'] += n"),
    ],
    ids=["tries with a compound condition", "a plain counter"],
)
def test_the_graph_stays_linear(make):
    assert len(trace(make(20)).nodes) < 2.3 * len(trace(make(10)).nodes)
    agree(make(20), count=6)


def test_a_random_order_holds_each_step_once_for_each_place():
    step = body("steps = marks(6, maybe)\nfor k in permutation(6):\n    s = steps[k](s)")
    assert len(trace(step).nodes) < 14 * 6 * 6
    agree(step, count=6)


@pytest.mark.parametrize(
    "text",
    [
        "while coin_flip(): s['a'] += 1",
        "while not coin_flip(): s['a'] += 1",
        "tag = ''\n" + "if coin_flip(): tag += 'x'\n" * 6 + "s['a'] += len(tag)",
    ],
)
def test_too_many_paths_name_the_line_and_the_remedy(text, monkeypatch):
    monkeypatch.setattr("augkit.tracing.paths.MAX_PATHS", 16)
    with pytest.raises(ak.TraceError, match=r"(?s)<cell \d+>:\d.*too many paths.*ak.cond.*coin_flip"):
        trace(body(text))
