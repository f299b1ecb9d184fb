"""TIFF files with several bands, as tifffile writes them."""

import io
import pickle
import struct
import sys

import numpy as np
import PIL.Image
import pytest
from numpy.testing import assert_array_equal

import augkit as ak
from augkit import augmentations as A
from augkit.codecs import from_pil, open_encoded
from tests.codecs.pictures import noise

tifffile = pytest.importorskip("tifffile")

BANDS = noise(21, 37, 5, dtype=np.uint16)


def tiff(pixels, planar=False, photometric="minisblack", **options):
    file = io.BytesIO()
    pixels, layout = (pixels.transpose(2, 0, 1), "separate") if planar else (pixels, "contig")
    tifffile.imwrite(file, pixels, photometric=photometric, planarconfig=layout, **options)
    return file.getvalue()


def decode(file, field):
    encoded = pickle.loads(pickle.dumps(open_encoded(file, field)))
    pixels = encoded.decode()
    assert (pixels.shape, pixels.dtype) == (encoded.shape, encoded.dtype) and pixels.flags.c_contiguous
    return pixels


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"compression": "lzw"},
        {"byteorder": ">", "rowsperstrip": 4},
        {"bigtiff": True, "tile": (16, 16)},
        {"bigtiff": True, "byteorder": ">", "compression": "zlib", "rowsperstrip": 8},
        {"compression": "zlib", "predictor": True, "byteorder": ">"},
        {"compression": "zlib", "predictor": True, "tile": (16, 32)},
    ],
    ids=str,
)
def test_all_bands_are_read(planar, options):
    for dtype in ["uint16", "uint8", "int16", "int32", "float32", "float64"]:
        for count in (2, 3, 4, 5):
            pixels = BANDS[..., :count].astype(dtype)
            assert_array_equal(decode(tiff(pixels, planar, **options), ak.Raster()), pixels, strict=True)
            if count >= 3:
                file = tiff(pixels, planar, "rgb", extrasamples=[0] * (count - 3), **options)
                if dtype in ("uint8", "uint16") and count == 3 and options.get("bigtiff"):
                    continue  # those are Pillow's, which reads no big-endian BigTIFF
                assert_array_equal(decode(file, ak.Raster()), pixels, strict=True)


def test_floats_with_their_predictor():
    """libtiff, through OpenCV, writes this one."""
    cv2 = pytest.importorskip("cv2")
    values = (BANDS[..., :3] / 7).astype(np.float32)
    options = [cv2.IMWRITE_TIFF_COMPRESSION, 5, cv2.IMWRITE_TIFF_PREDICTOR, 3]
    file = cv2.imencode(".tif", values[..., ::-1], options)[1].tobytes()
    assert tifffile.TiffFile(io.BytesIO(file)).pages[0].predictor == 3
    assert_array_equal(decode(file, ak.Raster()), values, strict=True)


@pytest.mark.parametrize("planar", [False, True])
def test_an_image_gets_all_bands_or_an_error(planar):
    file = tiff(BANDS, planar, compression="zlib")
    for color in ("rgb", "gray"):
        with pytest.raises(ak.DataError, match=r"5 bands.*color='bands'.*ak\.Raster"):
            decode(file, ak.Image(color))
    assert_array_equal(decode(file, ak.Image("bands", dtype="uint16")), BANDS)
    assert_array_equal(decode(file, ak.Image("unchanged")), BANDS >> 8)
    with pytest.raises(ak.DataError, match="Raster"):
        decode(tiff(BANDS.astype(np.int16), planar), ak.Image("unchanged"))


def test_a_pil_image_of_the_first_band_is_refused():
    try:
        image = PIL.Image.open(io.BytesIO(tiff(BANDS, planar=True)))
    except PIL.UnidentifiedImageError:
        pytest.skip("this Pillow refuses the file itself")
    with pytest.raises(ak.DataError, match="only the first band"):
        from_pil(image, ak.Raster())


def test_orientation():
    file = tiff(BANDS, extratags=[(274, "H", 1, 6)])
    assert_array_equal(decode(file, ak.Raster()), np.rot90(BANDS, -1))


def test_bands_in_pages_warn_and_previews_do_not(recwarn):
    def pages(*arrays):
        file = io.BytesIO()
        with tifffile.TiffWriter(file) as writer:
            for array in arrays:
                writer.write(array)
        return file.getvalue()

    assert_array_equal(decode(pages(BANDS[..., 0], BANDS[::2, ::2, 0]), ak.Raster()), BANDS[..., 0])
    assert not recwarn
    with pytest.warns(UserWarning, match="only the first is read"):
        decode(pages(BANDS[..., 0], BANDS[..., 1]), ak.Raster())


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize("options", [{}, {"compression": "zlib", "tile": (16, 16)}], ids=str)
def test_damage_is_a_data_error(options):
    file = tiff(BANDS, **options)
    for length in [*range(4, 400, 13), len(file) - 1]:
        with pytest.raises(ak.DataError):
            decode(file[:length], ak.Raster())
    huge = bytearray(file)
    struct.pack_into("<I", huge, 18, 10**7)  # the width: within the limit for one band, and not for five
    with pytest.raises(ak.DataError, match="over the limit"):
        open_encoded(huge, ak.Raster())


def test_without_the_extra_the_error_names_it(monkeypatch):
    file = tiff(BANDS)
    monkeypatch.setitem(sys.modules, "tifffile", None)
    with pytest.raises(ak.ConfigError, match="extra `tiff`"):
        open_encoded(file, ak.Raster())


@pytest.mark.parametrize("count", [2, 4])
def test_no_band_is_alpha(count):
    pixels, fields = BANDS[..., :count], {"image": ak.Image("bands", dtype="uint16")}
    pipeline = ak.Pipeline([A.invert(p=1), lambda s: ak.ops.pad(s, left=1, fill=9)], fields=fields)
    for image in (pixels, tiff(pixels)):
        assert_array_equal(
            pipeline({"image": image})["image"], np.pad(~pixels, [(0, 0), (1, 0), (0, 0)], constant_values=9)
        )


def test_bands_stay_bands_when_some_are_picked_and_get_no_made_up_fill():
    fields = [ak.Image("bands")]
    assert_array_equal(
        ak.Pipeline([lambda x: x[..., :4], A.invert(p=1)], fields=fields)(BANDS), ~BANDS[..., :4]
    )
    with pytest.raises(ak.TraceError, match="fill has 3 values"):
        ak.Pipeline([lambda x: ak.ops.pad(x, left=1, fill=[1, 2, 3])], fields=fields)(BANDS[..., :4])
