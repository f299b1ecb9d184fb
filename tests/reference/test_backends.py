"""Both backends compute what the reference defines."""

from functools import partial

import numpy as np
import pytest

import augkit as ak
from augkit import ops, reference
from augkit.backends.memory import to_host
from augkit.graph.builtins.clips import CLIP_PRIMITIVES
from augkit.graph.primitive import PRIMITIVES
from tests.augmentations import matrix
from tests.fields import test_fitted_boxes as fitted_boxes
from tests.fields.kinds import Vectors
from tests.pictures import as_dtype
from tests.reference.comparison import assert_as_defined, differences
from tests.reference.layer_cases import layered
from tests.reference.region_cases import with_regions
from tests.released import cases


@ak.custom_op(returns=(ak.Image(), ak.Boxes()))
def doubled(image, boxes, rng):
    return image.repeat(2, 0).repeat(2, 1), boxes * 2 + rng.uniform(0, 1)


def beyond_the_release(sample):
    image, boxes = doubled(sample["image"], sample["boxes"])
    image[2:9, ::2] = (1, 2, 3)
    vectors = ops.declare(ops.stack([sample["depth"], sample["depth"] / 2], axis=2), Vectors())
    return ops.transpose({"image": image, "boxes": boxes}) | {
        "turned": ops.declare(ops.transpose(vectors), ak.Value()),
        "is_text": isinstance(ops.declare("cat", ak.Value()), str),
    }


def holed(sample):
    boxes = ops.declare(sample["boxes"], ak.Boxes(min_visible=0.6))
    hole = {"top": 1, "left": 2, "size": (4, ak.random.integers(2, 9)), "period": (6, 0)}
    return ak.ops.cover_objects(sample | {"boxes": boxes}, holes=[hole], mask=sample["mask"] == 3)


CASES = cases.CASES | {
    "custom": ([beyond_the_release], []),
    "holes": ([holed], []),
    "regions": ([with_regions], ["mask"]),
    "index": ([ak.augmentations.record_index()], []),
    "layers": ([layered], []),
}


def case(name, **options):
    steps, keys = CASES[name]
    return ak.Pipeline(steps, fields=cases.FIELDS, seed=11, **options), cases.samples(*keys)


def test_the_cases_hold_every_primitive():
    graphs = (pipeline.trace(samples[0]) for pipeline, samples in map(case, CASES))
    about_time = {"frames_at_rate", *(one.name for one in CLIP_PRIMITIVES)}  # tests/clips has these
    assert {node.op for graph in graphs for node in graph.nodes} == set(PRIMITIVES) - about_time


@pytest.mark.parametrize("name", CASES)
def test_every_primitive(name, device):
    assert_as_defined(*case(name, device=device), epoch=2)


@pytest.mark.parametrize("form", ["uint16", "float32", "bgr", "rgba"])
def test_colour_ops_on_other_images(form, device):
    samples = cases.samples("image")
    for sample in samples:
        image = sample["image"]
        with_alpha = np.dstack([image, image[..., 0] // 2])
        sample["image"] = (
            {"bgr": image, "rgba": with_alpha}.get(form) if form in ("bgr", "rgba") else as_dtype(image, form)
        )
    fields = {"image": ak.Image(form if form in ("bgr", "rgba") else "rgb")}
    step = partial(cases.colors, fill=[0.1, 0.4, 0.8]) if form == "float32" else cases.colors
    assert_as_defined(ak.Pipeline([step], fields=fields, seed=0, device=device), samples)


@pytest.mark.parametrize(("dtype", "low", "step"), [("float32", -1, 2 / 255), ("int16", -1000, 8)])
def test_images_with_a_range(dtype, low, step, device):
    def moved(sample):
        image = ops.warp(sample["image"], matrix=cases.SLANT, fill=low / 2)
        return {"image": ops.adjust_gamma(ops.flip(image, horizontal=True), gamma=2)}

    def recoloured(sample):
        image = sample["image"]
        return {
            "noise": ops.gaussian_noise(image, seed=1, sigma=0.1),
            "contrast": ops.adjust_contrast(image, factor=1.4),
            "sharpness": ops.adjust_sharpness(image, factor=2),
            "blur": ops.box_blur(image, kernel_size=3, border="constant"),
            "median": ops.median_blur(image, kernel_size=3),
            "blend": ops.blend(image, ops.flip(image, vertical=True), weight=0.3),
            "erase": ops.erase(image, top=2, left=3, size=7, fill=low),
            "bytes": ops.to_dtype(image, dtype="uint8"),
            "planes": ops.channels_first(image),
        }

    samples = [{"image": (low + step * np.float32(x["image"])).astype(dtype)} for x in cases.samples()]
    fields = {"image": ak.Image(range=(low, low + 255 * step))}
    for one in (recoloured, moved):
        assert_as_defined(ak.Pipeline([one], fields=fields, device=device), samples)


def test_cut_boxes_are_fitted(device):
    steps = [ak.augmentations.random_crop(size=40), ak.augmentations.resize(size=(70, 55))]
    assert_as_defined(ak.Pipeline(steps, seed=0, device=device), [fitted_boxes.scene()] * 8)


MATRICES = {
    "shift": [[1, 0, 2.3], [0, 1, -1.6]],
    "shrink": [[0.43, 0, 2.1], [0, -0.61, 14.2]],
    "turn": [[0.83, 0.51, -2.3], [-0.49, 0.87, 6.1]],
    "turn and shrink": [[0.41, 0.22, 1.3], [-0.21, 0.39, 7.1]],
    "perspective": cases.SLANT,
}


@pytest.mark.parametrize("border", ["constant", "edge", "reflect", "symmetric", "wrap"])
@pytest.mark.parametrize("interpolation", ak.fields.INTERPOLATIONS)
@pytest.mark.sampled(3)
def test_resampling(interpolation, border, device):
    options = {"interpolation": interpolation, "border": border, "fill": [9, 99, 199]}
    steps = [
        lambda s, m=matrix: ops.warp(s, matrix=m, size=(17, 19), **options) for matrix in MATRICES.values()
    ]
    steps += [
        lambda s: ops.displace(s, offsets=cases.OFFSETS * 2, **options),
        lambda s: ops.pad(s, top=30, right=2, border=border, fill=7),
        lambda s: ops.resize(s, size=(7, 40), interpolation=interpolation, antialias=border == "edge"),
    ]
    for step in steps:
        assert_as_defined(ak.Pipeline({"step": step}, fields=cases.FIELDS, device=device), cases.samples())


@pytest.mark.parametrize("name", matrix.NAMES)
@pytest.mark.sampled(2)
def test_every_augmentation(name, device):
    """Fusion leaves out the rounding between ops, so a step of several may differ by more than a level."""
    found = differences(matrix.pipeline(name, device=device), matrix.samples(name))
    for key, (kind, apart) in found.items():
        if kind.is_image:
            assert apart.mean() < 0.6 and np.mean(apart > 3) < 0.01, (key, apart.mean(), np.mean(apart > 3))
        else:
            assert apart.max(initial=0) < 1e-3, (key, apart.max(), np.mean(apart > 1e-3))


def test_the_reference_fails_a_sample_as_the_engine_does():
    pipeline, samples = case("branches")
    for label, message in [(51, "the label 51 is too large"), (-1, "the label -1 is negative")]:
        with pytest.raises(ak.DataError, match=message):
            reference.run(pipeline.trace(samples[0]), [{"label": label}], seed=0, indices=[0])


@pytest.mark.parametrize("channels", [1, 3])
def test_one_nan_stays_one_through_a_change_of_contrast(channels, device):
    image = as_dtype(cases.samples()[0]["image"][..., :channels], "float32")
    image[3, 4, 0] = np.nan
    pipeline = ak.Pipeline([lambda x: ops.adjust_contrast(x, factor=0.5)], device=device)
    assert np.isnan(to_host(pipeline({"image": image})["image"])).sum() == 1
    assert_as_defined(pipeline, [{"image": image}], levels=0.01)
