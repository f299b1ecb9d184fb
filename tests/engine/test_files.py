"""Batches of files against batches of the arrays that Pillow makes of them."""

import io
import json
import sys
from collections import Counter

import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
from numpy.testing import assert_array_equal

import augkit as ak
from augkit import augmentations as A
from augkit.codecs.jpeg import batch, header, libjpeg
from augkit.codecs.pillow import PillowFile
from augkit.engine.planning import files as engine_files
from augkit.engine.running import decoding, whole_jpegs
from tests.codecs.pictures import encode
from tests.codecs.test_huffman import picture

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the shim is only known to work on Linux")

SIZE = 8  # of a batch
PICTURES = [picture(60 + 3 * number, 110 - 2 * number, number) for number in range(3 * SIZE)]
ORDINARY = [
    encode(pixels, "JPEG", quality=92, subsampling=number % 3, progressive=number % 7 == 3)
    for number, pixels in enumerate(PICTURES)
]
UNUSUAL = [
    encode(PICTURES[0], "JPEG", 6),
    encode(PICTURES[1], "PNG"),
    encode(PIL.Image.fromarray(PICTURES[2]).convert("CMYK"), "JPEG"),
    encode(PICTURES[3][..., 0], "JPEG"),
    encode(PICTURES[4], "JPEG", restart_marker_blocks=2).replace(b"\xff\xd0", b"\xff\xff\xd0", 1),
    ORDINARY[5] + b"trailer",
]


@ak.augmentation
def reads_pixels(sample):
    return A.horizontal_flip(sample, p=1) if sample["image"].max() > 250 else sample


CROP = A.random_resized_crop(size=32)
STEPS = {
    "crop": [CROP],
    "mosaic": [A.mosaic(size=64)],
    "views": [A.views(views={"crops": {"steps": [CROP], "count": 2}})],
    "host": [reads_pixels(), CROP],
}


def batches(images, steps, fields=None, **options):
    source = [image if isinstance(image, dict) else {"image": image} for image in images]
    pipeline = ak.Pipeline(steps, seed=0, fields=fields)
    return iter(ak.Loader(source, pipeline, batch_size=SIZE, threads=0, shuffle=False, **options))


def decoded(file):
    return np.asarray(PIL.ImageOps.exif_transpose(PIL.Image.open(io.BytesIO(file))).convert("RGB"))


def saved(files, folder, suffix=""):
    paths = [folder / f"{number}{suffix}" for number in range(len(files))]
    for path, file in zip(paths, files, strict=True):
        path.write_bytes(file)
    return paths


def assert_same(found, expected):
    for one, other in zip(found, expected, strict=True):
        assert one.keys() == other.keys()
        for key in one:
            assert_array_equal(one[key], other[key])


@pytest.fixture
def calls(monkeypatch):
    counts = Counter()

    def count(owner, name, label, amount=lambda result: 1):
        function = getattr(owner, name)

        def counted(*arguments):
            counts[label] += amount(result := function(*arguments))
            return result

        monkeypatch.setattr(owner, name, counted)

    libjpeg.decoder()
    count(header.Jpeg, "__init__", "opened in Python")
    count(libjpeg.Decoder, "decode", "decoded")
    count(PillowFile, "decode", "decoded")
    count(batch.JpegBatch, "decode", "decoded", int)
    count(decoding, "decode_jpegs", "decoded", int)
    count(whole_jpegs, "decode_jpegs", "decoded", int)
    count(decoding, "run_supplied", "decoded", int)
    return counts


@pytest.mark.parametrize("name", STEPS)
@pytest.mark.parametrize("as_paths", [True, False])
def test_files_of_all_kinds_give_the_batches_of_their_arrays(name, as_paths, tmp_path):
    files = ORDINARY + UNUSUAL[:3] + ORDINARY[:5] + ORDINARY[:2] + UNUSUAL + ORDINARY[:3]
    given = saved(files, tmp_path) if as_paths else files
    assert_same(batches(given, STEPS[name]), batches(map(decoded, files), STEPS[name]))


@pytest.mark.parametrize("name", STEPS)
def test_with_little_memory(name, monkeypatch):
    monkeypatch.setattr(batch, "WINDOW_BYTES", 12_000)
    monkeypatch.setattr(engine_files, "MOST_KEPT_BYTES", 60_000)
    assert_same(batches(ORDINARY, STEPS[name]), batches(map(decoded, ORDINARY), STEPS[name]))


@pytest.mark.parametrize("name", STEPS)
def test_a_backend_that_wants_all_windows_at_once(name, monkeypatch):
    monkeypatch.setattr(decoding, "_run_in_turns", decoding._run_at_once)
    files = ORDINARY[:SIZE] + UNUSUAL + ORDINARY
    assert_same(batches(files, STEPS[name]), batches(map(decoded, files), STEPS[name]))


@pytest.mark.parametrize("color", ["bgr", "rgba", "gray", "unchanged"])
def test_other_colours(color):
    mode = {"gray": "L", "rgba": "RGBA"}.get(color, "RGB")
    arrays = [np.atleast_3d(PIL.Image.open(io.BytesIO(file)).convert(mode)) for file in ORDINARY]
    arrays = [array[..., ::-1] for array in arrays] if color == "bgr" else arrays
    fields = {"image": ak.Image(color=color)}
    assert_same(batches(ORDINARY, [CROP], fields), batches(arrays, [CROP], fields))


@pytest.mark.parametrize("name", STEPS)
def test_later_batches_decode_each_file_once_and_open_none_in_python(name, calls, tmp_path):
    loader = batches(saved(ORDINARY, tmp_path), STEPS[name])
    next(loader)
    calls.clear()
    list(loader)
    assert calls == {"decoded": 2 * SIZE}


def test_a_mosaic_decodes_each_png_once(calls):
    loader = batches([encode(pixels, "PNG") for pixels in PICTURES], STEPS["mosaic"])
    next(loader)
    calls.clear()
    list(loader)
    assert calls == {"decoded": 2 * SIZE}


def test_photos_with_masks(calls, tmp_path):
    masks = [pixels[..., 0] // 64 for pixels in PICTURES]
    masks[-SIZE:] = [mask.astype(np.uint16) for mask in masks[-SIZE:]]
    paths = saved(ORDINARY, tmp_path), saved([encode(mask, "PNG") for mask in masks], tmp_path, ".png")
    found = list(
        batches([{"image": image, "mask": mask} for image, mask in zip(*paths, strict=True)], [CROP])
    )
    arrays = [{"image": decoded(file), "mask": mask} for file, mask in zip(ORDINARY, masks, strict=True)]
    assert_same(found, batches(arrays, [CROP]))
    assert [one["mask"].dtype for one in found] == [np.uint8, np.uint8, np.uint16]
    assert calls["opened in Python"] == 2 * SIZE  # the first batch, and the one with another type


@pytest.mark.parametrize("fault", [None, b"", b"text", ORDINARY[0][:-900], ORDINARY[0][:900] + b"\xff\xd9"])
def test_a_later_batch_has_the_errors_of_a_first(fault, tmp_path):
    paths, messages = saved(ORDINARY, tmp_path), []
    bad = tmp_path / "bad" if fault is None else saved([fault], tmp_path, ".bad")[0]
    for at in (3, SIZE + 3):
        with pytest.raises(ak.DataError, match="bad") as caught:
            list(batches([*paths[:at], bad, *paths[at:]], [CROP]))
        assert (caught.value.index, caught.value.field) == (at, "image")
        messages.append((caught.value.reason, caught.value.file))
    assert messages[0] == messages[1]
    with pytest.warns(UserWarning, match="skipped"):
        assert len(list(batches([*paths[:-1], bad], [CROP], on_error="skip"))) == 3


def test_a_file_that_changes_between_epochs(tmp_path):
    paths = saved(ORDINARY, tmp_path)
    arrays = [{"image": decoded(file)} for file in ORDINARY]
    loaders = [
        ak.Loader(source, ak.Pipeline([CROP], seed=0), batch_size=SIZE, threads=2, seed=0)
        for source in ([{"image": path} for path in paths], arrays)
    ]
    assert_same(*loaders)
    saved(ORDINARY[::-1], tmp_path)
    arrays.reverse()
    assert_same(*loaders)


@pytest.mark.parametrize("labels", [True, False])
def test_an_image_folder_gives_the_batches_of_its_samples(labels, calls, tmp_path):
    for number, name in enumerate(["cat", "dög"]):
        (tmp_path / name).mkdir()
        saved(ORDINARY[number::2], tmp_path / name, ".jpg")
    source = ak.sources.image_folder(tmp_path, labels=labels)
    for part in (source, source[::-1][2:]):
        loader = ak.Loader(part, ak.Pipeline([CROP], seed=0), batch_size=SIZE, threads=0, shuffle=False)
        samples = [{**sample, "image": decoded(sample["image"].read_bytes())} for sample in part]
        assert_same(loader, batches(samples, [CROP]))
    assert calls["opened in Python"] == 2 * SIZE
    source[5]["image"].write_bytes(b"")  # it is in the last batch
    with pytest.raises(ak.DataError, match="empty") as caught:
        list(loader)
    assert caught.value.file == source.describe(5)


def coco_of(files, folder, name="{}.jpg", **options):
    """An object in each picture, and a crowd in every fifth. The sizes are those of `PICTURES`."""
    images, objects = [], []
    for number, (file, pixels) in enumerate(zip(files, PICTURES, strict=True)):
        (folder / f"{number}.jpg").write_bytes(file)
        height, width = pixels.shape[:2]
        images.append({"id": 7 * number, "file_name": name.format(number), "height": height, "width": width})
        own = {"image_id": 7 * number, "category_id": number % 2}
        objects.append({**own, "bbox": [number, 5, 30, 40], "segmentation": [[number, 5, 30, 45, 40, 5]]})
        if number % 5 == 0:
            runs = {"size": [height, width], "counts": [0, 9 * height, (width - 9) * height]}
            objects.insert(0, {**own, "bbox": [0, 0, 9, height], "segmentation": runs, "iscrowd": 1})
    categories = [{"id": 0, "name": "cat"}, {"id": 1, "name": "dog"}]
    path = folder / "all.json"
    path.write_text(json.dumps({"images": images, "annotations": objects, "categories": categories}))
    return ak.sources.coco(path, images=folder, **options)


def batches_of_source(source, **options):
    pipeline = ak.Pipeline([A.horizontal_flip()], seed=0)
    return ak.Loader(source, pipeline, batch_size=4, threads=0, shuffle=False, **options)


@pytest.mark.parametrize(("masks", "name"), [(False, "{}.jpg"), (True, "{}.jpg"), (False, "C:/old/{}.jpg")])
def test_coco_gives_the_batches_of_its_samples_and_opens_no_file_itself(masks, name, calls, tmp_path):
    source = coco_of(ORDINARY, tmp_path, name, masks=masks)
    loader = iter(batches_of_source(source[::-1]))
    first = next(loader)
    calls.clear()
    found = [first, *loader]
    assert calls["opened in Python"] == 0
    assert_same(found, batches_of_source(list(source)[::-1]))


@pytest.mark.parametrize("orientation", [None, "stored"])
def test_coco_turns_the_annotations_of_a_later_batch(orientation, tmp_path):
    files = [*ORDINARY[:13], encode(PICTURES[13], "JPEG", 3), encode(PICTURES[14], "PNG"), *ORDINARY[15:]]
    source = coco_of(files, tmp_path, masks=True, orientation=orientation)
    assert_same(batches_of_source(source), batches_of_source(list(source)))


@pytest.mark.parametrize("number", [13, 15])
def test_coco_refuses_a_file_of_another_size_in_a_later_epoch(number, tmp_path):
    source = coco_of(ORDINARY, tmp_path, masks=True)
    loader = batches_of_source(source)
    list(loader)
    (tmp_path / f"{number}.jpg").write_bytes(ORDINARY[0])
    with pytest.raises(ak.DataError, match=f"{number}.jpg is 110 and 60") as caught:
        list(loader)
    assert caught.value.index == number
    with pytest.warns(UserWarning, match="skipped"):
        assert sum(len(one["image"]) for one in batches_of_source(source, on_error="skip")) == 23


def test_coco_is_seldom_asked_for_columns_that_never_serve(tmp_path, monkeypatch):
    source, asked = coco_of([encode(pixels, "PNG") for pixels in PICTURES], tmp_path), []
    monkeypatch.setattr(source, "_read_columns", lambda indices, trusting: asked.append(trusting))
    assert len(list(ak.Loader(source, ak.Pipeline([CROP]), batch_size=1, threads=0))) == 24
    assert sum(asked) == 10


def test_damaged_bytes_are_not_blamed_on_another_file(tmp_path):
    PIL.Image.new("L", (8, 8)).save(tmp_path / "good.png")
    with pytest.raises(ak.DataError, match="field 'image'") as caught:
        ak.Pipeline([])(image=ORDINARY[0][:20], mask=tmp_path / "good.png")
    assert caught.value.file is None
