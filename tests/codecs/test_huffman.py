"""Our Huffman decoder inside libjpeg, against Pillow, which uses libjpeg's own."""

import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from augkit.codecs.jpeg import libjpeg
from tests.codecs.pictures import encode, pillow_rgb

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the shim is only known to work on Linux")

START_OF_SCAN = b"\xff\xda"


def picture(height, width, seed=0):
    """From flat at the left, where blocks end at once, to harsh at the right, where they have no end code."""
    noise = np.random.default_rng(seed).normal(0, 1, (height, width, 3))
    return (128 + noise * np.linspace(0, 20, width)[:, None] ** 2).clip(0, 255).astype(np.uint8)


def decode(file, top=0):
    height, width, _ = pillow_rgb(file).shape
    return libjpeg.decoder().decode(bytes(file), "rgb", (0, top, width, height))


def data_start(file):
    at = file.index(START_OF_SCAN)
    return at + 2 + int.from_bytes(file[at + 2 : at + 4], "big")


@pytest.mark.parametrize("quality", [1, 50, 95, 100])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"optimize": True},
        {"subsampling": "4:2:2", "restart_marker_blocks": 1},
        {"subsampling": "4:4:4", "restart_marker_rows": 9},
    ],
    ids=str,
)
def test_regular_files_are_decoded_without_pillow(options, quality):
    for pixels in (picture(203, 310), picture(203, 310)[..., 0], picture(1, 1)):
        file = encode(pixels, "JPEG", quality=quality, **options)
        for top in (0, len(pixels) // 2):
            assert_array_equal(decode(file, top), pillow_rgb(file)[top:])


def test_real_photos_are_decoded_without_pillow(data):
    files = [path.read_bytes() for path in sorted(data.glob("photos/*.JPEG"))]
    assert max(map(len, files)) > 160_000
    for file in files:
        assert_array_equal(decode(file), pillow_rgb(file))


def test_it_is_our_decoder_that_runs():
    """libjpeg's own passes over padding before a restart marker. Ours leaves that to Pillow."""
    file = encode(picture(40, 40), "JPEG", restart_marker_blocks=2)
    padded = file.replace(b"\xff\xd0", b"\xff\xff\xd0", 1)
    assert_array_equal(pillow_rgb(padded), decode(file))
    assert decode(padded) is None


@pytest.mark.parametrize(
    "spoil",
    [
        lambda file, at: file[: at + 200] + b"\xff\xd9",
        lambda file, at: file[:at] + b"\xff\x00" * 20 + file[at:],
        lambda file, at: file[:at] + file[at:].replace(b"\xff\xd1", b"\xff\xd2", 1),
        lambda file, at: file[:at] + file[at:].replace(b"\xff\xd1", b"\x01\x02\xff\xd1", 1),
        lambda file, at: file[:at] + file[at:].replace(b"\xff\xd1", b"", 1),
    ],
    ids=["ends early", "no such code", "marker out of turn", "data left over", "marker missing"],
)
def test_irregular_data_is_declined(spoil):
    file = encode(picture(64, 64), "JPEG", quality=90, restart_marker_blocks=3)
    assert decode(file) is not None
    assert libjpeg.decoder().decode(spoil(file, data_start(file)), "rgb", (0, 0, 64, 64)) is None


@pytest.mark.parametrize("options", [{}, {"optimize": True, "restart_marker_rows": 1}], ids=str)
def test_changed_tables_and_data_are_declined_or_give_pillows_pixels(options):
    file, random = encode(picture(48, 56), "JPEG", quality=92, **options), np.random.default_rng(0)
    tables, compared, declined = file.index(b"\xff\xc4"), 0, 0
    for trial in range(1500):
        changed = bytearray(file)
        changed[random.integers(tables, data_start(file) if trial % 2 else len(file))] = random.integers(256)
        pixels = libjpeg.decoder().decode(bytes(changed), "rgb", (0, 0, 56, 48))
        declined += pixels is None
        try:
            expected = pillow_rgb(changed)
        except OSError:  # the damage lies where no pixel depends on it, or both have refused it
            continue
        if pixels is not None:
            assert_array_equal(pixels, expected)
            compared += 1
    assert compared > 200 and declined > 200
