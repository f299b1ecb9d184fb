"""DOTA, and YOLO's oriented boxes."""

import cv2
import numpy as np
import pytest

import augkit as ak
from augkit.errors import ConfigError, DataError
from augkit.sources import dota, yolo
from augkit.sources.rotation import rectangles_around
from tests.sources.datasets import SAVED_AS, annotations, assert_declared, write, write_image

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

ROWS = "imagesource:drone\ngsd:null\n4 2 14 2 14 6 4 6 small car 0\n20.5 15 20.5 5 24 5 24 15 bus 1\n"


def make(root, rows=ROWS, **options):
    write_image(root / "images/a.png", **options)
    write(root / "labelTxt/a.txt", rows)
    return root


def test_rectangles_are_as_small_as_opencvs_and_hold_their_corners():
    corners = np.random.default_rng(0).uniform(0, 100, (200, 4, 2)).astype(np.float32)
    for quad, (x, y, width, height, angle) in zip(corners, rectangles_around(corners).tolist(), strict=True):
        assert width * height == pytest.approx(np.prod(cv2.minAreaRect(quad)[1]), rel=1e-3)
        outline = cv2.boxPoints(((x, y), (width, height), -angle))
        assert all(cv2.pointPolygonTest(outline, point, True) > -1e-3 for point in quad.tolist())


def test_dota_keeps_each_objects_heading(tmp_path):
    source = dota(make(tmp_path))
    assert source.classes == ("bus", "small car")
    sample = source[0]
    np.testing.assert_allclose(sample["rotated_boxes"], [[9, 4, 10, 4, 0], [22.25, 10, 10, 3.5, 90]])
    assert (sample["labels"].tolist(), sample["difficult"].tolist()) == ([1, 0], [0, 1])
    assert dota(tmp_path, difficult=False)[0]["labels"].tolist() == [1]
    assert_declared(source)


def test_real_dota(data, upload):
    source = dota(data / "dota", polygons=True)
    rows = [line.split() for line in (data / "dota/labelTxt/P1888.txt").read_text().splitlines()[2:]]
    sample = source[0]
    assert len(source.classes) == 15 and [source.classes[n] for n in sample["labels"]] == [r[8] for r in rows]
    quads = np.array([row[:8] for row in rows], np.float32).reshape(-1, 4, 2)
    np.testing.assert_array_equal(np.array(sample["polygons"])[:, 0], quads)
    areas = [np.prod(cv2.minAreaRect(quad)[1]) for quad in quads]
    np.testing.assert_allclose(sample["rotated_boxes"][:, 2:4].prod(axis=1), areas, rtol=1e-3)
    np.testing.assert_equal(annotations(dota(upload(data / "dota"), polygons=True)), annotations(source))


UNTIDY = {
    "commas": lambda text: text.replace(" ", ",").replace("small,car", "small car"),
    "decimal commas": lambda text: text.replace(".", ",").replace(" ", "\t"),
    "no flag": lambda text: text.replace("car 0", "car"),
}


@pytest.mark.parametrize("save", [*UNTIDY, *SAVED_AS])
def test_untidy_dota_files(tmp_path, save):
    clean = annotations(dota(make(tmp_path)))
    np.testing.assert_equal(annotations(dota(make(tmp_path, (UNTIDY | SAVED_AS)[save](ROWS)))), clean)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("1 2 3 4 car 0", "only 6 values"),
        ("1 1 5 1 5 5 1 5 car 0.93", "no flag"),
        ("1 1 5 1 5 5 1 5 3 3 car 0", "more than 8 numbers"),
        ("0 .1 .1 .5 .1 .5 .5 .1 .5", "use yolo"),
    ],
)
def test_a_wrong_dota_row_is_named(tmp_path, row, message):
    source = dota(make(tmp_path, f"{ROWS}{row}"))
    with pytest.raises(DataError, match=f"a.txt: line 5: .*{message}"):
        source[0]


def test_dota_splits_and_unused_files(tmp_path):
    make(tmp_path / "val")
    make(tmp_path / "train")
    write_image(tmp_path / "train/images/b.png")
    write(tmp_path / "train/labelTxt/c.txt", ROWS)
    assert len(dota(tmp_path, split="validation")) == 1
    with pytest.warns(UserWarning, match=r"(?s)images/b\.png.*labelTxt/c\.txt"):
        assert len(dota(tmp_path)) == 1
    with pytest.raises(ConfigError, match="no folder 'test'"):
        dota(tmp_path, split="test")


@pytest.mark.parametrize("orientation", range(2, 9))
def test_rotated_boxes_turn_with_their_image(tmp_path, orientation):
    corners = np.array([[6, 10], [26, 2], [28, 7], [8, 15]])
    pixels = cv2.fillPoly(np.zeros((20, 40, 3), np.uint8), [2 * corners - 1], (255,) * 3, shift=1)
    make(tmp_path, f"{' '.join(map(str, corners.ravel()))} car", pixels=pixels, orientation=orientation)
    sample = ak.Pipeline([])(dota(tmp_path, orientation="stored")[0])
    x, y, width, height, angle = sample["rotated_boxes"][0].tolist()
    outline = cv2.boxPoints(((x, y), (width, height), -angle))
    points = np.argwhere(sample["image"][..., 0])[:, ::-1] + 0.5
    assert all(cv2.pointPolygonTest(outline, point, True) > -1.5 for point in points.tolist())


def test_yolo_takes_its_corners_to_pixels_before_it_fits_them(tmp_path):
    write_image(tmp_path / "images/a.png")
    write_image(tmp_path / "images/empty.png")
    corners = cv2.boxPoints(((20, 10), (16, 6), -30))[[1, 2, 3, 0]] / (40, 20)
    path = write(tmp_path / "labels/a.txt", "1 " + " ".join(map(str, corners.ravel())))
    source = yolo(tmp_path, rotated=True, classes=["a", "b"])
    np.testing.assert_allclose(source[0]["rotated_boxes"], [[20, 10, 16, 6, 30]], atol=1e-4)
    assert "boxes" not in source[0] and source[1]["rotated_boxes"].shape == (0, 5)
    assert_declared(source)
    write(path, "1 0.5 0.5 0.2 0.2 0.7")
    with pytest.raises(DataError, match=r"line 1: .* four corners"):
        source[0]
