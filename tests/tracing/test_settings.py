"""A change to what a step has read is noticed, and what it only keeps for itself is not."""

import argparse

import pytest

import augkit as ak
from augkit.graph.types import INT
from augkit.tracing import Settings, TraceContext
from tests.tracing.modes import define
from tests.tracing.test_errors import both_ways

SOURCE = """\
OFFSET = 1
class Inner:
    __slots__ = ('gain',)
    def __call__(self, s): return s['a'] * self.gain
def adding(n):
    def add(a): return a + n
    def set_n(new): nonlocal n; n = new
    return add, set_n
class Step:
    shift = 2
    def __init__(self):
        self.p, self.sizes, self.calls, self.log, self.unread = 0.5, [1, 2], 0, [], 0
        self.inner, self.options = Inner(), options
        self.inner.gain = 2
        self.add, self.set_n = adding(3)
    def __call__(self, s):
        self.calls += 1
        self.log.append(1)
        if coin_flip(self.p):
            s['a'] = self.add(self.inner(s)) + self.sizes[0] + self.shift + OFFSET + self.options.level
        return s
step = Step()
"""


def changed_by(statement, has_source):
    step, settings = define(SOURCE, has_source=has_source, options=argparse.Namespace(level=1)), Settings()
    with TraceContext(settings) as context:
        context.run_step("step", step, {"a": context.input("a", INT)})
    assert not settings.have_changed()
    exec(statement, step.__call__.__globals__)
    return settings.have_changed()


@both_ways
@pytest.mark.parametrize(
    "statement",
    [
        *("step.p = 1", "step.sizes[0] = 5", "step.inner.gain = 3", "step.inner = Inner()"),
        *("Step.shift = 3", "step.shift = 3", "OFFSET = 2", "options.level = 2"),
    ],
)
def test_a_change(statement, has_source):
    assert changed_by(statement, has_source)


def test_a_variable_of_a_closure():
    assert changed_by("step.set_n(4)", True)


@both_ways
@pytest.mark.parametrize(
    "statement",
    ["step.p = 1 / 2", "step.sizes = [1, 2]", "step.unread = 1", "step.calls = 9", "step.log.clear()"],
)
def test_no_change(statement, has_source):
    assert not changed_by(statement, has_source)


def test_a_change_takes_effect_in_the_next_batch():
    step = define(SOURCE, options=argparse.Namespace(level=1))
    pipeline, step.p = ak.Pipeline([step]), 0
    assert pipeline({"a": 5})["a"] == 5
    calls = step.calls
    assert pipeline({"a": 5})["a"] == 5 and step.calls == calls
    step.p = 1
    assert pipeline({"a": 5})["a"] == 18
