from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
import pytest

import augkit as ak
from augkit.parameters import Fill, Interpolation, Interval, Only, Positive, Share, Span
from augkit.steps.building import Size
from augkit.steps.validation import Range, conform


@dataclass(frozen=True)
class Ge:
    """Shaped like the marker of the annotated-types package."""

    ge: int


@pytest.mark.parametrize(
    ("annotation", "given", "expected"),
    [
        (float, 1, 1.0),
        (float, np.float32(0.5), 0.5),
        (int, 3.0, 3),
        (int, np.int64(3), 3),
        (Size, 7, (7, 7)),
        (Size, [7, 9], (7, 9)),
        (Size, np.array([7, 9]), (7, 9)),
        (Span[Share], 1, (1.0, 1.0)),
        (Interval[Positive], [1, 2], (1.0, 2.0)),
        (Fill, [1, 2, 3], (1.0, 2.0, 3.0)),
        (Only, "left", ("left",)),
        (Only, None, None),
        (Sequence[int], range(3), (0, 1, 2)),
        (list[float], (1,), [1.0]),
        (Mapping[str, float], {"a": 1}, {"a": 1.0}),
        (Literal[-1] | Annotated[int, Ge(1)], -1, -1),
        (Any, {"values": [1]}, {"values": [1]}),
    ],
)
def test_values_take_the_annotated_form(annotation, given, expected):
    assert repr(conform(given, annotation, "key")) == repr(expected)


@pytest.mark.parametrize(
    ("annotation", "given", "says"),
    [
        (float, "0.5", "a number, not '0.5'"),
        (float, True, "a number, not True"),
        (float, float("nan"), "a number, not nan"),
        (float, float("inf"), "a number, not inf"),
        (int, 2.5, "a whole number"),
        (bool, "no", "true or false"),
        (bool, 1, "true or false"),
        (Share, 1.01, "a number from 0 to 1"),
        (Positive, 0, "above 0"),
        (Annotated[float, Range(0, lt=1)], 1, "of at least 0 and below 1"),
        (Annotated[int, Ge(2)], 1, "of at least 2"),
        (Annotated[tuple[int, ...], Range(0)], [1, -1], "at least 0"),
        (Interval[float], [2, 1], "from low to high"),
        (Interval[float], [1, 2, 3], "a pair"),
        (Interval[float], 1, "a pair"),
        (Size, [3, 0], "at least 1"),
        (Size, "224", "a whole number"),
        (Interpolation, "bilnear", "Did you mean 'bilinear'?"),
        (Literal[1, 3], True, "one of 1, 3"),
        (Annotated[int, "Count the legs."], None, "not None. Count the legs."),
    ],
)
def test_wrong_values_name_the_key_and_what_is_allowed(annotation, given, says):
    with pytest.raises(ak.ConfigError, match=r"^some\.key must be ") as error:
        conform(given, annotation, "some.key")
    assert says in str(error.value)
