"""Whatever moves the picture, its painted objects stay under their annotations."""

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from augkit.steps import REGISTRY
from tests.augmentations.markers import FIELDS, assert_in_step, bounds, scene

RIGID = [  # a rectangle stays one
    A.shortest_side(size=72),
    A.longest_side(size=160),
    A.random_scale(scale_limit=(-0.4, 0.6)),
    A.random_shortest_size(min_size=(64, 80, 112), max_size=140),
    A.scale_jitter(size=100, scale_range=(0.7, 1.5)),
    A.large_scale_jitter(size=100, scale_range=(0.7, 1.6)),
    A.letterbox(size=(90, 100), fill=0),
    A.pad(padding=(3, 5, 0, 8)),
    A.pad_to_size(size=(120, 140), position="random"),
    A.pad_to_multiple(multiple=50, position="center"),
    A.zoom_out(side_range=(1, 1.5)),
    A.center_crop(size=(70, 135)),
    A.random_crop(size=(100, 80), padding=2),
    A.random_size_crop(min_size=50, max_size=110),
    A.iou_crop(min_scale=0.5, trials=8),
    A.box_safe_crop(),
    A.class_balanced_crop(size=64, tries=3),
    A.object_crop(size=(80, 64), shift=0.16, scale=0.3, degrees=60),
    A.horizontal_flip(),
    A.vertical_flip(),
    A.transpose(),
    A.rotate90(),
    A.square_symmetry(),
    A.rotate(degrees=180),
    A.rotate(degrees=60, expand=True),
    A.affine(degrees=30, translate=0.2, scale=(0.7, 1.3)),
    A.affine_crop(size=96, degrees=20, scale=(0.7, 1.3), fill=0),
    A.rotate(degrees=12, crop_border=True),
    A.resize_to_cover(size=(110, 120)),
    A.crop(top=9, left=14, size=(92, 100)),
    A.border_crop(crop_left=0.2),
    A.random_height_crop(size=(80, 120), min_max_height=(60, 84), w2h_ratio=1.5),
    A.foreground_crop(size=70),
    A.at_least_one_box_crop(size=70),
    A.near_box_crop(),
]
STRETCHING = [
    A.crop_and_pad(),
    A.affine_xy(scale=(0.8, 1.2), shear=(-10, 10), translate_px=(0, 9)),
    A.affine_xy(degrees=40, fit_output=True),
    A.safe_rotate(),
    A.perspective_crop(),
    A.resize(size=(80, 150)),
    A.random_resized_crop(size=80, scale=(0.3, 1)),
    A.affine(shear=(-15, 15, -10, 10)),
    A.perspective(distortion_scale=0.4),
]
BENDING = [A.elastic(alpha=150, sigma=8), A.grid_distortion(), A.lens_distortion()]
BENDING += [
    A.lens_distortion(mode="fisheye"),
    A.grid_distortion(normalized=False, border="constant"),
    A.thin_plate_spline(),
    A.piecewise_affine(scale=0.1),
    A.grid_elastic(),
]
STEPS = RIGID + STRETCHING + BENDING


def test_every_geometric_augmentation_is_listed():
    families = {step.augmentation.__module__ for step in STEPS}
    names = {name for name, one in REGISTRY.items() if one.__module__ in families}
    assert len(families) == 11
    assert names - {step.name for step in STEPS} == {"five_crop", "ten_crop"}  # they drop annotations


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step.name)
def test_one_step(step):
    graph, eager = (ak.Pipeline([step], fields=FIELDS, seed=1, mode=mode) for mode in ("graph", "eager"))
    outputs = [graph(scene(), index=index) for index in range(5)] + [eager(scene(), index=4)]
    drift = 0.25 if step in BENDING else 0.1
    assert sum(assert_in_step(out, drift=drift, keeps_rectangles=step in RIGID) for out in outputs) >= 4
    assert any(not np.array_equal(out["image"], scene()["image"]) for out in outputs)
    for name in ("ids", "boxes", "rotated_boxes", "keypoints"):
        np.testing.assert_allclose(outputs[-1][name], outputs[-2][name], atol=1e-3)


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step.name)
def test_boxes_are_tight_around_masks(step):
    pipeline = ak.Pipeline([step], fields=FIELDS, seed=2)
    for index in range(3):
        out = pipeline(scene(), index=index)
        for box, mask in zip(out["boxes"], out["masks"], strict=True):
            uncut = mask.any() and mask.sum() == mask[1:-1, 1:-1].sum()
            if uncut and step.name not in ("random_crop", "large_scale_jitter"):  # these cut, and then pad
                np.testing.assert_allclose(box, bounds(mask), atol=2.5)


@pytest.mark.parametrize("seed", range(16))
def test_random_chains(seed):
    rng = np.random.default_rng(seed)
    steps = [STEPS[index] for index in rng.choice(len(STEPS), rng.integers(2, 6))]
    graph, eager = (ak.Pipeline(steps, fields=FIELDS, seed=seed, mode=mode) for mode in ("graph", "eager"))
    outputs = [graph(scene(), index=index) for index in range(3)] + [eager(scene(), index=2)]
    for out in outputs:
        assert_in_step(out, slack=3, drift=0.4, keeps_rectangles=all(step in RIGID for step in steps))
    assert outputs[-1]["image"].shape == outputs[-2]["image"].shape
    assert abs(outputs[-1]["origins"] - outputs[-2]["origins"]).mean() < 0.01


@pytest.mark.parametrize("step", STEPS, ids=lambda step: step.name)
def test_other_names_formats_and_no_objects(step):
    """A tuple with normalized cxcywh boxes gives what a dict with xyxy pixels does."""
    given = scene()
    sample = {name: given[name] for name in ("image", "boxes", "mask", "ids", "num_objects")}
    expected = ak.Pipeline([step], fields={"ids": ak.PerObject()}, seed=3)(sample, index=0)

    def relative(boxes, image):
        starts, ends = boxes[:, :2], boxes[:, 2:]
        return np.hstack([(starts + ends) / 2, ends - starts]) / np.tile(image.shape[1::-1], 2)

    fields = [ak.Count(), ak.Boxes("cxcywh", normalized=True), ak.Mask(), ak.PerObject(), ak.Image()]
    pipeline = ak.Pipeline([step], fields=fields, seed=3)
    boxes = relative(given["boxes"], given["image"])
    count, moved, mask, ids, image = pipeline(
        (3, boxes, given["mask"], given["ids"], given["image"]), index=0
    )
    assert count == expected["num_objects"]
    np.testing.assert_array_equal(ids, expected["ids"])
    np.testing.assert_array_equal(mask, expected["mask"])
    np.testing.assert_allclose(moved, relative(expected["boxes"], image), atol=1e-5)
    count, moved, *_ = pipeline((0, boxes[:0], given["mask"], given["ids"][:0], given["image"]), index=0)
    assert (count, moved.shape) == (0, (0, 4))
