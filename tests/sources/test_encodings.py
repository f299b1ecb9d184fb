import json
import tarfile

import pytest

from augkit import sources
from augkit.errors import ConfigError, DataError
from tests.sources.datasets import write, write_image

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

COCO = {"images": [{"id": 1, "file_name": "a.png"}], "categories": [{"id": 1, "name": "кот"}]}
XML = "<annotation><object><name>кот</name></object></annotation>"


@pytest.fixture
def root(tmp_path):
    write_image(tmp_path / "images/a.png")
    write_image(tmp_path / "masks/a.png")
    write(tmp_path / "labels/a.txt", "0 0.5 0.5 1 1")
    write(tmp_path / "names.txt", "кот\nimages\nmasks".encode("cp1251"))
    write(tmp_path / "data.yaml", "names: [кот]".encode("cp1251"))
    write(tmp_path / "Annotations/a.xml", XML.encode("cp1251"))
    write(tmp_path / "set.json", json.dumps(COCO, ensure_ascii=False).encode("cp1251"))
    with tarfile.open(tmp_path / "shard.tar", "w") as archive:
        archive.add(tmp_path / "names.txt", "a.txt")
    return tmp_path


@pytest.mark.parametrize(
    ("file", "read"),
    [
        ("set.json", lambda root, **given: sources.coco(root / "set.json", **given).classes),
        ("data.yaml", lambda root, **given: sources.yolo(root, **given).classes),
        ("a.xml", lambda root, **given: sources.voc(root, **given).classes),
        (
            "names.txt",
            lambda root, **given: sources.image_folder(root, classes=root / "names.txt", **given).classes,
        ),
        (
            "names.txt",
            lambda root, **given: sources.mask_folder(root, classes=root / "names.txt", **given).classes,
        ),
        ("a.txt", lambda root, **given: sources.webdataset(root / "shard.tar", **given)[0]["txt"]),
    ],
)
def test_text_that_is_not_unicode(root, file, read):
    assert "кот" in read(root, encoding="cp1251")
    with pytest.warns(UserWarning, match=f"{file} is not Unicode.*encoding="):
        assert "êîò" in read(root)


def test_bytes_that_windows_1252_lacks_still_open(root):
    with pytest.warns(UserWarning, match="Latin-1"):
        assert sources.mask_folder(root, classes=write(root / "odd.txt", b"\xe9\x81")).classes == ("é\x81",)


@pytest.mark.parametrize("saved_as", ["utf-8-sig", "utf-16", "utf-32", "gbk"])
def test_a_mark_wins_over_the_encoding_and_the_encoding_over_chance(root, saved_as):
    names = write(root / "names.txt", "猫".encode(saved_as))  # in GBK, this is valid UTF-8 too
    assert sources.mask_folder(root, classes=names, encoding="gbk").classes == ("猫",)


def test_a_wrong_encoding(root):
    with pytest.raises(ConfigError, match="encoding must name"):
        sources.yolo(root, encoding="russian")
    with pytest.raises(DataError, match=r"data\.yaml: the file is not in utf-8"):
        sources.yolo(root, encoding="utf-8")


def test_only_the_first_files_of_a_dataset_are_named(root):
    for number in range(9):
        write_image(root / f"images/{number}.png")
        write(root / f"Annotations/{number}.xml", XML.encode("cp1251"))
    with pytest.warns(UserWarning) as caught:
        sources.voc(root)
    assert len(caught) == 3 and "Further such files" in str(caught[-1].message)
