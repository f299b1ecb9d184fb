import pickle
import re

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


@pytest.mark.parametrize(
    "name", ["labels/train/b.TXT", "labels/train/b.jpg.txt", "labels/train/B.txt", "images/train/b.JPG.TXT"]
)
def test_a_label_file_spelled_another_way(root, name, upload):
    write_image(root / "images/train/b.jpg")
    write(root / name, ROWS)
    for source in (yolo(root), yolo(upload(root))):
        assert (source[1]["labels"].tolist(), source.left_out) == ([1, 0], ())


def test_label_folders_in_another_letter_case(root):
    (root / "labels/train").rename(root / "labels/Train")
    (root / "labels").rename(root / "Labels")
    assert yolo(root)[0]["labels"].tolist() == [1, 0]


def test_images_with_one_stem_take_the_file_with_their_whole_name(root):
    write_image(root / "images/train/a.jpg")
    with pytest.warns(UserWarning, match="share a label file"):
        yolo(root)
    write(root / "labels/train/a.jpg.txt", "0 0.5 0.5 1 1")
    assert [sample["labels"].tolist() for sample in yolo(root)] == [[0], [1, 0], []]


def test_a_source_that_was_pickled_without_its_label_files(root):
    source = yolo(root)
    del source._label_files, source._text
    np.testing.assert_equal(annotations(source), annotations(yolo(root)))


@pytest.mark.parametrize(
    ("points", "shape"),
    [
        (".45 .45 2 .55 .55 2", "[2, 3]"),
        (".45 .45 1 .55 .55 1", "[2, 3]"),
        (".45 .45 .9 .55 .55 .8", "[2, 3]"),
        (".45 .45 .55 .55", "[2, 2]"),
        (".45 .45 2 .55 .55 2 0 0 0", "[3, 3]"),
    ],
)
def test_pose_rows_without_kpt_shape(root, points, shape):
    write(root / "labels/train/a.txt", f"0 .5 .5 .2 .2 {points}")
    with pytest.raises(DataError, match=re.escape(f"Add kpt_shape: {shape}")):
        yolo(root)[0]
    write(root / "data.yaml", f"{CONFIG}kpt_shape: {shape}")
    assert yolo(root)[0]["boxes"].tolist() == [[16, 8, 24, 12]]


def test_visibilities_are_refused_as_polygons_and_small_polygons_are_not_poses(root):
    write(root / "labels/train/a.txt", "0 .5 .5 .2 .2 .45 .45 2 .55 .55 2")
    with pytest.raises(DataError, match="line 1: this is a box with keypoints"):
        yolo(root, polygons=True)[0]
    write(root / "labels/train/a.txt", "0 .5 .5 .6 .5 .6 .6 .5 .6")
    assert yolo(root)[0]["boxes"].tolist() == [[20, 10, 24, 12]]
    write(root / "labels/train/a.txt", "0 .5 .5 .2 .2 .45 .55")
    with pytest.raises(DataError, match="pass polygons=True"):
        yolo(root)
    assert yolo(root, polygons=True)[0]["boxes"].tolist() == [[8, 4, 20, 11]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("line", "pairs"),
    [
        ("kpt_names: {0: [nose, left_eye, right_eye]}", ((1, 2),)),
        ("kpt_names: [l_ear, nose, r_ear]", ((0, 2),)),
        ("flip_idx: [0, 1, 2]", ()),
    ],
)
def test_flip_pairs_without_flip_idx(root, line, pairs):
    write(root / "data.yaml", f"{CONFIG}kpt_shape: [3, 2]\n")
    with pytest.warns(UserWarning, match="no flip_idx"):
        yolo(root, keypoints=True)
    write(root / "data.yaml", f"{CONFIG}kpt_shape: [3, 2]\n{line}")
    assert yolo(root, keypoints=True).fields["keypoints"].flip_pairs == pairs


@pytest.mark.parametrize(("names", "line"), [("a\n\nc\nd\n", 2), ("\na\nc", 1), ("# signs\na\n \nc", 3)])
def test_an_empty_line_does_not_shift_the_ids(root, names, line):
    with pytest.raises(DataError, match=f"line {line}: the line is empty"):
        yolo(root, classes=write(root / "names.txt", names))


@pytest.mark.parametrize("names", ["a\nb\nc\n\n\n", "# signs\n\na\nb\nc", "\na\n\nb\n\nc\n"])
def test_empty_lines_that_cannot_be_classes(root, names):
    assert yolo(root, classes=write(root / "names.txt", names)).classes == ("a", "b", "c")


@pytest.mark.parametrize(
    ("images", "labels", "names"),
    [
        ("train", "train", "train/_darknet.labels"),
        ("images/train", "labels/train", "labels/train/classes.txt"),
    ],
)
def test_names_that_lie_with_the_split(tmp_path, images, labels, names):
    write_image(tmp_path / images / "a.png")
    write(tmp_path / labels / "a.txt", ROWS)
    write(tmp_path / names, "café\nno")
    source = yolo(tmp_path)
    assert (source.classes, source[0]["labels"].tolist(), source.left_out) == (("café", "no"), [1, 0], ())


@pytest.mark.parametrize("has_yaml", [True, False])
def test_cvats_splits(tmp_path, has_yaml):
    for split in ("Train", "Validation"):
        write_image(tmp_path / f"images/{split}/{split}.png")
        write(tmp_path / f"labels/{split}/{split}.txt", ROWS)
        write(tmp_path / f"{split}.txt", f"data/images/{split}/{split}.png")
    if has_yaml:
        write(tmp_path / "data.yaml", "Train: Train.txt\nValidation: Validation.txt\npath: .")
    for split, name in [(None, "Train.png"), ("val", "Validation.png")]:
        (sample,) = yolo(tmp_path, split=split, classes=["a", "b"])
        assert (sample["image"].name, sample["labels"].tolist()) == (name, [1, 0])
