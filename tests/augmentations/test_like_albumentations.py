"""Geometric steps beside Albumentations' own: alike where the draws are fixed, and alike in distribution."""

import os
import warnings

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
alb = pytest.importorskip("albumentations")
warnings.filterwarnings("ignore", "This augmenter is very slow")

HEIGHT, WIDTH = 45, 62
EDGE = {"border_mode": 1}
BOXES = np.float32([[8, 6, 20, 18], [34, 22, 52, 38]])
MASK = np.zeros((HEIGHT, WIDTH), np.uint8)
MASK[4:10, 6:14], MASK[30:40, 40:58] = 1, 2


def origins(height=HEIGHT, width=WIDTH):
    """Each pixel holds its own x and y over 100, and a 1. So an output tells where its pixels came from."""
    y, x = np.mgrid[:height, :width]
    return np.dstack([x / 100, y / 100, np.ones_like(x)]).astype(np.float32)


def both(ours, theirs, count=1, image=None, **labels):
    image = origins() if image is None else image
    pipeline = ak.Pipeline([ours], seed=0, fields={"cropping_bbox": ak.Value()})
    boxes = {"bbox_params": {"format": "pascal_voc"}} if "boxes" in labels else {}
    compose = alb.Compose([theirs], seed=0, **boxes)
    renamed = {"bboxes" if key == "boxes" else key: value for key, value in labels.items()}
    return (
        [pipeline({"image": image, **labels}, index=index) for index in range(count)],
        [compose(image=image, force_apply=True, **renamed) for _ in range(count)],
    )


AFFINE = {
    "scale": {"x": (1.2, 1.2), "y": (0.9, 0.9)},
    "rotate": (20, 20),
    "shear": {"x": (8, 8), "y": (-5, -5)},
}
OUR_AFFINE = {"scale": (1.2, 1.2, 0.9, 0.9), "degrees": (20, 20), "shear": (8, 8, -5, -5)}
FIXED = [
    (
        A.affine_xy(**OUR_AFFINE, translate_px=(3, 3, -4, -4)),
        alb.Affine(**AFFINE, translate_px={"x": (3, 3), "y": (-4, -4)}, p=1),
    ),
    (A.affine_xy(translate_percent=-0.11), alb.Affine(translate_percent=(-0.11, -0.11), p=1)),
    (A.affine_xy(**OUR_AFFINE, fit_output=True), alb.Affine(**AFFINE, fit_output=True, p=1)),
    (A.affine_xy(**OUR_AFFINE, rotate_method="ellipse"), alb.Affine(**AFFINE, rotate_method="ellipse", p=1)),
    *(
        (A.rotate(degrees=(x, x), crop_border=True), alb.Rotate((x, x), crop_border=True, p=1))
        for x in (-10, 45, 100)
    ),
    (A.rotate(degrees=(40, 40), rotate_method="ellipse"), alb.Rotate((40, 40), rotate_method="ellipse", p=1)),
    (A.crop(top=5, left=7, size=(30, 40)), alb.Crop(7, 5, 47, 35)),
    (A.crop(top=5, left=7, size=(50, 60), position="center"), alb.Crop(7, 5, 67, 55, pad_if_needed=True)),
    (A.center_crop(size=(30, 31), rounding="down"), alb.CenterCrop(30, 31)),
    *(
        (A.pad_to_size(size=(50, 71), position=x), alb.PadIfNeeded(50, 71, position=x))
        for x in ("center", "top_right", "bottom_left", "bottom_right")
    ),
    (A.crop_and_pad(px=(3, -5, -2, 6), keep_size=False), alb.CropAndPad(px=(3, -5, -2, 6), keep_size=False)),
    (A.crop_and_pad(percent=-0.1), alb.CropAndPad(percent=-0.1)),
    (A.resize_to_cover(size=(60, 70)), alb.SmallestMaxSize(max_size_hw=(60, 70))),
    (A.random_scale(scale_limit=(0.33, 0.33), rounding="down"), alb.RandomScale((0.33, 0.33), p=1)),
]


def name(value):
    return getattr(value, "name", "")


@pytest.mark.parametrize(("ours", "theirs"), FIXED, ids=name)
def test_fixed_draws(ours, theirs):
    (ours,), (theirs,) = both(ours, theirs, boxes=BOXES)
    np.testing.assert_allclose(ours["image"], theirs["image"], atol=0.3)  # the rim fades into the fill
    inside = (theirs["image"][..., 2] == 1) & (ours["image"][..., 2] > 0.9999)
    assert abs(ours["image"] - theirs["image"])[inside].mean() * 100 < 0.02
    # With fit_output, Albumentations' boxes can be a pixel off its own picture.
    slack = 1.01 if len(inside) > 60 else 0.01
    for box, other in zip(ours["boxes"], theirs["bboxes"], strict=True):
        # It cuts a turned box's bounds to the frame, where augkit cuts the outline.
        is_cut = (other[:2] == 0).any() or (other[2:] == inside.shape[::-1]).any()
        assert ((box - other) * [1, 1, -1, -1] > -slack).all()
        assert is_cut or abs(box - other).max() < slack


@pytest.mark.parametrize(
    ("ours", "theirs", "pixels"),
    [
        (A.safe_rotate(degrees=(30, 30), antialias=False), alb.SafeRotate((30, 30), p=1), 1.6),
        *(
            (
                A.lens_distortion(distort_limit=(k, k), mode=mode),
                alb.OpticalDistortion((k, k), mode=mode, p=1),
                3,  # its lens is half a pixel off the middle
            )
            for k in (-2, 1)
            for mode in ("camera", "fisheye")
        ),
        (
            A.grid_distortion(num_steps=4, distort_limit=(-0.4, -0.4), normalized=False),
            alb.GridDistortion(4, (-0.4, -0.4), normalized=False, p=1),
            1,
        ),
        (
            A.piecewise_affine(scale=0, variant="albumentations"),
            alb.PiecewiseAffine(scale=(1e-9, 1e-9), p=1),
            1.2,
        ),
    ],
    ids=name,
)
def test_fixed_draws_where_albumentations_rounds(ours, theirs, pixels):
    (ours,), (theirs,) = (
        [out["image"] for out in outs] for outs in both(ours, theirs, image=origins(60, 80))
    )
    inside = (ours[..., 2] > 0.999) & (theirs[..., 2] > 0.999)
    apart, moved = (abs(ours - other)[inside][:, :2] * 100 for other in (theirs, origins(60, 80)))
    assert inside.mean() > 0.4 and np.quantile(apart, 0.99) < pixels and apart.mean() < moved.mean() / 2


def probes(outputs):
    """For each output: its size, and where nine of its places came from, if not from the fill."""
    rows = []
    for image in (out["image"] for out in outputs):
        y, x = (np.int64(np.array([0.13, 0.5, 0.82]) * side) for side in image.shape[:2])
        places = image[y][:, x]
        sources = np.where(places[..., 2:] > 0.999, places[..., :2] * 100, np.nan)
        rows.append([*image.shape[:2], *sources.ravel()])
    return np.array(rows)


SMALL = {"image": origins(20, 24)}
RANDOM = [
    (A.perspective_crop(), alb.Perspective(p=1), {}),
    (A.perspective_crop(keep_size=False), alb.Perspective(keep_size=False, p=1), {}),
    (
        A.perspective_crop(keep_size=False, fit_output=True, border="edge"),
        alb.Perspective(keep_size=False, fit_output=True, p=1, **EDGE),
        {},
    ),
    (
        A.affine_xy(scale=(0.8, 3), balanced_scale=True, translate_px=(0, 9), border="edge"),
        alb.Affine(scale=(0.8, 3), balanced_scale=True, translate_px=(0, 9), p=1, **EDGE),
        {},
    ),
    (A.thin_plate_spline(variant="albumentations", border="edge"), alb.ThinPlateSpline(p=1, **EDGE), {}),
    (
        A.piecewise_affine(variant="albumentations", scale=0.2, nb_rows=(3, 5), border="edge"),
        alb.PiecewiseAffine(scale=(0.2, 0.2), nb_rows=(3, 5), p=1, **EDGE),
        SMALL,
    ),
    (
        A.grid_distortion(distort_limit=1, normalized=False),
        alb.GridDistortion(distort_limit=1, normalized=False, p=1, **EDGE),
        {"image": origins(50, 60)},
    ),
    (A.crop_and_pad(px=(-9, 3), keep_size=False), alb.CropAndPad(px=(-9, 4), keep_size=False), {}),
    (A.border_crop(crop_left=0.4, crop_bottom=0.3), alb.RandomCropFromBorders(0.4, crop_bottom=0.3), {}),
    (
        A.random_height_crop(size=50, min_max_height=(20, 40), w2h_ratio=1.7),
        alb.RandomSizedCrop((20, 40), (50, 50), 1.7),
        {},
    ),
    (A.foreground_crop(size=(12, 16)), alb.CropNonEmptyMaskIfExists(12, 16), {"mask": MASK}),
    (
        A.foreground_crop(size=12, ignore_values=[2]),
        alb.CropNonEmptyMaskIfExists(12, 12, [2]),
        {"mask": MASK},
    ),
    (A.foreground_crop(size=12), alb.CropNonEmptyMaskIfExists(12, 12), {"mask": MASK * 0}),
    (
        A.at_least_one_box_crop(size=16, erosion_factor=0.3),
        alb.AtLeastOneBBoxRandomCrop(16, 16, 0.3),
        {"boxes": BOXES},
    ),
    (
        A.near_box_crop(max_part_shift=(0.1, 0.4), box="cropping_bbox"),
        alb.RandomCropNearBBox((0.1, 0.4)),
        {"cropping_bbox": np.array([10, 5, 40, 35])},
    ),
    *(
        (A.box_safe_crop(erosion_rate=0.5, erode="union"), alb.BBoxSafeRandomCrop(0.5), {"boxes": boxes})
        for boxes in (BOXES, BOXES[:0])
    ),
]


@pytest.mark.parametrize(("ours", "theirs", "given"), RANDOM, ids=name)
def test_random_draws(ours, theirs, given):
    count = 60 if given is SMALL else 300
    ours, theirs = map(probes, both(ours, theirs, count, **given))
    chance = 5 * np.nanstd(theirs, axis=0) / count**0.5
    np.testing.assert_array_less(abs(np.nanmean(ours, axis=0) - np.nanmean(theirs, axis=0)), chance + 1.1)
    assert np.nanstd(ours, axis=0).sum() == pytest.approx(np.nanstd(theirs, axis=0).sum(), rel=0.15)


@pytest.mark.parametrize(
    "options",
    [{}, {"noise_distribution": "uniform"}, {"same_dxdy": True}, {"approximate": True, "sigma": 30}],
    ids=str,
)
def test_elastic_is_as_strong_at_twice_the_alpha(options):
    theirs = {"alpha": 100, "sigma": 3, "noise_distribution": "gaussian", **options}
    ours = {key: value for key, value in theirs.items() if key != "approximate"} | {"alpha": 200}
    step = A.elastic(**ours, kernel_size=17 if "approximate" in options else None)
    image = origins(120, 120)
    ours, theirs = (
        np.array([(out["image"] - image)[25:-25, 25:-25, :2] for out in outputs]).reshape(-1, 2)
        for outputs in both(step, alb.ElasticTransform(**theirs, p=1), 12, image)
    )
    assert ours.std() == pytest.approx(theirs.std(), rel=0.12)
    assert np.corrcoef(ours.T)[0, 1] == pytest.approx(np.corrcoef(theirs.T)[0, 1], abs=0.2)
