import json

import numpy as np
import pytest

from augkit import sources
from tests.sources.datasets import write, write_image

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

ROW = "0 0.5 0.5 1 1"
XML = "<annotation></annotation>"


def make(root, *names):
    for name in names:
        if name.endswith((".png", ".jpg")):
            write_image(root / name, np.zeros((20, 40), np.uint8))
        else:
            write(root / name, XML if name.endswith(".xml") else ROW)


def named(reader, *arguments, **options):
    """The counts and names in the reader's one warning, which points at its caller."""
    with pytest.warns(UserWarning) as caught:
        source = reader(*arguments, **options)
    (warning,) = caught
    assert warning.filename == __file__
    assert str(warning.message).split("\n- ")[1:] == list(source.left_out)
    return sorted(line[line.index("(") :].partition(". ")[0] for line in source.left_out)


def test_clean_datasets_give_no_warning(data):
    sources.image_folder(data / "photos")
    sources.voc(data / "voc")
    sources.coco(data / "coco/annotations/instances_val2017.json", crowds=False)
    sources.yolo(data / "yolo/segment")
    sources.yolo(data / "yolo/detect", split="val")


@pytest.mark.parametrize("labels", [True, False])
def test_image_folder(tmp_path, labels):
    make(tmp_path, "cat/0.jpg", "cat/1.HEIC", "2.jxl", "cat/notes.txt", "cat/LICENSE")
    write(tmp_path / "cat/download", (tmp_path / "cat/0.jpg").read_bytes())
    assert named(sources.image_folder, tmp_path, labels=labels) == ["(3): 2.jxl, cat/1.HEIC, cat/download"]


def test_many_files_are_counted_and_a_few_named(tmp_path):
    make(tmp_path, "a.png", *(f"{number}.heic" for number in range(8)))
    assert named(sources.image_folder, tmp_path) == ["(8): 0.heic, 1.heic, 2.heic, 3.heic, 4.heic and 3 more"]


def test_mask_folder(tmp_path):
    make(tmp_path, "images/a_x.png", "masks/a_id.png", "masks/a_color.png")
    options = {"image_suffix": "_x", "mask_suffix": "_id"}
    sources.mask_folder(tmp_path, **options)
    make(tmp_path, "images/b.png", "masks/c_id.png", "images/d_x.heic")
    assert named(sources.mask_folder, tmp_path, **options) == [
        "(1): images/b.png",
        "(1): images/d_x.heic",
        "(1): masks/c_id.png",
    ]


def test_yolo_folders(tmp_path):
    make(tmp_path, "images/train/a.png", "labels/train/a.txt", "images/val/v.png", "labels/val/v.txt")
    make(tmp_path, "README.txt", "labels/train/classes.txt", "labels/train.cache")
    sources.yolo(tmp_path)
    make(tmp_path, "labels/train/a.png.txt", "labels/train/b.xml", "labels/lost.txt")
    make(tmp_path, "images/train/c.heic", "images/extra/d.png")
    assert named(sources.yolo, tmp_path) == [
        "(1): images/extra/d.png",
        "(1): images/train/c.heic",
        "(3): labels/lost.txt, labels/train/a.png.txt, labels/train/b.xml",
    ]


def test_yolo_lists_that_share_a_folder(tmp_path):
    make(tmp_path, "a.png", "a.txt", "b.png", "b.txt")
    write(tmp_path / "one.txt", "a.png")
    write(tmp_path / "other.txt", "b.png")
    write(tmp_path / "data.yaml", "train: one.txt\nval: other.txt\nnames: [x]")
    sources.yolo(tmp_path)
    make(tmp_path, "c.png", "c.txt")
    assert named(sources.yolo, tmp_path) == ["(1): c.png", "(1): c.txt"]


def test_voc(tmp_path):
    make(tmp_path, "JPEGImages/a.png", "JPEGImages/v.png", "Annotations/a.xml", "SegmentationClass/a.png")
    write(tmp_path / "ImageSets/Main/train.txt", "a")
    write(tmp_path / "ImageSets/Main/val.txt", "v")
    sources.voc(tmp_path, split="train", mask=True)
    assert named(sources.voc, tmp_path, mask=True) == ["(1): JPEGImages/v.png"]
    make(tmp_path, "JPEGImages/b.png", "JPEGImages/a.jpg", "Annotations/c.xml", "SegmentationClass/d.png")
    write(tmp_path / "Annotations/a.xml", "<annotation><filename>a.png</filename></annotation>")
    assert named(sources.voc, tmp_path, split="train", mask=True) == [
        "(1): Annotations/c.xml",
        "(1): JPEGImages/a.jpg",
        "(1): JPEGImages/b.png",
        "(1): SegmentationClass/d.png",
    ]


def test_coco(tmp_path):
    make(tmp_path, "images/a.png", "images/b.png", "images/val/v.png")
    content = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "categories": [{"id": 1}],
        "annotations": [{"id": 5, "image_id": 1, "category_id": 1, "bbox": [0, 0, 0, 0]}],
    }
    path = write(tmp_path / "set.json", json.dumps(content))
    assert named(sources.coco, path) == [f"(1): {tmp_path}/images/b.png", "(1): id 5 on line 1"]


def coco_file(path, name, **annotation):
    content = {
        "images": [{"id": 1, "file_name": name}],
        "categories": [{"id": 1}],
        "annotations": [{"id": 5, "image_id": 1, "category_id": 1, "bbox": [1, 1, 4, 4], **annotation}],
    }
    return write(path, json.dumps(content))


def test_coco_splits_that_share_a_folder(tmp_path):
    make(tmp_path, "images/a.png", "images/é.png")
    train = coco_file(tmp_path / "train.json", "a.png")
    coco_file(tmp_path / "val.json", "images\\é.png")
    sources.coco(train)
    make(tmp_path, "images/c.png")
    assert named(sources.coco, train) == [f"(1): {tmp_path}/images/c.png"]


@pytest.mark.parametrize("segmentation", [[[1, 1, 5, 5]], [1, 1, 5, 5], [[1, 1], [5, 5]]])
def test_a_coco_polygon_without_an_area(tmp_path, segmentation):
    make(tmp_path, "a.png")
    path = coco_file(tmp_path / "set.json", "a.png", segmentation=segmentation)
    assert len(sources.coco(path)[0]["boxes"]) == 1
    assert named(sources.coco, path, masks=True) == ["(1): id 5 on line 1"]
    with pytest.warns(UserWarning, match="fewer than 3 points"):
        assert sources.coco(path, masks=True)[0]["masks"].shape == (0, 20, 40)


@pytest.mark.parametrize(
    ("reader", "files"),
    [
        (sources.yolo, ["train/images/a.png", "train/labels/a.txt", "classes.txt"]),
        (sources.voc, ["JPEGImages/a.png", "Annotations/a.xml"]),
        (sources.mask_folder, ["images/a.png", "masks/a.png"]),
        (sources.dota, ["images/a.png", "labelTxt/a.txt"]),
    ],
)
def test_files_outside_the_datasets_folders(tmp_path, reader, files):
    make(tmp_path, *files, "valid/images/v.png", "depth/a.png", "runs/curve.png", "requirements.txt")
    reader(tmp_path)
    make(tmp_path, "batch 2/b.png", "batch 2/b.txt")
    assert named(reader, tmp_path) == ["(2): batch 2/b.png, batch 2/b.txt"]
