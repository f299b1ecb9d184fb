import os

import PIL.Image
import pytest

from augkit import limits
from augkit.codecs import open_encoded
from augkit.errors import ConfigError, DataError
from augkit.fields import Image
from tests.codecs.pictures import encode, noise


@pytest.fixture(autouse=True)
def default_limit():
    limits.set_max_pixels(None)
    yield
    limits.set_max_pixels(None)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
def test_the_limit_is_adjustable(format):
    file = encode(noise(10, 10, 3), format)
    limits.set_max_pixels(99)
    with pytest.raises(DataError, match="10×10 pixels, over the limit of 99"):
        open_encoded(file, Image())
    limits.set_max_pixels(100)
    assert open_encoded(file, Image()).decode().shape == (10, 10, 3)
    assert os.environ["AUGKIT_MAX_PIXELS"] == "100"  # for spawned workers


def test_pillows_limit_yields_to_ours_or_is_named(monkeypatch):
    png, tiff = encode(noise(10, 10, 3), "PNG"), encode(noise(10, 10, 3), "TIFF")
    monkeypatch.setattr(PIL.Image, "MAX_IMAGE_PIXELS", 10)
    assert open_encoded(png, Image()).decode().shape == (10, 10, 3)
    with pytest.raises(DataError, match="MAX_IMAGE_PIXELS"):
        open_encoded(tiff, Image()).decode()


def test_the_environment_sets_it(monkeypatch):
    monkeypatch.setenv("AUGKIT_MAX_PIXELS", "lots")
    with pytest.raises(ConfigError, match="AUGKIT_MAX_PIXELS"):
        limits.max_pixels()
    monkeypatch.setenv("AUGKIT_MAX_PIXELS", "2e9")
    assert limits.max_pixels() == 2_000_000_000


@pytest.mark.parametrize("limit", [0, -1, 1.5, "9", True])
def test_wrong_limits(limit):
    with pytest.raises(ConfigError, match="positive whole number"):
        limits.set_max_pixels(limit)
