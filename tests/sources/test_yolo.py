import pickle

import numpy as np
import pytest
import yaml
from PIL import Image

from augkit.errors import ConfigError, DataError
from augkit.sources import yolo
from tests.sources.datasets import SAVED_AS, annotations, assert_declared, write, write_image

CONFIG = "path: .\ntrain: images/train\nnames:\n  0: café\n  1: no\n"
ROWS = "1 0.25 0.5 0.25 0.5\n0 0.5 0 1 0 1 1 0.5 1\n"


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "set"
    write_image(root / "images/train/a.png")
    write_image(root / "images/train/unlabelled.png")
    write(root / "labels/train/a.txt", ROWS)
    write(root / "data.yaml", CONFIG)
    return root


@pytest.mark.parametrize(("split", "count"), [(None, 9), ("val", 4)])
def test_real_boxes(data, split, count):
    source = yolo(data / "yolo/detect", split=split)
    assert (len(source), source.classes[0], source.classes[79]) == (count, "person", "toothbrush")
    for sample in source:
        path = (
            sample["image"].parents[2]
            / "labels"
            / sample["image"].parent.name
            / f"{sample['image'].stem}.txt"
        )
        rows = np.loadtxt(path, ndmin=2) if path.exists() else np.zeros((0, 5))
        low, high = np.hsplit(sample["boxes"] / np.tile(Image.open(sample["image"]).size, 2), 2)
        assert np.column_stack([sample["labels"], (low + high) / 2, high - low]) == pytest.approx(
            rows, abs=1e-6
        )
    assert_declared(source)


def test_real_polygons_with_gaps_in_the_ids(data):
    source = yolo(data / "yolo/segment/data.yaml", masks=True, polygons=True)
    names = yaml.safe_load((data / "yolo/segment/data.yaml").read_text())["names"]
    assert {label: source.classes[label] for label in names} == names
    for sample in source:
        for mask, (ring,), box in zip(sample["masks"], sample["polygons"], sample["boxes"], strict=True):
            assert box == pytest.approx([*ring.min(axis=0), *ring.max(axis=0)])
            assert box == pytest.approx(Image.fromarray(mask).getbbox(), abs=4)
    assert_declared(source)


def test_boxes_polygons_and_a_missing_label_file(root):
    source = pickle.loads(pickle.dumps(yolo(root)))
    assert (source.classes, source[0]["labels"].tolist()) == (("café", "no"), [1, 0])
    assert source[0]["boxes"].tolist() == [[5, 5, 15, 15], [20, 0, 40, 20]]
    assert source[1]["boxes"].shape == (0, 4)
    with pytest.raises(DataError, match="line 1: this is a box"):
        yolo(root, masks=True)[0]
    write(root / "labels/train/a.txt", ROWS.splitlines()[1])
    assert np.array_equal(yolo(root, masks=True)[0]["masks"], [np.tile(np.arange(40) >= 20, (20, 1))])


def test_pose_rows_are_not_taken_for_polygons(root):
    write(root / "data.yaml", CONFIG + "kpt_shape: [3, 2]\nflip_idx: [0, 2, 1]\n")
    write(root / "labels/train/a.txt", "0 0.5 0.5 1 1 0.5 0.25 0 0 0.75 0.5")
    source = yolo(root, keypoints=True)
    assert source[0]["keypoints"].tolist() == [[[20, 5, 2], [0, 0, 0], [30, 10, 2]]]
    assert source.fields["keypoints"].flip_pairs == ((1, 2),)
    assert yolo(root)[0]["boxes"].tolist() == [[0, 0, 40, 20]]
    assert_declared(source)


@pytest.mark.parametrize("way", SAVED_AS)
def test_saved_another_way(root, way):
    clean = annotations(yolo(root))
    write(root / "labels/train/a.txt", SAVED_AS[way](ROWS))
    write(root / "data.yaml", SAVED_AS[way](CONFIG))
    np.testing.assert_equal(annotations(yolo(root)), clean)


@pytest.mark.parametrize(
    ("old", "new"),
    [(" ", "\t"), (" ", ","), (" ", ", "), (".", ","), ("1 0.25", "1.0 2.5e-1"), ("\n", " # note\n#note\n")],
)
def test_rows_written_another_way(root, old, new):
    clean = annotations(yolo(root))
    write(root / "labels/train/a.txt", ROWS.replace(old, new))
    np.testing.assert_equal(annotations(yolo(root)), clean)


@pytest.mark.parametrize(
    "config",
    [
        "train:\xa0../images/train\nnc:\t2\nnames: ['café', 'no']",
        "path: ../datasets/other\ntrain: [images\\train]\nval:\nnames: {'1': no, '0': café}",
        "train: C:\\Users\\me\\set\\images\\train\\\nnames: [café, no]",
        "train: data/train.txt\nnames: [café, no]",
        None,
    ],
)
def test_configs_of_other_tools(root, config):
    clean = annotations(yolo(root))
    write(root / "train.txt", "data\\images\\train\\a.png\r\n\r\ndata/images/train/unlabelled.png")
    write(root / "classes.txt", "café\nno")
    write(root / "data.yaml", config) if config else (root / "data.yaml").unlink()
    np.testing.assert_equal(annotations(yolo(root)), clean)


def test_other_layouts(root, tmp_path, upload):
    clean = annotations(yolo(root))
    np.testing.assert_equal(annotations(yolo(upload(root))), clean)
    for name, images, labels, split in [
        ("flat", ".", ".", None),
        ("split", "valid/images", "valid/labels", "val"),
    ]:
        write_image(tmp_path / name / images / "a.png")
        write_image(tmp_path / name / images / "unlabelled.png")
        write(tmp_path / name / labels / "a.txt", ROWS)
        np.testing.assert_equal(
            annotations(yolo(tmp_path / name, split=split, classes=["café", "no"])), clean
        )


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2 0.5 0.5 0.1 0.1", "2 is not a class"),
        ("0.5 0.5 0.1 0.1 1", "0.5 is not a class"),
        ("0 0.5 0.5 0.1 0.1 0.97", "confidence"),
        ("0 20 10 5 5", "20 is not between 0 and 1"),
        ("0 0.5 0.5 -0.1 0.1", "negative side"),
        ("0 0.5 nan 0.1 0.1", "'nan' is not a number"),
        ("café 0.5 0.5 0.1 0.1", "'café' is not a number"),
    ],
)
def test_an_ambiguous_row_names_its_line(root, row, message):
    write(root / "labels/train/a.txt", f"{ROWS}\n{row}")
    with pytest.raises(DataError, match=rf"a\.txt: line 4: .*{message}"):
        yolo(root)[0]


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (CONFIG + "  1: tea", "line 6: '1' is given twice"),
        (CONFIG + "nc: 3", "line 6: nc disagrees"),
        (CONFIG + "val: [", "line 6: this is not valid YAML"),
        (CONFIG.replace("images/train", "images/trian"), "line 2: .*Did you mean .*images/train"),
        (CONFIG + "kpt_shape: [2, 3]\nflip_idx: [0, 0]", "line 7: flip_idx"),
    ],
)
def test_an_ambiguous_config_names_its_line(root, config, message):
    write(root / "data.yaml", config)
    with pytest.raises(DataError, match=rf"data\.yaml: {message}"):
        yolo(root)


def test_a_file_of_names(root):
    assert yolo(root, classes=write(root / "signs.txt", "# the signs\n#\n+\n")).classes == ("#", "+")
    with pytest.raises(DataError, match=r"signs\.txt: the file is empty"):
        yolo(root, classes=write(root / "signs.txt", "\n"))


def test_names_that_count_from_one_do_not_shift_the_rows(root):
    write(root / "data.yaml", CONFIG.replace("0:", "2:"))
    with pytest.raises(DataError, match="line 2: the names skip the id 0"):
        yolo(root)[0]


def test_wrong_layouts(root):
    with pytest.raises(ConfigError, match="Did you mean 'train'"):
        yolo(root, split="trian")
    (root / "labels").rename(root / "label")
    with pytest.raises(ConfigError, match="No image of this split has a label file"):
        yolo(root)
    (root / "data.yaml").unlink()
    with pytest.raises(ConfigError, match="does not name the classes"):
        yolo(root)
