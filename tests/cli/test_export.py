import json
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import yaml
from hydra.utils import instantiate
from pycocotools.coco import COCO

import augkit as ak
from tests.cli.projects import COMMAND, ENVIRONMENT, SMALL, own_project, write_coco

STEPS = "steps = [A.random_resized_crop(size=(32, 40), scale=(0.5, 1)), A.horizontal_flip()]"


def read_back(folder):
    manifest = yaml.safe_load(Path(folder, "augkit-export.yaml").read_text("utf-8"))
    source = instantiate(manifest["source"], _convert_="all")
    batches = ak.Loader(source, ak.Pipeline([], fields=manifest["fields"]), batch_size=1, threads=0)
    return source, [{key: value[0] for key, value in batch.items()} for batch in batches], manifest


def expected(copies=1):
    import own

    loader = ak.Loader(own.source(), own.pipeline(), batch_size=1, threads=0)
    return [{key: value[0] for key, value in batch.items()} for _ in range(copies) for batch in loader]


def assert_same(got, wanted, keys):
    assert len(got) == len(wanted)
    for ours, theirs in zip(got, wanted, strict=True):
        for key in keys.split():
            if key == "keypoints":  # COCO zeroes the hidden ones
                ours[key], theirs[key] = (x[key] * (x[key][..., 2:] > 0) for x in (ours, theirs))
            np.testing.assert_allclose(ours[key], theirs[key], atol=2e-3, err_msg=key)


@pytest.mark.parametrize(
    ("format", "annotations", "keys"),
    [
        (
            "tfrecord",
            ["boxes", "masks", "keypoints", "mask"],
            "image label boxes labels masks keypoints mask",
        ),
        ("tfrecord", ["rotated_boxes", "mask"], "image label rotated_boxes labels mask"),
        ("tfrecord", [], "image label"),
        ("coco", ["boxes", "masks", "keypoints"], "image boxes labels masks keypoints"),
        ("coco", ["boxes", "polygons"], "image boxes labels"),
        ("folder --without label", ["mask"], "image mask"),
    ],
)
def test_what_is_written_reads_back(augkit, format, annotations, keys):
    own = own_project(STEPS, f"ak.sources.shapes(5, size=48, annotations={annotations})")
    status, out, err = augkit(
        f"export {own} --format {format} -o out --copies 2 --shard-size 4 --batch-size 3"
    )
    assert status == 0 and "wrote 10 samples" in out, err
    source, got, manifest = read_back("out")
    assert_same(got, expected(copies=2), keys)
    if "keypoints" in keys:
        field = (source.fields | instantiate(manifest["fields"], _convert_="all"))["keypoints"]
        assert field.flip_pairs == ((1, 2), (3, 4))
    if format == "tfrecord":
        assert len(list(Path("out").glob("*.tfrecord"))) == 3
        assert {"image", "label"} <= ak.sources.tfrecord("out/*.tfrecord")[0].keys()
    if "polygons" in annotations:
        assert_same(got, expected(copies=2), "polygons")


def test_pycocotools_reads_it_in_pixels_whatever_the_fields(augkit):
    code = """
    steps = [A.pad_objects(max_objects=3)]
    fields = {"image": ak.Image("bgr"), "boxes": ak.Boxes("cxcywh", normalized=True)}
    masks = np.zeros((1, 20, 40), np.uint8)
    masks[0, 5:15, 10:30] = 1
    image = np.tile(np.uint8([255, 0, 0]), (20, 40, 1))
    sample = dict(image=image, boxes=[[0.5, 0.5, 0.5, 0.5]], labels=[2], masks=masks)
    """
    assert augkit(f"export {own_project(code, '[sample]')} --format coco -o out").status == 0
    coco = COCO("out/annotations.json")
    (one,) = coco.anns.values()
    assert (one["bbox"], one["area"], one["category_id"]) == ([10, 5, 20, 10], 200, 3)
    assert coco.annToMask(one)[5:15, 10:30].all()
    assert read_back("out")[1][0]["image"][0, 0].tolist() == [0, 0, 255]


@pytest.mark.parametrize(
    ("classes", "folders"),
    [
        (["ant", "bée", "cat"], ["ant", "bée", "cat"]),
        (["zebra", "../up", "ant"], ["0_zebra", "1_-.-up", "2_ant"]),
        (None, ["0", "1", "2"]),
    ],
)
def test_class_folders_keep_the_labels(augkit, classes, folders):
    code = f"""
    steps = []
    class Data(list):
        classes = {classes!a}
    """
    own = own_project(code, "Data((np.full((4, 4, 3), n, np.uint8), n) for n in (2, 0, 2))")
    assert augkit(f"export {own} --format folder -o out").status == 0
    source, got, _ = read_back("out")
    assert list(source.classes) == folders
    assert [(one["label"], one["image"].max()) for one in got] == [(0, 0), (2, 2), (2, 2)]


def test_nothing_is_lost_unasked(augkit, tmp_path):
    assert "pipeline.steps.normalize=null" in augkit(f"export {SMALL} --format coco -o out").err
    line = f"export {SMALL} pipeline.steps.normalize=null --format folder -o out"
    assert "--without boxes,labels,masks,keypoints" in augkit(line).err
    assert "Did you mean 'boxes'?" in augkit(f"{line} --without boxs").err
    assert not list(tmp_path.iterdir())


def test_only_an_export_is_replaced_and_only_when_told(augkit):
    line = f"export {SMALL} pipeline.steps.normalize=null --format coco --images jpeg -o"
    Path("mine").mkdir()
    Path("mine/notes.txt").write_text("keep")
    for target in ("mine", "mine/notes.txt", ".", ".."):
        assert augkit(f"{line} {target} --overwrite").status == 2
    assert Path("mine/notes.txt").read_text() == "keep"
    assert augkit(f"{line} out -m pipeline.seed=0,1").status == 0
    assert read_back("out/0")[1][0]["image"].tolist() != read_back("out/1")[1][0]["image"].tolist()
    assert "--overwrite" in augkit(f"{line} out").err and Path("out/1").is_dir()
    assert augkit(f"{line} out --overwrite").status == 0 and not Path("out/1").exists()
    assert sorted(path.name for path in Path().iterdir()) == ["mine", "out"]


def test_a_bad_sample_stops_it_or_is_skipped(augkit):
    line = f"export pipeline=cifar_eval pipeline.steps.normalize=null {write_coco([[[20, 9, 9, 9]]] * 3)}"
    line += " --format coco -o out --overwrite --batch-size 1"
    assert augkit(line).status == 0
    Path("2.jpg").write_bytes(Path("2.jpg").read_bytes()[:700])
    status, _, err = augkit(line)
    assert status == 2 and "2.jpg" in err and len(read_back("out")[1]) == 3 and not list(Path().glob(".*"))
    with pytest.warns(match="2.jpg"):
        assert "wrote 2 samples" in augkit(f"{line} --on-error skip").out
    assert read_back("out")[2]["skipped"] == [2]
    assert json.loads(Path("out/annotations.json").read_text())["categories"] == [{"id": 7, "name": "cat"}]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_run_leaves_nothing_that_looks_complete(augkit, stop):
    code = f"""
    import os, pathlib, time
    steps = []
    def samples():
        for _ in range(2000):
            yield np.zeros((4, 4, 3), np.uint8)
            if list(pathlib.Path().glob(".*/*.png")):
                os.kill(os.getpid(), {int(stop)})
                time.sleep(0.2)
    """
    line = f"export {own_project(code, 'samples')} --format folder -o out"
    done = subprocess.run([*COMMAND, *line.split()], env=ENVIRONMENT, capture_output=True, text=True)
    assert not Path("out").exists() and not list(Path().rglob("augkit-export.yaml"))
    if stop == signal.SIGTERM:
        assert done.returncode == 130 and "Traceback" not in done.stderr and not list(Path().glob(".*"))
    else:
        assert done.returncode == -stop
