import pickle
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import augkit as ak
from augkit.errors import ConfigError, DataError
from augkit.sources import table
from tests.sources.datasets import SAVED_AS, annotations, assert_declared, write, write_image

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

LABELS = "id,breed,age\n007,terrier,3\n010,épagneul,4.5\n1e3,terrier,\n"
BOXES = (
    "image,class,xmin,ymin,xmax,ymax\n"
    "007,dog,1,2,11,12.5\n010,No finding,,,,\n007,cat,3,4,5,6\n1e3,dog,0,0,40,20\n"
)


@pytest.fixture
def root(tmp_path):
    for name in ("007", "010", "1e3"):
        write_image(tmp_path / f"train/{name}.png")
    return tmp_path


def opened(root, text, /, **options):
    return table(write(root / "train.csv", text), **options)


def stems(source):
    return [sample["image"].stem for sample in source]


def test_ids_find_their_files_and_names_become_labels(root):
    source = opened(root, LABELS, image="id", label="breed", keep=["age", "id"])
    assert stems(source) == [sample["id"] for sample in source] == ["007", "010", "1e3"]
    assert [source.classes[sample["label"]] for sample in source] == ["terrier", "épagneul", "terrier"]
    np.testing.assert_equal([sample["age"] for sample in source], [3, 4.5, np.nan])
    assert source[0].fields["label"] == ak.Label(dtype="int64")
    assert_declared(source)
    np.testing.assert_equal(annotations(pickle.loads(pickle.dumps(source))), annotations(source))


SPREADSHEETS = {
    "semicolons": lambda text: text.replace(",", ";").replace(".5", ",5"),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", " , "),
    "title": lambda text: f"sep=,\nMy dogs,,\n,,\n{text},,,\n",
    "empty columns": lambda text: text.replace("\n", ",,\n"),
    "joined": lambda text: text.replace("\n010", "\n" + text.partition("\n")[0] + "\n010"),
    "no zeros": lambda text: text.replace("007", "7").replace("010", "10"),
    "other paths": lambda text: text.replace("007", "C:\\data\\train\\007.PNG"),
}


@pytest.mark.parametrize("save", sorted({*SPREADSHEETS, *SAVED_AS} - {"windows-1252"}))
@pytest.mark.parametrize(("text", "options"), [(LABELS, {"image": "ID", "label": "breed"}), (BOXES, {})])
def test_untidy_files_give_the_same(root, save, text, options):
    clean = annotations(opened(root, text, **options))
    source = opened(root, (SPREADSHEETS | SAVED_AS)[save](text), **options)
    np.testing.assert_equal(annotations(source), clean)
    assert stems(source) == ["007", "010", "1e3"]


@pytest.mark.parametrize(
    ("cells", "options", "classes", "expected"),
    [
        (["10", "2.0", "-1"], {}, None, [10, 2, -1]),
        (["1", "0", "1"], {"classes": ["no", "yes"]}, ("no", "yes"), [1, 0, 1]),
        (["1", "2.0", "1"], {"classes": ["2", "1"]}, ("2", "1"), [1, 0, 1]),
        (["NA", "EU", "7"], {"classes": ["EU", "NA", "7"]}, ("EU", "NA", "7"), [1, 0, 2]),
        (["b a", "", "c"], {"separator": " "}, ("a", "b", "c"), [[1, 1, 0], [0, 0, 0], [0, 0, 1]]),
        (["2|0", "1", "0"], {"separator": "|"}, None, [[1, 0, 1], [0, 1, 0], [1, 0, 0]]),
        (["\"['a', 'b']\"", "[]", "['b']"], {"separator": ","}, ("a", "b"), [[1, 1], [0, 0], [0, 1]]),
    ],
)
def test_kinds_of_label(root, cells, options, classes, expected):
    source = opened(root, "image,label\n007,{}\n010,{}\n1e3,{}".format(*cells), **options)
    assert source.classes == classes
    np.testing.assert_equal([sample["label"] for sample in source], expected)
    assert_declared(source)


def test_a_column_for_each_class(root):
    source = opened(root, "image,rust,scab\n007,1,0\n010,TRUE,0.5\n1e3,0,0", label=["scab", "rust"])
    assert source.classes == ("scab", "rust")
    np.testing.assert_equal([sample["label"] for sample in source], [[0, 1], [0.5, 1], [0, 0]])


def test_a_row_for_each_box(root):
    source = opened(root, BOXES)
    assert source.classes == ("cat", "dog")
    np.testing.assert_equal(source[0]["boxes"], [[1, 2, 11, 12.5], [3, 4, 5, 6]])
    assert [sample["labels"].tolist() for sample in source] == [[1, 0], [], [1]]
    assert_declared(source)
    flipped = ak.Pipeline([ak.augmentations.horizontal_flip(p=1)])(source[0])
    np.testing.assert_allclose(flipped["boxes"], [[29, 2, 39, 12.5], [35, 4, 37, 6]])


@pytest.mark.parametrize(
    ("header", "cells", "options"),
    [
        ("bbox", '"[4.0, 2.0, 8.0, 10.0]"', {"boxes": "bbox", "box_format": "xywh"}),
        ("x,y,width,height", "4,2,8,10", {"boxes": ["x", "y", "width", "height"]}),
        ("cx,cy,w,h", "0.2,0.35,0.2,0.5", {"boxes": ["cx", "cy", "w", "h"], "normalized": True}),
        ("width,height,XMin,XMax,YMin,YMax", "40,20,4,12,2,12", {}),
        ("width,height,x1,y1,x2,y2", "8,10,4,2,12,12", {}),
    ],
)
def test_kinds_of_box_and_images_without_a_row(root, header, cells, options):
    source = opened(root, f"image,{header}\n010,{cells}", unlisted=True, **options)
    assert (stems(source), source.classes) == (["010", "007", "1e3"], ("object",))
    np.testing.assert_allclose(source[0]["boxes"], [[4, 2, 12, 12]], atol=1e-5)
    assert source[2]["boxes"].shape == (0, 4)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("name,label\n007,a", {}, "no column 'image'"),
        ("image,label,label\n007,a,b", {}, "2 columns named"),
        ("image,label\n007,a\n\n008,b", {}, "line 4: .* has no image '008'"),
        ("image,label\nval/007.png,a", {}, "has no image 'val/007.png'"),
        ("image,label\n007,a\n7,b", {}, "would both be"),
        ("image,label\n007,a\n010,", {}, "line 3: 'label' is ''"),
        ("image,label\n007,a\n010,#N/A", {}, "names no class"),
        ("image,label\n007,1\n010,one", {}, "a number in other rows"),
        ("image,label\n007,cat\n010,Cat", {}, "one spelling"),
        ("image,label\n007,a\n010,b\n1e3,a b", {}, "separator="),
        ("image,label\n007,dog\n010,ｄｏｇ.", {}, "one spelling"),
        ('image,kg\n007,"1,234.5"\n010,2\n1e3,3', {"keep": "kg"}, "line 2: 'kg' is mostly numbers"),
        ("image,xmin,ymin,xmax\n007,1,2,3", {}, "no ymax"),
        ("image,label\n007,0.5", {}, r"keep=\['label'\]"),
        ("image,label\n007,2", {"classes": ["a", "b"]}, "ids 0 to 1"),
        ("image,label\n007,a,b", {}, "3 cells"),
        ('image,label\n007,"a\n010,b', {}, "line 2: this is not valid CSV"),
        ("image,bbox\n007,1 2 3 4", {"boxes": "bbox"}, "Pass box_format"),
        ("image;b\n007;[1,5 2,5 3,5 4,5]", {"boxes": "b", "box_format": "xywh"}, "four numbers"),
        ("image,x1,y1,x2,y2\n007,1,2,,4", {}, "four numbers"),
        ("image,x1,y1,x2,y2\n007,9,2,3,4", {}, "ends before it starts"),
        ("image,x1,y1,x2,y2\n007,.1,.2,.3,.4", {}, "normalized=True"),
        ("image,label\n", {}, "no rows"),
        ("PK\x03\x04", {}, "workbook"),
    ],
)
def test_what_is_doubtful_is_refused(root, text, options, message):
    with pytest.raises((ConfigError, DataError), match=message):
        opened(root, text, **options)


def test_a_resized_image_is_noticed(root):
    source = opened(root, "image,width,height,x1,y1,x2,y2\n007,80,40,1,2,3,4", unlisted=True)
    with pytest.raises(DataError, match="80 wide and 40 high"):
        source[0]


def test_an_id_in_two_folders_needs_root(root):
    write_image(root / "test/007.png")
    with pytest.raises(DataError, match=r"test/007\.png or train/007\.png"):
        opened(root, LABELS, image="id", label="breed")
    assert len(opened(root, LABELS, image="id", label="breed", root=root / "train")) == 3


def test_what_is_not_used_is_named(root):
    write(root / "val.csv", "image,kind\n010,b")
    with pytest.warns(UserWarning) as caught:
        source = opened(root, "image,kind\n007,a\n007,b")
    assert len(caught) == 1 and caught[0].filename == __file__
    named = [line[line.index("(") :].partition(". ")[0] for line in source.left_out]
    assert named == ["(1): train/1e3.png", "(1): kind", "(1): train.csv, line 3"]


def test_data_frames_and_remote_roots(root, upload):
    expected = annotations(opened(root, BOXES))
    frame = pd.read_csv(root / "train.csv", dtype={"image": str})
    frame["note"] = [object(), 1, "a", None]
    for source in (table(frame.set_index("image"), root=root, keep=[]), table(f"{upload(root)}/train.csv")):
        np.testing.assert_equal(annotations(source), expected)
    numbers = pd.DataFrame({"image": [10, 7], "label": pd.Categorical(["b", "a"])})
    assert stems(table(numbers, root=root)) == ["010", "007"]
    assert stems(table(pd.DataFrame({"image": sorted(root.glob("train/*"))}))) == ["007", "010", "1e3"]


def test_parquet_shards_with_image_bytes(tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(2, 6, 8, 3), dtype=np.uint8)
    for shard, picture in enumerate(pixels):
        data = write_image(tmp_path / "a.png", picture).read_bytes()
        columns = {"image": [data, data], "tags": [[shard], [0, 2]], "box": [[1, 1, 2, 2], [0, 0, 4, 4]]}
        pq.write_table(pa.table(columns), tmp_path / f"part-{shard}.parquet")
    source = table(tmp_path / "part-*.parquet", label="tags")
    assert source[2]["label"].tolist() == [0, 1, 0]
    np.testing.assert_array_equal(ak.Pipeline([])(source[2])["image"], pixels[1])
    boxes = table(tmp_path / "part-*.parquet", boxes="box", box_format="xywh", keep=[])
    assert len(boxes) == 2 and boxes[1]["boxes"].tolist() == [[1, 1, 3, 3], [0, 0, 4, 4]]
    assert boxes[1]["image"] == data


def test_boxes_on_the_stored_pixels_are_turned(tmp_path):
    pixels = np.zeros((20, 40, 3), np.uint8)
    pixels[2:6, 4:14] = 255
    write_image(tmp_path / "a.png", pixels, orientation=6)
    sample = ak.Pipeline([])(opened(tmp_path, "image,x1,y1,x2,y2\na,4,2,14,6", orientation="stored")[0])
    assert tuple(sample["boxes"][0]) == Image.fromarray(sample["image"]).getbbox()


def test_without_pyarrow_the_extra_is_named(root, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ConfigError, match="pip install pyarrow"):
        opened(root, BOXES)
