"""Runs of colour ops against NumPy, whichever way their block is separated and put together again."""

from itertools import permutations

import numpy as np
import pytest

from augkit.backends.cpu import table, task
from augkit.backends.cpu.driver import STREAM_FLOAT_BYTES
from augkit.plan import kernels
from augkit.plan.tables import Sampler
from tests.backends.plans import Builder, picture

MEAN, FACTOR = 90, 1.3
MATRIX = np.array([[1.2, -0.1, -0.1], [-0.3, 1.4, -0.1], [0.2, 0.1, 0.7]])
SCALES, SHIFTS = np.array([0.9, 1.1, 1.3]), np.array([-9, 4, 0])
# For each op: its effect, and what it does before it clips.
OPS = {
    "contrast": (kernels.CONTRAST(factor=FACTOR, weights=[0] * 3), lambda x: (x - MEAN) * FACTOR + MEAN),
    "mix": (kernels.MIX(matrix=MATRIX.ravel()), lambda x: x @ MATRIX.T),
    "hue": (kernels.HUE(turns=1 / 3), lambda x: np.roll(x, 1, axis=2)),
    "brighten": (kernels.LINEAR(scales=[1.2] * 3, shifts=[-3] * 3, low=0, high=255), lambda x: x * 1.2 - 3),
    "gains": (kernels.LINEAR(scales=SCALES, shifts=[0] * 3, low=0, high=255), lambda x: x * SCALES),
    "shifts": (kernels.LINEAR(scales=[1] * 3, shifts=SHIFTS, low=0, high=255), lambda x: x + SHIFTS),
}


def add_job(builder, image, names, size, output=(), **fields):
    """Returns the array that will hold the result."""
    source, mean = builder.source(image), builder.source(np.full((1, 1, 1), MEAN, np.float32))
    target = builder.output((*size, 3), "float32", **dict(output))
    builder.add(
        Sampler.NEAREST, source, target, ops=[builder.op(OPS[name][0], mean) for name in names], **fields
    )
    builder.end_job()
    return builder.arrays[target]


def by_numpy(image, names):
    values = image.astype(float)
    for name in names:
        values = OPS[name][1](values).clip(0, 255)
    return values


@pytest.mark.parametrize("size", [(1, 1), (3, 7), (70, 45)])
def test_any_three_ops_in_a_row(size):
    image, builder = picture(np.random.default_rng(0), (*size, 3), "uint8"), Builder()
    results = {names: add_job(builder, image, names, size) for names in permutations(OPS, 3)}
    builder.run()
    for names, result in results.items():
        np.testing.assert_allclose(result, by_numpy(image, names), atol=1e-3, err_msg=str(names))
    assert table.ADDRESSES[task.SAMPLE_SEPARATED]


@pytest.mark.parametrize(
    ("matrix", "pick"),
    [
        ([[1, 0, 0], [0, 1, 9]], lambda image: image[9:49]),
        ([[1, 0, 3], [0, 1, 2]], lambda image: image[2:42, 3:53]),
        ([[-1, 0, 60], [0, 1, 0]], lambda image: image[:, ::-1]),
        ([[0, 1, 0], [1, 0, 0]], lambda image: image.swapaxes(0, 1)),
        ([[3, 0, 0], [0, 3, 0]], lambda image: image[1::3, 1::3]),
    ],
)
def test_crops_flips_and_transpositions_are_separated_too(matrix, pick):
    image, builder, names = (
        picture(np.random.default_rng(1), (81, 60, 3), "uint8"),
        Builder(),
        ["contrast", "mix"],
    )
    result = add_job(builder, image, names, pick(image).shape[:2], matrix=[*matrix, [0, 0, 1]])
    builder.run()
    np.testing.assert_allclose(result, by_numpy(pick(image), names), atol=1e-3)


@pytest.mark.parametrize("names", [("mix", "gains"), ("contrast", "hue", "brighten", "shifts")])
def test_a_large_batch_is_streamed_from_separated_blocks(names):
    """Only the first job's rows are whole cache lines of interleaved pixels."""
    jobs = [(48, 48, {"skew": 0}), (48, 48, {"skew": 32}), (40, 40, {"skew": 0}), (48, 32, {"skew": 0})]
    jobs.append((48, 48, {"skew": 0, "planar": True}))
    height = 1 + STREAM_FLOAT_BYTES // (len(jobs) * 40 * 12)
    image, builder = picture(np.random.default_rng(2), (height, 48, 3), "uint8"), Builder()
    results = [
        add_job(builder, image, names, (height, width), output, region=(0, 0, shown, height))
        for width, shown, output in jobs
    ]
    builder.run()
    for (_, shown, _), result in zip(jobs, results, strict=True):
        np.testing.assert_allclose(result[:, :shown], by_numpy(image[:, :shown], names), atol=1e-3)
        assert np.isnan(result[:, shown:]).all()
    assert table.ADDRESSES[task.STREAM_SEPARATED]
