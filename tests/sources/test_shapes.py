import pickle

import cv2
import numpy as np
import pytest

from augkit.errors import ConfigError
from augkit.sources import shapes
from tests.sources.datasets import assert_declared

EVERYTHING = ["boxes", "masks", "keypoints", "mask", "polygons", "rotated_boxes"]


def test_a_sample_depends_on_its_index_and_the_seed_alone():
    image = shapes(10)[3]["image"]
    assert np.array_equal(image, pickle.loads(pickle.dumps(shapes(99, annotations=[])))[3]["image"])
    assert not np.array_equal(image, shapes(10, seed=1)[3]["image"])
    assert len({sample["image"].shape for sample in shapes(6)}) == 6


@pytest.mark.parametrize("size", [None, 16, (40, 200)])
def test_samples_are_what_the_fields_declare(size):
    source = shapes(25, size=size, annotations=EVERYTHING)
    assert_declared(source)
    assert all(sample["label"] == sample["labels"][0] for sample in source)


def test_annotations_agree_with_each_other():
    for sample in shapes(25, annotations=EVERYTHING, num_keypoints=17):
        assert sample["masks"].sum(axis=0).max() == 1
        assert np.array_equal(sample["mask"], np.tensordot(sample["labels"] + 1, sample["masks"], 1))
        for row, mask in enumerate(sample["masks"]):
            x, y, width, height = cv2.boundingRect(mask)
            assert sample["boxes"][row].tolist() == [x, y, x + width, y + height]
            xs, ys = sample["keypoints"][row, :, :2].astype(int).T
            assert mask[ys, xs].all()
            (ring,) = sample["polygons"][row]
            assert cv2.contourArea(ring) == pytest.approx(mask.sum(), rel=0.04)

            cx, cy, width, height, angle = sample["rotated_boxes"][row].tolist()
            upright = cv2.transform(ring[None], cv2.getRotationMatrix2D((cx, cy), -angle, 1))[0] - (cx, cy)
            assert upright.max(axis=0) == pytest.approx([width / 2, height / 2], abs=0.01)


def test_masks_lie_on_the_coloured_pixels():
    for sample in shapes(10):
        saturation = cv2.cvtColor(sample["image"], cv2.COLOR_RGB2HSV)[..., 1]
        covered = sample["masks"].any(axis=0)
        assert saturation[covered].mean() > saturation[~covered].mean() + 60


def test_flip_pairs_are_mirror_images_about_the_shapes_axis():
    source = shapes(8, max_objects=1, num_keypoints=17)
    pairs = np.array(source.fields["keypoints"].flip_pairs)
    assert pairs.tolist() == [[n, n + 1] for n in range(1, 17, 2)]
    for sample in source:
        (points,) = sample["keypoints"][..., :2]
        distances = np.linalg.norm(points - points[0], axis=1)
        assert distances[pairs[:, 0]] == pytest.approx(distances[pairs[:, 1]], abs=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"annotations": ["box"]}, "Did you mean 'boxes'"),
        ({"count": -1}, "count must be"),
        ({"size": 4}, "16 or more"),
        ({"size": (32, 32, 3)}, "height, width"),
        ({"size": 1_000_000}, "limit"),
        ({"num_keypoints": 4}, "odd"),
    ],
)
def test_wrong_arguments(arguments, message):
    with pytest.raises(ConfigError, match=message):
        shapes(**arguments)
