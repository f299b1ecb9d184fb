"""Sizes and places that resizes, pads and crops choose, against their definitions."""

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A


def blank(height, width):
    return np.zeros((height, width), np.uint8)


def outputs(step, sample, count=100):
    pipeline = ak.Pipeline([step], seed=0)
    return [pipeline(sample, index=index) for index in range(count)]


def windows(step, height, width, count=100, **annotations):
    """Left, top, right and bottom of the output in the source, read off two corner points."""
    sample = {"image": blank(height, width), "corners": np.array([[0.0, 0], [width, height]]), **annotations}
    batch = ak.Pipeline([step], fields={"corners": ak.Keypoints()}, seed=0).batch(
        [sample] * count, indices=range(count)
    )
    start, zoom = batch["corners"][:, 0], (batch["corners"][:, 1] - batch["corners"][:, 0]) / (width, height)
    sizes = batch.get("image_size", np.array(batch["image"].shape[1:3]))[..., ::-1]
    return np.hstack([-start / zoom, (sizes - start) / zoom]).round(6), batch


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (A.shortest_side(size=224, crop_fraction=0.875), (256, 341)),
        (A.shortest_side(size=800, max_size=1000), (750, 1000)),
        (A.longest_side(size=50), (38, 50)),
        (A.longest_side(size=(30, 100)), (30, 40)),
        (A.random_scale(scale_limit=(-0.5, -0.5)), (30, 40)),
        (A.random_shortest_size(min_size=30, max_size=120, scale_range=1.5), (45, 60)),
        (A.scale_jitter(size=40, scale_range=2), (60, 80)),
        (A.pad(padding=(1, 2)), (64, 82)),
        (A.pad_to_size(size=70), (70, 80)),
        (A.pad_to_multiple(), (64, 96)),
        (A.pad_to_multiple(multiple=20), (60, 80)),
        (A.zoom_out(side_range=2), (120, 160)),
    ],
    ids=str,
)
def test_sizes(step, expected):
    assert step(blank(60, 80)).shape == ak.Pipeline([step])(blank(60, 80)).shape == expected


@pytest.mark.parametrize(
    "step",
    [A.letterbox, A.large_scale_jitter, A.center_crop, A.random_crop, A.random_resized_crop, A.affine_crop],
    ids=lambda step: step.name,
)
def test_steps_that_end_at_the_pipelines_size_have_a_static_shape(step):
    graph = ak.Pipeline([step()], size=(24, 32)).trace({"image": blank(60, 80)})
    assert graph.outputs["image"].type.shape == (24, 32)


@pytest.mark.parametrize(("dtype", "grey"), [("uint8", 114), ("uint16", 114 * 257), ("float32", 114 / 255)])
def test_a_letterbox_is_grey_in_any_dtype(dtype, grey):
    column = ak.Pipeline([A.letterbox(size=4)])(np.zeros((4, 8), dtype))[:, 0]
    np.testing.assert_allclose(column, [grey, 0, 0, grey], rtol=1e-6)


def test_exact_padding_refuses_a_larger_image():
    with pytest.raises(ak.DataError, match="crop it first"):
        ak.Pipeline([A.pad_to_size(size=70, exact=True)])(blank(60, 80))


@pytest.mark.parametrize(
    ("augmentation", "parameters", "message"),
    [
        (A.resize, {"size": 224}, "shortest_side"),
        (A.random_resized_crop, {"scale": (1, 0.5)}, "scale"),
        (A.random_scale, {"scale_limit": (-1, 1)}, "scale_limit"),
        (A.rotate, {"interpolation": "linear"}, "bilinear"),
        (A.affine, {"shear": (5, -5, 0, 0)}, "shear"),
        (A.pad, {"padding": -1}, "padding"),
        (A.iou_crop, {"min_scale": 0.9, "max_scale": 0.5}, "min_scale"),
        (A.mixup, {"alpha": 0}, "alpha"),
        (A.convert_boxes, {"p": 0.5}, "0 or 1"),
    ],
)
def test_bad_parameters_fail_when_the_step_is_made(augmentation, parameters, message):
    with pytest.raises(ak.ConfigError, match=message):
        augmentation(**parameters)


def test_a_random_crop_reaches_every_place():
    found, _ = windows(A.random_crop(size=(3, 6)), 5, 4)
    assert {(left, top) for left, top, _, _ in found} == {(x, y) for x in (-2, -1, 0) for y in (0, 1, 2)}


def test_a_random_resized_crop_keeps_to_its_ranges_or_falls_back_to_the_middle():
    found, _ = windows(A.random_resized_crop(size=8, scale=(0.2, 0.5), ratio=(1, 2)), 200, 300)
    widths, heights = (found[:, 2:] - found[:, :2]).T
    np.testing.assert_allclose(np.percentile(widths * heights / 60000, [0, 100]), [0.2, 0.5], atol=0.02)
    np.testing.assert_allclose(np.percentile(widths / heights, [0, 100]), [1, 2], atol=0.06)
    found, _ = windows(A.random_resized_crop(size=8, scale=(0.9, 1)), 30, 300, count=2)
    assert found.tolist() == [[130, 0, 170, 30]] * 2


def test_naming_one_strength_of_affine_turns_the_others_off():
    found, _ = windows(A.affine(translate=(0.2, 0)), 20, 30, count=300)
    assert set(found[:, 0]) == set(range(-6, 7))
    assert (found[:, 2:] - found[:, :2] == (30, 20)).all() and not found[:, 1].any()


def test_the_strongest_perspective_never_folds():
    square = np.array([[0.0, 0], [30, 0], [30, 20], [0, 20]])
    sample = {"image": blank(20, 30), "keypoints": square}
    corners = ak.Pipeline([A.perspective(distortion_scale=1)], seed=0).batch([sample] * 500)["keypoints"]
    assert (abs(corners - square) <= (15, 10)).all()
    sides = np.roll(corners, -1, axis=1) - corners
    following = np.roll(sides, -1, axis=1)
    assert (sides[..., 0] * following[..., 1] > sides[..., 1] * following[..., 0]).all()


def test_square_symmetry_has_all_eight():
    image = np.arange(6, dtype=np.uint8).reshape(2, 3)
    expected = {str(np.rot90(start, turns)) for start in (image, image.T) for turns in range(4)}
    assert {str(out) for out in outputs(A.square_symmetry(), image)} == expected


BOXES = np.array([[10.0, 10, 60, 50], [70, 40, 90, 70]])


def test_an_iou_crop_reaches_its_threshold_and_keeps_the_centred_objects():
    found, batch = windows(A.iou_crop(sampler_options=(0.5,)), 80, 100, boxes=BOXES, labels=[0, 1])
    assert len(np.unique(found, axis=0)) > 90
    centres = (BOXES[:, :2] + BOXES[:, 2:]) / 2
    for window, labels in zip(found, batch["labels"], strict=True):
        centred = ((window[:2] < centres) & (centres < window[2:])).all(axis=1)
        shared = (np.minimum(BOXES[:, 2:], window[2:]) - np.maximum(BOXES[:, :2], window[:2])).prod(axis=1)
        either = (BOXES[:, 2:] - BOXES[:, :2]).prod(axis=1) + (window[2:] - window[:2]).prod() - shared
        assert (shared / either)[centred].max() >= 0.5 or window.tolist() == [0, 0, 100, 80]
        assert labels[labels >= 0].tolist() == np.flatnonzero(centred).tolist()


def test_a_box_safe_crop_cuts_no_box():
    found, _ = windows(A.box_safe_crop(), 80, 100, count=200, boxes=BOXES)
    assert (found.min(axis=0).tolist(), found.max(axis=0).tolist()) == ([0, 0, 90, 70], [10, 10, 100, 80])
    found, batch = windows(A.box_safe_crop(erosion_rate=0.4), 80, 100, count=200, boxes=BOXES)
    assert (found[:, 0].max(), found[:, 2].min(), batch["num_objects"].min()) == (20, 86, 2)


def test_a_class_balanced_crop_finds_the_border_between_classes():
    mask = np.repeat(np.uint8([1, 2, 255]), 20)[None].repeat(10, axis=0)
    found, _ = windows(A.class_balanced_crop(size=20, tries=40), 10, 60, mask=mask)
    assert set(found[:, 0]) == set(range(6, 15))


def test_affine_crop_drops_small_and_mostly_cut_boxes():
    boxes = np.array([[40.0, 40, 60, 60], [0, 40, 27, 60], [0, 40, 29, 60], [30, 30, 31, 60]])
    sample = {"image": blank(100, 100), "boxes": boxes, "labels": np.arange(4)}
    out = ak.Pipeline([A.affine_crop(size=100, translate=0, scale=2)])(sample)
    assert (out["labels"].tolist(), out["boxes"].tolist()) == ([0, 2], [[30, 30, 70, 70], [0, 30, 8, 70]])


def people(visible):
    """Two boxes. The second has 17 points down its diagonal, of which `visible` are."""
    points = np.zeros((2, 17, 3))
    points[1, :, 0], points[1, :, 1] = 70 + np.arange(17), 40 + np.arange(17)
    points[1, visible, 2] = 2
    return {"boxes": BOXES, "keypoints": points, "labels": [0, 1]}


def test_an_object_crop_frames_one_object_with_keypoints():
    found, batch = windows(A.object_crop(size=(40, 30)), 80, 100, **people([0]))
    np.testing.assert_allclose(found, [[80 - 14.0625, 55 - 18.75, 80 + 14.0625, 55 + 18.75]] * 100)
    assert batch["labels"].tolist() == [[1]] * 100
    for choose, chosen in (("random", {0, 1}), ("largest", {0}), ("first", {0})):
        assert (
            set(windows(A.object_crop(size=8, choose=choose), 80, 100, **people([]))[1]["labels"][:, 0])
            == chosen
        )


def test_half_bodies():
    def centres(visible):
        found, _ = windows(A.object_crop(size=16, half_body_p=1), 80, 100, count=200, **people(visible))
        return (found[:, 0] + found[:, 2]) / 2

    assert set(centres(range(17))) == {75, 83.5}
    assert 0.6 < (centres(range(17)) == 75).mean() < 0.8
    assert set(centres(range(13))) == {75}
    assert set(centres(range(8))) == {80}
    nobody = {name: np.asarray(value)[:0] for name, value in people([]).items()}
    for mode in ("graph", "eager"):
        out = ak.Pipeline([A.object_crop(size=16, half_body_p=1)], mode=mode)(
            {"image": blank(8, 8), **nobody}
        )
        assert (out["image"].shape, out["keypoints"].shape) == ((16, 16), (0, 17, 3))
