import os
import pickle

import numpy as np
import pytest
from PIL import Image

import augkit as ak
from augkit import augmentations as A
from tests.sources.datasets import write_image

os.environ["HF_DATASETS_OFFLINE"] = os.environ["HF_HUB_OFFLINE"] = "1"  # read when the library is imported

PIXELS = np.random.default_rng(0).integers(256, size=(4, 6, 10, 3), dtype=np.uint8)
BOXES = {"objects/bbox": ak.Boxes("xywh"), "objects/category": ak.PerObject()}


@pytest.fixture(scope="module")
def hf():
    return pytest.importorskip("datasets")


@pytest.fixture
def pets(hf, tmp_path):
    """Two images are files, and two lie in the table."""
    files = [write_image(tmp_path / f"{n}.png", pixels) for n, pixels in enumerate(PIXELS)]
    images = [*map(str, files[:2]), *(file.read_bytes() for file in files[2:])]
    features = hf.Features({"image": hf.Image(), "label": hf.ClassLabel(names=["dog", "cat"])})
    return hf.Dataset.from_dict({"image": images, "label": [1, 0, 0, 1]}, features)


@pytest.fixture
def detections(hf):
    objects = {
        "bbox": hf.List(hf.List(hf.Value("float32"), 4)),
        "category": hf.List(hf.ClassLabel(names=["a", "b"])),
    }
    rows = [{"bbox": [[0, 1, 2, 3], [6, 0, 3, 2]], "category": [0, 1]}, {"bbox": [], "category": []}]
    columns = {"image": [Image.fromarray(pixels) for pixels in PIXELS[:2]], "objects": rows}
    return hf.Dataset.from_dict(columns, hf.Features({"image": hf.Image(), "objects": objects}))


def flipping(**options):
    return ak.Pipeline([A.horizontal_flip(p=1)], **options)


FORMS = {
    "map-style": lambda dataset: dataset,
    "streaming": lambda dataset: dataset.to_iterable_dataset(num_shards=2),
    "mapped stream": lambda dataset: dataset.to_iterable_dataset().map(
        lambda row: {"image": row["image"].copy()}
    ),
    "filtered stream": lambda dataset: dataset.to_iterable_dataset().filter(lambda row: row["image"].width),
    "numpy": lambda dataset: dataset.with_format("numpy"),
    "transformed": lambda dataset: dataset.with_transform(
        lambda rows: {**rows, "image": [image.convert("RGB") for image in rows["image"]]}
    ),
}


@pytest.mark.parametrize("wrap", [ak.sources.huggingface, lambda dataset: dataset], ids=["wrapped", "bare"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_a_source(pets, form, wrap):
    loader = ak.Loader(wrap(FORMS[form](pets)), flipping(), batch_size=4)
    for _ in range(2):
        (batch,) = loader
        np.testing.assert_array_equal(batch["image"], PIXELS[:, :, ::-1])
        assert batch["label"].tolist() == [1, 0, 0, 1]


@pytest.mark.parametrize("form", ["map-style", "streaming"])
def test_images_stay_encoded_and_classes_have_names(pets, form, tmp_path):
    source = pickle.loads(pickle.dumps(ak.sources.huggingface(FORMS[form](pets))))
    images = [sample["image"] for sample in source]
    assert (images[0], images[3]) == (tmp_path / "0.png", (tmp_path / "3.png").read_bytes())
    assert source.classes == ("dog", "cat") and isinstance(pets[0]["image"], Image.Image)


def test_split_takes_a_dataset(pets):
    for part in ak.sources.split(pets, [0.5, 0.5], stratify=True):
        assert sorted(part.classes[sample["label"]] for sample in part) == ["cat", "dog"]


def test_a_second_picture_follows_or_is_refused(hf):
    pictures = {"image": [Image.fromarray(PIXELS[0])], "annotation": [Image.fromarray(PIXELS[1, ..., 0])]}
    dataset = hf.Dataset.from_dict(pictures)
    result = flipping()(ak.sources.huggingface(dataset)[0])
    np.testing.assert_array_equal(result["annotation"], PIXELS[1, :, ::-1, 0])
    with pytest.raises(ak.AugkitError, match="hint"):
        flipping()(ak.sources.huggingface(dataset.rename_column("annotation", "hint"))[0])


@pytest.mark.parametrize("form", ["map-style", "streaming"])
def test_nested_objects(detections, form):
    source = ak.sources.huggingface(FORMS[form](detections))
    steps = [A.horizontal_flip(p=1), A.center_crop(size=6)]
    (batch,) = ak.Loader(source, ak.Pipeline(steps, fields=BOXES), batch_size=2)
    assert source.classes == ("a", "b") and batch["objects"]["category"].tolist() == [[1], [-1]]
    assert batch["objects"]["bbox"][0].tolist() == [[0, 0, 2, 2]]
    with pytest.raises(ak.AugkitError, match="bbox"):
        list(ak.Loader(source, flipping(), batch_size=2))


def test_with_transform(detections):
    pipeline = flipping(fields=BOXES)

    def augment(columns):
        rows = zip(*columns.values(), strict=True)
        samples = [pipeline(dict(zip(columns, row, strict=True))) for row in rows]
        return {key: [sample[key] for sample in samples] for key in samples[0]}

    augmented = detections.with_transform(augment)
    np.testing.assert_array_equal(augmented[:2]["image"], PIXELS[:2, :, ::-1])
    np.testing.assert_array_equal(augmented[0]["objects"]["bbox"], [[8, 1, 2, 3], [1, 0, 3, 2]])


def test_its_parquet_files_are_tables(pets, detections, tmp_path):
    pets.to_parquet(tmp_path / "pets.parquet")
    source = ak.sources.table(tmp_path / "pets.parquet")
    assert [source.classes[sample["label"]] for sample in source] == ["cat", "dog", "dog", "cat"]
    np.testing.assert_array_equal([ak.Pipeline([])(sample)["image"] for sample in source], PIXELS)
    detections.to_parquet(tmp_path / "boxes.parquet")
    columns = {"boxes": "objects/bbox", "box_format": "xywh", "label": "objects/category"}
    source = ak.sources.table(tmp_path / "boxes.parquet", **columns)
    assert source[0]["boxes"].tolist() == [[0, 1, 2, 4], [6, 0, 9, 2]] and len(source[1]["boxes"]) == 0
    assert (source.classes, source[0]["labels"].tolist()) == (("a", "b"), [0, 1])


def test_all_splits_at_once_are_refused(hf, pets):
    with pytest.raises(ak.ConfigError, match="splits train"):
        ak.sources.huggingface(hf.DatasetDict(train=pets))
