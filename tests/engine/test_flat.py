"""Batches that compiled code reads by their indices, against the same samples read one by one."""

import json
import os
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from augkit.codecs.jpeg import batch
from augkit.engine.inputs.flat import FlatBinder
from augkit.engine.planning import arena
from augkit.sources.packed import PackedStrings
from augkit.storage.flat import Picked
from tests.engine.test_files import ORDINARY, PICTURES, UNUSUAL, assert_same

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="the shim is only known to work on Linux"),
    pytest.mark.filterwarnings(
        "ignore:Not everything in"
    ),  # boxes that these tests set apart from their masks
]

SIZE, LATER_BATCHES = 4, 5


def document():
    """Image 13 is in a later batch. Every fourth has no objects, and the objects come in no order."""
    rng, images, objects = np.random.default_rng(0), [], []
    for number, pixels in enumerate(PICTURES):
        height, width = pixels.shape[:2]
        images.append({"id": 7 * number, "file_name": f"{number}.jpg", "height": height, "width": width})
        for _ in range((number + 1) % 4):
            x, y, side = rng.integers([0, 0, 10], [30, 30, 30]).tolist()
            shape = {"bbox": [x, y, side, side], "segmentation": [[x, y, x + side, y, x, y + side]]}
            objects.append({"image_id": 7 * number, "category_id": int(rng.integers(3)), **shape})
        if number % 8 == 5:
            runs = {"size": [height, width], "counts": [0, 9 * height, (width - 9) * height]}
            objects[-1] |= {"bbox": [0, 0, 9, height], "segmentation": runs, "iscrowd": 1}
    categories = [{"id": number, "name": name} for number, name in enumerate(["cat", "dog", "owl"])]
    return {"images": images, "annotations": list(rng.permutation(objects)), "categories": categories}


def source_of(folder, coco=None, **options):
    for number, file in enumerate(ORDINARY):
        (folder / f"{number}.jpg").write_bytes(file)
    (folder / "all.json").write_text(json.dumps(coco or document()))
    return ak.sources.coco(folder / "all.json", images=folder, **{"masks": True, **options})


def object_of(coco, number):
    return next(item for item in coco["annotations"] if item["image_id"] == 7 * number)


def loader_of(source, steps=(), fields=None, **options):
    pipeline = ak.Pipeline([A.horizontal_flip(), *steps], seed=0, fields=fields)
    return ak.Loader(source, pipeline, **{"batch_size": SIZE, "threads": 0, "shuffle": False, **options})


def assert_as_its_samples(source, *arguments, **options):
    """All batches are kept, so none may share memory with a later one."""
    found, expected = (list(loader_of(one, *arguments, **options)) for one in (source, list(source)))
    assert len(found) > 1
    assert_same(found, expected)
    assert [value.dtype for value in found[-1].values()] == [value.dtype for value in expected[-1].values()]


@pytest.fixture
def served(monkeypatch):
    """For each batch that compiled code tried, whether it was bound."""
    outcomes, bind = [], FlatBinder.__call__

    def noted(*arguments):
        columns = bind(*arguments)
        outcomes.append(columns is not None)
        return columns

    monkeypatch.setattr(FlatBinder, "__call__", noted)
    return outcomes


@ak.custom_op(returns=ak.Value(dtype="int64", shape=()))
def total(values):
    return np.int64(values.sum())


def with_total_of(key):
    return lambda sample: {**sample, "total": total(sample[key])}


STEPS = {
    "flip": [],
    "crop": [A.random_resized_crop(size=32)],
    "turn": [A.rotate(degrees=30)],
    "mosaic": [A.mosaic(size=64)],
    "paste": [A.random_resized_crop(size=48), A.copy_paste()],
    "pixels in Python": [with_total_of("image")],
    "labels in Python": [with_total_of("labels")],
}


@pytest.mark.parametrize("name", STEPS)
def test_they_are_the_batches_of_the_samples(name, served, tmp_path):
    assert_as_its_samples(source_of(tmp_path), STEPS[name], shuffle=True)
    assert served == [True] * LATER_BATCHES


@pytest.mark.parametrize("fields", [{"image": ak.Image(color="bgr")}, {"image": ak.Image(color="rgba")}])
def test_declared_fields_hold(fields, served, tmp_path):
    assert_as_its_samples(source_of(tmp_path, masks=False, classes=["owl", "cat", "dog"]), fields=fields)
    assert served == [True] * LATER_BATCHES


def test_a_slice_and_a_pickled_source_are_read_alike(served, tmp_path):
    source = source_of(tmp_path)
    assert_as_its_samples(source[::-1])
    assert_as_its_samples(pickle.loads(pickle.dumps(source)))
    assert served == [True] * 2 * LATER_BATCHES


@pytest.mark.parametrize("options", [{"batch_size": 1}, {"batch_size": 5}, {"workers": "processes"}])
def test_workers_and_bundles_change_nothing(options, tmp_path):
    assert_as_its_samples(source_of(tmp_path), STEPS["crop"], threads=2, **options)


def test_ragged_batches_are_those_of_the_samples(served, tmp_path):
    source = source_of(tmp_path)
    found, expected = (list(loader_of(one, collate="ragged")) for one in (source, list(source)))
    assert served == [True] * LATER_BATCHES
    np.testing.assert_equal(found, expected)


def test_memory_for_files_and_masks_may_run_out_midway(served, tmp_path, monkeypatch):
    monkeypatch.setattr(batch, "_CHUNK_BYTES", max(map(len, ORDINARY)) + 1)
    monkeypatch.setattr(arena, "FIRST_BYTES", 16)
    monkeypatch.setattr(arena, "KEPT_BYTES", 16)
    assert_as_its_samples(source_of(tmp_path))
    assert served == [True] * LATER_BATCHES


def test_a_folder_may_have_a_name_that_is_no_text(served, tmp_path):
    (folder := tmp_path / os.fsdecode(b"d\xc3\xb6g \xff")).mkdir()
    assert_as_its_samples(source_of(folder))
    assert served == [True] * LATER_BATCHES


def test_names_that_the_system_would_misread_are_not_flat():
    assert PackedStrings(["a", "dög"]).as_paths("in/").path(1) == "in/dög"
    for name in ("b\0c", os.fsdecode(b"\xff"), "\ud800"):
        assert PackedStrings(["a", name]).as_paths() is None


@pytest.mark.parametrize("name", ["./{}.jpg", "absent/../{}.jpg", "{1}/{0}.jpg"])
def test_a_file_name_may_need_tidying(name, served, tmp_path):
    (coco := document())["images"][13]["file_name"] = name.format(13, tmp_path)
    assert_as_its_samples(source_of(tmp_path, coco))
    assert served == [True] * LATER_BATCHES


def folder_of(root, files=ORDINARY, name="dög", **options):
    for number, file in enumerate(files):
        (folder := root / f"{name}{number // 5}").mkdir(exist_ok=True)
        (folder / f"{number:02}.jpg").write_bytes(file)
    return ak.sources.image_folder(root, **options)


@pytest.mark.parametrize("labels", [True, False])
def test_a_folders_batches_are_those_of_its_samples(labels, served, tmp_path):
    source = folder_of(tmp_path, labels=labels)
    assert_as_its_samples(source, STEPS["crop"], shuffle=True)
    assert_as_its_samples(pickle.loads(pickle.dumps(source))[::-1])
    assert served == [True] * 2 * LATER_BATCHES


@pytest.mark.parametrize("unusual", UNUSUAL[:3], ids=["turned", "PNG", "CMYK"])
def test_a_folders_batch_with_an_unusual_file_is_bound_from_lists(unusual, served, tmp_path, monkeypatch):
    source = folder_of(tmp_path, [*ORDINARY[:13], unusual, *ORDINARY[14:]])
    assert_as_its_samples(source, STEPS["crop"])
    assert served == [True, True, False, True, True]
    loader = loader_of(source)
    next(iter(loader))
    monkeypatch.setattr("augkit.loader.readers.IndexedReader.read", None)
    assert len(list(loader)) == LATER_BATCHES + 1


def test_a_folder_whose_names_are_no_text_is_left_to_python(served, tmp_path):
    assert_as_its_samples(folder_of(tmp_path, name=os.fsdecode(b"\xff")))
    assert not served


class CheckedId(ak.Value):
    def check(self, value):
        if value < 0:
            raise ak.DataError("it is negative")


@pytest.mark.parametrize(
    ("steps", "fields"),
    [
        ([with_total_of("masks")], None),
        ([lambda sample: {**sample, "next": sample["image_id"] + 1}], None),
        ([], {"boxes": ak.Boxes(dtype="float64")}),
        ([], {"image": ak.Image(color="gray")}),
        ([], {"image_id": CheckedId()}),
    ],
)
def test_other_pipelines_are_left_to_python(steps, fields, served, tmp_path):
    assert_as_its_samples(source_of(tmp_path), steps, fields)
    assert not any(served)


def test_a_path_may_be_passed_through(tmp_path):
    pipeline = ak.Pipeline([], fields={"image": ak.Value()})
    loader = ak.Loader(source_of(tmp_path, masks=False), pipeline, batch_size=SIZE, shuffle=False)
    names = [os.path.basename(path) for one in loader for path in one["image"]]
    assert names == [f"{number}.jpg" for number in range(len(ORDINARY))]


def test_threads_make_columns_in_python_at_the_same_time():
    meeting = threading.Barrier(2, timeout=30)

    def read(indices):
        meeting.wait()
        return {"labels": indices}

    with ThreadPoolExecutor(2) as threads:
        found = threads.map(lambda index: Picked(None, [index], read)["labels"], range(2))
    assert list(found) == [[0], [1]]


def with_a_text_id(coco):
    coco["images"][3]["id"] = "third"


def without_a_size(coco):
    del coco["images"][13]["height"]


def with_compressed_runs(coco):
    coco_mask, item = pytest.importorskip("pycocotools.mask"), object_of(coco, 12)
    (runs,) = coco_mask.frPyObjects(item["segmentation"], *PICTURES[12].shape[:2])
    item["segmentation"] = {"size": runs["size"], "counts": runs["counts"].decode()}


@pytest.mark.parametrize("change", [with_a_text_id, without_a_size, with_compressed_runs])
def test_other_files_are_left_to_python(change, served, tmp_path):
    change(coco := document())
    assert_as_its_samples(source_of(tmp_path, coco))
    assert not served


def test_python_may_look_at_a_doubtful_box(served, tmp_path):
    object_of(coco := document(), 13)["bbox"] = [0, 0, 1, 1]
    assert_as_its_samples(source_of(tmp_path, coco))
    assert served == [True] * LATER_BATCHES


def test_python_may_read_the_masks_where_a_shortcut_gives_up(served, tmp_path, monkeypatch):
    monkeypatch.setattr("augkit.engine.executor.add_shortcuts", lambda program, masks_on_host: None)
    monkeypatch.setattr("augkit.engine.inputs.flat._takes_masks", lambda program, kind: True)
    assert_as_its_samples(source_of(tmp_path), [with_total_of("masks"), *STEPS["paste"]])
    assert served == [True] * LATER_BATCHES


@pytest.mark.parametrize("steps", [[], [with_total_of("masks")]])
@pytest.mark.parametrize("segmentation", [[[0, 0, 9, 0, 1e9, 9]], {"size": [9, 9], "counts": [1, 80]}])
def test_a_wrong_segmentation_is_its_samples_error(segmentation, steps, tmp_path):
    object_of(coco := document(), 13)["segmentation"] = segmentation
    source = source_of(tmp_path, coco)
    with pytest.raises(ak.DataError) as alone:
        source[13]
    with pytest.raises(ak.DataError) as caught:
        list(loader_of(source, steps))
    assert (caught.value.index, caught.value.reason) == (13, alone.value.reason)


@pytest.mark.parametrize("damage", [lambda file: file[:700] + file[-2:], lambda file: b"", None])
def test_a_damaged_or_missing_file_is_named(damage, tmp_path):
    source, path = source_of(tmp_path), tmp_path / "13.jpg"
    path.write_bytes(damage(ORDINARY[13])) if damage else path.unlink()
    with pytest.raises(ak.DataError) as caught:
        list(loader_of(source))
    assert (caught.value.index, caught.value.file) == (13, str(path))
