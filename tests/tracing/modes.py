"""Run steps in graph mode and in eager mode, which is the oracle."""

import collections
import contextlib
import dataclasses
import functools
import itertools
import linecache
import math
import re
import types

import numpy as np

import augkit as ak
from augkit.ops.draws import coin_flip, integers, permutation, uniform

NUMBERS = {"a": 5, "b": 2}
IMAGE = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)

_cells = itertools.count()


def outcome(pipeline, sample, index):
    """The sample as plain Python values, or the user's own words in the error that it fails with."""
    try:
        return {key: np.asarray(value).tolist() for key, value in pipeline(sample, index=index).items()}
    except ak.DataError as error:
        return re.search(r"\w+Error(: [\w =]*\w)?|switch got the index -?\d+", error.reason)[0]


def agree(step, sample=NUMBERS, count=40):
    """Check that both modes give the same for `count` indices, and return what they give."""
    steps = step if isinstance(step, dict) else {"step": step}
    graph, eager = (ak.Pipeline(steps, seed=1, mode=mode) for mode in ("graph", "eager"))
    outcomes = [outcome(graph, sample, index) for index in range(count)]
    assert outcomes == [outcome(eager, sample, index) for index in range(count)]
    return outcomes


def trace(step, sample=NUMBERS):
    return ak.Pipeline({"step": step}).trace(sample)


def define(source, *, has_source=True, **names):
    """The function `step` of some text. With source, it is in linecache, as a notebook's cell would be."""
    name = f"<cell {next(_cells)}>"
    if has_source:
        linecache.cache[name] = (len(source), None, source.splitlines(True), name)
    scope = {
        module.__name__: module for module in (collections, contextlib, dataclasses, functools, math, types)
    }
    scope |= {
        f.__name__: f for f in (coin_flip, integers, permutation, uniform, maybe, maybe_raise, marks, mark)
    }
    scope |= {"ak": ak, "np": np, **names}
    exec(compile(source, name, "exec"), scope)
    return scope["step"]


def body(text, **options):
    """A step whose sample is `s`. The text starts on line 2."""
    lines = "".join(f"    {line}\n" for line in text.split("\n"))
    return define(f"def step(s):\n{lines}    return s\n", **options)


def mark(s, tag):
    """Leaves a trace that depends on the order of the marks."""
    return {**s, "a": (s["a"] * 31 + tag) % 100_003}


def maybe(s, tag):
    if coin_flip():
        for key in "ab":
            s[key] = (s[key] * 31 + tag) % 100_003
    return s


def maybe_copy(s, tag):
    if coin_flip():
        return mark(s, tag)
    return s


def maybe_raise(s, tag, chance=0.3):
    if coin_flip():
        if coin_flip(chance):
            raise ValueError(f"tag {tag}")
        s["a"] += tag
    return s


def marks(count, function=mark):
    return [functools.partial(function, tag=tag) for tag in range(1, count + 1)]


def chain(functions):
    return functools.reduce(lambda f, g: lambda x: f(g(x)), functions)
