import base64
import json
import pickle

import numpy as np
import pytest

import augkit as ak
from augkit.errors import ConfigError, DataError
from augkit.sources import labelme
from tests.sources.datasets import SAVED_AS, annotations, assert_declared, write, write_image

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def shape(label, kind, *points, **more):
    return {"label": label, "shape_type": kind, "points": points, "group_id": None, **more}


SHAPES = [
    shape("dog", "rectangle", (12, 8), (2, 2), group_id=1),
    shape("cat", "circle", (30, 10), (33, 14)),
    shape("dog", "polygon", (14, 10), (18, 10), (18, 16), (14, 16), group_id=1),
    shape("__ignore__", "rectangle", (0, 0), (4, 4)),
]


def content(shapes=SHAPES, **more):
    stated = {"imagePath": "a.png", "imageData": None, "imageHeight": 20, "imageWidth": 40}
    return json.dumps({"shapes": shapes, **stated, **more}, indent=2)


def make(root, text=None):
    write_image(root / "a.png")
    write(root / "a.json", text or content())
    return root


def test_shapes_of_one_group_are_one_object(tmp_path, upload):
    source = labelme(make(tmp_path), masks=True, polygons=True)
    sample = source[0]
    assert (source.classes, sample["labels"].tolist()) == (("cat", "dog"), [1, 0])
    np.testing.assert_allclose(sample["boxes"], [[2, 2, 18, 16], [25, 5, 35, 15]])
    dog = np.zeros((20, 40), np.uint8)
    dog[2:8, 2:12] = dog[10:16, 14:18] = 1
    np.testing.assert_array_equal(sample["masks"][0], dog)
    assert sample["masks"][1].sum() == pytest.approx(25 * np.pi, abs=4)
    assert [len(rings) for rings in sample["polygons"]] == [2, 1]
    assert_declared(source)
    remote = pickle.loads(pickle.dumps(labelme(upload(tmp_path), masks=True, polygons=True)))
    np.testing.assert_equal(annotations(remote), annotations(source))


def test_the_semantic_mask_holds_the_labels(tmp_path):
    source = labelme(make(tmp_path), mask=True)
    mask = source[0]["mask"]
    assert [source.classes[mask[at]] for at in [(19, 0), (5, 5), (10, 30)]] == ["_background_", "dog", "cat"]
    assert mask[3, 3] == 255 and source[0]["labels"].tolist() == [2, 1]
    given = labelme(tmp_path, mask=True, classes=["__ignore__", "_background_", "dog", "cat"])
    assert given[0]["mask"][5, 5] == 1
    with pytest.raises(ConfigError, match="'_background_' first"):
        labelme(tmp_path, mask=True, classes=["dog", "cat"])
    with pytest.raises(ConfigError, match="lacks 'cat'"):
        labelme(tmp_path, classes=["dog"])


def test_an_image_and_a_mask_inside_the_file(tmp_path):
    def encoded(pixels):
        return base64.b64encode(write_image(tmp_path / "x.png", pixels).read_bytes()).decode()

    pixels = np.random.default_rng(0).integers(256, size=(20, 40, 3), dtype=np.uint8)
    patch = np.array([[1, 0, 1], [1, 1, 0]], np.uint8)
    shapes = [shape("cat", "mask", (5, 3), (7, 4), mask=encoded(patch * 255))]
    write(tmp_path / "set/a.json", content(shapes, imageData=encoded(pixels)))
    sample = ak.Pipeline([])(labelme(tmp_path / "set", masks=True, polygons=True)[0])
    np.testing.assert_array_equal(sample["image"], pixels)
    np.testing.assert_array_equal(sample["masks"][0], np.pad(patch, ((3, 15), (5, 32))))
    points = np.concatenate(sample["polygons"][0])
    assert sample["boxes"].tolist() == [[5, 3, 8, 5]] == [[*points.min(axis=0), *points.max(axis=0)]]


@pytest.mark.parametrize("stated", ["..\\images\\a.png", "D:\\old\\a.png", "before-renaming.png"])
def test_the_image_is_found(tmp_path, stated):
    image = write_image(tmp_path / "images/a.png")
    write(tmp_path / "labels/a.json", content(imagePath=stated))
    assert labelme(tmp_path)[0]["image"] == image


@pytest.mark.parametrize("save", SAVED_AS)
def test_untidy_files(tmp_path, save):
    clean = annotations(labelme(make(tmp_path)))
    np.testing.assert_equal(annotations(labelme(make(tmp_path, SAVED_AS[save](content())))), clean)


def test_what_is_not_used_is_named(tmp_path):
    make(
        tmp_path, content([*SHAPES, shape("nose", "point", (1, 1)), shape("dog", "polygon", (1, 1), (2, 2))])
    )
    write_image(tmp_path / "b.png")
    write(tmp_path / "coco.json", "{}")
    with pytest.warns(UserWarning):
        source = labelme(tmp_path)
    named = [line[line.index("(") :].partition(". ")[0] for line in source.left_out]
    assert named == ["(2): a.json (shape 5), a.json (shape 6)", "(1): coco.json", "(1): b.png"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (content()[:-5], "not valid JSON"),
        (content(imageWidth=80), "80 wide and 20 high"),
        (content([shape("", "point")]), 'shape 1: it needs a "label"'),
        (content([shape("a", "polygon", (1, None))]), "is not a number"),
        (content().replace('"imagePath"', '"shapes": [], "imagePath"'), "given twice"),
    ],
    ids=range(5),
)
def test_a_wrong_file_is_named(tmp_path, text, message):
    with pytest.raises(DataError, match=f"a.json: .*{message}"):
        labelme(make(tmp_path, text))[0]
