"""normalize, dtypes and layout, against NumPy."""

from functools import partial

import numpy as np
import pytest

import augkit as ak
from tests.pictures import DTYPES, WHITES, scene

ops = ak.ops
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
normalize = partial(ops.normalize, mean=MEAN, std=STD)
close = partial(np.testing.assert_allclose, atol=2e-6)


@pytest.mark.parametrize("dtype", DTYPES)
def test_normalize(dtype):
    result = normalize(scene(dtype=dtype))
    assert result.dtype == np.float32
    close(result, (scene() / 255 - MEAN) / STD)


def test_normalize_follows_the_channels():
    rgba, many = scene(channels=4), scene(channels=13)
    expected = (rgba[..., :3] / 255 - MEAN) / STD
    close(normalize(rgba), np.dstack([expected, rgba[..., 3] / 255]))
    close(ops.normalize(rgba, mean=[0, 0, 0, 0.5], std=0.5)[..., 3], rgba[..., 3] / 127.5 - 1)
    close(normalize(rgba[..., 0]), (rgba[..., 0] / 255 - MEAN.mean()) / STD.mean())
    close(ops.normalize(many, mean=np.arange(13) / 13, std=0.5), (many / 255 - np.arange(13) / 13) / 0.5)
    bgr = ak.Pipeline([normalize], fields={"image": ak.Image("bgr")})({"image": rgba[..., 2::-1]})
    close(bgr["image"][..., ::-1], expected)
    with pytest.raises(ak.AugkitError, match="13 colour"):
        normalize(many)


def test_units_must_agree_unless_they_are_stated():
    image, expected = scene(), (scene() / 255 - MEAN) / STD
    with pytest.raises(ak.DataError, match="0 to 1"):
        normalize(image.astype(np.float32))
    with pytest.raises(ak.AugkitError, match="divide them by 255"):
        ops.normalize(image, mean=MEAN * 255, std=STD * 255)
    with pytest.raises(ak.AugkitError, match="std must be above 0"):
        ops.normalize(image, mean=0, std=0)
    with pytest.raises(ak.TraceError, match="already normalized"):
        ak.Pipeline([normalize, normalize])(image)
    close(normalize(image.astype(np.float32), max_value=255), expected)
    close(ops.normalize(image, mean=MEAN * 255, std=STD * 255, max_value=1), expected)


@pytest.mark.parametrize("source", WHITES)
@pytest.mark.parametrize("target", WHITES)
def test_white_stays_white(source, target):
    image = (np.linspace(0, 1, 1200).reshape(10, 30, 4) * WHITES[source]).astype(source)
    result, expected = (
        ops.to_dtype(image, dtype=target),
        image.astype(float) * WHITES[target] / WHITES[source],
    )
    assert result.dtype == target and result.max() == WHITES[target]
    np.testing.assert_allclose(result, expected, atol={"float32": 1e-6, "float16": 3e-4}.get(target, 0.505))


def test_a_cast_rounds_and_saturates_also_when_fused():
    image = np.float32([[-7, 0.4, 0.6, 100.2, 254.7, 300, 7e4]])
    for dtype, expected in {
        "uint8": [0, 0, 1, 100, 255, 255, 255],
        "uint16": [0, 0, 1, 100, 255, 300, 65535],
    }.items():
        narrow = partial(ops.to_dtype, dtype=dtype, scale=False)
        assert narrow(image).tolist() == [expected]
        assert ak.Pipeline([narrow, lambda x: x.astype(np.float32)])(image).tolist() == [expected]
    depth = ak.Pipeline([lambda x: {"depth": x["depth"].astype(np.uint8).astype(np.float16)}])(
        {"depth": image}
    )
    assert depth["depth"].tolist() == [[0, 0, 1, 100, 255, 255, 255]]


def test_only_pictures_become_integers():
    with pytest.raises(ak.DataError, match="0 to 1"):
        ops.to_dtype(scene().astype(np.float32), dtype="uint8")
    with pytest.raises(ak.TraceError, match="normalized"):
        ak.Pipeline([normalize, partial(ops.to_dtype, dtype="uint8")])(scene())


def test_channels_first_in_half_precision():
    image = scene()
    steps = [normalize, partial(ops.to_dtype, dtype="float16"), ops.channels_first, ops.channels_first]
    result = ak.Pipeline(steps)({"image": image, "mask": image[..., 0]})
    assert result["image"].dtype == np.float16 and result["image"].flags.c_contiguous
    np.testing.assert_allclose(result["image"], ((image / 255 - MEAN) / STD).transpose(2, 0, 1), atol=2e-3)
    np.testing.assert_array_equal(result["mask"], image[..., 0])
    np.testing.assert_array_equal(ops.channels_first(image[..., 0]), image[None, ..., 0])


def test_steps_still_work_after_channels_first():
    image = scene()
    steps = [partial(ops.adjust_hue, turns=0.2), partial(ops.box_blur, kernel_size=3), normalize]
    expected = ak.Pipeline(steps)(image).transpose(2, 0, 1)
    np.testing.assert_array_equal(ak.Pipeline([ops.channels_first, *steps])(image), expected)
