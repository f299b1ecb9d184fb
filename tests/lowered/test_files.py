"""TensorFlow's ops decode a file to the pixels that the pipeline sees, or refuse it."""

import io

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

import augkit as ak
from augkit import augmentations as A
from tests.lowered.comparison import assert_alike, differences
from tests.pictures import scene


def saved(image, format="PNG", **options):
    image.save(buffer := io.BytesIO(), format, **options)
    return buffer.getvalue()


def turned(format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return saved(Image.fromarray(scene(40, 56)), format, exif=exif)


@pytest.fixture(scope="module")
def whole_and_part():
    steps = [lambda s: {"whole": s["image"], "part": A.random_size_crop(min_size=9, max_size=30)(s)["image"]}]
    pipeline = ak.Pipeline(steps, seed=0, verify=False)
    return pipeline, pipeline.to_tf_function({"image": turned("PNG", 1)})


def test_every_orientation(whole_and_part):
    samples = [{"image": turned(format, number)} for format in ("JPEG", "PNG") for number in range(10)]
    assert all(apart.max() == 0 for _, apart in differences(*whole_and_part, samples).values())


def test_real_files(whole_and_part, data):
    folder = data / "formats"
    paths = [*folder.glob("exif/*_[167].jpg"), *folder.glob("jpeg/*"), *folder.glob("pngsuite/[bt]*.png")]
    unusual = ("monkey12.jpg",)  # the pipeline refuses 12 bits too
    for path in (path for path in sorted(paths) if path.name not in unusual):
        for _, apart in differences(*whole_and_part, [{"image": path.read_bytes()}] * 2).values():
            assert apart.max() <= ("cmyk" in path.name), path.name


def test_other_formats_are_refused(whole_and_part):
    for file in (saved(Image.new("RGB", (40, 40)), "WEBP"), b""):
        with pytest.raises(
            tf.errors.InvalidArgumentError, match=r"image.*: an export decodes only JPEG and PNG"
        ):
            whole_and_part[1]({"image": file})


def test_masks_keep_their_stored_numbers():
    classes = np.uint8(scene(20, 30)[..., 0] // 16)
    palette = Image.fromarray(classes, "P")
    palette.putpalette(np.uint8(np.arange(48)[::-1] * 5).tobytes())
    files = [saved(palette), saved(palette, bits=8, transparency=3), saved(Image.fromarray(classes))]
    files.append(saved(Image.fromarray(classes > 7)))
    pipeline = ak.Pipeline([])
    function = pipeline.to_tf_function({"mask": files[0]})
    assert_alike(pipeline, function, [{"mask": file} for file in files])
    np.testing.assert_array_equal(function({"mask": files[0]})["mask"], classes)
    for file, message in [
        (saved(Image.fromarray(np.uint16(classes) * 999)), "uint8 cannot hold a 16-bit file"),
        (saved(palette.convert("RGB")), "must have 1 channel"),
        (saved(Image.fromarray(classes), "JPEG"), "only PNG files as masks"),
    ]:
        with pytest.raises(tf.errors.InvalidArgumentError, match=message):
            function({"mask": file})


def test_paths_colours_and_16_bits(tmp_path):
    (path := tmp_path / "scene.png").write_bytes(saved(Image.fromarray(scene(20, 30))))
    fields = {"image": ak.Image("bgr", path=True), "gray": ak.Image("gray")}
    depth = saved(Image.fromarray(np.uint16(scene(20, 30)[..., 0]) * 250))
    pipeline, sample = ak.Pipeline([], fields=fields), {"image": str(path), "gray": path, "depth": depth}
    found = differences(pipeline, pipeline.to_tf_function(sample), [sample])
    assert all(apart.max() == 0 for _, apart in found.values())
