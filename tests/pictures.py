"""Pictures for the tests of colour steps and filters, and how far two pictures are apart."""

import numpy as np
import pytest
from PIL import Image

WHITES = {"uint8": 255, "uint16": 65535, "float32": 1, "float16": 1}
DTYPES = ["uint8", "uint16", "float32"]


def scene(height=45, width=67, channels=3, dtype="uint8", seed=0):
    """Smooth waves with some grain. It uses neither black nor white, and has 256 levels in every dtype."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:height, :width, :1][:2]
    pace, phase = rng.uniform(0.03, 0.3, (2, channels)), rng.uniform(0, 6, channels)
    waves = 125 + 75 * np.sin(x * pace[0] + phase) * np.cos(y * pace[1])
    return as_dtype((waves + rng.integers(-25, 26, waves.shape)).astype(np.uint8), dtype)


def as_dtype(image, dtype):
    return (image * (WHITES[dtype] / 255)).astype(dtype)


def levels(image):
    """Out of 255, whatever the dtype."""
    return np.asarray(image, np.float64) * (255 / WHITES[np.asarray(image).dtype.name])


def distance(result, expected):
    """The largest difference, in levels out of 255."""
    assert np.shape(result) == np.shape(expected)
    return np.abs(levels(result) - levels(expected)).max()


def photos(data, count):
    files = sorted((data / "photos").glob("*.JPEG"))
    return [np.array(Image.open(file).convert("RGB")) for file in files[:: len(files) // count][:count]]


@pytest.fixture(scope="module", params=["procedural", "photos"])
def pictures(request):
    """RGB uint8 images. The procedural ones include every extreme of colour, and the smallest sizes."""
    if request.param == "photos":
        return photos(request.getfixturevalue("data"), 3)
    corners = np.random.default_rng(0).choice(np.uint8([0, 1, 127, 128, 254, 255]), (32, 48, 3))
    return [scene(), corners, scene(1, 1), scene(2, 3), scene(300, 4)]
