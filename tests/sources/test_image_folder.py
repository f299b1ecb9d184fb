import pickle
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import augkit as ak
from augkit.errors import ConfigError
from augkit.sources import image_folder
from tests.sources.datasets import assert_declared, write


@pytest.fixture
def pets(tmp_path):
    for name in ["dog/b.JPEG", "dog/a.png", "dog/puppies/c.webp", "cat/z.jpg"]:
        write(tmp_path / "pets" / name, name)
    return tmp_path / "pets"


def contents(source):
    return [(sample["image"].read_bytes().decode(), sample.get("label")) for sample in source]


PETS = [("cat/z.jpg", 0), ("dog/a.png", 1), ("dog/b.JPEG", 1), ("dog/puppies/c.webp", 1)]


def test_class_folders_give_labels(pets):
    source = image_folder(pets)
    assert (source.classes, contents(source)) == (("cat", "dog"), PETS)
    assert source.describe(0) == str(pets / "cat/z.jpg")
    assert_declared(source)


def test_litter_and_link_loops_are_ignored(pets):
    litter = [".DS_Store", "README.md", "dog/._a.jpg", "dog/Thumbs.db", "cat/README", "__MACOSX/cat/z.jpg"]
    for name in [*litter, ".ipynb_checkpoints/a.png", "dog/.cache/a.png"]:
        write(pets / name, "litter")
    (pets / "dog/puppies/again").symlink_to(pets / "dog")
    source = image_folder(pets)
    assert (source.classes, contents(source)) == (("cat", "dog"), PETS)


def test_labels_stay_the_same_in_a_split_that_lacks_a_class(pets):
    assert [label for _, label in contents(image_folder(pets, classes=["dog", "bird", "cat"]))] == [
        2,
        0,
        0,
        0,
    ]
    names = write(pets / "names.txt", "\ufeffdog\r\n\r\ncat\r\n")
    assert image_folder(pets, classes=names)[0]["label"] == 1
    (pets / "bird").mkdir()
    assert image_folder(pets)[0]["label"] == 1
    with pytest.raises(ConfigError, match="Did you mean 'dogs'"):
        image_folder(pets, classes=["cat", "dogs"])


def test_a_flat_folder_of_photos_has_no_labels(data):
    source = image_folder(data / "photos")
    assert [sample["image"] for sample in source] == sorted((data / "photos").glob("*.JPEG"))
    assert (source.classes, list(source[0]), list(source.fields)) == (None, ["image"], ["image"])


def test_images_beside_class_folders_are_not_lost(pets):
    write(pets / "stray.jpg", "stray.jpg")
    with pytest.raises(ConfigError, match=r"'stray.jpg'.*labels=False"):
        image_folder(pets)
    assert contents(image_folder(pets, labels=False)) == [(name, None) for name in ["stray.jpg", *dict(PETS)]]


def test_splits_are_not_taken_for_classes(tmp_path):
    for split in ("train", "val"):
        write(tmp_path / split / "cat/a.jpg", "")
    with pytest.raises(ConfigError, match="named like splits"):
        image_folder(tmp_path)


def test_survives_pickling_and_a_change_of_directory(pets, monkeypatch):
    monkeypatch.chdir(pets.parent)
    source = image_folder("pets")
    monkeypatch.chdir(pets)
    assert contents(pickle.loads(pickle.dumps(source))) == PETS


def test_remote(pets, upload):
    url = upload(pets)
    assert contents(image_folder(url + "/")) == PETS
    assert not isinstance(image_folder(url)[0]["image"], Path)
    with pytest.raises(ConfigError, match=f"Did you mean '{url}/dog'"):
        image_folder(url + "/dogs")


def test_wrong_roots(pets):
    with pytest.raises(ConfigError, match=f"Did you mean '{pets}/dog'"):
        image_folder(pets.parent / "pest" / "Dog")
    with pytest.raises(ConfigError, match="holds cat, dog"):
        image_folder(pets / "zebra")
    with pytest.raises(ConfigError, match="is a file"):
        image_folder(pets / "cat/z.jpg")
    with pytest.raises(ConfigError, match="must be a path"):
        image_folder(None)
    (pets / "empty").mkdir()
    with pytest.raises(ConfigError, match="holds no images"):
        image_folder(pets / "empty")


@pytest.mark.parametrize(("suffix", "mode"), [("avif", "RGB"), ("ppm", "RGB"), ("pgm", "L"), ("pbm", "1")])
def test_avif_and_netpbm_pictures_are_read(tmp_path, suffix, mode):
    picture = Image.fromarray(np.random.default_rng(0).integers(0, 256, (20, 40, 3), np.uint8))
    picture.save(tmp_path / "0.jpg")
    picture.convert(mode).save(path := tmp_path / f"1.{suffix}")
    decoded = ak.Pipeline([])(image_folder(tmp_path)[1])["image"]
    assert np.array_equal(decoded, Image.open(path).convert("RGB"))
