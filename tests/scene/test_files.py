"""Flow files against OpenCV, and TIFF of every dtype against what tifffile wrote."""

import io

import cv2
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

import augkit as ak
from augkit.codecs import open_encoded

DTYPES = ["uint8", "int8", "uint16", "int16", "uint32", "int32", "int64", "float16", "float32", "float64"]


def read(file):
    return ak.Pipeline([])({"flow": file})["flow"]


def tiff(pixels, planar=False):
    file, options = io.BytesIO(), {"photometric": "minisblack", "compression": "zlib"}
    if pixels.shape[2] == 1:
        tifffile.imwrite(file, pixels[..., 0], **options)
    elif planar:
        tifffile.imwrite(file, np.moveaxis(pixels, 2, 0), planarconfig="separate", **options)
    else:
        tifffile.imwrite(file, pixels, planarconfig="contig", **options)
    return file.getvalue()


def test_flo(data):
    path = data / "flow" / "middlebury.flo"
    expected = cv2.readOpticalFlow(str(path))
    expected[(abs(expected) > 1e9).any(axis=2)] = np.nan
    assert np.isnan(expected).any()
    assert_array_equal(read(path), expected)
    assert_array_equal(read(path.read_bytes()), expected)
    with pytest.raises(ak.DataError, match="truncated"):
        read(path.read_bytes()[:-8])


def test_kitti(data):
    path = data / "flow" / "kitti" / "flow_gt.png"
    stored = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    assert_array_equal(read(path), np.where(stored[..., :1], (stored[..., :0:-1] - 32768.0) / 64, np.nan))
    with pytest.raises(ak.DataError, match="reverse order"):
        read(cv2.imencode(".png", stored[..., ::-1])[1].tobytes())
    with pytest.raises(ak.DataError, match="a picture of the flow"):
        read(path.with_name("frame1.png"))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("count", "planar"), [(1, False), (2, True), (13, False), (200, True)])
def test_bands_keep_their_values(dtype, count, planar):
    low = 0 if dtype.startswith("u") else -100
    pixels = np.random.default_rng(0).integers(low, 100, (5, 7, count)).astype(dtype)
    file = tiff(pixels, planar)
    assert_array_equal(np.atleast_3d(open_encoded(file, ak.Raster()).decode()), pixels)
    assert_array_equal(ak.Pipeline([], fields=[ak.Image("bands", range=(-100, 100))])(file), pixels)
    if dtype[0] in "uf":
        assert_array_equal(open_encoded(file, ak.Image("bands")).decode(), pixels)
    else:
        with pytest.raises(ak.DataError, match="range="):
            open_encoded(file, ak.Image("bands")).decode()


def test_large_unsigned_values_do_not_turn_negative():
    file = tiff(np.full((2, 2, 1), 2**31 + 5, np.uint32))
    with pytest.raises(ak.DataError, match="dtype='uint32'"):
        open_encoded(file, ak.Mask()).decode()
    assert (open_encoded(file, ak.Mask(dtype="uint32")).decode() == 2**31 + 5).all()


def test_real_geotiffs(data):
    for path in sorted((data / "geotiff").glob("*.tif")):
        with tifffile.TiffFile(path) as file:
            page = file.pages[0]
            expected = np.moveaxis(page.asarray(), 0, 2) if page.axes[0] == "S" else page.asarray()
        assert_array_equal(ak.Pipeline([], fields=[ak.Image("bands")])(path), np.atleast_3d(expected))
