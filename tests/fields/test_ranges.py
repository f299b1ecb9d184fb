"""Images whose black and white are declared."""

import pickle

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from augkit.pipeline import setup_of
from augkit.pipeline.batcher import Batcher
from augkit.steps import REGISTRY
from tests.augmentations import matrix
from tests.pictures import scene

UNIT = (scene(52, 66) // 4 * 3 + 20).astype(np.float32) / 256  # exact in every range below
SIGNED = 2 * UNIT - 1
SCALES = {"float32": (-1, 1), "int16": (-1024, 3072)}


def ranged(steps, ends=(-1, 1), **options):
    return ak.Pipeline(steps, fields={"image": ak.Image(range=ends)}, seed=0, size=48, **options)


def on_scale(shares, dtype):
    low, high = SCALES[dtype]
    return (low + shares * (high - low)).astype(dtype)


def configured(name, low, high):
    """With each fill at the same share of the range."""
    fills = ["value"] if name == "erasing" else ["fill"] if REGISTRY[name].defaults.get("fill") == 0 else []
    return REGISTRY[name](**matrix.parameters(name), **dict.fromkeys(fills, low + (high - low) / 4), p=1)


@pytest.mark.parametrize("dtype", SCALES)
@pytest.mark.parametrize("name", sorted(set(matrix.NAMES) - {"denormalize"}))  # it takes no picture
@pytest.mark.sampled(4)
def test_a_step_does_what_it_does_on_floats_from_0_to_1(name, dtype):
    low, high = SCALES[dtype]
    plain = ak.Pipeline([configured(name, 0, 1)], seed=0, size=48)
    samples = [{"image": UNIT, "label": 1}, {"image": UNIT[::-1], "label": 2}]
    try:
        expected = Batcher(setup_of(plain), collate="ragged")(samples, [0, 1], 0)
    except ak.AugkitError:
        pytest.skip("it needs annotations")
    pipeline = ranged([configured(name, low, high)], (low, high))
    samples = [sample | {"image": on_scale(sample["image"], dtype)} for sample in samples]
    batch = Batcher(setup_of(pipeline), collate="ragged")(samples, [0, 1], 0)
    kind = pipeline.trace(samples[0]).outputs["image"].type
    assert batch["image"][0].dtype == (dtype if kind.range else "float32")
    actual = (batch["image"][0] - np.float32(low)) / (high - low) if kind.range else batch["image"][0]
    apart = abs(actual - expected["image"][0])
    assert np.mean(apart > 1e-3) < 0.02 and np.median(apart) < 2e-4


@pytest.mark.parametrize("mode", ["graph", "eager"])
def test_int16_moves_exactly_and_saturates_at_its_range(mode):
    image = np.random.default_rng(0).integers(-(2**15), 2**15, (9, 11, 4), np.int16)
    moved = ranged([A.horizontal_flip(p=1), A.pad(padding=2, fill=-7)], (-100, 300), mode=mode)(
        {"image": image}
    )
    np.testing.assert_array_equal(
        moved["image"], np.pad(image[:, ::-1], [(2,), (2,), (0,)], constant_values=-7)
    )
    inverted = ranged([A.invert()], (-100, 300), mode=mode)({"image": image[..., 0] // 100})["image"]
    np.testing.assert_array_equal(inverted, 200 - (image[..., 0] // 100).clip(-100, 300))


@pytest.mark.parametrize(("image", "ends"), [(SIGNED, (-1, 1)), (UNIT * 255, (0, 255))])
@pytest.mark.parametrize("step", [A.gaussian_noise(sigma=0.01), A.jpeg(), A.color_jitter()], ids=repr)
def test_undeclared_units_are_an_error_whose_remedy_works(step, image, ends):
    with pytest.raises(ak.DataError, match=rf"Image\(range=\({ends[0]}, {ends[1]}\)\)"):
        ak.Pipeline([step])({"image": image})
    out = ranged([step], ends)({"image": image}, index=0)["image"]
    expected = ak.Pipeline([step], seed=0)({"image": UNIT}, index=0)["image"]
    assert abs((out - ends[0]) / (ends[1] - ends[0]) - expected).mean() < 1e-3


def test_values_below_black_that_steps_made_are_no_error():
    def edges(image):
        return ak.ops.convolve(image, kernel=[[-1]])

    assert not ak.Pipeline([edges, A.gamma()])(UNIT).any()
    assert ak.Pipeline([A.normalize(), A.gaussian_blur(), A.erasing(value=5), A.pad(fill=5)])(UNIT).min() < -1
    np.testing.assert_array_equal(ak.Pipeline([A.normalize(mean=0, std=1)])(SIGNED), SIGNED)


@pytest.mark.parametrize(
    "step", [A.pad, A.cutout, A.rotate, A.channel_dropout], ids=lambda step: step.__name__
)
def test_a_fill_in_other_units_is_an_error_whose_remedies_work(step):
    with pytest.raises(ak.AugkitError, match=r"fill is 114.*Divide the fill by 255.*range=\(0, 255\)"):
        ak.Pipeline([step(fill=114)])(UNIT)
    divided = ak.Pipeline([step(fill=114 / 255)], seed=0)(UNIT, index=0)
    assert np.isclose(divided, 114 / 255).any()
    declared = ranged([step(fill=114)], (0, 255))({"image": UNIT * 255}, index=0)["image"]
    np.testing.assert_allclose(declared / 255, divided, atol=1e-5)
    with pytest.raises(ak.AugkitError, match="range is -1 to 1"):
        ranged([step(fill=114)])({"image": SIGNED})
    for fill in (0.5, 300):
        with pytest.raises(ak.AugkitError, match="levels from 0 to 255"):
            ak.Pipeline([step(fill=fill)])(scene(8, 8))


def test_floats_to_255_can_still_be_padded_and_normalized():
    out = ak.Pipeline([A.pad(fill=114), A.normalize(mean=0, std=1, max_value=255)])(UNIT * 255)
    np.testing.assert_allclose(out[0], 114 / 255, atol=1e-6)


def test_the_default_fill_is_the_nearest_level_to_0():
    assert ranged([A.pad()], (100, 200))({"image": UNIT * 100 + 100})["image"].min() == 100


def test_conversions_take_the_range_for_black_and_white():
    sample = {"image": np.int16([[-3000, -1000, 0, 1000, 3000]])}
    for step, expected in [
        (A.to_dtype(dtype="uint8"), [0, 0, 128, 255, 255]),
        (A.to_dtype(), [0, 0, 0.5, 1, 1]),
        (A.to_dtype(scale=False), sample["image"][0]),
        (A.normalize(mean=0.5, std=0.25), [-2, -2, 0, 2, 2]),
        (A.normalize(mean=1000, std=2000, max_value=1), [-2, -1, -0.5, 0, 1]),
    ]:
        np.testing.assert_allclose(ranged([step], (-1000, 1000))(sample)["image"][0], expected, atol=1e-6)


def test_it_is_saved_and_drawn_with_its_range(tmp_path):
    from augkit.drawing import draw

    pipeline, sample = ranged([A.invert()]), {"image": SIGNED}
    pipeline.save(tmp_path / "saved.json", example=sample)
    for copy in (ak.load(tmp_path / "saved.json"), pickle.loads(pickle.dumps(pipeline))):
        np.testing.assert_allclose(copy(sample)["image"], -SIGNED, atol=1e-6)
    gray = draw({"image": np.zeros((8, 8), np.int16)}, {"image": ak.Image(range=(-100, 300))})
    assert gray.getpixel((20, 20)) == (64, 64, 64)


@pytest.mark.parametrize("ends", [(1, 1), (1, 0), (0, np.inf), (0, np.nan), 255, (0, 1, 2), "01"])
def test_a_bad_range_is_refused(ends):
    with pytest.raises(ak.ConfigError, match="range must be"):
        ak.Image(range=ends)


def test_a_range_is_for_floats_and_int16():
    with pytest.raises(ak.AugkitError, match="float32 or int16"):
        ranged([])({"image": scene(8, 8)})
    with pytest.raises(ak.AugkitError, match=r"Image\(range="):
        ak.Pipeline([])({"image": np.zeros((8, 8), np.int16)})
