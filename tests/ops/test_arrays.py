"""Operators and ops on traced values mean what Python and NumPy mean."""

import math

import numpy as np
import pytest

import augkit as ak
from augkit import ops

MODES = pytest.mark.parametrize("mode", ["graph", "eager"])
GRID = np.arange(24, dtype=np.float32).reshape(2, 3, 4) - 7


def run(function, mode, **values):
    fields = dict.fromkeys(values, ak.Value())
    return ak.Pipeline([lambda s: {"result": function(*s.values())}], fields=fields, mode=mode)(values)[
        "result"
    ]


@MODES
@pytest.mark.parametrize("a, b", [(7, 2), (-7, 2), (2.5, -1.5), (0, 3)])
def test_numbers(a, b, mode):
    def formulas(a, b):
        results = [
            a + b,
            a - b,
            a * b,
            a / b,
            a // b,
            a % b,
            -a,
            abs(a),
            a**2,
            2 - a,
            round(a),
            round(a / 3, 1),
        ]
        return [*results, math.floor(a), math.ceil(a), min(a, b), (a < b) | (a == b), (a >= b) & (a != 0)]

    assert run(formulas, mode, a=a, b=b).tolist() == formulas(a, b)


@MODES
@pytest.mark.parametrize(
    "function",
    [
        lambda x: x[1],
        lambda x: x[:, -1, ::2],
        lambda x: x[..., None, 1:],
        lambda x: x[x > 3],
        lambda x: x[:, [2, 0]],
        lambda x: x[[0, 1], :, [3, 0]],
        lambda x: x[0, :, [3, 0]],
        lambda x: x[:, : x.shape[1] - 1],
        lambda x: x.reshape(-1, 2) * 2 + 1,
        lambda x: x.sum(axis=(0, 2)),
        lambda x: x.max(axis=-1) - x.mean(),
        lambda x: (x > 0).any(axis=0) & ~(x[0] > 2),
        lambda x: abs(x).argmax(axis=1),
        lambda x: (x / 4).astype("int32"),
    ],
)
def test_arrays(function, mode):
    result, expected = run(function, mode, x=GRID), function(GRID)
    assert result.dtype == expected.dtype and np.array_equal(result, expected)


@MODES
def test_integer_pixels_saturate(mode):
    image = np.array([[0, 100, 200]], np.uint8)
    for step, expected in [
        (lambda x: x + 100, [100, 200, 255]),
        (lambda x: x - 150, [0, 0, 50]),
        (lambda x: x * 2, [0, 200, 255]),
        (lambda x: x + x, [0, 200, 255]),
        (lambda x: ops.cast(x * 1.499, "uint8"), [0, 150, 255]),
    ]:
        result = ak.Pipeline([step], mode=mode)(image)
        assert result.dtype == np.uint8 and result.tolist() == [expected]


@MODES
def test_a_branch_on_pixels(mode):
    def step(image):
        image = ops.crop(image, top=0, left=0, size=(2, 2))
        return ops.flip(image, vertical=True) if ops.mean(image) > 100 else image

    images = [np.uint8([[value] * 3, [0] * 3, [255] * 3]) for value in (250, 10, 255)]
    assert ak.Pipeline([step], mode=mode).batch(images)[:, 0, 0].tolist() == [0, 10, 0]


@MODES
def test_raw_numbers_become_points(mode):
    def step(s):
        points = ops.declare(ops.reshape(s["numbers"], (2, 2)), ak.Keypoints(), frame=s["image"])
        return ops.flip({"image": s["image"], "points": points}, horizontal=True)

    sample = {"image": np.zeros((4, 10), np.uint8), "numbers": np.float32([1, 2, 3, 4])}
    result = ak.Pipeline([step], fields={"numbers": ak.Value()}, mode=mode)(sample)
    assert result["points"].tolist() == [[9, 2], [7, 4]]


@MODES
def test_raw_boxes_under_their_name_are_boxes_again(mode):
    steps = [lambda s: {**s, "boxes": s["boxes"] + 1}, lambda s: ops.crop(s, top=0, left=0, size=4)]
    sample = {"image": np.zeros((9, 9), np.uint8), "boxes": [[1, 1, 5, 5], [3, 3, 6, 6]], "labels": [8, 9]}
    result = ak.Pipeline(steps, mode=mode)(sample)
    assert result["boxes"].tolist() == [[2, 2, 4, 4]] and result["labels"].tolist() == [8]


def test_ops_run_at_once_outside_a_pipeline():
    image = np.uint8([[1, 2, 3, 4]])
    result = ops.pad(ops.crop(image, top=0, left=2, size=(1, 2)), left=2)
    assert type(result) is np.ndarray and result.tolist() == [[0, 0, 3, 4]]
    sample = ops.flip(ops.pad({"image": image, "boxes": [[0, 0, 1, 1]]}, right=1), horizontal=True)
    assert sample["boxes"].tolist() == [[4, 0, 5, 1]]
    points = ops.declare([[3.5, 1.5]], ak.Keypoints(), frame=(4, 4))
    assert ops.flip(points, horizontal=True).tolist() == [[0.5, 1.5]]


@MODES
def test_require_fails_only_its_samples(mode):
    def step(s):
        ops.require(s["label"] < 10, "the label {} is too large", s["label"])
        return s

    pipeline = ak.Pipeline([step], mode=mode)
    assert pipeline({"label": 3}) == {"label": 3}
    with pytest.raises(ak.DataError, match=r"sample 1.*the label 12 is too large"):
        pipeline.batch([{"label": 3}, {"label": 12}])


@pytest.mark.parametrize("dtype", ["uint8", "int32"])
def test_class_share(dtype):
    mask = np.random.default_rng(0).choice([0, 3, 255], (9, 12)).repeat(25, 1).astype(dtype)
    window = mask[2:8, 7:290]
    counts = [(window == 0).sum(), (window == 3).sum()]
    pipeline = ak.Pipeline([lambda s: [ops.class_share(s["mask"], top=2, left=7, size=(6, 283), ignore=255)]])
    assert pipeline({"mask": mask})[0] == max(counts) / sum(counts)
    assert pipeline({"mask": np.full_like(mask, 255)})[0] == 1
