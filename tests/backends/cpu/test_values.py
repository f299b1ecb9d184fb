"""Loads, stores, the basic point ops and the mean, against NumPy."""

import numpy as np
import pytest

from augkit.backends.plan import Fault, PointOp, Sampler
from tests.backends.plans import Builder


def convert(image, dtype, ops=lambda builder: (), planar=False):
    builder = Builder()
    source, target = builder.source(image), builder.output(image.shape, dtype, planar)
    builder.add(Sampler.NEAREST, source, target, ops=ops(builder))
    builder.run()
    return builder.arrays[target]


@pytest.mark.parametrize("dtype", ["uint8", "uint16"])
@pytest.mark.parametrize("width", [1, 9, 45])
def test_integer_stores_round_half_up_and_saturate(dtype, width):
    special = [0.5, 1.5, 2.5, 2.49, -0.6, 255.5, 65535.5, 1e20, -1e20, np.inf, -np.inf, np.nan]
    image = np.resize(np.float32(special), (13, width, 1))
    expected = np.floor(np.nan_to_num(image.astype(float)).clip(0, np.iinfo(dtype).max) + 0.5)
    np.testing.assert_array_equal(convert(image, dtype), expected)


def test_every_float16_loads_exactly():
    image = np.arange(65536, dtype=np.uint16).view(np.float16).reshape(256, 256, 1)
    np.testing.assert_array_equal(convert(image, "float32"), image.astype(np.float32))


def test_float16_stores_round_as_numpy_does():
    halves = np.arange(0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = (halves[1:] + halves[:-1]) / 2
    extremes = np.float32([65519, 65520, 1e30, np.inf, np.nan, 1e-30])
    values = np.concatenate([halves, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), extremes])
    image = np.stack([values, -values])[..., None]
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(convert(image, "float16"), image.astype(np.float16))


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 7])
def test_linear(channels, planar):
    rng = np.random.default_rng(channels)
    image = rng.integers(0, 65536, (70, 37, channels), dtype=np.uint16)
    scale, shift = rng.uniform(1e-5, 1e-4, channels), rng.uniform(-2, 0, channels)
    result = convert(image, "float32", lambda b: [b.op(PointOp.LINEAR, [-1, 2, *scale, *shift])], planar)
    np.testing.assert_allclose(result, (image * scale + shift).clip(-1, 2), atol=1e-6)


def test_round():
    image = np.random.default_rng(0).uniform(-20, 300, (9, 11, 3)).astype(np.float32)
    result = convert(image, "float32", lambda b: [b.op(PointOp.ROUND, peak=255)])
    np.testing.assert_array_equal(result, np.floor(image.clip(0, 255) + 0.5))


def test_a_value_out_of_range_marks_only_its_job():
    builder = Builder()
    for last in (-4.5, 4, np.inf, np.nan):
        image = np.ones((5, 7, 3), np.float32)
        image[-1, -1, -1] = last
        source, target = builder.source(image), builder.output(image.shape, "float32")
        builder.add(Sampler.NEAREST, source, target, ops=[builder.op(PointOp.CHECK_RANGE, [4])])
        builder.end_job()
    assert list(builder.run().jobs["fault"]) == [Fault.OUT_OF_RANGE, Fault.NONE] * 2


def test_mean():
    image = np.random.default_rng(0).integers(0, 256, (150, 41, 3), dtype=np.uint8)
    builder = Builder()
    source, table, target = builder.source(image), builder.table(1), builder.output((1, 1, 1), "float32")
    builder.add(Sampler.MEAN, source, table, numbers=[0.3, 0.6, 0.1])
    builder.add(Sampler.NEAREST, table, target)
    builder.run()
    assert builder.arrays[target].item() == pytest.approx((image @ [0.3, 0.6, 0.1]).mean(), rel=1e-6)
