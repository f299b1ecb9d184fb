import pickle
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from augkit.errors import ConfigError, DataError
from augkit.sources import voc
from tests.sources.datasets import SAVED_AS, annotations, assert_declared, write, write_image

CLEAN = """<annotation>
  <filename>a.png</filename>
  <size><width>40</width><height>20</height></size>
  <object>
    <name>café</name>
    <difficult>1</difficult>
    <bndbox><xmin>3</xmin><ymin>6</ymin><xmax>10</xmax><ymax>12</ymax></bndbox>
    <part><name>lid</name><bndbox><xmin>3</xmin><ymin>6</ymin><xmax>5</xmax><ymax>7</ymax></bndbox></part>
  </object>
  <object>
    <name>tea</name>
    <bndbox><xmin>21</xmin><ymin>1</ymin><xmax>40</xmax><ymax>20</ymax></bndbox>
  </object>
</annotation>
"""
INDICES = np.zeros((20, 40), np.uint8)
INDICES[5:12, 2:10], INDICES[:, 20:] = 1, 2


@pytest.fixture
def root(tmp_path):
    root = tmp_path / "VOCdevkit/VOC2012"
    write_image(root / "JPEGImages/a.png")
    write_image(root / "JPEGImages/unlabelled.png")
    write(root / "Annotations/a.xml", CLEAN)
    return root


def test_real_files(data):
    source = voc(data / "voc")
    assert (len(source), len(source.classes), source.classes[15]) == (15, 21, "person")
    for sample in source:
        objects = ElementTree.parse(data / f"voc/Annotations/{sample['image'].stem}.xml").findall("object")
        corners = [
            [float(item.findtext(f"bndbox/{tag}")) for tag in ("xmin", "ymin", "xmax", "ymax")]
            for item in objects
        ]
        assert sample["boxes"] == pytest.approx(np.array(corners) - (1, 1, 0, 0))
        assert [source.classes[label] for label in sample["labels"]] == [
            item.findtext("name") for item in objects
        ]
        assert sample["difficult"].tolist() == [int(item.findtext("difficult")) for item in objects]
    assert_declared(source)


def test_real_masks(data):
    source = voc(data / "voc", mask=True, masks=True)
    (sample,) = source
    semantic = np.array(Image.open(sample["mask"]))
    assert source.fields["mask"].fill == 255
    assert len(sample["masks"]) == 2
    for mask, label in zip(sample["masks"], sample["labels"], strict=True):
        assert np.unique(semantic[mask == 1]).tolist() == [label]
    assert len(voc(data / "voc", mask="SegmentationClassGray")) == 4


def test_objects_classes_and_a_missing_label_file(root):
    source = pickle.loads(pickle.dumps(voc(root.parent)))
    assert source.classes == ("background", "café", "tea")
    assert source[0]["boxes"].tolist() == [[2, 5, 10, 12], [20, 0, 40, 20]]
    assert (source[0]["labels"].tolist(), source[0]["difficult"].tolist()) == ([1, 2], [1, 0])
    assert source[1]["boxes"].shape == (0, 4)
    assert voc(root, difficult=False, first_pixel=0)[0]["boxes"].tolist() == [[21, 1, 40, 20]]
    assert voc(root, classes=["tea", "café"])[0]["labels"].tolist() == [1, 0]


@pytest.mark.parametrize(
    "content",
    [
        *(save('<?xml version="1.0" encoding="utf-8"?>\n' + CLEAN) for save in SAVED_AS.values()),
        ('<?xml version="1.0" encoding="gbk"?>' + CLEAN).encode("gbk"),
        CLEAN.replace(">3<", ">\t3.0\n<").replace(">10<", ">10,0<").replace(">tea<", "> tea <"),
        CLEAN.replace("é", "e\u0301").replace("<difficult>1", "<difficult>True"),
        CLEAN.replace("<annotation>", '<annotation xmlns="urn:voc" verified="yes">').replace("xmin", "xMin"),
        CLEAN.replace("<width>40</width><height>20", "<width>0</width><height>0").replace("a.png", "old.jpg"),
        CLEAN.replace("xmin", "x")
        .replace("xmax", "xmin")
        .replace("<x>", "<xmax>")
        .replace("</x>", "</xmax>"),
    ],
    ids=range(len(SAVED_AS) + 6),
)
def test_written_another_way(root, content):
    clean = annotations(voc(root))
    write(root / "Annotations/a.xml", content)
    np.testing.assert_equal(annotations(voc(root)), clean)


def test_other_layouts(root, tmp_path, upload):
    clean = annotations(voc(root))
    np.testing.assert_equal(annotations(voc(upload(root))), clean)
    for name in ("a", "unlabelled"):
        write_image(tmp_path / f"flat/{name}.png")
    write(tmp_path / "flat/._a.xml", b"\0\5")
    write(tmp_path / "flat/renamed.XML", CLEAN)
    np.testing.assert_equal(annotations(voc(tmp_path / "flat")), clean)


@pytest.mark.parametrize("listed", ["a", "\ufeff\r\na\r\n", "a  1\nunlabelled -1", "data\\JPEGImages\\a.png"])
def test_image_sets(root, listed):
    write(root / "ImageSets/Main/train.txt", listed)
    assert [sample["image"].name for sample in voc(root, split="train")] == ["a.png"]


def test_folders_as_splits_share_their_labels(tmp_path):
    for split, content in [("train", CLEAN), ("valid", CLEAN.replace("café", "tea"))]:
        write_image(tmp_path / split / "a.png")
        write(tmp_path / split / "a.xml", content)
    assert [sample["labels"].tolist() for sample in voc(tmp_path, split="valid")] == [[2, 2]]


def test_masks_as_indices_or_colours(root):
    write_image(root / "SegmentationObject/a.png", INDICES)
    write_image(root / "SegmentationClass/a.png", np.uint8([(0, 0, 0), (128, 0, 0), (0, 128, 0)])[INDICES])
    (sample,) = voc(root, mask=True, masks=True, difficult=False)
    assert np.array_equal(sample["mask"], INDICES) and np.array_equal(sample["masks"], [INDICES == 2])

    write(
        root / "labelmap.txt", "# label:color_rgb:parts:actions\nnone:0,0,0::\ntea:0,128,0::\ncafé:128,0,0::"
    )
    (sample,) = voc(root, mask=True)
    assert np.array_equal(sample["mask"], np.array([0, 2, 1])[INDICES]) and sample["labels"].tolist() == [
        2,
        1,
    ]


@pytest.mark.parametrize(
    ("pixels", "message"),
    [
        (np.uint8([0, 2, 1])[INDICES], "outside its box"),
        (INDICES * 2, "marks object 4"),
        (np.dstack([INDICES] * 3), "#010101 belongs to no class"),
        (INDICES[:10], "would not fit"),
    ],
)
def test_masks_that_do_not_match(root, pixels, message):
    write_image(root / "SegmentationObject/a.png", pixels)
    with pytest.raises(DataError, match=rf"a\.png: .*{message}"):
        voc(root, masks=True)[0]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (">21<", ">1,021<", "line 12: .*thousands"),
        (">21<", ">n/a<", "line 12: <xmin>: 'n/a' is not a number"),
        ("<ymax>20</ymax>", "", "line 12: .*needs one <ymax>"),
        (">tea<", ">teas<", "line 10: .*Did you mean 'tea'"),
        ("<difficult>1", "<difficult>maybe", "line 6: .*0 or 1"),
        ("</annotation>", "", "line 15: .*not valid XML"),
        ("<width>40", "<width>80", "line 3: .*would not fit"),
    ],
)
def test_an_ambiguous_file_names_its_line(root, old, new, message):
    write(root / "Annotations/a.xml", CLEAN.replace(old, new))
    with pytest.raises(DataError, match=rf"a\.xml: {message}"):
        voc(root, classes=["café", "tea"])[0]


def test_wrong_layouts(root):
    write(root / "ImageSets/Main/trainval.txt", "a\nunlabeled")
    with pytest.raises(ConfigError, match="Did you mean 'trainval'"):
        voc(root, split="train_val")
    with pytest.raises(DataError, match=r"trainval\.txt: line 2: .*Did you mean 'unlabelled'"):
        voc(root, split="trainval")
    with pytest.raises(ConfigError, match="SegmentationClass does not exist"):
        voc(root, mask=True)
    write(root / "Annotations/unlabelled.xml", CLEAN.replace("tea", "Tea"))
    with pytest.raises(DataError, match="one spelling"):
        voc(root)
    write(root / "Annotations/lost.xml", CLEAN)
    with pytest.raises(DataError, match="no image is named 'lost'"):
        voc(root)


def test_cvats_rotation_and_splits(root):
    turned = "<attributes><attribute><name>rotation</name><value>90.0</value></attribute></attributes>"
    write(root / "Annotations/a.xml", CLEAN.replace("<difficult>", turned + "<difficult>"))
    write(root / "ImageSets/Main/Validation.txt", "a\nunlabelled")
    assert voc(root, split="val", first_pixel=0)[0]["boxes"][0].tolist() == [3.5, 5.5, 9.5, 12.5]


def test_a_stray_line_in_cvats_label_map_is_no_class(tmp_path):
    write_image(tmp_path / "a.png")
    write(tmp_path / "a.xml", "<annotation/>")
    write(tmp_path / "labelmap.txt", "background:0 , 0,0::\ndog:0,128,0::\ncat")
    assert voc(tmp_path).classes == ("background", "dog", "cat")
    for line in ("sep=,", "cat:0;0;128::", "```"):
        write(tmp_path / "labelmap.txt", f"{line}\nbackground:0,0,0::")
        with pytest.raises(DataError, match="not like CVAT's"):
            voc(tmp_path)
