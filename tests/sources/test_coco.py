import copy
import json
import pickle
import re

import numpy as np
import pytest
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

import augkit as ak
from augkit.errors import ConfigError, DataError
from augkit.sources import coco
from augkit.sources.coco import flip_pairs
from tests.sources.datasets import SAVED_AS, annotations, assert_declared, write, write_image

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")

MASK = np.zeros((20, 40), np.uint8)
MASK[5:10, 2:4] = 1
COMPRESSED = coco_mask.encode(np.asfortranarray(MASK))["counts"].decode()
CLEAN = {
    "images": [
        {"id": 1, "file_name": "day/a.png", "height": 20, "width": 40},
        {"id": 2, "file_name": "day/empty.png", "height": 20, "width": 40},
    ],
    "annotations": [
        {
            "id": 1,
            "image_id": 1,
            "category_id": 10,
            "bbox": [2, 5, 2, 5],
            "iscrowd": crowd,
            "segmentation": shape,
        }
        for crowd, shape in [
            (0, [[2, 5, 4, 5, 4, 10, 2, 10]]),
            (0, {"size": [20, 40], "counts": COMPRESSED}),
            (1, {"size": [20, 40], "counts": [45, 5, 15, 5, 730]}),
        ]
    ],
    "categories": [{"id": 10, "name": "café"}, {"id": 2, "name": "tea"}],
}


@pytest.fixture
def make(tmp_path):
    """Writes the clean file, after a change to its content or saved another way, and gives its path."""
    for name in ("a", "empty"):
        write_image(tmp_path / f"day/{name}.png")

    def make(change=None, save=str.encode):
        content = copy.deepcopy(CLEAN)
        if change:
            change(content)
        return write(tmp_path / "set.json", save(json.dumps(content, indent=1, ensure_ascii=False)))

    return make


def each(table, **changes):
    """A change to every item of a list. A callable maps the old value, and None removes the key."""

    def change(content):
        for item in content[table]:
            for key, new in changes.items():
                item.pop(key) if new is None else item.update({key: new(item[key]) if callable(new) else new})

    return change


def both(*changes):
    return lambda content: [change(content) for change in changes]


def test_real_instances_equal_pycocotools(data):
    path = data / "coco/annotations/instances_val2017.json"
    source, reference = coco(path, masks=True, polygons=True), COCO(path)
    assert [sample["image_id"] for sample in coco(path)] == list(reference.imgs)
    for sample in source:
        objects = reference.imgToAnns[sample["image_id"]]
        assert sample["image"] == data / "coco/val2017" / reference.imgs[sample["image_id"]]["file_name"]
        assert len(sample["boxes"]) == len(objects)
        for row, item in enumerate(objects):
            x, y, width, height = item["bbox"]
            assert sample["boxes"][row] == pytest.approx([x, y, x + width, y + height])
            assert source.category_ids[sample["labels"][row]] == item["category_id"]
            assert source.classes[sample["labels"][row]] == reference.cats[item["category_id"]]["name"]
            assert sample["iscrowd"][row] == item["iscrowd"]
            assert np.array_equal(sample["masks"][row], reference.annToMask(item))
            if not item["iscrowd"]:
                rings = [np.float32(ring).reshape(-1, 2) for ring in item["segmentation"]]
                np.testing.assert_equal(sample["polygons"][row], rings)


def test_real_keypoints(data):
    path = data / "coco/annotations/person_keypoints_val2017.json"
    source, reference = coco(path, keypoints=True), COCO(path)
    assert source.fields["keypoints"].flip_pairs == tuple((n, n + 1) for n in range(1, 17, 2))
    for sample in source:
        expected = [item["keypoints"] for item in reference.imgToAnns[sample["image_id"]]]
        assert sample["keypoints"].reshape(-1, 51).tolist() == expected
    assert_declared(source)


def test_polygons_and_both_kinds_of_run_lengths(make):
    source = pickle.loads(pickle.dumps(coco(make(), masks=True)))
    assert (source.classes, source.category_ids) == (("tea", "café"), (2, 10))
    assert np.array_equal(source[0]["masks"], [MASK] * 3)
    assert (source[0]["labels"].tolist(), source[0]["iscrowd"].tolist()) == ([1, 1, 1], [0, 0, 1])
    assert (source[-1]["boxes"].shape, source[1]["masks"].shape) == ((0, 4), (0, 20, 40))
    assert coco(make(), crowds=False)[0]["iscrowd"].tolist() == [0, 0]
    assert_declared(source)


@pytest.mark.parametrize("way", SAVED_AS)
def test_saved_another_way(make, way):
    clean = annotations(coco(make(), masks=True))
    np.testing.assert_equal(annotations(coco(make(save=SAVED_AS[way]), masks=True)), clean)


EXPORTS = {
    "string ids": both(each("images", id=str), each("categories", id=str)),
    "float ids": each("annotations", image_id=float, category_id=float),
    "ids from 0": both(each("categories", id=lambda n: n - 2), each("annotations", category_id=8)),
    "backslashes": each("images", file_name=lambda name: name.replace("/", "\\")),
    "another machine": each("images", file_name=lambda name: f"C:\\Users\\me\\{name}"),
    "addresses only": lambda content: [
        item.update(coco_url="http://example.invalid/" + item.pop("file_name")) for item in content["images"]
    ],
    "no sizes": each("images", height=None, width=None),
    "numbers as text": both(each("images", width=str), each("annotations", bbox=["2", "5.0", "2", "5"])),
    "boolean crowds": each("annotations", iscrowd=bool),
    "no boxes": each("annotations", bbox=None),
    "dragged backwards": each("annotations", bbox=[4, 10, -2, -5]),
    "images last": lambda content: content.update(images=content.pop("images"), info={"year": 2020}),
    "flat polygon": lambda content: content["annotations"][0].update(segmentation=[2, 5, 4, 5, 4, 10, 2, 10]),
    "a stray line": lambda content: content["annotations"][0]["segmentation"].insert(0, [0, 0, 9, 9]),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_exported_by_another_tool(make, export):
    clean = annotations(coco(make(), masks=True))
    np.testing.assert_equal(annotations(coco(make(EXPORTS[export]), masks=True)), clean)


def test_a_file_without_annotations_or_names(make):
    source = coco(
        make(both(lambda content: content.pop("annotations"), each("categories", name=""))), masks=True
    )
    assert (source.classes, [len(sample["boxes"]) for sample in source]) == (("2", "10"), [0, 0])


def test_ids_that_are_words(make):
    source = coco(make(both(each("images", id=lambda n: f"im{n}"), each("annotations", image_id="im2"))))
    assert [(sample["image_id"], len(sample["boxes"])) for sample in source] == [("im1", 0), ("im2", 3)]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (each("images", id=1), "line 9: .*same id"),
        (each("annotations", image_id=7), "line 17: .*image_id 7"),
        (each("annotations", category_id=0), "line 17: .*category_id 0"),
        (each("annotations", category_id=None), "line 17: .*needs category_id"),
        (each("annotations", bbox=[1, 2, 3, 4, 45]), "line 17: .*4 numbers"),
        (each("annotations", bbox=[1, 2, 3, float("nan")]), "line 17: .*not a number"),
        (each("annotations", bbox=[0.1, 0.2, 0.3, 0.4], segmentation=None), "between 0 and 1"),
        (each("annotations", bbox=[30, 10, 38, 19], segmentation=None), "two corners"),
        (each("annotations", caption="A cup."), "caption"),
        (lambda content: content.update(annotation=content.pop("annotations")), "Rename it"),
        (lambda content: content.update(annotations={"1": content["annotations"]}), "needs image_id"),
        (lambda content: content.clear(), "no images"),
    ],
)
def test_an_ambiguous_file_is_refused_when_opened(make, change, message):
    with pytest.raises(DataError, match=rf"set\.json: .*{message}"):
        coco(make(change))


@pytest.mark.parametrize(
    ("segmentation", "message"),
    [
        ([], "no segmentation"),
        ([[1, 2, 3, 4, 5]], "odd count"),
        ([[0, 0, 1e9, 0, 5, 5]], "far outside"),
        ({"size": [20, 40], "counts": [5, 5]}, "cover 10 pixels"),
        ({"size": [20, 40], "counts": COMPRESSED[:-3]}, "mask's"),
        ({"size": [40, 20], "counts": [800]}, "would not fit"),
    ],
)
def test_masks_are_decoded_only_when_read(make, segmentation, message):
    source = coco(make(each("annotations", segmentation=segmentation)), masks=True)
    with pytest.raises(DataError, match=rf"set\.json: line 17: object 1 of image 1: .*{message}"):
        source[0]


def test_text_that_is_not_coco(make):
    with pytest.raises(DataError, match="line 5: this is not valid JSON"):
        coco(make(save=lambda text: text.replace('"day/a.png"', "day").encode()))
    with pytest.raises(DataError, match="file of results"):
        coco(make(save=lambda text: b"[]"))
    with pytest.raises(DataError, match="not valid JSON"):
        coco(make(save=lambda text: text[: text.index('"categories"')].encode()))


def test_wrong_arguments(make, tmp_path):
    with pytest.raises(ConfigError, match=r"Did you mean .*set\.json"):
        coco(make().with_name("sets.json"))
    with pytest.raises(ConfigError, match="names its keypoints"):
        coco(make(), keypoints=True)
    with pytest.raises(ConfigError, match="Did you mean 'segmentation'"):
        coco(make(), boxes="segmentations")
    with pytest.raises(ConfigError, match="images="):
        coco(make(each("images", file_name="night.png")))
    write_image(tmp_path / "images/day/a.png")
    with pytest.raises(ConfigError, match="is in both"):
        coco(make())
    assert coco(make(), images=tmp_path / "images").describe(0) == str(tmp_path / "images/day/a.png")


def test_remote(make, tmp_path, upload):
    local = coco(make(), masks=True)
    remote = coco(upload(tmp_path) + "/set.json", masks=True)
    np.testing.assert_equal(annotations(remote), annotations(local))
    assert remote[0]["image"] == local[0]["image"].read_bytes()


@pytest.mark.parametrize(
    "names",
    [("left_eye", "right_eye"), ("L_Eye", "R_Eye"), ("lheel", "rheel"), ("eye.l", "eye.r"), ("eyeL", "eyeR")],
)
def test_flip_pairs_come_from_the_names(names):
    assert flip_pairs(["lip", names[1], "tail", names[0]]) == [(3, 1)]


@pytest.mark.parametrize(
    ("rotation", "segmentation", "box"),
    [
        (90, [], [45, 20, 55, 80]),
        ("270.0", [], [45, 20, 55, 80]),
        (0, [], [20, 45, 80, 55]),
        ("upside down", [], [20, 45, 80, 55]),
        (45, [], [50 - 35 * 0.5**0.5] * 2 + [50 + 35 * 0.5**0.5] * 2),
        (90, [[20, 45, 80, 45, 80, 55, 20, 55]], [45, 20, 55, 80]),
        (90, [[20, 45, 80, 45, 50, 55]], [20, 45, 80, 55]),  # the outline is already where the object is
    ],
)
def test_cvats_rotation(make, rotation, segmentation, box):
    change = each(
        "annotations", bbox=[20, 45, 60, 10], segmentation=segmentation, attributes={"rotation": rotation}
    )
    sample = coco(make(change), polygons=bool(segmentation))[0]
    assert sample["boxes"][0] == pytest.approx(box)
    if segmentation:
        (ring,) = sample["polygons"][0]
        assert [*ring.min(axis=0), *ring.max(axis=0)] == pytest.approx(box)


@pytest.mark.parametrize(
    ("bbox", "segmentation", "masks"),
    [([0, 0, 0, 0], [], True), ([0, 0, 0, 0], [], False), ([], [[]], True), ([3, 3, 0, 5], [], True)],
)
def test_an_empty_object_is_dropped_and_named(make, bbox, segmentation, masks):
    empty = {"id": 77, "image_id": 1, "category_id": 2, "bbox": bbox, "segmentation": segmentation}
    clean = annotations(coco(make(), masks=masks))
    with pytest.warns(UserWarning, match=r"dropped \(1\): id 77 on line"):
        source = coco(make(lambda content: content["annotations"].insert(1, empty)), masks=masks)
    np.testing.assert_equal(annotations(source), clean)


def test_a_box_of_zeros_comes_from_the_segmentation(make):
    assert coco(make(each("annotations", bbox=[0, 0, 0, 0])))[0]["boxes"].tolist() == [[2, 5, 4, 10]] * 3


@pytest.mark.parametrize("first", [[], [{"id": 0, "name": "café"}]], ids=["plain", "a repeated name"])
def test_classes_align_a_split_that_lacks_a_category(make, first):
    train = coco(make(lambda content: content["categories"].extend(first)))
    path = make(lambda content: content.update(categories=first + content["categories"][:1]))
    val = coco(path, classes=train.classes)
    assert val[0]["labels"].tolist() == train[0]["labels"].tolist() != coco(path)[0]["labels"].tolist()
    assert (val.classes, val.category_ids[-2:]) == (train.classes, (None, 10))


def test_classes_that_do_not_fit(make):
    assert coco(make(), classes=["café"])[0]["labels"].tolist() == [0, 0, 0]
    with pytest.raises(ConfigError, match=r"lacks 'café'.*Did you mean 'cafe'"):
        coco(make(), classes=["tea", "cafe"])
    with pytest.raises(ConfigError, match="ambiguous"):
        coco(make(), classes=["café", "café"])


def test_run_lengths_become_polygons_of_the_same_pixels(make, data):
    pipeline = ak.Pipeline([ak.augmentations.masks_from_polygons()])
    assert np.array_equal(pipeline(coco(make(), polygons=True)[0])["masks"], [MASK] * 3)
    noise = np.asfortranarray(np.random.default_rng(0).random((20, 40)) < 0.7, np.uint8)
    noise[:, 5:8], noise[:, 12] = 1, 0
    runs = {"size": [20, 40], "counts": coco_mask.encode(noise)["counts"].decode()}
    source = coco(make(each("annotations", segmentation=runs, bbox=None)), polygons=True)
    assert np.array_equal(pipeline(source[0])["masks"], [noise] * 3)


@pytest.mark.parametrize("bbox", [[30, 10, 38, 19], [0.1, 0.2, 0.3, 0.4], [20, 5, 2, 5]])
def test_boxes_that_disagree_with_their_segmentations(make, bbox):
    path = make(each("annotations", bbox=bbox))
    fits_the_image = bbox[0] == 20
    saw = re.escape(f"bbox is {bbox} and the segmentation spans [2, 5, 2, 5]")
    message = f"{saw}.*boxes='segmentation'"
    with pytest.warns(match=message) if fits_the_image else pytest.raises(DataError, match=message):
        coco(path)
    source = coco(path, boxes="segmentation")
    assert (source[0]["boxes"].tolist(), source.left_out) == ([[2, 5, 4, 10]] * 3, ())


def test_boxes_outside_the_image_are_believed_if_their_segmentations_agree(make):
    change = each("annotations", bbox=[30, 10, 38, 19], segmentation=[[30, 10, 68, 10, 68, 29]])
    assert coco(make(change))[0]["boxes"][0].tolist() == [30, 10, 68, 29]
