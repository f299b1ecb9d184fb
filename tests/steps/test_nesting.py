"""Containers within containers."""

import sys

import pytest

import augkit as ak
from augkit import augmentations as A
from augkit.steps.nesting import MAX_DEPTH
from tests.tracing.modes import NUMBERS, agree, marks


def nested(depth):
    step, *others = marks(depth + 1)
    for other in others:
        step = A.sequence(steps=[other, step], p=0.98)
    return step


def test_the_deepest_nesting_works_and_leaves_pythons_limit_as_it_was():
    limit = sys.getrecursionlimit()
    assert len(set(map(str, agree(nested(MAX_DEPTH), count=8)))) > 1
    assert sys.getrecursionlimit() == limit
    assert str(ak.Pipeline([nested(MAX_DEPTH)]).trace(NUMBERS)).count("coin_flip") == MAX_DEPTH


def test_deeper_nesting_is_refused():
    limit = sys.getrecursionlimit()
    with pytest.raises(ak.TraceError, match=f"nested over {MAX_DEPTH} deep"):
        ak.Pipeline([nested(MAX_DEPTH + 1)]).trace(NUMBERS)
    assert sys.getrecursionlimit() == limit
