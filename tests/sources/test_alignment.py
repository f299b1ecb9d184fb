import json

import numpy as np
import pytest
from PIL import Image, ImageOps

from augkit.errors import ConfigError, DataError
from augkit.sources import coco, mask_folder, voc, yolo
from tests.sources.datasets import write, write_image

STORED = np.zeros((20, 40), np.uint8)
STORED[2:6, 4:12] = 255


def annotate(root, orientation, size=(20, 40)):
    """The bright block of the stored pixels in every format. Gives its upright mask, as Pillow turns it."""
    path = write_image(root / "images/a.png", STORED, orientation)
    item = {
        "image_id": 1,
        "category_id": 1,
        "bbox": [4, 2, 8, 4],
        "segmentation": [[4, 2, 12, 2, 12, 6, 4, 6]],
        "keypoints": [4.5, 2.5, 2, 0, 0, 0],
    }
    content = {
        "images": [{"id": 1, "file_name": "a.png", "height": size[0], "width": size[1]}],
        "annotations": [item],
        "categories": [{"id": 1, "name": "block", "keypoints": ["left", "right"]}],
    }
    write(root / "coco.json", json.dumps(content))
    write(
        root / "Annotations/a.xml",
        f"<annotation><size><width>{size[1]}</width><height>{size[0]}</height></size><object><name>block</name>"
        "<bndbox><xmin>5</xmin><ymin>3</ymin><xmax>12</xmax><ymax>6</ymax></bndbox></object></annotation>",
    )
    write(root / "labels/a.txt", "0 0.2 0.2 0.2 0.2")
    write_image(root / "masks/a.png", STORED)
    return ImageOps.exif_transpose(Image.open(path))


@pytest.mark.parametrize("orientation", range(9))
def test_annotations_of_stored_pixels_turn_with_the_image(tmp_path, orientation):
    upright = annotate(tmp_path, orientation)
    sample = coco(tmp_path / "coco.json", masks=True, polygons=True, keypoints=True, orientation="stored")[0]
    others = (
        voc(tmp_path, orientation="stored")[0],
        yolo(tmp_path, classes=["block"], orientation="stored")[0],
    )
    for boxes in (sample["boxes"], *(other["boxes"] for other in others)):
        assert boxes.tolist() == [list(upright.getbbox())]
    ((ring,),) = sample["polygons"]
    assert (*ring.min(axis=0), *ring.max(axis=0)) == upright.getbbox()
    assert np.array_equal(sample["masks"][0] * 255, upright)
    mask = mask_folder(tmp_path, orientation="stored")[0]["mask"]
    assert np.array_equal(mask if orientation > 1 else Image.open(mask), upright)

    x, y, visibility = sample["keypoints"][0, int(orientation in (2, 4, 5, 7))]
    assert visibility == 2 and upright.getpixel((int(x), int(y))) == 255


READERS = [lambda root, **arguments: coco(root / "coco.json", **arguments), voc]


@pytest.mark.parametrize("read", [*READERS, mask_folder])
def test_the_stored_size_of_a_turned_image_is_ambiguous(tmp_path, read):
    annotate(tmp_path, 6)
    with pytest.raises(
        DataError, match=r"40 wide and 20 high, but .*a\.png is 20 and 40.*EXIF.*orientation="
    ):
        read(tmp_path)[0]


@pytest.mark.parametrize("read", READERS)
def test_annotations_of_the_upright_image_stay(tmp_path, read):
    annotate(tmp_path, 6)
    assert read(tmp_path, orientation="upright")[0]["boxes"].tolist() == [[4, 2, 12, 6]]
    annotate(tmp_path, 6, size=(40, 20))
    assert read(tmp_path)[0]["boxes"].tolist() == [[4, 2, 12, 6]]


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize("size", [(40, 80), (40, 20)])
@pytest.mark.parametrize("orientation", [None, "upright", "stored"])
def test_any_other_stated_size_is_an_error(tmp_path, read, size, orientation):
    annotate(tmp_path, None, size)
    with pytest.raises(DataError, match=r"line 1: .*would not fit"):
        read(tmp_path, orientation=orientation)[0]


def test_real_photos(data, tmp_path):
    for orientation in range(1, 9):
        photo = write(tmp_path / "a.jpg", (data / f"formats/exif/Portrait_{orientation}.jpg").read_bytes())
        write(tmp_path / "a.txt", "0 0.5 0.5 1 1")
        whole = [[0, 0, *ImageOps.exif_transpose(Image.open(photo)).size]]
        for annotated in (None, "stored"):
            assert yolo(tmp_path, classes=["all"], orientation=annotated)[0]["boxes"].tolist() == whole


def test_a_wrong_orientation(tmp_path):
    with pytest.raises(ConfigError, match="Did you mean 'stored'"):
        voc(tmp_path, orientation="store")
