"""The defaults of the last steps, and what they refuse when they are built."""

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from tests.pictures import scene


def test_defaults():
    image = scene()
    expected = (image / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    result = ak.Pipeline([A.normalize(), A.channels_first()])(image)
    np.testing.assert_allclose(result, expected.transpose(2, 0, 1), atol=2e-6)
    np.testing.assert_allclose(ak.Pipeline([A.to_dtype()])(image), image / 255, atol=1e-6)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"mean": (125.3, 123.0, 113.9), "std": (63.0, 62.1, 66.7)}, "Divide them by 255"),
        ({"mean": 0, "std": 255}, "max_value=1"),
        ({"mean": (0.5, 0.5)}, "mean has 2 values"),
        ({"std": (0.2, 0, 0.2)}, "std must be"),
    ],
)
def test_wrong_statistics_fail_when_the_step_is_built(parameters, message):
    with pytest.raises(ak.ConfigError, match=message):
        A.normalize(**parameters)


def test_a_colour_step_after_normalize_points_to_before():
    steps = {"normalize": A.normalize(), "color": A.color_jitter(p=0.5)}
    with pytest.raises(ak.TraceError, match="before"):
        ak.Pipeline(steps)(scene())
    assert ak.Pipeline(steps, before={"color": "normalize"})(scene()).dtype == np.float32
