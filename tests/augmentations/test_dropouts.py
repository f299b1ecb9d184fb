"""Holes and overlays: where they fall, and what becomes of the annotations under them."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

import augkit as ak
from augkit import augmentations as A
from tests.augmentations.markers import FIELDS, bounds, scene
from tests.pictures import scene as photo

GRAY = np.full((96, 128, 3), 128, np.uint8)


def marked(*keys):
    given = scene()
    return {"image": GRAY} | {key: given[key] for key in keys}


def holes_of(image):
    return (image != 128).any(axis=-1)


UNDER = {"fill_mask": 9, "hide_keypoints": True}


@pytest.mark.parametrize(
    "step",
    [
        A.coarse_dropout(num_holes_range=6, fill="random_uniform", **UNDER),
        A.erasing(**UNDER),
        A.cutout(**UNDER),
        A.grid_dropout(holes_number_xy=(4, 3), random_offset=False, shift_xy=(5, 9), **UNDER),
        A.xy_masking(**UNDER),
        A.object_dropout(num_holes_range=4, **UNDER),
        A.object_dropout(num_holes_range=4, mask_indices=[1, 3], **UNDER),
        A.mask_dropout(max_objects=(1, 2), **UNDER),
        A.pixel_dropout(dropout_prob=0.2, fill_mask=9),
        A.overlay(scale=0.6, mask_id=9, hide_keypoints=True),
    ],
    ids=lambda step: step.name,
)
def test_annotations_lose_just_what_the_image_does(step):
    given, hidden = marked("mask", "masks", "boxes", "keypoints", "ids"), 0
    graph, eager = (ak.Pipeline([step], fields=FIELDS, seed=0, mode=mode) for mode in ("graph", "eager"))
    for index in range(6):
        out = (graph if index else eager)(given, index=index)
        holes = holes_of(out["image"])
        ids = np.flatnonzero((given["masks"] * ~holes).any(axis=(1, 2)))
        np.testing.assert_array_equal(out["ids"], ids)
        np.testing.assert_array_equal(out["mask"], np.where(holes, 9, given["mask"]))
        np.testing.assert_array_equal(out["masks"], given["masks"][ids] * ~holes)
        x, y = given["keypoints"][ids, :, :2].astype(int).transpose(2, 0, 1)
        if step.name != "pixel_dropout":
            np.testing.assert_array_equal(out["keypoints"][..., 2], 2 * ~holes[y, x])
        hidden += (holes & (given["mask"] > 0)).sum()
    assert hidden > 100


@pytest.mark.parametrize(
    ("ours", "name", "arguments"),
    [
        (
            A.xy_masking(num_masks_x=(0, 3), mask_x_length=(4, 20), num_masks_y=1, mask_y_length=(1, 30)),
            "XYMasking",
            {
                "num_masks_x": (0, 3),
                "mask_x_length": (4, 20),
                "num_masks_y": (1, 1),
                "mask_y_length": (1, 30),
            },
        ),
        (A.pixel_dropout(dropout_prob=0.1), "PixelDropout", {"dropout_prob": 0.1}),
        (
            A.pixel_dropout(dropout_prob=0.1, per_channel=True),
            "PixelDropout",
            {"dropout_prob": 0.1, "per_channel": True},
        ),
        (A.erasing(variant="albumentations"), "Erasing", {}),
        (
            A.grid_dropout(random_offset="per_cell", unit_size_range=(14, 29)),
            "GridDropout",
            {"unit_size_range": (14, 30)},
        ),
        (A.mask_dropout(max_objects=(1, 2)), "MaskDropout", {"max_objects": (1, 2)}),
        *(
            (
                A.object_dropout(num_holes_range=(1, 3), **choice),
                "ConstrainedCoarseDropout",
                {
                    "num_holes_range": (1, 3),
                    "hole_height_range": (0.2, 0.4),
                    "hole_width_range": (0.2, 0.4),
                    **choice,
                },
            )
            for choice in ({"mask_indices": [1, 3]}, {"bbox_labels": [0, 2]})
        ),
        (
            A.grid_dropout(holes_number_xy=(4, 4), random_offset=False, shift_xy=(5, 9)),
            "GridDropout",
            {"holes_number_xy": (4, 4), "random_offset": False, "shift_xy": (5, 9)},
        ),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_holes_fall_as_in_albumentations(ours, name, arguments, monkeypatch):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
    alb, count = pytest.importorskip("albumentations"), 150
    given = marked("mask", "boxes") | {"labels": np.arange(3)}
    compose = alb.Compose(
        [getattr(alb, name)(**arguments, p=1)], bbox_params={"format": "pascal_voc"}, seed=0
    )
    boxes = np.column_stack([given["boxes"], given["labels"]])
    theirs = np.array([compose(image=GRAY, mask=given["mask"], bboxes=boxes)["image"] for _ in range(count)])
    ours = np.asarray(ak.Pipeline([ours], seed=0).batch([given] * count, indices=range(count))["image"])
    ours, theirs = (holes_of(x).reshape(count, 3, 32, 4, 32).mean(axis=(2, 4)) for x in (ours, theirs))
    chance = 5.5 * theirs.std(axis=0) / count**0.5
    np.testing.assert_array_less(abs(ours.mean(axis=0) - theirs.mean(axis=0)), chance + 1e-3)
    assert ours.mean() == pytest.approx(theirs.mean(), rel=0.15)


@pytest.mark.parametrize("shapes", ["mask", "masks"])
def test_a_dropped_object_takes_its_box_along(shapes):
    given, seen = marked(shapes, "boxes", "ids"), set()
    pipeline = ak.Pipeline([A.mask_dropout()], fields=FIELDS, seed=0)
    for index in range(24):
        out = pipeline(given, index=index)
        (gone,) = {0, 1, 2} - set(out["ids"])
        np.testing.assert_array_equal(holes_of(out["image"]), scene()["masks"][gone])
        seen.add(gone)
    assert seen == {0, 1, 2}


@pytest.mark.parametrize(
    "step", [A.object_dropout(hole_height_range=0.9, hole_width_range=0.9), A.overlay(box="boxes")]
)
def test_regions_count_against_min_visible(step):
    sample = {"image": GRAY, "boxes": np.float32([[10, 10, 50, 40]])}
    counts = [
        len(ak.Pipeline([step], fields={"boxes": ak.Boxes(min_visible=x)})(sample)["boxes"])
        for x in (0.1, 0.4)
    ]
    assert counts == [1, 0]


def test_an_element_is_pasted_as_in_albumentations(monkeypatch):
    monkeypatch.setenv("NO_ALBUMENTATIONS_UPDATE", "1")
    alb = pytest.importorskip("albumentations")
    logo, mask = photo(48, 64), np.zeros((96, 128), np.uint8)
    stencil = np.tri(24, 32, dtype=np.uint8).repeat(2, 0).repeat(2, 1)
    metadata = {"image": logo, "mask": stencil, "bbox": [0.25, 0.5, 0.5, 0.75], "mask_id": 7}
    theirs = alb.OverlayElements(p=1)(image=GRAY, mask=mask.copy(), overlay_metadata=metadata)
    values = {"logo": logo, "stencil": stencil, "place": np.array([32, 48, 64, 72])}
    step = A.overlay(element="logo", element_mask="stencil", box="place", mask_id=7)
    ours = ak.Pipeline([step], fields=dict.fromkeys(values, ak.Value()))(
        {"image": GRAY, "mask": mask, **values}
    )
    np.testing.assert_allclose(ours["image"], theirs["image"], atol=1)
    np.testing.assert_array_equal(ours["mask"], theirs["mask"])


@pytest.mark.parametrize(
    ("color", "dtype", "expected"), [("rgb", "uint8", [255, 51, 0]), ("bgr", "float32", [0, 0.2, 1])]
)
def test_a_file_is_pasted_by_its_alpha(color, dtype, expected, tmp_path):
    logo = np.full((10, 20, 4), (255, 51, 0, 255), np.uint8)
    logo[:, 15:, 3] = 0
    Image.fromarray(logo).save(tmp_path / "logo.png")
    step = A.overlay(files=[str(tmp_path / "logo.png")], scale=None)
    out = ak.Pipeline([step], fields={"image": ak.Image(color)})({"image": np.zeros((30, 40, 3), dtype)})[
        "image"
    ]
    np.testing.assert_allclose(out[out.any(axis=-1)], [expected] * 150, atol=1e-6)
    with pytest.raises(ak.ConfigError, match=r"files lists .*missing\.png"):
        ak.Pipeline([A.overlay(files=[str(tmp_path / "missing.png")])])(GRAY)


def test_texts_are_written_into_their_boxes_as_pillow_does():
    boxes, texts = np.float32([[5, 5, 120, 25], [60, 70, 128, 96]]), ["one two", "Past the edge of it"]
    expected = Image.fromarray(GRAY)
    for box, text, size in zip(boxes, texts, (10, 13), strict=True):
        ImageDraw.Draw(expected).text(tuple(box[:2]), text, (255, 0, 9), ImageFont.load_default(size))

    def written(**options):
        step = A.text_overlay(texts="texts", font_size_fraction_range=0.5, font_color=(255, 0, 9), **options)
        pipeline = ak.Pipeline([step], fields={"texts": ak.PerObject()}, seed=0)
        return pipeline({"image": GRAY, "boxes": boxes, "texts": texts})["image"]

    np.testing.assert_allclose(written(), expected, atol=1)
    half = holes_of(written(fraction_range=0.5))
    assert half[:48].any() != half[48:].any()
    widths = [bounds(holes_of(written(edits=[edit]))[:48])[2] for edit in ("deletion", "none", "insertion")]
    assert widths[0] < widths[1] < widths[2]


def test_an_erased_object_that_has_only_polygons_leaves():
    mask = np.zeros((20, 40), np.uint8)
    mask[2:10, 2:10], mask[5:15, 20:30] = 1, 2
    rings = np.float32([[[2, 2], [10, 2], [10, 10], [2, 10]], [[20, 5], [30, 5], [30, 15], [20, 15]]])
    sample = {
        "image": mask + 9,
        "mask": mask,
        "polygons": [[ring] for ring in rings],
        "labels": np.array([1, 2]),
    }
    pipeline = ak.Pipeline([A.mask_dropout()], seed=0)
    for index in range(6):
        out = pipeline(sample, index=index)
        assert out["labels"].tolist() == [out["mask"].max()] and len(out["polygons"]) == 1
