import ctypes
import io
import re
import struct
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import PIL.Image
import PIL.ImageFile
import pytest
from numpy.testing import assert_array_equal

from augkit import limits
from augkit.codecs import open_encoded
from augkit.codecs.jpeg import libjpeg
from augkit.errors import DataError
from augkit.fields import Image, Mask
from tests.codecs.pictures import encode, noise, pillow_rgb

native = pytest.mark.skipif(sys.platform != "linux", reason="the shim is only known to work on Linux")

RGB = noise(83, 101, 3)
KINDS = [
    {"subsampling": "4:4:4"},
    {"subsampling": "4:2:2"},
    {"subsampling": "4:2:0"},
    {"progressive": True},
    {"restart_marker_blocks": 3},
    {"keep_rgb": True},
]


def windows(shape, count, seed=0):
    """Random ones, and single pixels and lines at the edges."""
    height, width = shape[:2]
    random = np.random.default_rng(seed)
    for _ in range(count):
        left, right = sorted(random.choice(width + 1, 2, replace=False).tolist())
        top, bottom = sorted(random.choice(height + 1, 2, replace=False).tolist())
        yield left, top, right, bottom
    yield from [(0, 0, 1, 1), (width - 1, 0, width, height), (0, height - 1, width, height)]


def check_window(encoded, window, expected):
    """Returns the number of pixels that were decoded."""
    left, top, right, bottom = window
    pixels, x, y = encoded.decode_window(*window)
    assert pixels.flags.c_contiguous and 0 <= x <= left and 0 <= y <= top
    inside = pixels[top - y : bottom - y, left - x : right - x]
    assert np.array_equal(inside, expected[top:bottom, left:right]), (encoded, window)
    return pixels.shape[0] * pixels.shape[1]


@native
def test_windows_of_real_photos(data):
    decoded = whole = 0
    for seed, path in enumerate(sorted(data.glob("photos/*.JPEG"))):
        encoded, expected = open_encoded(path, Image()), pillow_rgb(path.read_bytes())
        for window in list(windows(expected.shape, 3, seed))[:3]:
            decoded += check_window(encoded, window, expected)
            whole += expected.size // 3
    assert 0 < decoded < whole / 4


def test_windows_of_unusual_files(data):
    paths = [path for path in data.glob("formats/jpeg/*") if path.name != "monkey12.jpg"]
    assert len(paths) > 20
    for path in paths:
        encoded, expected = open_encoded(path, Image()), pillow_rgb(path.read_bytes())
        for window in windows(expected.shape, 25):
            check_window(encoded, window, expected)


@native
@pytest.mark.parametrize("options", KINDS, ids=str)
def test_every_edge_position(options):
    file = encode(RGB, "JPEG", **options)
    encoded, expected = open_encoded(file, Image()), pillow_rgb(file)
    for at in range(83):
        for size in (1, 2, 17):
            window = (at, at, at + size, min(at + size, 83))
            assert check_window(encoded, window, expected) < 83 * 101 / 4


@native
@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    "field", [Image("bgr"), Image("gray"), Image("rgba", dtype="float32"), Mask()], ids=str
)
def test_windows_are_upright_and_in_the_fields_form(orientation, field):
    for pixels in (RGB, RGB[..., 0]):
        encoded = open_encoded(encode(pixels, "JPEG", orientation), field)
        expected = encoded.decode()
        assert min(check_window(encoded, window, expected) for window in windows(expected.shape, 8)) < 20


def test_windows_are_clamped_to_the_image():
    encoded = open_encoded(encode(RGB, "JPEG"), Image())
    pixels, left, top = encoded.decode_window(-5, -5, 500, 500)
    assert (left, top) == (0, 0)
    assert_array_equal(pixels, encoded.decode())
    for outside in [(200, 200, 300, 300), (-9, -9, -2, -2), (5, 5, 5, 5)]:
        assert encoded.decode_window(*outside)[0].size


@pytest.mark.parametrize("options", KINDS[2:4], ids=str)
def test_a_truncated_file_fails_whichever_window_is_asked(options, monkeypatch):
    monkeypatch.setattr(PIL.ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    thumbnail = encode(RGB[:8, :8], "JPEG")  # with an end marker of its own
    file = encode(RGB, "JPEG", comment=thumbnail, **options)
    for length in [*range(3, len(file), 37), len(file) - 2, len(file) - 1]:
        for padding in (b"", bytes(100)):
            with pytest.raises(DataError, match="truncated"):
                open_encoded(file[:length] + padding, Image()).decode_window(0, 0, 4, 4)


BLOCK = b"\0\0\x01\x0a" + struct.pack("<I", 14) + b"Image_UTC_Data1700000000000"
SAMSUNG = BLOCK + struct.pack("<4sII4sIII4s", b"SEFH", 107, 1, BLOCK[:4], len(BLOCK), len(BLOCK), 24, b"SEFT")
TRAILERS = [SAMSUNG, SAMSUNG + bytes(50), noise(5000).tobytes().replace(b"\xd9", b""), encode(RGB, "JPEG")]
SCANS = {
    "baseline": encode(RGB, "JPEG", quality=90),
    "restarts": encode(RGB, "JPEG", quality=90, restart_marker_blocks=2),
    "progressive": encode(RGB, "JPEG", quality=90, progressive=True),
    "gray": encode(RGB[..., 0], "JPEG", quality=90, optimize=True),
    "cmyk": encode(PIL.Image.fromarray(RGB).convert("CMYK"), "JPEG", quality=90),
}


@pytest.fixture(params=["libjpeg", "pillow"])
def either_decoder(request, monkeypatch):
    if request.param == "pillow":
        monkeypatch.setattr(libjpeg, "_loaded", [None])


@pytest.mark.parametrize("kind", SCANS)
def test_a_trailer_may_stand_in_place_of_the_end_marker(kind, either_decoder):
    file = SCANS[kind]
    for trailer in TRAILERS:
        encoded = open_encoded(file[:-2] + trailer, Image())
        assert_array_equal(encoded.decode(), pillow_rgb(file))
        check_window(encoded, (20, 60, 90, 83), pillow_rgb(file))


@pytest.mark.parametrize("kind", SCANS)
def test_a_truncated_scan_is_refused_whatever_follows_it(kind, either_decoder):
    file = SCANS[kind]
    scans = [match.start() for match in re.finditer(b"\xff\xda", file)]
    restarts = [match.start() for match in re.finditer(b"\xff[\xd0-\xd7]", file)]
    inside = [*range(scans[-1] + 20, len(file) - 200, 197), *restarts[:9], *(at + 30 for at in scans)]
    for length in inside:
        for ending in (b"\xff\xd9", SAMSUNG):
            with pytest.raises(DataError, match="truncated"):
                open_encoded(file[:length] + ending, Image()).decode()
    for short in [file[:-8] + b"\xff\xd9", file[:-8] + SAMSUNG, file[: len(file) // 2] + TRAILERS[2]]:
        with pytest.raises(DataError, match="truncated"):
            open_encoded(short, Image()).decode_window(0, 80, 4, 83)


def test_harmless_oddities():
    file = encode(RGB, "JPEG")
    at = file.index(b"\xff\xdb")
    for odd in [file + b"trailer", file[:at] + b"\xff\xff" + file[at:], file[:at] + b"junk" + file[at:]]:
        check_window(open_encoded(odd, Image()), (20, 20, 60, 60), pillow_rgb(file))


@pytest.mark.parametrize("options", KINDS[2:5], ids=str)
def test_damaged_files_give_pillows_pixels_or_a_data_error(options, monkeypatch):
    monkeypatch.setattr(limits, "max_pixels", lambda: 10**6)
    file, random = encode(RGB, "JPEG", **options), np.random.default_rng(1)
    compared = refused = 0
    for trial in range(400):
        changed = bytearray(file)
        at = random.integers(2, 700 if trial % 2 else len(file))
        changed[at : at + random.choice([1, 1, 1, 40])] = random.bytes(1)
        try:
            encoded = open_encoded(changed, Image())
            window = next(windows(encoded.shape, 1, trial))
            encoded.decode_window(*window)
            whole = encoded.decode()
        except DataError:
            refused += 1
            continue
        check_window(encoded, window, whole)
        try:
            expected = pillow_rgb(changed)
        except OSError:  # the damage lies where no pixel depends on it
            continue
        assert_array_equal(whole, expected)
        compared += 1
    assert compared > 100 and refused > 10


@native
@pytest.mark.parametrize("factor", [2, 4, 8])
def test_reduced_decoding(factor):
    file = encode(RGB, "JPEG")
    draft = PIL.Image.open(io.BytesIO(file))
    draft.draft("RGB", (101 // factor, 83 // factor))
    assert_array_equal(open_encoded(file, Image()).decode_reduced(factor), draft)

    y, x = np.mgrid[:64, :96]
    ramp = np.dstack([2 * x, 3 * y, x + y]).astype(np.uint8)
    for orientation in range(1, 9):
        encoded = open_encoded(encode(ramp, "JPEG", orientation, quality=98, subsampling=0), Image())
        blocks = encoded.decode().reshape(encoded.shape[0] // factor, factor, -1, factor, 3)
        np.testing.assert_allclose(encoded.decode_reduced(factor), blocks.mean((1, 3)), atol=3)


@pytest.mark.filterwarnings("ignore:a mask is stored as JPEG")
def test_what_has_no_short_cut_is_reduced_by_the_mean_of_each_block():
    assert not open_encoded(encode(RGB, "JPEG"), Mask()).can_reduce(2)
    assert not open_encoded(encode(RGB, "JPEG"), Image()).can_reduce(3)
    for file in (encode(RGB, "PNG"), encode(RGB, "JPEG", orientation=2)):
        encoded = open_encoded(file, Image())
        assert not encoded.can_reduce(4)
        expected = PIL.Image.fromarray(encoded.decode()).reduce(4)
        np.testing.assert_allclose(encoded.decode_reduced(4), expected, atol=1)


def test_threads_share_a_file():
    file = encode(RGB, "JPEG")
    encoded, expected = open_encoded(file, Image()), pillow_rgb(file)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda window: check_window(encoded, window, expected), windows(RGB.shape, 200)))


@pytest.mark.parametrize("cause", ["switched off", "no symbols", "another layout", "other pixels"])
def test_pillow_decodes_when_the_shim_cannot(cause, monkeypatch):
    monkeypatch.setattr(libjpeg, "_loaded", [])
    if cause == "switched off":
        monkeypatch.setenv("AUGKIT_JPEG", "pillow")
    elif cause == "no symbols":
        monkeypatch.setattr(ctypes, "CDLL", lambda path: {})
    elif cause == "another layout":
        monkeypatch.setattr(libjpeg, "interface", lambda version: (640, (0,) * 10))
    else:
        monkeypatch.setitem(libjpeg.LAYOUTS, "rgb", libjpeg.LAYOUTS["bgr"])
    assert libjpeg.decoder() is None
    file = encode(RGB, "JPEG", orientation=6)
    assert check_window(open_encoded(file, Image()), (5, 5, 9, 9), pillow_rgb(file)) == 83 * 101
