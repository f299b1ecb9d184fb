"""The native reader of headers and its decoder, fuzzed against the reader in Python and against Pillow."""

import ctypes
import mmap
import struct
import sys
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from augkit import limits
from augkit.codecs import open_encoded
from augkit.codecs.jpeg import batch
from augkit.codecs.jpeg.header import Jpeg
from augkit.codecs.jpeg.ordinary import MOST_FILE_BYTES, open_files
from augkit.codecs.orientation import UPRIGHT
from augkit.fields import Image
from augkit.native.memory import address_of
from tests.codecs.pictures import encode, pillow_rgb
from tests.codecs.test_huffman import data_start, picture

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the shim is only known to work on Linux")

PIXELS = picture(56, 72)
FILES = [
    encode(PIXELS, "JPEG", quality=92),
    encode(PIXELS, "JPEG", 1, quality=97, subsampling=0, optimize=True),
    encode(PIXELS, "JPEG", quality=95, subsampling=1, restart_marker_blocks=3),
    encode(PIXELS[..., 0], "JPEG", quality=100, optimize=True, restart_marker_rows=1),
    encode(PIXELS, "JPEG", quality=90, progressive=True),
]


class Fenced:
    """Memory that ends at a page which cannot be touched, so that a step past its end stops the process."""

    def __init__(self, size):
        size = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
        self.memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)[:size]
        self.end = address_of(self.memory) + size
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(self.end), ctypes.c_size_t(mmap.PAGESIZE), 0) == 0


def changed(file, random):
    data = bytearray(file)
    for _ in range(random.choice([1, 1, 2, 5])):
        at = random.integers(min(random.choice([64, data_start(file), len(file)]), len(data) or 1))
        match random.integers(8):
            case 0:
                data[at : at + random.integers(40)] = random.bytes(random.integers(8))
            case 1:
                data[at : at + 2] = bytes([255, random.integers(0xC0, 0x100)])
            case 2:
                data[at:] = b"\xff\xd9"
            case 3:
                data[at : at + 1] = random.bytes(1)
            case _ if data:
                data[at] ^= 1 << random.integers(8)
    return bytes(data or b"?")


def fuzz(files, trials, seed):
    """How often each outcome came. The file, the decoder's memory and the pixels each end at a fence."""
    random, outcomes, jpegs = np.random.default_rng(seed), Counter(), batch.JpegBatch()
    source, state, target = Fenced(1 << 20), Fenced(4 << 20), Fenced(3 * limits.max_pixels())
    for trial in range(trials):
        file = changed(files[trial % len(files)], random)
        source.memory[-len(file) :] = np.frombuffer(file, np.uint8)
        rows = jpegs.read([file], Image())
        rows[0, :2] = source.end - len(file), len(file)
        open_files.call(address_of(rows), 0, 1, 0, 0, 0, 0, limits.max_pixels())
        if not rows[0, batch.SIZE]:
            outcomes["not ordinary"] += 1
            continue
        height, width = size = rows[0, [batch.HEIGHT, batch.WIDTH]].tolist()
        encoded = open_encoded(file, Image())
        assert type(encoded) is Jpeg and encoded.orientation is UPRIGHT and encoded.data is file
        assert encoded.shape == (*size, 3)
        jpegs._state_address = (state.end - batch.state_bytes(len(file))) & -8
        for _ in range(3):  # the later ones have the seek index
            (left, right), (top, bottom) = (np.sort(random.choice(side + 1, 2, False)) for side in size[::-1])
            row = rows.copy()
            row[0, batch.WINDOW] = left, top, right, bottom
            x, y, stop_x, stop_y = encoded._widen((left, top, right, bottom))
            room = 3 * (stop_x - x) * (stop_y - y)
            if not jpegs.decode(row, target.end - room, room):
                outcomes["declined"] += 1
                continue
            assert row[0, batch.WINDOW].tolist() == [x, y, stop_x, stop_y]
            pixels = target.memory[-room:].reshape(stop_y - y, stop_x - x, 3)[:, left - x : right - x]
            try:
                expected = pillow_rgb(file)
            except (
                OSError,
                SyntaxError,
                struct.error,
            ):  # the damage lies where no pixel of the window depends on it
                outcomes["refused by Pillow"] += 1
                continue
            assert expected.shape[:2] == (height, width)
            assert_array_equal(pixels, expected[top:bottom, left:right], f"trial {trial}")
            outcomes["equal"] += 1
    return outcomes


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
def test_changed_files_are_declined_or_give_pillows_pixels(monkeypatch):
    monkeypatch.setattr(limits, "max_pixels", lambda: 10**5)
    outcomes = fuzz(FILES, 2000, seed=0)
    assert min(outcomes[name] for name in ("not ordinary", "declined", "equal")) > 300


def test_which_files_are_ordinary(tmp_path):
    file = FILES[0]
    others = [
        *(encode(PIXELS, "JPEG", orientation) for orientation in range(2, 9)),
        encode(PIXELS, "PNG"),
        file[:-2],
        file + b"trailer",
        file[:-2] + bytes(MOST_FILE_BYTES) + file[-2:],
        b"",
    ]
    paths = [tmp_path / f"é{number}" for number in range(len(FILES + others))]
    for path, data in zip(paths, FILES + others, strict=True):
        path.write_bytes(data)
    expected = [*map(len, FILES), *[0] * len(others)]
    jpegs = batch.JpegBatch()
    assert jpegs.read(FILES + others, Image())[:, batch.SIZE].tolist() == expected
    assert jpegs.read([*paths, tmp_path, tmp_path / "absent"], Image())[:, batch.SIZE].tolist() == [
        *expected,
        0,
        0,
    ]
    assert not jpegs.read([paths[0].with_name("é0\0x"), paths[1]], Image())[:, batch.SIZE].any()


def test_files_that_outgrow_a_chunk_of_memory(tmp_path):
    files = [file[:-2] + bytes(3 << 20) + file[-2:] for file in FILES]
    paths = [tmp_path / str(number) for number in range(len(files))]
    for path, file in zip(paths, files, strict=True):
        path.write_bytes(file)
    jpegs = batch.JpegBatch()
    for row, path, file in zip(jpegs.read(paths, Image()), paths, files, strict=True):
        assert jpegs.by_itself(row, path, Image()).data == file
