import pickle

import numpy as np
import pytest

from augkit.errors import ConfigError, DataError
from augkit.sources import mask_folder
from tests.sources.datasets import write, write_image


def pairs(source, root):
    return [tuple(sample[key].relative_to(root).as_posix() for key in ("image", "mask")) for sample in source]


def test_real_files(data, tmp_path):
    (tmp_path / "2007_000063.jpg").symlink_to(data / "voc/JPEGImages/2007_000063.jpg")
    source = mask_folder(data / "voc", images=tmp_path, masks="SegmentationClass", fill=255, classes=["a"])
    assert source[0]["mask"] == data / "voc/SegmentationClass/2007_000063.png"
    assert (source.fields["mask"].fill, source.classes) == (255, ("a",))


@pytest.mark.parametrize(
    ("image", "mask", "arguments"),
    [
        ("images/x/a.b.JPG", "masks/x/a.b.png", {}),
        ("all/a.jpg", "all/a_mask.png", {"images": "all", "masks": "all", "mask_suffix": "_mask"}),
        ("a.jpg", "masks/a.png", {"images": "."}),
        ("images/a_left.png", "masks/a_ids.png", {"image_suffix": "_left", "mask_suffix": "_ids"}),
    ],
)
def test_files_are_paired_by_name(tmp_path, image, mask, arguments):
    write_image(tmp_path / image)
    write_image(tmp_path / mask)
    write(tmp_path / "masks/._a.png", "litter")
    write_image(tmp_path / "masks/a_color.png")
    assert pairs(pickle.loads(pickle.dumps(mask_folder(tmp_path, **arguments))), tmp_path) == [(image, mask)]


def test_remote(tmp_path, upload):
    image, mask = write_image(tmp_path / "images/a.jpg"), write_image(tmp_path / "masks/a.png")
    assert mask_folder(upload(tmp_path))[0] == {"image": image.read_bytes(), "mask": mask.read_bytes()}


def test_wrong_pairs(tmp_path):
    write_image(tmp_path / "images/road.jpg")
    write_image(tmp_path / "masks/road_gt.png", np.zeros((10, 20), np.uint8))
    with pytest.raises(ConfigError, match=r"nearest is 'road_gt.png'.*mask_suffix"):
        mask_folder(tmp_path)
    with pytest.raises(ConfigError, match=r"Did you mean .*masks"):
        mask_folder(tmp_path, masks="mask")
    with pytest.raises(DataError, match=r"road_gt\.png: the mask is 20 wide and 10 high, but .*road\.jpg"):
        mask_folder(tmp_path, mask_suffix="_gt")[0]
    write_image(tmp_path / "images/road.png")
    with pytest.raises(ConfigError, match="ambiguous"):
        mask_folder(tmp_path, mask_suffix="_gt")
