import io
import os
import pickle
import struct
import subprocess
import sys
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest
from numpy.testing import assert_array_equal

from augkit import limits
from augkit.codecs import RemoteFile, from_pil, is_encoded, open_encoded
from augkit.errors import ConfigError, DataError
from augkit.fields import Image, Mask, Raster
from tests.codecs.pictures import encode, noise, pillow_image, pillow_rgb, png16, png_chunk, tiff16

FORMATS = ["JPEG", "PNG", "WEBP", "TIFF", "BMP", "GIF"]
RGB = noise(24, 40, 3)


def decode(value, field):
    encoded = open_encoded(value, field)
    pixels = encoded.decode()
    assert (pixels.shape, pixels.dtype.name) == (encoded.shape, encoded.dtype)
    assert pixels.flags.c_contiguous and pixels.flags.writeable and pixels.dtype.isnative
    return pixels


@pytest.mark.filterwarnings("ignore:Palette images")
@pytest.mark.parametrize("folder", ["bmp", "exif", "gif", "jpeg", "pngsuite", "tiff", "webp"])
def test_real_files_agree_with_pillow(data, folder):
    paths = sorted((data / "formats" / folder).iterdir())
    assert paths
    for path in paths:
        try:
            image = pillow_image(path.read_bytes())
        except OSError:
            with pytest.raises(DataError, match=path.name):
                decode(path, Image())
            continue
        if image.mode.startswith("I;16"):
            assert_array_equal(decode(path, Raster()), np.asarray(image), path.name)
            image = PIL.Image.fromarray((np.asarray(image) // 256).astype(np.uint8))
        for color, mode in [("rgb", "RGB"), ("gray", "L"), ("rgba", "RGBA")]:
            assert_array_equal(decode(path, Image(color)), np.atleast_3d(image.convert(mode)), path.name)
        assert_array_equal(decode(path, Image("bgr"))[..., ::-1], image.convert("RGB"), path.name)
        if image.mode == "P":
            assert_array_equal(decode(path, Mask()), np.asarray(image), path.name)


def test_real_16_bit_files_agree_with_opencv(data):
    paths = [*data.glob("formats/pngsuite/*16.png"), *data.glob("formats/tiff/*16bit*")]
    assert len(paths) > 30
    for path in paths:
        expected = cv2.imread(str(path), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH)
        assert_array_equal(decode(path, Image("bgr", dtype="uint16")), expected, path.name)


@pytest.mark.parametrize("format", FORMATS)
def test_every_kind_of_value_and_dtype(format, tmp_path):
    file = encode(RGB, format)
    path = tmp_path / "named wrongly.JPEG"
    path.write_bytes(file)
    expected = pillow_rgb(file)
    as_mask = open_encoded(file, Mask())
    for value in [
        file,
        bytearray(file),
        memoryview(file),
        path,
        RemoteFile(path.as_uri().replace("%20", " ")),
    ]:
        assert is_encoded(value)
        assert_array_equal(decode(value, Image()), expected)
    assert_array_equal(decode(as_mask, Image()), expected)
    assert_array_equal(decode(file, Image(dtype="uint16")), expected.astype(int) * 257)
    assert_array_equal(decode(file, Image(dtype="float32")), expected / np.float32(255))

    encoded = open_encoded(path, Image())
    encoded.decode()[:] = 0
    assert_array_equal(encoded.decode(), expected)
    assert_array_equal(pickle.loads(pickle.dumps(encoded)).decode(), expected)


def test_text_and_arrays_are_not_encoded():
    assert not any(map(is_encoded, ["a.jpg", RGB, PIL.Image.fromarray(RGB), None]))


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_unchanged_keeps_channels_and_16_bits_are_kept_or_scaled(channels):
    deep = noise(9, 7, channels, dtype=np.uint16)
    shallow = (deep // 256).astype(np.uint8)
    assert_array_equal(decode(encode(shallow.squeeze(), "PNG"), Image("unchanged")), shallow)
    kept = [0, 0, 0, 1] if channels == 2 else slice(None)  # Pillow opens 16-bit gray with alpha as RGBA
    assert_array_equal(decode(png16(deep), Image("unchanged")), shallow[..., kept])
    assert_array_equal(decode(png16(deep), Image("unchanged", dtype="uint16")), deep[..., kept])
    floats = decode(png16(deep), Image("unchanged", dtype="float32"))
    assert_array_equal(floats, deep[..., kept] / np.float32(65535))
    alpha = decode(png16(deep), Image("rgba", dtype="uint16"))[..., 3]
    assert_array_equal(alpha, deep[..., -1] if channels in (2, 4) else 65535)
    luma = deep[..., :3] @ [0.299, 0.587, 0.114] if channels > 2 else deep[..., 0]
    np.testing.assert_allclose(decode(png16(deep), Image("gray", dtype="uint16"))[..., 0], luma, atol=1)


@pytest.mark.parametrize("order", "<>")
def test_16_bit_rgb_tiff(order):
    deep = noise(5, 6, 3, dtype=np.uint16)
    assert_array_equal(decode(tiff16(deep, order), Image(dtype="uint16")), deep)
    assert_array_equal(decode(tiff16(deep, order), Raster()), deep)
    with pytest.raises(DataError, match="separate planes"):
        decode(tiff16(deep, order, planar=True), Image())


def test_a_mask_with_lossy_compression_warns(recwarn):
    classes = (noise(24, 40) > 128).astype(np.uint8) * 5
    jpeg = encode(classes, "JPEG")
    for file in [encode(classes, "PNG"), encode(classes, "WEBP", lossless=True), encode(classes, "TIFF")]:
        assert set(decode(file, Mask()).flat) == {0, 5}
    decode(jpeg, Raster())
    decode(jpeg, Image())
    assert not recwarn
    lossy = [encode(classes, "WEBP"), encode(classes, "WEBP", 6), encode(classes, "TIFF", compression="jpeg")]
    for file in [jpeg, *lossy]:
        with pytest.warns(UserWarning, match="invents classes.*as PNG"):
            decode(file, Mask())
    with pytest.warns(UserWarning, match="invents classes"):
        from_pil(PIL.Image.open(io.BytesIO(jpeg)), Mask())


def test_masks_hold_indices_and_never_wrap():
    indices = noise(6, 8) % 21
    image = PIL.Image.fromarray(indices)
    image.putpalette(noise(256, 3).tobytes())
    for format in ["PNG", "TIFF", "BMP"]:
        assert_array_equal(decode(encode(image, format), Mask()), indices)
    assert_array_equal(from_pil(image, Mask(dtype="int64")), indices.astype(np.int64), strict=True)
    assert_array_equal(decode(encode(indices > 9, "PNG"), Mask()), (indices > 9).view(np.uint8), strict=True)
    wide = indices.astype(np.uint16) * 300
    assert_array_equal(decode(encode(wide, "PNG"), Mask()), wide, strict=True)
    with pytest.raises(DataError, match="do not fit the declared uint8"):
        decode(encode(wide, "PNG"), Mask(dtype="uint8"))


def test_rasters_are_never_rescaled_and_are_no_images():
    depth = noise(6, 8, dtype=np.uint16)
    assert_array_equal(decode(encode(depth, "PNG"), Raster(dtype="float32")), depth)
    metres = depth / np.float32(100)
    assert_array_equal(decode(encode(metres, "TIFF"), Raster()), metres, strict=True)
    for values in (metres, depth.astype(np.int32) - 40000):
        with pytest.raises(DataError, match="Raster"):
            decode(encode(values, "TIFF"), Image())
    shares = noise(6, 8) / np.float32(255)
    assert_array_equal(decode(encode(shares, "TIFF"), Image("gray"))[..., 0], noise(6, 8))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(10))
def test_exif_orientation(format, orientation):
    file = encode(RGB, format, orientation)
    assert open_encoded(file, Image()).shape == ((40, 24, 3) if 5 <= orientation <= 8 else (24, 40, 3))
    assert_array_equal(decode(file, Image()), pillow_rgb(file))
    assert_array_equal(
        open_encoded(file, Image()).orientation.upright(RGB), pillow_rgb(encode(RGB, "PNG", orientation))
    )
    gray = encode(RGB[..., 0], format, orientation)
    assert_array_equal(decode(gray, Mask()), pillow_image(gray))


def test_little_endian_exif_after_the_pixels_of_a_png():
    exif = b"II*\0" + struct.pack("<IHHHIHHI", 8, 1, 0x0112, 3, 1, 6, 0, 0)
    file = encode(RGB, "PNG")
    assert_array_equal(decode(file[:-12] + png_chunk(b"eXIf", exif) + file[-12:], Image()), np.rot90(RGB, -1))
    assert_array_equal(decode(file[:-12] + png_chunk(b"eXIf", exif[:13]) + file[-12:], Image()), RGB)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "CMYK", "YCbCr", "HSV"])
def test_pil_images(mode):
    image = PIL.Image.fromarray(RGB).convert(mode)
    assert_array_equal(from_pil(image, Image()), image.convert("RGB"))
    assert image.mode == mode


def test_a_pil_image_is_taken_as_it_stands():
    assert_array_equal(from_pil(PIL.Image.open(io.BytesIO(encode(RGB, "PNG", 6))), Image()), RGB)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("format", FORMATS)
def test_truncated_files_name_their_path(format, tmp_path):
    file, path = encode(RGB, format), tmp_path / "cut.img"
    for length in [0, 1, 3, 11, 30, 100, len(file) // 2, len(file) - 60]:
        path.write_bytes(file[:length])
        with pytest.raises(DataError) as caught:
            decode(path, Image())
        assert caught.value.file == str(path)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("format", FORMATS)
def test_damage_gives_pixels_or_a_data_error(format, monkeypatch):
    monkeypatch.setattr(limits, "max_pixels", lambda: 10**6)
    file, random = encode(RGB, format, 6), np.random.default_rng(0)
    refused = 0
    for _ in range(150):
        changed = bytearray(file)
        changed[random.integers(200)] = random.integers(256)
        try:
            decode(changed, Image())
        except DataError:
            refused += 1
    assert refused


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (b"", "empty"),
        (b"<html>404</html>", "not a JPEG, PNG.*<html>"),
        (b"BMW photos, 2019 to 2021", "not a JPEG, PNG"),
        (Path("absent.jpg"), r"absent\.jpg: the file does not exist"),
        (Path("."), "cannot be read"),
        ("a.jpg", "pathlib.Path"),
    ],
)
def test_what_is_no_image(value, message):
    with pytest.raises(DataError, match=message):
        open_encoded(value, Image())


def test_an_image_has_one_of_three_dtypes():
    with pytest.raises(ConfigError, match="uint8, uint16 or float32"):
        open_encoded(encode(RGB, "PNG"), Image(dtype="int8"))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "BMP", "GIF", "TIFF"])
def test_gigapixel_headers_are_refused_without_allocating(format):
    file = bytearray(encode(RGB, format))
    open_encoded(file, Image())  # imports the plugin
    if format == "PNG":
        file[8:33] = png_chunk(b"IHDR", struct.pack(">II", 60000, 60000) + file[24:29])
    else:
        layout, at = {
            "JPEG": (">HH", file.find(b"\xff\xc0") + 5),
            "BMP": ("<II", 18),
            "GIF": ("<HH", 6),
            "TIFF": ("<I", 18),
        }[format]
        struct.pack_into(layout, file, at, *([10**9] if format == "TIFF" else [60000, 60000]))
    tracemalloc.start()
    try:
        with pytest.raises(DataError, match=r"over the limit of 500,000,000.*set_max_pixels"):
            open_encoded(file, Image())
        assert tracemalloc.get_traced_memory()[1] < 1e6
    finally:
        tracemalloc.stop()


def test_importing_codecs_loads_no_decoder():
    code = "import sys, augkit.codecs; assert not {'PIL', 'llvmlite', 'fsspec'} & set(sys.modules)"
    root = str(Path(__file__).parents[2])
    subprocess.run([sys.executable, "-c", code], env={**os.environ, "PYTHONPATH": root}, check=True)
