"""Pipelines on samples of plain numbers, which show what steps drew and in which order they ran."""

import augkit as ak


def column(steps, key="x", *, count=1000, epoch=0, **arguments):
    """One field of a batch whose samples start as x = 0."""
    pipeline = ak.Pipeline(steps, seed=0, **arguments)
    return pipeline.batch([{"x": 0.0}] * count, indices=range(count), epoch=epoch)[key]


def digit(value):
    """A step that appends a digit to x."""
    return lambda sample: {**sample, "x": sample["x"] * 10 + value}


def record(key):
    """A step that stores one draw."""
    return lambda sample: {**sample, key: ak.random.uniform()}
