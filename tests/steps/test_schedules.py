import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from augkit.parameters import Interval, Share
from tests.steps.draws import column, digit

pytestmark = pytest.mark.usefixtures("registry")


@pytest.fixture
def show():
    @ak.augmentation
    def show(sample, *, share: Share = 0, whole: int = 0, pair: Interval[float] = (0, 0), untyped=0):
        return {"x": share + whole + pair[1] - pair[0] + untyped}

    return show


def over_epochs(step, count, **arguments):
    pipeline = ak.Pipeline([step], **arguments)
    return [float(pipeline({"x": 0.0}, epoch=epoch)["x"]) for epoch in range(count)]


@pytest.mark.parametrize("mode", ["graph", "eager"])
def test_linear_schedules_interpolate(show, mode):
    step = show(share=ak.schedule(epochs=[1, 4, -2], values=[0, 1, 0.5], kind="linear"))
    expected = np.interp(range(11), [1, 4, 8], [0, 1, 0.5])
    np.testing.assert_allclose(over_epochs(step, 11, epochs=10, mode=mode), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({"share": {"epochs": [0, -2], "values": [1, 0]}}, [1, 1, 1, 0, 0]),
        ({"share": {"epochs": [0, -10], "values": [1, 0]}}, [0, 0, 0, 0, 0]),
        ({"whole": {"epochs": [0, 3], "values": [0, 2], "kind": "linear"}}, [0, 1, 1, 2, 2]),
        ({"untyped": {"epochs": [0, 4], "values": [0, 2], "kind": "linear"}}, [0, 0.5, 1, 1.5, 2]),
        ({"pair": {"epochs": [0, 2], "values": [[0, 1], [1, 4]]}}, [1, 1, 3, 3, 3]),
        ({"pair": [0, {"epochs": [0, 2], "values": [1, 4]}]}, [1, 1, 4, 4, 4]),
    ],
)
def test_mappings_are_schedules(show, parameters, expected):
    assert over_epochs(show(**parameters), 5, epochs=5) == expected


def test_p_and_weights_follow_the_epoch():
    closing = ak.schedule(epochs=[0, 3], values=[1, 0])
    opening = ak.schedule(epochs=[0, 3], values=[0, 1])
    steps = [
        A.sequence(steps=[digit(1)], p=closing),
        A.one_of(steps=[digit(2), digit(3)], weights=[closing, opening]),
    ]
    assert set(column(steps, epoch=2)) == {12}
    assert set(column(steps, epoch=3)) == {3}


@pytest.mark.parametrize(
    ("share", "message"),
    [
        ({"epochs": [0, 1], "values": [0, 2]}, r"share\.values\.1 must be a number from 0 to 1"),
        ({"epochs": [0, 1], "values": [0]}, "share: a schedule needs one value for each"),
        ({"epochs": [2, 1], "values": [0, 1]}, "must rise"),
        ({"epochs": [0.5], "values": [0]}, "whole numbers"),
        ({"epochs": [0], "values": ["a"]}, "must be numbers"),
        ({"epoch": [0], "values": [0]}, r"Did you mean 'epochs'\?"),
        ({"epochs": [0], "values": [0], "kind": "liner"}, r"Did you mean 'linear'\?"),
    ],
)
def test_wrong_schedules(show, share, message):
    with pytest.raises(ak.ConfigError, match=message):
        show(share=share)


def test_counting_back_needs_the_pipelines_epochs(show):
    step = A.sequence(steps=[show(share=ak.schedule(epochs=[0, 8, -5], values=[1, 0, 1]))])
    with pytest.raises(
        ak.ConfigError, match=r"steps\.sequence\.steps\.show\.share: .* set the Pipeline's epochs"
    ):
        ak.Pipeline([step])
    with pytest.raises(ak.ConfigError, match=r"in a run of 10, \[0, 8, -5\] are \[0, 8, 5\]"):
        ak.Pipeline([step], epochs=10)
