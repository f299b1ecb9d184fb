"""Boxes describe what is left of their objects, after crops and after holes."""

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A


def bounds(mask):
    rows, columns = np.nonzero(mask)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


def scene(dtype="uint8"):
    """A crop to 50×50 cuts a triangle, takes only the empty corner of an L, and leaves a loose box whole."""
    y, x = np.mgrid[:100, :100] + 0.5
    triangle = (x < 80) & (y > 10) & (y - 10 < (x - 20) / 2)
    corner = ((x > 60) | (y > 60)) & (x > 40) & (y > 40) & (x < 70) & (y < 70)
    square = (x > 4) & (y > 4) & (x < 8) & (y < 8)
    rings = [
        [[20, 10], [80, 10], [80, 40]],
        [[60, 40], [70, 40], [70, 70], [40, 70], [40, 60], [60, 60]],
        [[4, 4], [8, 4], [8, 8], [4, 8]],
    ]
    return {
        "image": np.zeros((100, 100, 3), np.uint8),
        "boxes": np.float32([[20, 10, 80, 40], [40, 40, 70, 70], [1.5, 2, 11, 12]]),
        "masks": np.array([triangle, corner, square], dtype),
        "polygons": [[np.float32(ring)] for ring in rings],
        "labels": np.arange(3),
    }


def crop(sample):
    return ak.ops.crop(sample, top=0, left=0, size=50)


@pytest.mark.parametrize("mode", ["graph", "eager"])
@pytest.mark.parametrize("shapes", ["uint8", "bool", "float32", "polygons"])
def test_cut_objects_are_fitted_or_leave_and_whole_ones_stay_as_annotated(shapes, mode):
    sample = scene("uint8" if shapes == "polygons" else shapes)
    cut = bounds(sample["masks"][0, :50, :50])
    del sample["masks" if shapes == "polygons" else "polygons"]
    out = ak.Pipeline([crop], mode=mode)(sample)
    assert out["labels"].tolist() == [0, 2]
    assert out["boxes"].tolist() == [[20, 10, 50, 25] if shapes == "polygons" else cut, [1.5, 2, 11, 12]]
    clipped = ak.Pipeline([crop], fields={"boxes": ak.Boxes(fit=False)}, mode=mode)(sample)
    assert clipped["boxes"].tolist() == [[20, 10, 50, 40], [40, 40, 50, 50], [1.5, 2, 11, 12]]


def test_a_polygon_that_runs_around_the_frames_corner_is_not_fitted_to_that_corner():
    ring = [[30, 10], [70, 10], [70, 70], [10, 70], [10, 60], [60, 60], [60, 20], [30, 20]]
    sample = {"image": scene()["image"], "boxes": np.float32([[10, 10, 70, 70]]), "polygons": [[ring]]}
    assert ak.Pipeline([crop])(sample)["boxes"].tolist() == [[30, 10, 50, 20]]
    bent = ak.Pipeline([crop, A.elastic()], seed=0).batch([sample] * 8)
    np.testing.assert_allclose(bent["boxes"][:, 0], [[30, 10, 50, 20]] * 8, atol=5)


@pytest.mark.parametrize("move", [A.rotate(degrees=(10, 10)), A.rotate(degrees=(-23, -23)), A.perspective()])
def test_the_turned_line_that_joined_a_polygons_parts_is_not_in_its_box(move):
    arch = [[10, 10], [90, 10], [90, 90], [80, 90], [80, 20], [20, 20], [20, 90], [10, 90]]
    sample = {"image": np.zeros((100, 100), np.uint8), "boxes": [[10.0, 10, 90, 90]], "polygons": [[arch]]}
    steps = [A.crop(top=30, size=(70, 100)), move, A.crop(size=(70, 55))]
    results = [ak.Pipeline(steps, seed=0), ak.Pipeline([A.masks_from_polygons(), *steps], seed=0)]
    np.testing.assert_allclose(*(pipeline(sample, index=0)["boxes"] for pipeline in results), atol=1.5)


def test_an_object_that_never_had_a_mask_keeps_its_clipped_box():
    sample = scene()
    sample["masks"][1] = 0
    assert ak.Pipeline([crop])(sample)["boxes"][1].tolist() == [40, 40, 50, 50]


def test_a_batch_of_cut_turned_and_whole_objects_is_fitted_to_the_masks_that_it_gets():
    steps = [A.random_crop(size=60, p=0.8), A.resize(size=(30, 25)), A.resize(size=(80, 80)), A.rotate(p=0.3)]
    sample = scene()
    sample["boxes"][2] = 4, 4, 8, 8
    batch = ak.Pipeline(steps, seed=0).batch([sample] * 24, indices=range(24))
    clipped = ak.Pipeline(steps, fields={"boxes": ak.Boxes(fit=False)}, seed=0)
    fitted = 0
    for row, count in enumerate(batch["num_objects"]):
        before = clipped(sample, index=row)
        before = dict(zip(before["labels"].tolist(), before["boxes"].tolist(), strict=True))
        for box, mask, label in zip(
            *(batch[key][row, :count] for key in ("boxes", "masks", "labels")), strict=True
        ):
            assert box.tolist() in (before[label], bounds(mask))
            fitted += box.tolist() != before[label]
    assert fitted > 10


@pytest.mark.parametrize(("scale", "draws"), [((0, 0), 200), ((-0.5, 1), 60)])
def test_no_object_of_coco_outlives_its_mask(data, scale, draws):
    source = ak.sources.coco(next((data / "coco/annotations").glob("instances*.json")), masks=True)
    samples = [source[index] for index in range(len(source))]
    steps = [A.random_scale(scale_limit=scale), A.random_crop(size=256, pad_if_needed=True)]
    pipelines = [ak.Pipeline(steps, fields={"boxes": ak.Boxes(fit=fit)}, seed=0) for fit in (False, True)]
    empty, loose, counts = np.zeros((3, 2), int)
    for draw in range(draws):
        for fit, pipeline in enumerate(pipelines):
            out = pipeline(samples[draw % len(samples)], index=draw)
            for box, mask in zip(out["boxes"], out["masks"], strict=True):
                counts[fit] += 1
                if not mask.any():
                    empty[fit] += 1
                    continue
                tight = np.array(bounds(mask))
                areas = [np.prod(one[2:] - one[:2]) for one in (box, tight)]
                loose[fit] += areas[0] > 2 * areas[1] and abs(box - tight).max() > 2
    assert empty[0] > 0 and loose[0] > 0
    assert empty[1] == loose[1] == 0 and counts[1] >= counts[0] - empty[0]


WHITE = {"image": np.full((10, 10, 3), 255, np.uint8), "boxes": np.float32([[4, 4, 6, 6]]), "labels": [7]}


@pytest.mark.parametrize("mode", ["graph", "eager"])
def test_a_box_under_a_hole_leaves_only_with_min_visible(mode):
    steps = [A.coarse_dropout(hole_height_range=(10, 10), hole_width_range=(10, 10)), A.horizontal_flip(p=1)]
    assert (
        len(ak.Pipeline(steps, fields={"boxes": ak.Boxes(min_visible=0.5)}, mode=mode)(WHITE)["labels"]) == 0
    )
    assert ak.Pipeline(steps, mode=mode)(WHITE)["boxes"].tolist() == [[4, 4, 6, 6]]


@pytest.mark.parametrize(
    "step",
    [
        A.coarse_dropout(num_holes_range=(1, 6), hole_height_range=(4, 20), hole_width_range=(4, 20)),
        A.cutout(),
        A.erasing(),
        A.grid_dropout(unit_size_range=(8, 20), ratio=0.6),
    ],
    ids=lambda step: repr(step).partition("(")[0],
)
def test_the_objects_that_stay_are_those_whose_pixels_show(step):
    corners = np.random.default_rng(0).integers(0, 22, (12, 2))
    boxes = np.hstack([corners, np.add(corners, [7, 9])])
    sample = {"image": np.full((32, 30), 255, np.uint8), "boxes": boxes, "labels": np.arange(12)}
    pipeline, stayed = ak.Pipeline([step], fields={"boxes": ak.Boxes(min_visible=0.7)}, seed=0), 0
    for index in range(20):
        out = pipeline(sample, index=index)
        shown = np.array([(out["image"][b:d, a:c] > 0).mean() for a, b, c, d in boxes])
        assert out["labels"].tolist() == np.flatnonzero(shown >= 0.7).tolist()
        assert out["boxes"].tolist() == boxes[shown >= 0.7].tolist()
        stayed += len(out["labels"])
    assert 0 < stayed < 240


@pytest.mark.parametrize(("least", "count"), [(0.25, 1), (0.26, 0)])
def test_holes_and_crops_count_together(least, count):
    def halve_twice(sample):
        sample = ak.ops.crop(sample, top=0, left=0, size=(10, 5))
        return ak.ops.cover_objects(sample, holes=[{"top": 0, "left": 0, "size": 5}])

    fields = {"boxes": ak.Boxes(min_visible=least)}
    assert len(ak.Pipeline([halve_twice], fields=fields)(WHITE)["boxes"]) == count


def test_holes_in_another_image_hide_nothing():
    fields = {"boxes": ak.Boxes(min_visible=0.5), "second": ak.Image()}
    out = ak.Pipeline([A.cutout(length=40, only=["second"])], fields=fields)(
        WHITE | {"second": WHITE["image"]}
    )
    assert len(out["boxes"]) == 1 and not out["second"].any()
