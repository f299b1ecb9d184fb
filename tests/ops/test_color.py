"""The colour primitives, against Pillow, OpenCV and the standard library."""

import colorsys
from functools import partial

import cv2
import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps

import augkit as ak
from tests.pictures import DTYPES, as_dtype, distance, levels, pictures, scene  # noqa: F401

ops = ak.ops
# ruff: noqa: F811


def pillow(function, image, *arguments):
    return np.array(function(Image.fromarray(image), *arguments))


@pytest.mark.parametrize("factor", [0, 0.4, 1, 1.9])
@pytest.mark.parametrize(
    ("ours", "theirs", "tolerance"),
    [
        (lambda x, factor: ops.scale_colors(x, scale=factor), ImageEnhance.Brightness, 1),
        (ops.adjust_contrast, ImageEnhance.Contrast, 1),
        (ops.adjust_saturation, ImageEnhance.Color, 1),
    ],
    ids=["brightness", "contrast", "saturation"],
)
def test_enhancers_match_pillow(pictures, ours, theirs, tolerance, factor):
    for image in pictures:
        expected = pillow(lambda x: theirs(x).enhance(factor), image)
        assert distance(ours(image, factor=factor), expected) <= tolerance


def test_curves_on_whole_levels_equal_pillow(pictures):
    for image in pictures:
        assert distance(ops.scale_colors(image, scale=-1, shift=1), pillow(ImageOps.invert, image)) == 0
        assert distance(ops.equalize(image), pillow(ImageOps.equalize, image)) == 0
        assert distance(ops.autocontrast(image), pillow(ImageOps.autocontrast, image)) <= 1
        for bits in (1, 4, 7, 8):
            assert distance(ops.posterize(image, bits=bits), pillow(ImageOps.posterize, image, bits)) == 0
        assert not ops.posterize(image, bits=0).any()


def test_every_threshold_is_exact():
    ramp = np.arange(256, dtype=np.uint8).reshape(16, 16)
    for level in range(257):
        assert (
            distance(ops.solarize(ramp, threshold=level / 255), pillow(ImageOps.solarize, ramp, level)) == 0
        )
    added = ops.solarize_add(ramp, amount=200 / 255, threshold=128 / 255)
    np.testing.assert_array_equal(added, np.where(ramp < 128, np.minimum(ramp + 200.0, 255), ramp))


def through_hsv(image, change):
    pixels = [
        colorsys.hsv_to_rgb(*change(*colorsys.rgb_to_hsv(*pixel))) for pixel in image.reshape(-1, 3) / 255
    ]
    return np.float32(pixels).reshape(image.shape)


def sample_of(image):
    return image[:: len(image) // 20 + 1, ::3]


@pytest.mark.parametrize("turns", [0, 0.1, 1 / 6, -0.25, 0.5, -0.5, 7.3])
def test_hue_matches_colorsys(pictures, turns):
    for image in map(sample_of, pictures):
        expected = through_hsv(image, lambda h, s, v: ((h + turns) % 1, s, v))
        assert distance(ops.adjust_hue(image, turns=turns), expected) <= 0.501


def test_hsv_matches_colorsys(pictures):
    def change(h, s, v):
        return (h * 1.1 - 0.3) % 1, s and np.clip(s * 1.5 - 0.1, 0, 1), np.clip(v * 0.8 + 0.3, 0, 1)

    for image in map(sample_of, pictures):
        result = ops.adjust_hsv(image, scale=(1.1, 1.5, 0.8), shift=(-0.3, -0.1, 0.3))
        assert distance(result, through_hsv(image, change)) <= 0.501


@pytest.mark.parametrize("gamma", [0.05, 0.45, 1, 2.2, 30])
def test_gamma_is_accurate_to_sixteen_bits(gamma):
    ramp = np.arange(65536, dtype=np.uint16).reshape(256, 256)
    error = ops.adjust_gamma(ramp, gamma=gamma) - 65535 * (ramp / 65535) ** gamma
    assert np.abs(error).max() <= max(1, gamma / 8)


def test_tone_curve_is_a_bezier_curve_per_channel():
    image, low, high = scene(channels=13, dtype="float32"), np.linspace(0, 0.6, 13), np.linspace(1, 0.5, 13)
    expected = 3 * (1 - image) ** 2 * image * low + 3 * (1 - image) * image**2 * high + image**3
    np.testing.assert_allclose(ops.tone_curve(image, low=low, high=high), expected, atol=1e-5)


def test_mixing_and_permuting():
    image, matrix = scene(), np.array([[0.4, 0.8, 0.2], [0.3, 0.7, -0.6], [0, 0.5, 0.1]])
    assert np.abs(ops.mix_colors(image, matrix=matrix) - np.clip(image @ matrix.T, 0, 255)).max() <= 0.501
    np.testing.assert_array_equal(ops.permute_colors(image, order=[2, 0, 1]), image[..., [2, 0, 1]])
    many, order = scene(channels=5), [4, 2, 0, 1, 3]
    np.testing.assert_array_equal(ops.permute_colors(many, order=order), many[..., order])


def test_grayscale_matches_pillow(pictures):
    for image in pictures:
        gray = ops.grayscale(image)
        assert (gray == gray[..., :1]).all()
        assert distance(gray[..., 0], pillow(Image.Image.convert, image, "L")) <= 1
        np.testing.assert_array_equal(ops.grayscale(image, channels=1), gray[..., :1])
        np.testing.assert_array_equal(ops.grayscale(gray[..., 0], channels=3), gray)


@pytest.mark.parametrize(("size", "grid"), [((240, 320), (8, 8)), ((203, 300), (4, 7)), ((31, 45), (1, 1))])
@pytest.mark.parametrize("limit", [1, 3.5, 40])
def test_clahe_matches_opencv_on_gray(size, grid, limit):
    gray = scene(*size, 1)[..., 0]
    expected = cv2.createCLAHE(limit, grid[::-1]).apply(gray)
    assert distance(ops.clahe(gray, clip_limit=limit, grid=grid), expected) <= 1


def test_clahe_moves_the_colours_with_the_luma():
    gray = scene(64, 96, 1) // 2 + 60
    tint = np.int16([8, -2, -11])  # its luma is 0
    result = ops.clahe((gray + tint).astype(np.uint8), clip_limit=2, grid=2)
    expected = np.clip(cv2.createCLAHE(2, (2, 2)).apply(gray)[..., None] + tint, 0, 255)
    assert np.abs(result - expected).max() <= 1


def test_blend_matches_pillow_and_pairs_images_by_name():
    first, second = scene(), scene(seed=1)
    for weight in (0, 0.3, 1, 2.5):
        expected = pillow(Image.blend, first, Image.fromarray(second), weight)
        assert distance(ops.blend(first, second, weight=weight), expected) <= 1
    mixed = ops.blend({"image": first, "label": 1}, {"label": 2, "image": second}, weight=1)
    assert mixed["label"] == 1 and distance(mixed["image"], second) == 0
    for other in (second[1:], second[..., :1], as_dtype(second, "uint16")):
        with pytest.raises(ak.AugkitError, match="two images of one"):
            ops.blend(first, other, weight=0.5)


def test_blend_checks_sizes_that_only_the_samples_tell():
    fields = {"image": ak.Image(), "other": ak.Image()}
    pipeline = ak.Pipeline([lambda x: ops.blend(x["image"], x["other"], weight=1)], fields=fields)
    assert distance(pipeline({"image": scene(), "other": scene(seed=1)}), scene(seed=1)) == 0
    with pytest.raises(ak.DataError, match="size"):
        pipeline({"image": scene(), "other": scene(9, 9)})


ANY_CHANNELS = {
    "scale": partial(ops.scale_colors, scale=1.3, shift=-0.1),
    "gamma": partial(ops.adjust_gamma, gamma=0.6),
    "curve": partial(ops.tone_curve, low=0.1, high=0.9),
    "solarize": partial(ops.solarize, threshold=0.41),
    "solarize_add": partial(ops.solarize_add, amount=0.2),
    "autocontrast": ops.autocontrast,
    "equalize": ops.equalize,
    "posterize": partial(ops.posterize, bits=3),
}
RGB_OR_GRAY = {
    "saturation": partial(ops.adjust_saturation, factor=1.6),
    "hue": partial(ops.adjust_hue, turns=0.2),
    "hsv": partial(ops.adjust_hsv, scale=(1.2, 0.7, 1.1)),
    "gray": ops.grayscale,
    "clahe": partial(ops.clahe, clip_limit=3, grid=2),
}
RGB_ONLY = {
    "shift": partial(ops.scale_colors, shift=(0.1, 0, -0.2)),
    "mix": partial(ops.mix_colors, matrix=[[0.5, 0.4, 0], [0, 1, 0.1], [0.9, 0, 0.2]]),
    "permute": partial(ops.permute_colors, order=(1, 2, 0)),
}
EVERY = ANY_CHANNELS | RGB_OR_GRAY | RGB_ONLY | {"contrast": partial(ops.adjust_contrast, factor=1.5)}


def in_pipeline(step, image, color):
    return ak.Pipeline([step], fields={"image": ak.Image(color)})({"image": image})["image"]


@pytest.mark.parametrize("name", EVERY)
def test_dtype_channel_order_and_alpha_change_nothing_else(name):
    op, rgba = EVERY[name], scene(channels=4)
    image = rgba[..., :3]
    expected = op(image)
    assert distance(expected, image) > 10
    for dtype in DTYPES[1:]:
        result = op(as_dtype(image, dtype))
        assert result.dtype == dtype and distance(result, expected) <= 1
    assert distance(in_pipeline(op, image[..., ::-1], "bgr")[..., ::-1], expected) <= 1
    np.testing.assert_array_equal(op(rgba), np.dstack([expected, rgba[..., 3]]))


@pytest.mark.parametrize("name", ANY_CHANNELS)
def test_channels_are_independent(name):
    op, image = ANY_CHANNELS[name], scene(channels=13)
    expected = np.dstack([op(image[..., channel]) for channel in range(13)])
    np.testing.assert_array_equal(op(image), expected)
    gray_and_alpha = in_pipeline(op, image[..., :2], "unchanged")
    np.testing.assert_array_equal(gray_and_alpha, np.dstack([expected[..., 0], image[..., 1]]))


def test_contrast_of_many_channels_is_about_their_mean():
    image = scene(channels=13, dtype="float32")
    np.testing.assert_allclose(ops.adjust_contrast(image, factor=0.5), (image + image.mean()) / 2, atol=1e-5)


@pytest.mark.parametrize("name", ["saturation", "hue", "gray"])
def test_one_channel_has_no_hue_or_saturation_to_change(name):
    gray = scene(channels=1)
    np.testing.assert_array_equal(EVERY[name](gray), gray)


@pytest.mark.parametrize("name", [*RGB_OR_GRAY, "shift", "mix"])
def test_steps_that_need_rgb_say_so(name):
    for channels in (2, 13, 1) if name in RGB_ONLY else (2, 13):
        with pytest.raises(ak.AugkitError, match="RGB"):
            EVERY[name](scene(channels=channels))


@pytest.mark.parametrize("name", EVERY)
def test_other_units_are_refused(name):
    with pytest.raises(ak.DataError, match="0 to 1"):
        EVERY[name](levels(scene()).astype(np.float32))
    steps = [partial(ops.normalize, mean=0.5, std=0.5), EVERY[name]]
    with pytest.raises(ak.TraceError, match=r"already normalized.*before"):
        ak.Pipeline(steps)(scene())


def test_fused_steps_keep_their_clamps_and_round_before_a_threshold():
    image = scene()
    steps = [partial(ops.scale_colors, scale=2), partial(ops.scale_colors, scale=0.25)]
    assert ak.Pipeline(steps)(image).max() == 64
    for cut in (EVERY["solarize"], EVERY["posterize"], EVERY["equalize"]):
        halve = partial(ops.scale_colors, scale=0.5, shift=0.2)
        np.testing.assert_array_equal(ak.Pipeline([halve, cut])(image), cut(halve(image)))


def test_only_names_the_images_to_change():
    image, fields = scene(), {"left": ak.Image(), "right": ak.Image()}
    sample = {"left": image, "right": image, "mask": image[..., 0], "depth": image[..., 1]}
    result = ak.Pipeline([partial(ops.scale_colors, scale=-1, shift=1, only=["right"])], fields=fields)(
        sample
    )
    for key, value in (sample | {"right": 255 - image}).items():
        np.testing.assert_array_equal(result[key], value)
    with pytest.raises(ak.AugkitError, match="right"):
        ak.Pipeline([partial(ops.equalize, only=["rihgt"])], fields=fields)(sample)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda x: ops.adjust_gamma(x, gamma=ak.random.uniform(-2, -1)), "gamma must be above 0"),
        (lambda x: ops.posterize(x, bits=ak.random.integers(20, 30)), "bits must be from 0 to 16"),
        (lambda x: ops.solarize(x, threshold=128), "divide it by 255"),
        (lambda x: ops.permute_colors(x, order=[0, 1, 3]), "does not exist"),
        (lambda x: ops.permute_colors(x, order=[1, 0]), "2 indices"),
        (lambda x: ops.scale_colors(x, scale=[1, 2], shift=[0, 0, 0]), "same length"),
        (lambda x: ops.mix_colors(x, matrix=np.eye(2)), "three values"),
        (lambda x: ops.clahe(x, clip_limit=2, grid=0), "grid"),
        (lambda x: ops.clahe(x, clip_limit=2, grid=ak.random.integers(2, 4)), "cannot be drawn"),
        (lambda x: ops.blend(x.astype("int32"), x, weight=0.5), "raw numbers"),
    ],
)
def test_bad_arguments_are_named(step, message):
    with pytest.raises(ak.AugkitError, match=message):
        ak.Pipeline([step])(scene())
