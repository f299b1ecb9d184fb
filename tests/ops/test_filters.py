"""The filter primitives, against OpenCV, Pillow and NumPy."""

import io
from functools import partial

import cv2
import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from PIL import Image, ImageEnhance, ImageFilter

import augkit as ak
from tests.pictures import DTYPES, as_dtype, distance, levels, photos, pictures, scene  # noqa: F401

ops = ak.ops
# ruff: noqa: F811

BORDERS = {
    "reflect": cv2.BORDER_REFLECT_101,
    "symmetric": cv2.BORDER_REFLECT,
    "edge": cv2.BORDER_REPLICATE,
    "constant": cv2.BORDER_CONSTANT,
}
ROUNDING = 0.501


def filtered(image, kernel, border="reflect"):
    """In float32, with white at 1."""
    result = cv2.filter2D(as_dtype(image, "float32"), -1, np.float32(kernel), borderType=BORDERS[border])
    return result.clip(0, 1)


def bell(size, sigma):
    line = cv2.getGaussianKernel(size, sigma)
    return line @ line.T


@pytest.mark.parametrize("border", BORDERS)
def test_blurs_match_opencv(pictures, border):
    for image in pictures:
        for size, sigma in [(3, 0.8), (7, 3), (23, 0.1), (23, 2)]:
            result = ops.gaussian_blur(image, sigma=sigma, kernel_size=size, border=border)
            assert distance(result, filtered(image, bell(size, sigma), border)) <= 0.52
        for size in (1, 5):
            expected = filtered(image, np.full((size, size), size**-2), border)
            assert distance(ops.box_blur(image, kernel_size=size, border=border), expected) <= ROUNDING


def test_a_gaussian_needs_no_kernel_size():
    image = scene()
    assert distance(ops.gaussian_blur(image, sigma=9), filtered(image, bell(121, 9))) <= 0.52
    assert distance(ops.gaussian_blur(image, sigma=0), image) == 0


def test_gaussian_blur_is_near_pillow(data):
    for image in photos(data, 3):
        for radius in (0.5, 1, 2):
            expected = np.array(Image.fromarray(image).filter(ImageFilter.GaussianBlur(radius)))
            result = ops.gaussian_blur(image, sigma=radius, border="edge")
            assert np.abs(levels(result) - expected).mean() <= 0.7


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("shape", [(1, 1), (3, 3), (4, 7), (9, 2)])
def test_convolve_matches_opencv(pictures, shape, border):
    rng = np.random.default_rng(0)
    kernel = rng.normal(1, 2, shape) * (rng.random(shape) < 0.7) / np.prod(shape)
    for image in pictures:
        result = ops.convolve(image, kernel=kernel, border=border)
        assert distance(result, filtered(image, kernel, border)) <= ROUNDING


@pytest.mark.parametrize("size", [1, 3, 5, 7, 15])
def test_median_equals_opencv(pictures, size):
    for image in pictures:
        assert distance(ops.median_blur(image, kernel_size=size), cv2.medianBlur(image, size)) == 0


@pytest.mark.parametrize("size", [3, 7])
def test_median_of_any_values(size):
    rng = np.random.default_rng(0)
    for image in (
        rng.normal(0, 9, (12, 41, 5)).astype(np.float32),
        rng.integers(0, 65536, (12, 41, 5), np.uint16),
    ):
        padded = np.pad(image, [(size // 2,) * 2] * 2 + [(0, 0)], "edge")
        expected = np.median(sliding_window_view(padded, (size, size), (0, 1)), (3, 4))
        np.testing.assert_array_equal(ops.median_blur(image, kernel_size=size), expected)


@pytest.mark.parametrize("factor", [0, 0.3, 1, 1.9])
def test_sharpness_matches_pillow(pictures, factor):
    for image in pictures:
        expected = np.array(ImageEnhance.Sharpness(Image.fromarray(image)).enhance(factor))
        assert distance(ops.adjust_sharpness(image, factor=factor), expected) <= 1


def test_unsharp_mask_adds_the_detail_above_its_threshold():
    image = scene(dtype="float32")
    detail = image - filtered(scene(), bell(5, 1.5), "edge")
    expected = np.where(np.abs(detail) >= 0.05, np.clip(image + 3 * detail, 0, 1), image)
    result = ops.unsharp_mask(image, sigma=1.5, kernel_size=5, amount=3, threshold=0.05)
    clear = np.abs(np.abs(detail) - 0.05) > 1e-5
    np.testing.assert_allclose(result[clear], expected[clear], atol=1e-5)


@pytest.mark.parametrize("quality", [5, 75])
def test_jpeg_equals_opencv(pictures, quality):
    for image in pictures:
        for plain in (image, image[..., 0]):
            reverse = (lambda x: x[..., ::-1]) if plain.ndim == 3 else (lambda x: x)
            file = cv2.imencode(".jpg", reverse(plain), [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
            expected = np.array(Image.open(io.BytesIO(file)))
            assert distance(ops.jpeg(plain, quality=quality), expected) == 0


LINEAR = {
    "gaussian": partial(ops.gaussian_blur, sigma=1.2),
    "box": partial(ops.box_blur, kernel_size=3),
    "median": partial(ops.median_blur, kernel_size=5),
    "convolve": partial(ops.convolve, kernel=[[0.5, 0, 0], [0, 0.2, 0.3]]),
}
CLIPPED = {
    "sharpness": partial(ops.adjust_sharpness, factor=3),
    "unsharp": partial(ops.unsharp_mask, sigma=1, amount=1),
    "jpeg": partial(ops.jpeg, quality=20),
}


@pytest.mark.parametrize("name", LINEAR | CLIPPED)
def test_dtype_channel_order_and_alpha_change_nothing_else(name):
    op, rgba = (LINEAR | CLIPPED)[name], scene(channels=4)
    image = rgba[..., :3]
    expected = op(image)
    for dtype in DTYPES[1:]:
        result = op(as_dtype(image, dtype))
        assert result.dtype == dtype and distance(result, expected) <= 0.51
    assert distance(op(rgba), np.dstack([expected, rgba[..., 3]])) <= 1
    bgr = ak.Pipeline([op], fields={"image": ak.Image("bgr")})({"image": image[..., ::-1]})["image"]
    np.testing.assert_array_equal(bgr[..., ::-1], expected)


@pytest.mark.parametrize("name", LINEAR)
def test_blurs_take_any_channels_and_commute_with_normalize(name):
    op, image = LINEAR[name], scene(channels=13, dtype="float32")
    expected = np.dstack([op(image[..., channel]) for channel in range(13)])
    result = ak.Pipeline([partial(ops.normalize, mean=0.5, std=0.1), op])(image)
    np.testing.assert_allclose(result, (expected - 0.5) / 0.1, atol=1e-4)


@pytest.mark.parametrize("name", LINEAR | CLIPPED)
def test_a_filter_sees_what_was_cropped_before_it_and_not_after(name):
    op, image = (LINEAR | CLIPPED)[name], scene()
    crop = partial(ops.crop, top=5, left=9, size=(20, 31))
    np.testing.assert_array_equal(ak.Pipeline([op, crop])(image), op(image)[5:25, 9:40])
    np.testing.assert_array_equal(ak.Pipeline([crop, op])(image), op(image[5:25, 9:40]))


@pytest.mark.parametrize("name", CLIPPED)
def test_floats_in_other_units_are_refused(name):
    with pytest.raises(ak.DataError, match="0 to 1"):
        CLIPPED[name](scene().astype(np.float32))


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda x: ops.box_blur(x, kernel_size=2 * ak.random.integers(1, 4)), "odd number"),
        (lambda x: ops.median_blur(x, kernel_size=17), "from 1 to 15"),
        (lambda x: ops.gaussian_blur(x, sigma=-1), "sigma must be 0 or more"),
        (lambda x: ops.gaussian_blur(x, sigma=1e6), "sigma must be at most"),
        (lambda x: ops.gaussian_blur(x, sigma=1, border="wrap"), "border"),
        (lambda x: ops.convolve(x, kernel=[1, 2, 1]), "matrix"),
        (lambda x: ops.jpeg(x, quality=0), "quality"),
        (lambda x: ops.jpeg(ops.concatenate([x, x], 2), quality=50), "RGB"),
    ],
)
def test_bad_arguments_are_named(step, message):
    with pytest.raises(ak.AugkitError, match=message):
        ak.Pipeline([step])(scene())
