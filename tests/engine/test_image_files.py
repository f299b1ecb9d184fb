"""The ways of giving an image file that are neither bytes nor a `Path`."""

import io

import numpy as np
import PIL.Image
import pytest

import augkit as ak
from augkit import augmentations as A

IMAGE = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
FLIP = [A.horizontal_flip(p=1)]


def png(pixels):
    PIL.Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


@pytest.fixture
def path(tmp_path):
    (path := tmp_path / "é.png").write_bytes(png(IMAGE))
    return str(path)


@pytest.mark.parametrize("mode", ["graph", "eager"])
def test_files_as_arrays_and_as_records(path, mode):
    pipeline = ak.Pipeline(FLIP, mode=mode)
    files = [
        np.frombuffer(png(IMAGE), np.uint8),
        {"bytes": png(IMAGE), "path": "gone.png"},
        {"bytes": None, "path": path},
    ]
    for file in [IMAGE, *files]:
        for image in (pipeline(image=file)["image"], pipeline((file, 3))[0]):
            assert np.array_equal(image, IMAGE[:, ::-1])
    assert np.array_equal(pipeline(files[0]), IMAGE[:, ::-1])
    assert np.array_equal(pipeline.batch([{"image": file} for file in files])["image"], [IMAGE[:, ::-1]] * 3)


def test_a_record_under_an_unknown_name_is_the_image_only_if_there_is_no_other():
    record, mask = ({"bytes": png(pixels), "path": None} for pixels in (IMAGE, IMAGE[..., 0]))
    assert np.array_equal(ak.Pipeline(FLIP)(img=record)["img"], IMAGE[:, ::-1])
    assert np.array_equal(ak.Pipeline(FLIP)(image=record, label=mask)["label"], IMAGE[:, ::-1, 0])
    with pytest.raises(ak.DataError, match=r"fields=\{'annotation': ak.Mask"):
        ak.Pipeline(FLIP)(image=record, annotation=mask)
    with pytest.raises(ak.DataError, match="both None"):
        ak.Pipeline(FLIP)(image={"bytes": None, "path": None})


@pytest.mark.parametrize("cache", [None, "memory"])
def test_text_is_a_path_only_where_that_is_declared(path, cache):
    pipeline = ak.Pipeline(FLIP, fields={"image": ak.Image(path=True)})
    given = [path, path.encode(), np.array(path), np.array(path.encode(), object), png(IMAGE), IMAGE]
    (batch,) = ak.Loader([{"image": image} for image in given], pipeline, batch_size=6, cache=cache)
    assert np.array_equal(batch["image"], [IMAGE[:, ::-1]] * 6)
    assert np.array_equal(pipeline((path, 3))[0], IMAGE[:, ::-1])
    with pytest.raises(ak.DataError, match=r"ak.Image\(path=True\)"):
        ak.Pipeline(FLIP)(image=path)
    with pytest.raises(ak.DataError, match=r"missing\.png"):
        pipeline(image="missing.png")
