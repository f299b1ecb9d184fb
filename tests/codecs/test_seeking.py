"""The seek index: the same pixels as Pillow's with it, without it, and when it is full."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from augkit.codecs import open_encoded
from augkit.codecs.jpeg import batch, huffman, libjpeg
from augkit.errors import ConfigError, DataError
from augkit.fields import Image
from augkit.native.memory import address_of
from tests.codecs.pictures import encode, pillow_rgb
from tests.codecs.test_huffman import data_start, picture
from tests.codecs.test_jpeg import check_window, windows
from tests.codecs.test_ordinary import Fenced

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the shim is only known to work on Linux")


@pytest.fixture
def with_megabytes(monkeypatch):
    def load(text):
        monkeypatch.setattr(libjpeg, "_loaded", [])
        monkeypatch.setenv("AUGKIT_JPEG_INDEX_MB", text)
        return libjpeg.decoder()

    return load


def used_bytes():
    return int(libjpeg.decoder().seek_index[0])


def marks_since(before):
    """Of the one file that has entered the index since so many bytes were used."""
    return libjpeg.decoder().seek_index[before // 8 + 6 : used_bytes() // 8]


@pytest.mark.parametrize("restarts", [0, 1, 7])
@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0", "gray"])
def test_windows_in_any_order_are_pillows(subsampling, restarts):
    for width in (40, 150, 311):
        pixels, options = picture(150, width, restarts), {"quality": 93, "restart_marker_blocks": restarts}
        if subsampling == "gray":
            file = encode(pixels[..., 0], "JPEG", subsampling=2, **options)
        else:
            file = encode(pixels, "JPEG", subsampling=subsampling, **options)
        encoded, expected, before = open_encoded(file, Image()), pillow_rgb(file), used_bytes()
        for window in [(9, 9, 20, 20), *windows(pixels.shape, 25)]:
            assert check_window(encoded, window, expected)
        assert 0 < used_bytes() - before < 2000
        assert libjpeg.decoder().decode(file, "rgb", (16, 100, width, 150)) is not None


def test_a_later_decode_starts_at_the_marks(with_megabytes):
    decoder, file = with_megabytes("1"), encode(picture(96, 128), "JPEG", quality=93)
    before, window = used_bytes(), (64, 48, 128, 96)
    first = decoder.decode(file, "rgb", window)
    assert_array_equal(decoder.decode(file, "rgb", window), first)
    marks_since(before)[:] = -1  # they now lead outside the data
    assert decoder.decode(file, "rgb", window) is None


def whole_in_a_batch(file, width, height):
    jpegs, pixels = batch.JpegBatch(), np.empty((height, width, 3), np.uint8)
    rows = jpegs.read([file], Image())
    rows[0, batch.WINDOW] = 0, 0, width, height
    return pixels if jpegs.decode(rows, address_of(pixels), pixels.nbytes) else None


@pytest.mark.parametrize("size", [(200, 96), (200, 83), (5456, 24), (5457, 24)])
@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:0"])
def test_a_batchs_whole_pictures_enter_the_index(with_megabytes, subsampling, size):
    """With an even or odd number of rows, and as wide as two held rows can be, or wider."""
    decoder, file = (
        with_megabytes("1"),
        encode(picture(*size[::-1]), "JPEG", subsampling=subsampling, quality=93),
    )
    before = used_bytes()
    assert_array_equal(decoder.decode(file, "rgb", (0, 0, *size)), pillow_rgb(file))
    assert used_bytes() == before
    for _ in range(2):
        assert_array_equal(whole_in_a_batch(file, *size), pillow_rgb(file))
    marks_since(before)[:] = -1  # only rows in pairs have a use for the marks
    assert (whole_in_a_batch(file, *size) is None) == (size[0] <= 5456)


def test_wrong_marks_lead_nowhere_outside_the_data(with_megabytes):
    """As those of another file with the same hash would be."""
    with_megabytes("1")
    file = encode(picture(96, 128), "JPEG", quality=93, subsampling=0)
    before, random, state = used_bytes(), np.random.default_rng(0), Fenced(1 << 20)
    whole_in_a_batch(file, 128, 96)
    marks = marks_since(before).view(np.uint32)
    jpegs, pixels, declined = batch.JpegBatch(), np.empty((96, 128, 3), np.uint8), 0
    jpegs._state_address = (state.end - batch.state_bytes(len(file))) & -8
    for _ in range(200):
        marks[:] = random.integers(8 * len(file), size=len(marks))
        rows = jpegs.read([file], Image())
        rows[0, batch.WINDOW] = 0, 0, 128, 96
        declined += not jpegs.decode(rows, address_of(pixels), pixels.nbytes)
    assert 50 < declined < 200


def test_a_changed_file_is_not_served_the_old_marks():
    file, random = encode(picture(96, 128), "JPEG", quality=93), np.random.default_rng(0)
    window, compared = (70, 60, 120, 96), 0
    check_window(open_encoded(file, Image()), window, pillow_rgb(file))
    for at in [*random.integers(data_start(file), len(file) - 2, 150), *range(len(file) - 70, len(file) - 2)]:
        changed = bytearray(file)
        changed[at] ^= 1 << random.integers(8)
        try:
            for _ in range(2):
                check_window(open_encoded(changed, Image()), window, pillow_rgb(changed))
        except (DataError, OSError):
            continue
        compared += 1
    assert compared > 100


def test_damage_above_a_window_is_noticed_every_time():
    file = encode(picture(96, 128), "JPEG", quality=93, restart_marker_rows=1).replace(
        b"\xff\xd2", b"\xff\xd5"
    )
    assert libjpeg.decoder().decode(file, "rgb", (64, 0, 128, 20)) is not None
    for _ in range(2):
        assert libjpeg.decoder().decode(file, "rgb", (64, 80, 128, 96)) is None


@pytest.mark.parametrize("megabytes", [0, 1])
def test_threads_fill_the_index_up_to_its_budget(with_megabytes, megabytes):
    decoder, file = with_megabytes(str(megabytes)), encode(picture(2000, 24), "JPEG", subsampling=0)
    expected = pillow_rgb(file)

    def check(number):
        comment = b"\xff\xfe\0\4" + (number // 3).to_bytes(2)  # another file of 20 kB of marks
        top = number * 37 % 1900
        return check_window(
            open_encoded(file[:2] + comment + file[2:], Image()), (20, top, 24, top + 9), expected
        )

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(check, range(240)))
    assert decoder.seek_index.nbytes <= max(megabytes * 10**6, 64)
    assert used_bytes() > 0.97 * megabytes * 10**6


@pytest.mark.parametrize("text", ["-1", "1.5", "2GB", "9999999"])
def test_a_budget_that_is_no_number_of_megabytes(with_megabytes, text):
    with pytest.raises(ConfigError, match=r"AUGKIT_JPEG_INDEX_MB is .* whole number of megabytes"):
        with_megabytes(text)


def test_pillow_decodes_if_the_hooks_do_not_compile(with_megabytes, monkeypatch):
    monkeypatch.setattr(huffman, "take_over", None)
    assert with_megabytes("1") is None
    file = encode(picture(40, 40), "JPEG")
    assert_array_equal(open_encoded(file, Image()).decode(), pillow_rgb(file))
