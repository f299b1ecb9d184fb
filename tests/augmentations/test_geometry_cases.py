"""Faults of geometry that users have met in other libraries, each with its right result."""

import numpy as np
import pytest
from PIL import Image

import augkit as ak
from augkit import augmentations as A
from tests.augmentations.markers import FIELDS, bounds, scene

NOISE = np.random.default_rng(0).integers(0, 256, (37, 52, 3), np.uint8)
MIRROR = A.horizontal_flip(p=1)


@pytest.fixture(params=["graph", "eager"])
def run(request):
    return lambda steps, sample, **fields: ak.Pipeline(steps, fields=fields, seed=0, mode=request.param)(
        sample
    )


def black(height, width):
    return np.zeros((height, width, 3), np.uint8)


def crop(top, left, height, width):
    return lambda sample: ak.ops.crop(sample, top=top, left=left, size=(height, width))


def turn(degrees, **options):
    return A.rotate(degrees=(degrees, degrees), **options)


def test_a_mirror_has_no_half_pixel_drift(run):
    out = run([MIRROR], {"image": black(4, 4), "keypoints": np.array([[3.5, 1.5]])})
    assert out["keypoints"].tolist() == [[0.5, 1.5]]


def test_flip_and_resize_commute(run):
    sample, resize = {"image": NOISE, "keypoints": np.array([[3.25, 7.5], [50, 1]])}, A.resize(size=(20, 91))
    first, second = run([MIRROR, resize], sample), run([resize, MIRROR], sample)
    np.testing.assert_allclose(first["keypoints"], second["keypoints"], atol=1e-9)
    np.testing.assert_allclose(first["image"], second["image"], atol=1)


@pytest.mark.parametrize("degrees", [17, 45, 100, -133])
def test_an_expanded_canvas_holds_all_corners(run, degrees):
    corners = np.array([[0, 0, 1], [52, 0, 1], [52, 37, 1], [0, 37, 1]], float)
    out = run([turn(degrees, expand=True)], {"image": NOISE, "keypoints": corners})
    assert out["image"].shape[1::-1] == Image.fromarray(NOISE).rotate(degrees, expand=True).size
    assert out["keypoints"][:, 2].all()


@pytest.mark.parametrize("turns", range(-1, 5))
def test_quarter_turns_are_exact(run, turns):
    for step in (turn(90 * turns, expand=True), A.rotate90(turns=turns)):
        np.testing.assert_array_equal(run([step], {"image": NOISE})["image"], np.rot90(NOISE, turns))


def test_cropped_pixels_stay_gone(run):
    sample = {"image": np.array([[1, 2, 3, 4]], np.uint8), "boxes": np.array([[0.0, 0, 4, 1]])}
    out = run([crop(0, 2, 1, 2), A.pad(padding=(2, 0, 0, 0))], sample)
    assert out["image"].tolist() == [[0, 0, 3, 4]]
    assert out["boxes"].tolist() == [[2, 0, 4, 1]]


def test_a_fill_is_recoloured_only_by_later_steps(run):
    def brighten(sample):
        return ak.ops.scale_colors(sample, scale=2)

    sample, pad = {"image": black(2, 2) + 10}, A.pad(padding=1, fill=50)
    assert run([brighten, pad], sample)["image"][1, :, 0].tolist() == [50, 20, 20, 50]
    assert run([pad, brighten], sample)["image"][1, :, 0].tolist() == [100, 20, 20, 100]


def test_two_fills_keep_their_colours(run):
    out = run([A.pad(padding=1, fill=50), A.pad(padding=1, fill=(1, 2, 3))], {"image": black(1, 1)})
    assert out["image"][2, :, 2].tolist() == [3, 50, 0, 50, 3]


def test_lost_detail_stays_lost(run):
    out = run([A.resize(size=(16, 16)), A.resize(size=(224, 224))], {"image": NOISE})
    expected = Image.fromarray(NOISE).resize((16, 16), Image.BILINEAR).resize((224, 224), Image.BILINEAR)
    np.testing.assert_allclose(out["image"], np.asarray(expected), atol=2)


@pytest.mark.parametrize(
    "step",
    [
        A.resize(size=(37, 29)),
        A.affine(scale=0.3),
        A.affine(scale=0.23, degrees=(20, 20)),
        A.affine(scale=0.4, degrees=(45, 45)),
    ],
    ids=["resize", "scale", "turn", "diagonal"],
)
def test_a_shrunk_checkerboard_is_flat_grey(run, step):
    board = (np.indices((128, 128)).sum(axis=0) % 2 * 255).astype(np.uint8)
    image = run([step], {"image": board})["image"]
    row, column = image.shape[0] // 2, image.shape[1] // 2
    np.testing.assert_allclose(image[row - 8 : row + 8, column - 8 : column + 8], 127.5, atol=6)


def test_masks_do_not_shift(run):
    out = run([A.resize(size=(1, 2))], {"image": black(1, 6), "mask": np.arange(6)[None]})
    assert out["mask"].tolist() == [[1, 4]]


@pytest.mark.parametrize("dtype", ["uint8", "int32", "float32", "int64"])
def test_masks_do_not_blend(run, dtype):
    steps = [A.resize(size=(50, 33), interpolation="bicubic"), turn(25), A.elastic(), A.perspective()]
    mask = np.where(NOISE[..., 0] > 127, 100, 3).astype(dtype)
    out = run(steps, {"image": NOISE, "mask": mask}, mask=ak.Mask(fill=77))
    assert np.unique(out["mask"]).tolist() == [3, 77, 100]
    assert out["mask"].dtype == dtype


@pytest.mark.parametrize("outline", ["masks", "polygons"])
def test_a_turned_box_is_tight_around_its_outline(run, outline):
    given, step = scene(), turn(-20, expand=True)
    masks = run([step], {"image": given["image"], "masks": given["masks"]})["masks"]
    out = run([step], {name: given[name] for name in ("image", "boxes", outline)})
    np.testing.assert_allclose(out["boxes"], [bounds(mask) for mask in masks], atol=1.3)


def test_reflections_are_no_part_of_an_object(run):
    def moved(border):
        steps = [A.pad(padding=30, padding_mode=border), turn(40, border=border, expand=True)]
        return run(steps, scene(), **FIELDS)

    plain, reflected = moved("constant"), moved("reflect")
    for name in ("masks", "boxes", "keypoints"):
        np.testing.assert_array_equal(reflected[name], plain[name])
    assert ((reflected["mask"] == 1) != (reflected["image"][..., 0] > 127)).mean() < 0.01


def test_a_box_alone_is_transformed_once(run):
    sample = {"image": black(100, 100), "boxes": np.array([[40.0, 45, 60, 55]])}
    np.testing.assert_allclose(run([turn(30), turn(-30)], sample)["boxes"], sample["boxes"], atol=1e-6)
    reach = 15 / np.sqrt(2)
    expected = [[50 - reach, 50 - reach, 50 + reach, 50 + reach]]
    np.testing.assert_allclose(run([turn(15)] * 3, sample)["boxes"], expected, atol=1e-6)


def test_keypoints_off_the_image_stay_in_place_and_invisible(run):
    sample = {"image": black(10, 10), "keypoints": np.array([[1.0, 2, 2], [6, 7, 1]])}
    assert run([crop(4, 4, 6, 6)], sample)["keypoints"].tolist() == [[-3, -2, 0], [2, 3, 1]]
    assert run([crop(4, 4, 6, 6), A.pad(padding=4)], sample)["keypoints"].tolist() == [[1, 2, 0], [6, 7, 1]]


def test_a_mirror_swaps_left_and_right_and_two_do_not(run):
    sample = {"image": black(10, 10), "keypoints": np.array([[5.0, 1, 2], [2, 3, 1], [7, 4, 0]])}
    field = ak.Keypoints(flip_pairs=[(1, 2)])
    assert run([MIRROR], sample, keypoints=field)["keypoints"].tolist() == [[5, 1, 2], [3, 4, 0], [8, 3, 1]]
    for steps in ([MIRROR, MIRROR], [MIRROR, A.vertical_flip(p=1)], [A.rotate90(turns=1)]):
        assert run(steps, sample, keypoints=field)["keypoints"][:, 2].tolist() == [2, 1, 0]


def test_objects_leave_together(run):
    given = scene() | {"num_objects": np.int32(3), "labels": np.array([7, 8, 9], np.uint8)}
    out = run([crop(0, 68, 55, 60)], given, **FIELDS)
    assert (out["labels"].tolist(), out["labels"].dtype, out["num_objects"]) == ([8], np.uint8, 1)
    np.testing.assert_array_equal(out["masks"], given["masks"][1:2, :55, 68:])
    np.testing.assert_allclose(out["boxes"], given["boxes"][1:2] - [68, 0, 68, 0], atol=1e-4)
    np.testing.assert_allclose(
        out["rotated_boxes"], given["rotated_boxes"][1:2] - [68, 0, 0, 0, 0], atol=1e-4
    )
    np.testing.assert_allclose(out["keypoints"], given["keypoints"][1:2] - [68, 0, 0], atol=1e-4)
    np.testing.assert_allclose(out["polygons"][0][0], given["polygons"][1][0] - [68, 0], atol=1e-4)


@pytest.mark.parametrize(
    "nothing", [[], np.zeros(0), np.zeros((0, 4), np.float32)], ids=["list", "flat", "rows"]
)
@pytest.mark.parametrize("mode", ["graph", "eager"])
def test_no_objects(nothing, mode):
    pipeline = ak.Pipeline([MIRROR, turn(10), A.center_crop(size=30)], seed=0, mode=mode)
    empty = {"image": NOISE, "boxes": nothing, "labels": []}
    full = {"image": NOISE, "boxes": np.array([[20, 10, 30, 20]], np.float32), "labels": [4]}
    assert pipeline(empty)["boxes"].shape == (0, 4)
    assert pipeline.batch([empty, empty])["boxes"].shape == (2, 0, 4)
    for samples, labels in (([empty, full], [[-1], [4]]), ([full, empty], [[4], [-1]])):
        batch = pipeline.batch(samples)
        assert batch["labels"].tolist() == labels
        assert batch["labels"].dtype.kind == "i"
        assert batch["num_objects"].tolist() == [len(sample["labels"]) for sample in samples]


@pytest.mark.parametrize("steps", [[], [MIRROR, MIRROR]], ids=["no steps", "mirrors"])
def test_sloppy_boxes_are_clipped_or_dropped(run, steps):
    boxes = np.array([[-0.5, 2, 10.4, 11], [3, 3, 3, 8], [1, 1, 4, 4]])
    out = run(steps, {"image": black(10, 10), "boxes": boxes, "labels": np.arange(3)})
    assert out["boxes"].tolist() == [[0, 2, 10, 10], [1, 1, 4, 4]]
    assert out["labels"].tolist() == [0, 2]


def test_impossible_boxes_are_errors(run):
    with pytest.raises(ak.DataError, match="boxes"):
        run([MIRROR], {"image": NOISE, "boxes": np.array([[1, 1, np.nan, 5]])})
    with pytest.raises(ak.DataError, match="normalized"):
        run(
            [MIRROR], {"image": NOISE, "boxes": np.array([[1.0, 1, 20, 30]])}, boxes=ak.Boxes(normalized=True)
        )


@pytest.mark.parametrize("mode", ["graph", "eager"])
def test_normalized_boxes_sit_on_their_objects_in_a_padded_batch(mode):
    samples = [
        {"image": black(*size), "boxes": np.array([[0.0, 0, 0.5, 1]])} for size in ((10, 40), (20, 20))
    ]
    fields = {"boxes": ak.Boxes(normalized=True)}
    batch = ak.Pipeline([MIRROR], fields=fields, mode=mode).batch(samples)
    assert batch["boxes"].tolist() == [[[0.5, 0, 1, 0.5]], [[0.25, 0, 0.5, 1]]]
    steps = [MIRROR, A.convert_boxes(format="cxcywh", normalized=True, relative_to="image")]
    assert (
        ak.Pipeline(steps, fields=fields, mode=mode).batch(samples)["boxes"].tolist()
        == [[[0.75, 0.5, 0.5, 1]]] * 2
    )


def test_a_box_leaves_below_its_fields_minimums(run):
    sample = {"image": black(20, 20), "boxes": np.array([[0.0, 0, 12, 4], [8, 0, 18, 4], [12, 5, 18, 7]])}
    assert len(run([crop(0, 10, 20, 10)], sample)["boxes"]) == 3
    assert run([crop(0, 10, 20, 10)], sample, boxes=ak.Boxes(min_size=3))["boxes"].tolist() == [[0, 0, 8, 4]]
    assert len(run([crop(0, 10, 20, 10)], sample, boxes=ak.Boxes(min_visible=0.5))["boxes"]) == 2


@pytest.mark.parametrize("channels", [1, 2, 4, 13])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_any_channels_move_as_each_would_alone(channels, dtype):
    image = np.random.default_rng(1).integers(0, 200, (21, 30, channels)).astype(dtype)

    def moved(image, fill):
        steps = [
            A.resize(size=(26, 25)),
            turn(20, fill=fill),
            A.pad(padding=2, fill=fill),
            A.elastic(fill=fill),
        ]
        return ak.Pipeline(steps, seed=0)(image, index=0)

    whole = moved(image, tuple(range(10, 10 + channels)))
    np.testing.assert_allclose(
        whole[..., -1], moved(image[..., -1], 9 + channels), atol=1e-3 if dtype == "float32" else 1
    )


def test_a_crop_larger_than_the_image(run):
    dot = {"image": black(1, 1) + 9}
    for step in (A.random_crop(size=3), A.center_crop(size=3)):
        assert sorted(run([step], dot)["image"][..., 0].ravel()) == [0] * 8 + [9]
    assert (run([A.random_resized_crop(size=3)], dot)["image"] == 9).all()
    with pytest.raises(ak.DataError, match="pad_if_needed"):
        run([A.random_crop(size=3, pad_if_needed=False)], dot)


@pytest.mark.parametrize("box", [[50.3, 20.1, 50.3, 150.7], [200, 20, 230, 150]], ids=["flat", "outside"])
@pytest.mark.parametrize("step", [A.elastic(), A.lens_distortion(), A.rotate()], ids=lambda step: step.name)
def test_a_box_without_an_area_does_not_gain_one(step, box):
    sample = {"image": np.zeros((200, 200), np.uint8), "boxes": np.float32([box])}
    assert not ak.Pipeline([step], seed=0).batch([sample] * 20)["num_objects"].any()
