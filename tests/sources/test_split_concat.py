import json
import pickle
from collections import Counter

import numpy as np
import pytest
from hydra import compose, initialize
from hydra.utils import instantiate

import augkit as ak
from augkit.errors import ConfigError
from augkit.sources import concat, split
from tests.sources.datasets import assert_declared, write, write_image

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

LABELS = np.repeat([0, 1, 2], [70, 20, 10])


def numbered():
    return ak.sources.arrays(label=LABELS, number=np.arange(100))


def numbers(source):
    return [int(sample["number"]) for sample in source]


def folder(root, **counts):
    """Its images are empty files, so nothing can have decoded them."""
    for name, count in counts.items():
        for number in range(count):
            write(root / name / f"{number}.jpg", b"")
    return ak.sources.image_folder(root)


def detections(root, names, objects):
    images = [{"id": n, "file_name": write(root / f"{n}.jpg", b"").name} for n in range(len(objects))]
    content = {
        "images": images,
        "categories": [{"id": n, "name": name} for n, name in enumerate(names)],
        "annotations": [
            {"image_id": n, "category_id": label, "bbox": [1, 1, 5, 5]}
            for n, labels in enumerate(objects)
            for label in labels
        ],
    }
    return ak.sources.coco(write(root / "set.json", json.dumps(content)))


def test_each_sample_is_in_one_part_and_the_seed_decides_which():
    parts = split(numbered(), [0.655, 0.245, 0.1])
    assert sorted(len(part) for part in parts) in ([10, 24, 66], [10, 25, 65])
    assert sorted(number for part in parts for number in numbers(part)) == list(range(100))
    assert parts[0].fields == numbered().fields
    assert numbers(pickle.loads(pickle.dumps(parts[2]))[2:4]) == numbers(parts[2])[2:4]
    same, other = (split(numbered(), {"a": 66, "b": 24, "c": 10}, seed=seed)["c"] for seed in (0, 1))
    assert numbers(same) == numbers(parts[2]) != numbers(other)


def test_every_sample_is_as_likely_to_be_held_out():
    source = ak.sources.arrays(number=np.arange(10))
    counts = Counter(n for seed in range(500) for n in numbers(split(source, [0.8, 0.2], seed=seed, part=1)))
    assert len(counts) == 10 and 70 < min(counts.values()) <= max(counts.values()) < 130


@pytest.mark.parametrize("stratify", [True, "label", LABELS, [f"site {n}" for n in LABELS]])
def test_stratified_parts_have_their_share_of_each_class(stratify):
    for seed in range(3):
        parts = split(numbered(), [0.7, 0.2, 0.1], seed=seed, stratify=stratify)
        counts = [np.bincount(LABELS[numbers(part)]).tolist() for part in parts]
        assert counts == [[49, 14, 7], [14, 4, 2], [7, 2, 1]]


def test_stratifying_opens_no_image(tmp_path):
    _, val = split(folder(tmp_path / "pets", cat=8, dog=4), [0.75, 0.25], stratify=True)
    assert [val.classes[sample["label"]] for sample in val] == ["cat", "cat", "dog"]
    source = detections(tmp_path / "coco", ["common", "rare"], [[0, 1]] * 2 + [[0, 0]] * 16 + [[]] * 2)
    for seed in range(5):
        half = split(source, [0.5, 0.5], seed=seed, stratify=True, part=0)
        places = [int(half.describe(n).rpartition("/")[2][:-4]) for n in range(len(half))]
        assert np.histogram(places, [0, 2, 18, 20])[0].tolist() == [1, 8, 1]


def test_a_list_of_tuples_keeps_its_form():
    pairs = [(np.full((4, 4, 3), n, np.uint8), n % 2) for n in range(8)]
    first, second = split(pairs, [0.5, 0.5], stratify=True)
    ((images, labels),) = ak.Loader(concat([first, second]), ak.Pipeline([]), batch_size=8)
    assert labels[:4].sum() == 2 and sorted(images[:, 0, 0, 0]) == list(range(8))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"shares": [0.8, 0.1]}, "sum to 0.9"),
        ({"shares": 0.2}, "must be a list"),
        ({"shares": [1.5, -0.5]}, "0 or more"),
        ({"shares": [0.999, 0.001]}, "gets none"),
        ({"shares": {"train": 0.5, "val": 0.5}, "part": "valid"}, "Did you mean 'val'"),
        ({"stratify": "lable"}, "Did you mean 'label'"),
        ({"stratify": [1, 2]}, "100 values"),
        ({"source": ak.sources.stream(iter([]))}, "random access"),
        ({"source": ak.sources.arrays(number=[1, 2]), "stratify": True}, "no label"),
    ],
)
def test_wrong_splits(arguments, message):
    with pytest.raises(ConfigError, match=message):
        split(**{"source": numbered(), "shares": [0.5, 0.5], **arguments})


def test_classes_are_joined_by_name(tmp_path):
    joined = concat([folder(tmp_path / "a", cat=1, dog=2), folder(tmp_path / "b", ant=1, dog=1)])
    assert joined.classes == ("cat", "dog", "ant") and len(joined) == 5
    for source in (pickle.loads(pickle.dumps(joined)), *split(joined, [3, 2], stratify=True)):
        assert all(source.classes[one["label"]] == one["image"].parent.name for one in source)
    assert joined.describe(-1) == f"{tmp_path}/b/dog/0.jpg"
    assert_declared(joined)


def test_two_formats_make_one_batch(tmp_path):
    coco = detections(tmp_path / "coco", ["dog", "cat"], [[1, 0]])
    write_image(tmp_path / "coco/0.jpg")
    write_image(tmp_path / "yolo/a.png")
    write(tmp_path / "yolo/a.txt", "0 .5 .5 .2 .2\n1 .5 .5 .4 .4")
    with pytest.warns(UserWarning, match="image_id"):
        joined = concat([coco, ak.sources.yolo(tmp_path / "yolo", classes=["cat", "bird"])])
    (batch,) = ak.Loader(joined, ak.Pipeline([]), batch_size=2)
    assert np.array(joined.classes)[batch["labels"]].tolist() == [["cat", "dog"], ["cat", "bird"]]
    assert not batch["iscrowd"].any()
    assert_declared(joined)


def test_weights_of_classes_are_joined_too(tmp_path):
    write_image(tmp_path / "x.png")
    tables = [{"image": ["x"], "label": [names]} for names in ("a c", "b c")]
    joined = concat([ak.sources.table(one, root=tmp_path, separator=" ") for one in tables])
    assert joined.classes == ("a", "c", "b")
    assert [sample["label"].tolist() for sample in joined] == [[1, 1, 0], [0, 1, 1]]
    assert_declared(joined)


def test_sources_that_mean_different_things_are_refused(tmp_path):
    write_image(tmp_path / "images/a.png")
    write_image(tmp_path / "masks/a.png")

    def masks(**options):
        return ak.sources.mask_folder(tmp_path, **options)

    for sources, message in [
        ([masks(classes=["a", "b"]), masks(classes=["b", "a"])], "not masks"),
        ([masks(), masks(fill=255)], "fill=255"),
        ([masks(classes=["a"]), masks()], r"sources\[1\] does not"),
        ([masks(classes=["cat"]), masks(classes=["Cat"])], "one spelling"),
        ([ak.sources.shapes(), ak.sources.shapes(annotations=[])], "has 'boxes'"),
        ([], "must be a list"),
    ]:
        with pytest.raises(ConfigError, match=message):
            concat(sources)


def test_both_are_composed_on_the_command_line():
    overrides = [
        *("+source=split", "source.shares={train:0.75,val:0.25}", "source.part=val"),
        "+source@source.source=concat",
        *("+source@source.source.sources.a=shapes", "source.source.sources.a.count=5"),
        *("+source@source.source.sources.b=shapes", "source.source.sources.b.count=3"),
    ]
    with initialize(version_base=None):
        source = instantiate(compose(overrides=overrides).source)
    assert len(source) == 2 and source.classes == ak.sources.shapes().classes
