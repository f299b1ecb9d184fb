"""What the comparison with Albumentations leaves out of the crops and warps."""

import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator

import augkit as ak
from augkit import augmentations as A
from augkit.augmentations.meshes import NODES, spline_weights
from tests.augmentations.markers import FIELDS, assert_in_step, scene
from tests.pictures import scene as photo


@pytest.mark.parametrize("vertical", [False, True])
def test_five_and_ten_crops_are_torchvisions(vertical):
    functional = pytest.importorskip("torchvision.transforms.v2.functional")
    image = photo(31, 44)
    theirs = np.array(functional.ten_crop(functional.to_pil_image(image), [20, 25], vertical))
    np.testing.assert_array_equal(
        ak.Pipeline([A.ten_crop(size=(20, 25), vertical_flip=vertical)])(image), theirs
    )
    five = ak.Pipeline([A.five_crop(size=(20, 25))])
    np.testing.assert_array_equal(five({"image": image, "label": 1})["image"], theirs[:5])
    with pytest.raises(ak.ConfigError, match="'mask' behind; set drop_annotations"):
        five({"image": image, "mask": image[..., 0]})


def test_the_spline_is_scipys():
    points, nodes = (
        np.stack(np.meshgrid(*[np.linspace(0, 1, n)] * 2), -1).reshape(-1, 2) for n in (4, NODES)
    )
    expected = RBFInterpolator(points, np.eye(16), kernel="thin_plate_spline")(nodes)
    np.testing.assert_allclose(spline_weights(4, "exact").reshape(-1, 16), expected, atol=1e-6)


def test_grid_elastic_moves_inner_corners_by_up_to_the_magnitude():
    origins = scene()["origins"]
    pipeline = ak.Pipeline([A.grid_elastic(num_grid_xy=(2, 3), magnitude=5)], seed=0)
    moves = abs(np.asarray(pipeline.batch([origins] * 30, indices=range(30))) - origins)[..., :2] * (128, 96)
    assert 4.8 < moves[:, [32, 64], 64].max() <= moves.max() <= 5
    assert max(moves[:, [0, -1]].max(), moves[:, :, [0, -1]].max()) < 0.1


@pytest.mark.parametrize(
    "step",
    [
        A.lens_distortion(distort_limit=(2, 2)),
        A.grid_distortion(distort_limit=1, normalized=False, border="constant"),
        A.piecewise_affine(scale=0.2),
    ],
    ids=lambda step: step.name,
)
def test_keypoints_follow_strong_bends(step):
    given = {key: scene()[key] for key in ("origins", "keypoints")}
    pipeline, compared = ak.Pipeline([step], fields=FIELDS, seed=0), 0
    for index in range(20):
        out = pipeline(given, index=index)
        shown = out["keypoints"][..., 2] > 0
        x, y = np.minimum(out["keypoints"][shown][:, :2].astype(int), (127, 95)).T
        sources = out["origins"][y, x, :2] / out["origins"][y, x, 2:] * (128, 96)
        np.testing.assert_allclose(sources, given["keypoints"][shown][:, :2], atol=2)
        compared += shown.sum()
    assert compared > 120


@pytest.mark.parametrize(
    "step",
    [
        A.lens_distortion(distort_limit=(-2, -2)),
        A.thin_plate_spline(variant="albumentations"),
        A.piecewise_affine(variant="albumentations"),
    ],
    ids=lambda step: step.name,
)
def test_objects_are_not_folded(step):
    pipeline = ak.Pipeline([step], fields=FIELDS, seed=0)
    with pytest.warns(UserWarning, match=f"{step.name}'s .* would fold"):
        assert assert_in_step(pipeline(scene()), slack=2, drift=0.3, keeps_rectangles=False) > 5


@pytest.mark.parametrize(
    "step",
    [
        A.iou_crop(),
        A.box_safe_crop(),
        A.object_crop(size=40, choose="largest"),
        A.at_least_one_box_crop(size=50),
        A.near_box_crop(),
    ],
    ids=lambda step: step.name,
)
def test_rotated_boxes_guide_a_crop_as_their_bounds_do(step):
    given = scene()
    for index in range(4):
        upright, rotated = (
            ak.Pipeline([step], seed=0)({"image": given["image"], key: given[key]}, index=index)
            for key in ("boxes", "rotated_boxes")
        )
        np.testing.assert_allclose(rotated["image"], upright["image"], atol=1)
        assert len(rotated["rotated_boxes"])


def test_affine_crop_drops_slivers_of_rotated_boxes():
    boxes = np.float32([[20, 20, 12, 8, 30], [30, 30, 12, 1.5, 45], [39, 39, 30, 30, 0]])
    step = A.affine_crop(size=40, translate=0, scale=1, min_visible=0.5)
    out = ak.Pipeline([step])({"image": photo(40, 40), "rotated_boxes": boxes})
    np.testing.assert_allclose(out["rotated_boxes"], boxes[:1], atol=1e-4)


def test_ellipses_keep_their_rows_in_a_tuple():
    boxes = np.float32([[0, 0, 4, 4], [15, 15, 25, 25]])
    pipeline = ak.Pipeline(
        [A.rotate(degrees=(45, 45), rotate_method="ellipse")], fields=[ak.Image(), ak.PerObject(), ak.Boxes()]
    )
    _, ids, moved = pipeline((photo(40, 40), np.arange(2), boxes))
    assert ids.tolist() == [1]
    np.testing.assert_allclose(moved, boxes[1:], atol=1e-4)


@pytest.mark.parametrize(
    ("step", "parameters", "message"),
    [
        (A.affine_xy, {"translate_px": 1, "translate_percent": 0.1}, "not both"),
        (A.affine_xy, {"scale": (1, 2, 3, 4), "keep_ratio": True}, "one range for both"),
        (A.affine_xy, {"shear": (1, 2, 4, 3)}, "x low, x high"),
        (A.rotate, {"crop_border": True, "expand": True}, "unset expand"),
        (A.crop_and_pad, {"px": (1, (3, 2), 1, 1)}, "from low to high"),
        (A.box_safe_crop, {"erosion_rate": 1}, "below 1"),
    ],
)
def test_parameters_that_disagree(step, parameters, message):
    with pytest.raises(ak.ConfigError, match=message):
        step(**parameters)
