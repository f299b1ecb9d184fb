"""What cannot become a graph is refused, with the user's line and a remedy."""

import pickle
import queue
import random
import statistics
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import augkit as ak
from augkit import tracing
from tests.tracing.modes import IMAGE, NUMBERS, agree, body, chain, define, marks, maybe, trace

both_ways = pytest.mark.parametrize("has_source", [True, False], ids=["source", "no source"])
SAMPLE = {**NUMBERS, "image": IMAGE, "boxes": np.float32([[1, 1, 5, 5]])}


@both_ways
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("if coin_flip(): s = misspelt(s)", "NameError"),
        ("if coin_flip(): s = maybe(s, tga=1)", "TypeError.*tga"),
        ("if not coin_flip(): statistics.mean([])", "StatisticsError"),
        ("if coin_flip(): s['a'] = s['c']", "KeyError"),
        ("if coin_flip(): s['c'] = 1", r"the sample has the keys .*'c'\] on one path and .*'boxes'\] on"),
        ("if coin_flip(): s['image'] = s['image'].astype('float32')", r"\['image'\] is Image float32.*uint8"),
        ("if coin_flip(): log.append(1)", "a list has 1 items on one path and 0 on another"),
        ("s = marks(3)[s['a']](s)", "too many possible values.*ak.switch"),
        ("range(integers(10**4))", "too many possible values"),
        ("[1, 2][uniform()]", r"whole number.*round\(x\)"),
        ("int(uniform())", r"int\(\).*math.floor"),
        ("float(s['a'])", r"float\(\).*x \* 1.0"),
        ("math.sqrt(uniform())", "ak.ops.sqrt"),
        ("len(s['boxes'])", r"varies by sample.*shape\[0\]"),
        ("for box in s['boxes']: pass", "varies by sample"),
        ("if s['boxes']: pass", r"\.any\(\)"),
        ("np.asarray(s['image'])", "custom_op"),
        ("np.array([uniform(), 1])", "custom_op"),
        ("np.array_equal(s['image'], s['image'])", "numpy.array_equal"),
        ("np.arcsinh(uniform())", "numpy.arcsinh"),
        ("total = np.zeros(2); total += uniform()", "a = a \\+ x"),
        ("integers(3) in {1, 2}", "key"),
        ("s['tag'] = f'{integers(3)}'", 'mode="eager"'),
        ("ak.switch(uniform(), marks(2), s)", "whole number"),
        ("ak.cond(coin_flip(), s, s)", "needs a function"),
        ("ak.cond(coin_flip(), lambda: uniform(per='batch'), int); uniform(per='batch')", "would not agree"),
    ],
)
def test_refused_while_tracing(text, message, has_source):
    step = body(f"pass\n{text}", has_source=has_source, statistics=statistics, log=[])
    with pytest.raises(ak.TraceError, match=rf"step 'step', <cell \d+>:3: .*{message}"):
        trace(step, SAMPLE)


def test_text_made_of_a_traced_value_cannot_enter_the_sample():
    with pytest.raises(ak.TraceError, match="no text yet"):
        trace(body("s['tag'] = 'n' + str(integers(3))"))


def test_printing_a_traced_value_shows_its_type(capsys):
    trace(body("print(s['image'], uniform())"), SAMPLE)
    assert capsys.readouterr().out == "<traced Image uint8[?,?,3]> <traced float>\n"


@pytest.mark.parametrize("mode", ["graph", "eager"])
@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        ("1 / 0", ak.TraceError, "ZeroDivisionError"),
        ("uniform(per='day')", ak.ConfigError, "per cannot be 'day'"),
        ("if coin_flip(): raise OSError('no')\nraise OSError('no')", ak.DataError, "OSError: no"),
    ],
)
def test_both_modes_name_the_step_and_the_line(text, kind, message, mode):
    with pytest.raises(kind, match=rf"step 'mine', <cell \d+>:[23]: {message}"):
        ak.Pipeline({"mine": body(text)}, mode=mode)(NUMBERS)


def test_the_original_error_is_the_cause():
    with pytest.raises(ak.TraceError) as caught:
        trace(body("if coin_flip(): s['c']"))
    assert isinstance(caught.value.__cause__, KeyError)


def test_a_value_that_leaves_its_branch_unseen():
    step = body(
        "if coin_flip():\n    hidden.put(s['a'] + 1)\ns['b'] = hidden.get() * 2", hidden=queue.Queue()
    )
    with pytest.raises(ak.TraceError) as caught:
        trace(step)
    message = " ".join(str(caught.value).split())
    assert ":3 hidden.put(s['a'] + 1) only where this is True: step 'step'" in message
    assert ":2 if coin_flip():" in message
    assert message.endswith(":4 s['b'] = hidden.get() * 2")


@pytest.mark.parametrize("mode", ["graph", "eager"])
def test_a_value_kept_from_another_trace(mode):
    kept = []
    trace(body("kept.append(s['a'] + 1)", kept=kept))
    for value in (kept[0], pickle.loads(pickle.dumps(kept[0]))):
        with pytest.raises(ak.TraceError, match=r"(?s)outside the trace.*kept.append.*used at <cell \d+>:2"):
            ak.Pipeline([body("s['a'] += value", value=value)], mode=mode)(NUMBERS)


def test_a_value_handed_to_another_thread():
    with ThreadPoolExecutor(1) as pool, pytest.raises(ak.TraceError, match="another thread"):
        trace(body("s['a'] = pool.submit(lambda: s['a'] + 1).result()", pool=pool))


def test_a_failed_trace_leaves_nothing_behind():
    log = []
    with pytest.raises(ak.TraceError):
        trace(body("log.append(s['a'])\nmisspelt", log=log))
    assert log == []
    assert tracing.current() is None


def test_two_threads_trace_at_once():
    meeting = threading.Barrier(2, timeout=30)

    def traced_text(count):
        meet = body("meeting.wait()", meeting=meeting)
        return str(
            ak.Pipeline({"meet": meet, "step": chain(marks(count, maybe)), "part": meet}).trace(NUMBERS)
        )

    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(traced_text, [5, 9]))
    assert together == [str(trace(chain(marks(count, maybe)))) for count in (5, 9)]


FROZEN = [
    "random.random()",
    "random.choice([1, 2])",
    "np.random.rand()",
    "np.random.default_rng().uniform()",
    "random.Random().random()",
    "generator.uniform()",
    "own.random()",
]


@pytest.fixture
def busy_thread():
    """Draws from the global generators whenever a step calls it, as a shuffling loader might."""
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int).result()
        draw = (random.random, np.random.rand)
        yield lambda: [pool.submit(function).result() for function in draw]


@both_ways
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("draw", FROZEN)
def test_a_draw_that_would_be_frozen(draw, has_source, threads, request):
    if threads == 2:
        request.getfixturevalue("busy_thread")
    names = {"random": random, "generator": np.random.default_rng(0), "own": random.Random(0)}
    with pytest.raises(ak.TraceError, match=r"<cell \d+>:3: .*same value.*ak.random"):
        trace(body(f"pass\ns['a'] = {draw}", has_source=has_source, **names))


@both_ways
def test_another_threads_draws_are_not_the_steps(busy_thread, has_source):
    agree(
        body("meanwhile()\ns['a'] = ak.random.uniform()", meanwhile=busy_thread, has_source=has_source),
        count=2,
    )


@both_ways
def test_a_constructor_may_draw(has_source):
    source = (
        "class Step:\n"
        "    def __init__(self): self.offset = np.random.default_rng(0).integers(1, 2)\n"
        "    def __call__(self, s): return {'a': s['a'] + self.offset}\n"
        "step = Step()"
    )
    assert agree(define(source, has_source=has_source), count=1) == [{"a": 6}]


def test_every_node_knows_its_line():
    graph = trace(define("def step(s):\n    c = coin_flip()\n    if c:\n        s['a'] += 1\n"
                         "    if s['b'] > 1:\n        raise OSError\n    return s"))  # fmt: skip
    lines = {(node.op, graph.origins[node].line) for node in graph.nodes if node.op != "input"}
    assert lines >= {("coin_flip", 2), ("select", 3), ("add", 4), ("select", 5), ("fail", 6)}


def test_a_frozen_draw_that_leads_to_a_raise_is_still_named():
    def step(sample):
        if np.random.rand() < 1:
            raise ValueError("unlucky")
        return sample

    with pytest.raises(ak.TraceError, match="draws from"):
        ak.Pipeline([step]).trace({"a": 1})
