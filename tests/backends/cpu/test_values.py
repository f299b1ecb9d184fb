"""Loads, stores, the basic point ops, the blur and the mean, against NumPy."""

import colorsys
from functools import partial
from itertools import product

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from augkit.plan import kernels
from augkit.plan.tables import Fault, FilterBorder, Sampler
from tests.backends.plans import Builder, packed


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
@pytest.mark.parametrize("channels", [1, 2, 3, 4, 7, 20])
def test_linear(channels, planar):
    rng = np.random.default_rng(channels)
    image = rng.integers(0, 65536, (70, 37, channels), dtype=np.uint16)
    scale, shift = rng.uniform(1e-5, 1e-4, channels), rng.uniform(-2, 0, channels)
    result = convert(
        image, "float32", lambda b: [b.op(kernels.LINEAR(low=-1, high=2, scales=scale, shifts=shift))], planar
    )
    np.testing.assert_allclose(result, (image * scale + shift).clip(-1, 2), atol=1e-6)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize(
    ("scale", "shift", "gamma"),
    [(-1, 255, None), ((1, 0, 1, 1), 0, None), (1.3, -9, 0.7), ((1, 2, 0.4, 3), 5, 2)],
)
def test_tabulated_bytes_are_the_floats_rounded(scale, shift, gamma, channels):
    image = np.random.default_rng(0).integers(0, 256, (70, 101, channels), dtype=np.uint8)
    linear = kernels.LINEAR(
        low=0, high=255, scales=np.resize(scale, channels), shifts=np.resize(shift, channels)
    )

    def ops(builder):
        curve = [builder.op(kernels.GAMMA(gamma=gamma), colors=channels, peak=255)] if gamma else []
        return [builder.op(linear), *curve]

    np.testing.assert_array_equal(
        convert(image, "uint8", ops), np.floor(convert(image, "float32", ops) + 0.5)
    )


@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize("turns", [0, 0.1, -0.16, 1 / 6, 0.2, 1 / 3, 0.5, -0.5, -0.41, 0.9, 7.25])
def test_hue(turns, channels):
    rng = np.random.default_rng(0)
    image = rng.integers(0, 256, (9, 37, channels), dtype=np.uint8)
    image[0] = rng.choice([0, 90, 255], (37, channels))  # with equal colours
    expected = image.astype(float)
    for pixel in expected.reshape(-1, channels):
        hue, saturation, value = colorsys.rgb_to_hsv(*pixel[:3])
        pixel[:3] = colorsys.hsv_to_rgb((hue + turns) % 1, saturation, value)
    result = convert(image, "float32", lambda b: [b.op(kernels.HUE(turns=turns), colors=3, peak=255)])
    np.testing.assert_allclose(result, expected, atol=1e-3)


@pytest.mark.parametrize("channels", [3, 4])
def test_mix(channels):
    rng = np.random.default_rng(0)
    image = rng.integers(0, 256, (9, 37, channels), dtype=np.uint8)
    for matrix in (rng.uniform(-0.5, 1, (3, 3)), np.tile([0.3, 0.6, 0.1], (3, 1))):
        expected = np.dstack([(image[..., :3] @ matrix.T).clip(0, 255), image[..., 3:]])
        result = convert(
            image, "float32", lambda b, m=matrix: [b.op(kernels.MIX(matrix=m.ravel()), colors=3, peak=255)]
        )
        np.testing.assert_allclose(result, expected, atol=1e-3)


@pytest.mark.parametrize("width", [101, 128])
def test_mixed_bytes_are_the_floats_rounded(width):
    rng = np.random.default_rng(0)
    image = rng.integers(0, 256, (70, width, 3), dtype=np.uint8)
    gray, shuffle = [0.299, 0.587, 0.114] * 3, np.eye(3)[[2, 0, 1]].ravel()
    for matrix in (rng.uniform(-0.5, 1, 9), gray, shuffle, *(rng.normal(size=9) * x for x in (1e3, 1e9))):

        def ops(builder, matrix=matrix):
            return [builder.op(kernels.MIX(matrix=matrix), colors=3, peak=255)]

        np.testing.assert_array_equal(
            convert(image, "uint8", ops), np.floor(convert(image, "float32", ops) + 0.5)
        )


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_erased_bytes_are_what_numpy_writes(channels):
    image = np.random.default_rng(0).integers(0, 256, (70, 501, channels), dtype=np.uint8)
    holes = [(3, 7, 40, 300, [9.5, -4, 300, 77]), (-5, 490, 20, 30, [1] * 4), (30, -9, 99, 20, [200] * 4)]
    holes += [(9, 9, 0, 9, [0] * 4), (9, 600, 9, 9, [0] * 4)]
    expected, effects = image.copy(), []
    for top, left, height, width, fills in holes:
        color = np.floor(np.clip(fills[:channels], 0, 255) + 0.5)
        expected[max(top, 0) : top + height, max(left, 0) : left + width] = color
        place = {"top": top, "left": left, "height": height, "width": width, "period_y": 0, "period_x": 0}
        paint = {"low": 0, "high": 255, "seed": 0, "std": 0, "filled": channels, "fills": fills[:channels]}
        effects.append(kernels.ERASE(**place, **paint))
    np.testing.assert_array_equal(convert(image, "uint8", lambda b: list(map(b.op, effects))), expected)


@pytest.mark.parametrize("radius", [0, 1, 4, 7, 11])
@pytest.mark.parametrize("size", [(1, 1), (2, 5), (2, 22), (7, 400), (30, 41)])
def test_blur(size, radius):
    image = np.random.default_rng(0).integers(0, 256, (*size, 3), dtype=np.uint8)
    image[:, 200:300] = 255  # the largest sums
    borders = [border for border in FilterBorder if border != FilterBorder.KEEP]
    for border, falloff in product(borders, (0.1, 0)):
        weights = np.exp(-falloff * np.arange(-radius, radius + 1) ** 2)
        expected = np.pad(image, [(radius, radius)] * 2 + [(0, 0)], border.name.lower())
        for axis in range(2):
            expected = sliding_window_view(expected, len(weights), axis) @ (weights / weights.sum())
        blur = kernels.BLUR(
            colors=3, border=border, radius=radius, falloff=falloff, amount=-1, threshold=0, low=0, high=255
        )
        for dtype, rounding in (("float32", 0), ("uint8", 0.5)):
            builder = Builder()
            source, target = builder.source(image), builder.output(image.shape, dtype)
            builder.add(blur.kernel.code, source, target, numbers=packed(blur))
            builder.run()
            np.testing.assert_allclose(builder.arrays[target], expected, atol=rounding + 1e-3)


@pytest.mark.parametrize("channels", [1, 3, 9])
@pytest.mark.parametrize("step", [0, 0.013, 0.4, 30])
def test_zooms(step, channels):
    image = np.random.default_rng(0).integers(0, 256, (9, 131, channels), dtype=np.uint8)
    expected = image.astype(float)
    for factor in 1 + step * np.arange(3):
        zoomed = image.astype(float)
        for axis, side in enumerate(image.shape[:2]):
            places = (np.arange(side) - (side - 1) / 2) / factor + (side - 1) / 2
            zoomed = np.apply_along_axis(partial(np.interp, places, np.arange(side)), axis, zoomed)
        expected += zoomed
    zoom = kernels.ZOOM(colors=channels, count=3, step=step)
    for given in (image, np.float32(image)):
        builder = Builder()
        source, target = builder.source(given), builder.output(image.shape, "float32")
        builder.add(zoom.kernel.code, source, target, numbers=packed(zoom))
        builder.run()
        np.testing.assert_allclose(builder.arrays[target], expected / 4, atol=1e-3)


def test_round():
    image = np.random.default_rng(0).uniform(-20, 300, (9, 11, 3)).astype(np.float32)
    result = convert(image, "float32", lambda b: [b.op(kernels.ROUND(), peak=255)])
    np.testing.assert_array_equal(result, np.floor(image.clip(0, 255) + 0.5))


def test_a_value_out_of_range_marks_only_its_job():
    builder = Builder()
    for last in (-4.5, 4, np.inf, np.nan):
        image = np.ones((5, 7, 3), np.float32)
        image[-1, -1, -1] = last
        source, target = builder.source(image), builder.output(image.shape, "float32")
        builder.add(Sampler.NEAREST, source, target, ops=[builder.op(kernels.CHECK_RANGE(low=-4, high=4))])
        builder.end_job()
    assert list(builder.run().jobs["fault"]) == [Fault.OUT_OF_RANGE, Fault.NONE] * 2


@pytest.mark.parametrize(("dtype", "width"), [("uint8", 41), ("uint8", 5), ("uint16", 41)])
def test_mean(dtype, width):
    image = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, (150, width, 3), dtype)
    builder = Builder()
    source, table, target = builder.source(image), builder.table(1), builder.output((1, 1, 1), "float32")
    builder.add(
        kernels.MEAN.code, source, table, numbers=packed(kernels.MEAN(factor=1, weights=[0.3, 0.6, 0.1]))
    )
    builder.add(Sampler.NEAREST, table, target)
    builder.run()
    assert builder.arrays[target].item() == pytest.approx((image @ [0.3, 0.6, 0.1]).mean(), rel=1e-6)
