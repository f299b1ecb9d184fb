"""Weather, light, optics, stains and adaptation. tests/parity compares them with Albumentations."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

import augkit as ak
from augkit import augmentations as A
from tests.pictures import distance, scene

IMAGE, OTHER = scene(), scene(30, 40, seed=3) // 2 + np.uint8([10, 60, 110])


def run(step, image=IMAGE, field=None, other=OTHER):
    fields = {"image": field or ak.Image(), "other": field or ak.Image()}
    return ak.Pipeline([step], fields=fields, seed=1)({"image": image, "other": other})["image"]


def test_shapes_cover_the_centres_that_pillow_finds_inside():
    corners, fine = (
        np.float32([[3, 2], [44, 9], [8, 26], [30, -4], [25, 21]]),
        Image.new("L", (40 * 33, 30 * 33)),
    )
    ImageDraw.Draw(fine).polygon((corners * 33).ravel().tolist(), fill=255)
    assert (
        np.mean(
            ak.ops.draw_layer((30, 40), corners[None], dtype="uint8")[..., 0]
            != np.array(fine)[16::33, 16::33]
        )
        < 0.01
    )
    y, x = np.mgrid[:30, :40] + 0.5
    first, second = np.hypot(x - 5, y - 9) < 8.1, np.hypot(x - 14, y - 12) < 6.1
    layer = ak.ops.draw_layer((30, 40), np.float32([[5, 9, 8.1], [14, 12, 6.1]]), opacity=0.5)
    np.testing.assert_allclose(layer[..., 0], 1 - 0.5 ** (first * 1.0 + second))


@pytest.mark.parametrize("width", [7, 90])  # bytes have a path of their own in wide pictures
@pytest.mark.parametrize(
    ("operation", "rank"), [("dilation", ImageFilter.MaxFilter), ("erosion", ImageFilter.MinFilter)]
)
def test_morphology_is_pillows(width, operation, rank):
    image = scene(20, width)
    sample = {"image": image, "mask": image[..., 0].astype(np.int64), "masks": np.moveaxis(image, 2, 0)}
    found = ak.ops.morphology(sample, element=np.ones((5, 5)), operation=operation, masks=True)
    expected = np.array(Image.fromarray(image).filter(rank(5)))
    np.testing.assert_array_equal(found["image"], expected)
    np.testing.assert_array_equal(found["mask"], expected[..., 0])
    np.testing.assert_array_equal(found["masks"], np.moveaxis(expected, 2, 0))


ADAPTING = [
    A.histogram_matching(reference="other"),
    A.fourier_adaptation(reference="other", beta_limit=0.1),
    A.pixel_distribution_adaptation(reference="other"),
    A.pixel_distribution_adaptation(reference="other", transform_type="minmax"),
]
COLOURED = [
    A.rain(drop_color=(250, 100, 0)),
    A.snow(method="texture"),
    A.spatter(mode="mud"),
    A.chromatic_aberration(primary_distortion_limit=(0.3, 0.3), mode="red_blue"),
    A.he_stain(method="macenko"),
    A.fancy_pca(alpha=5),
    A.webp(),
    *ADAPTING,
]


@pytest.mark.parametrize("step", COLOURED, ids=repr)
def test_the_order_and_the_units_of_colours_make_no_difference(step):
    expected = run(step)
    assert abs(expected * 1.0 - IMAGE).mean() > 1
    swapped = run(step, IMAGE[..., ::-1].copy(), ak.Image("bgr"), OTHER[..., ::-1].copy())
    assert distance(swapped[..., ::-1], expected) <= 1
    signed = run(step, IMAGE * np.int16(4) - 500, ak.Image(range=(-500, 520)), OTHER * np.int16(4) - 500)
    assert abs((signed + 500) / 4 - expected).mean() < 0.5


@pytest.mark.parametrize("kind", ["pca", "standard", "minmax"])
def test_adaptation_reaches_the_references_statistics(kind):
    other = np.uint8(OTHER @ [[0.5, 0.3, 0.1], [0.1, 0.5, 0.1], [0, 0, 0.4]] + 40)
    step = A.pixel_distribution_adaptation(reference="other", blend_ratio=1, transform_type=kind)
    found, wanted = run(step, IMAGE // 2, other=other).reshape(-1, 3), other.reshape(-1, 3)
    for measure in {"pca": [np.mean], "standard": [np.mean, np.std], "minmax": [np.min, np.max]}[kind]:
        np.testing.assert_allclose(measure(found, 0), measure(wanted, 0), atol=0.5)
    if kind == "pca":
        ours, theirs = (np.linalg.eigh(np.cov(pixels.T))[1] for pixels in (found, wanted))
        np.testing.assert_allclose(abs(ours.T @ theirs), np.eye(3), atol=0.02)


def test_the_default_reference_is_another_sample_of_the_batch():
    pipeline = ak.Pipeline([A.histogram_matching(blend_ratio=1)], seed=0)
    first, second = pipeline.batch([{"image": IMAGE[:30, :40]}, {"image": OTHER}], indices=[0, 1])["image"]
    np.testing.assert_allclose(first.mean((0, 1)), OTHER.mean((0, 1)), atol=1)
    np.testing.assert_allclose(second.mean((0, 1)), IMAGE[:30, :40].mean((0, 1)), atol=1.5)


@pytest.mark.parametrize("method", ["macenko", "vahadane"])
def test_stains_are_found_in_a_slide_that_was_made_of_them(method):
    stains = np.array([[0.65, 0.70, 0.29], [0.07, 0.99, 0.11]])
    amounts = np.random.default_rng(0).uniform(-0.5, 1.5, (40, 40, 2)).clip(0)
    found = ak.ops.estimate_stains(np.float32(np.exp(-amounts @ stains)), method=method)
    np.testing.assert_allclose(found, stains, atol=0.1)
    blank = np.full((9, 9, 3), 255, np.uint8)
    np.testing.assert_array_equal(run(A.he_stain(method=method), blank), blank)


def test_denormalize_undoes_normalize_so_that_colour_steps_work_again():
    assert distance(run(A.sequence(steps=[A.normalize(), A.denormalize(), A.invert()])), 255 - IMAGE) < 0.01


def test_whitened_colours_are_uncorrelated():
    mixed = np.uint8(IMAGE @ [[0.7, 0.3, 0.1], [0.2, 0.6, 0.2], [0.1, 0.1, 0.7]])
    np.testing.assert_allclose(
        np.corrcoef(run(A.linear_transformation(), mixed).reshape(-1, 3).T), np.eye(3), atol=0.15
    )


def test_all_images_of_a_sample_get_the_same_weather():
    pipeline = ak.Pipeline([A.rain(), A.shadow(), A.plasma_shadow()], fields={"other": ak.Image()})
    out = pipeline({"image": IMAGE, "other": IMAGE.copy()})
    np.testing.assert_array_equal(out["image"], out["other"])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: A.shadow(shadow_roi=(0.5, 0, 0.2, 1)), "is empty"),
        (lambda: run(A.histogram_matching(reference="othr")), "no image.*other"),
        (lambda: run(A.histogram_matching(reference="other"), other=OTHER[..., 0]), "colours"),
        (lambda: run(A.additive_noise(ranges=[(0, 1), (0, 1)])), "2 ranges for 3 colours"),
        (lambda: run(A.linear_transformation(transformation_matrix=np.eye(5))), "resize it first"),
        (lambda: run(A.sequence(steps=[A.normalize(), A.rain()])), "already normalized"),
        (lambda: ak.ops.overlay(IMAGE, np.zeros((4, 4, 2), np.float32)), "one channel or 3"),
        (lambda: ak.ops.draw_layer((4, 4), np.float32([[np.nan, 1, 1]])), "finite"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(ak.AugkitError, match=message):
        make()
