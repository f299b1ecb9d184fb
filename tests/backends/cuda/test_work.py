"""What a batch costs the device, as the double counts it: loads, doubles, waits and transfers."""

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from augkit.backends.cuda.packing import Layout
from tests.backends.cuda.agreement import assert_same_batch
from tests.backends.cuda.test_pipelines import assert_agrees, batch_on, heavy, scenes


@pytest.mark.parametrize(("interpolation", "taps"), [("bilinear", 2), ("bicubic", 4), ("lanczos", 6)])
@pytest.mark.parametrize("scale", [3, 6, 12])
def test_a_resizes_loads_for_each_pixel_grow_with_the_scale(double, scale, interpolation, taps):
    side, rng = 12 * scale, np.random.default_rng(0)
    samples = [{"image": rng.integers(0, 256, (side, side, 1), np.uint8)}]
    steps = [A.resize(size=(12, 12), interpolation=interpolation)]
    ak.Pipeline([], device="cuda")(samples[0])
    double.take_loads()
    assert_agrees(steps, samples)
    total, most = double.take_loads()
    assert scale < most <= taps * scale + 1
    # Every source pixel must be read. In one sweep, each would be read taps² times.
    assert side**2 <= total <= taps * side**2 * (1 + 1 / scale) + 12 * (side + 12)


@pytest.mark.parametrize(
    ("step", "annotations", "exact"),
    [
        (A.rotate(), [], 0),
        (A.perspective(), [], 0),
        (A.elastic(), [], 0),
        (A.pad(padding=4), ["mask"], 0),
        (A.horizontal_flip(p=1), ["mask"], 0),
        (A.rotate(), ["mask"], 1),
    ],
)
def test_doubles_are_used_only_to_pick_nearest_pixels(double, step, annotations, exact):
    assert_agrees([step, A.normalize()], scenes(2, annotations))
    assert double.counts["launches of exact"] == exact


def test_floats_are_precise_far_from_the_origin(cupy):
    stripes = np.tile(np.float32([0, 1, 1]), (4, 10_000))[..., None]
    steps = [A.resize(size=(4, 29_989))]
    result, expected = (batch_on(device, steps, [stripes]) for device in ("cuda", "cpu"))
    np.testing.assert_allclose(result.get(), expected, rtol=0, atol=2e-5)  # one float would be 1e-3 off


@pytest.mark.parametrize("dtype", ["uint8", "int32"])
@pytest.mark.parametrize("move", [A.rotate(degrees=(30, 60)), A.random_crop(size=18)], ids=["turned", "cut"])
def test_boxes_are_fitted_without_fetching_masks(cupy, move, dtype):
    samples = [sample | {"masks": sample["masks"].astype(dtype)} for sample in scenes(6, ["boxes", "masks"])]
    on_device = [sample | {"masks": cupy.asarray(sample["masks"])} for sample in samples]
    expected, objects = batch_on("cpu", [move], samples), sum(len(sample["masks"]) for sample in samples)
    for given, most_bytes in [(samples, 0), (on_device, 16 * objects)]:
        pipeline = ak.Pipeline([move], seed=0, device="cuda", verify=False)
        getattr(cupy, "counts", {}).clear()
        result = pipeline.batch(given, indices=range(6))
        if hasattr(cupy, "counts"):
            assert cupy.counts["bytes downloaded"] <= most_bytes
            assert cupy.counts["launches of bounds"] == bool(most_bytes)
        assert_same_batch(result, expected)


def test_python_reads_pixels_that_are_only_on_the_device(cupy):
    samples = scenes(2, ())
    steps = [A.horizontal_flip(p=1), A.jpeg()]
    given = [sample | {"image": cupy.asarray(sample["image"])} for sample in samples]
    assert_same_batch(batch_on("cuda", steps, given), batch_on("cpu", steps, samples))


def test_a_batch_of_several_plans_does_not_wait_for_its_first(double):
    steps = [A.resize(size=(16, 16)), *[A.mixup(), A.invert()] * 3]
    batch_on("cuda", steps, scenes(4, ()))
    assert double.counts["uploads"] > 3
    double.get_current_stream().synchronize()
    double.counts.clear()
    batch_on("cuda", [*steps, *heavy()], scenes(4, ()))
    assert double.counts["waits"] == 0


@pytest.mark.parametrize("place", ["host", "device", "cache"])
@pytest.mark.parametrize("dtype", ["uint8", "int32"])
@pytest.mark.parametrize(
    ("kept", "jobs"), [([0, 1, 2, 3, 4], 1), ([0, 1, 3, 4], 2), ([4, 3, 3], 3)], ids=["all", "gap", "back"]
)
def test_one_job_moves_masks_that_follow_each_other(cupy, monkeypatch, kept, jobs, dtype, place):
    def choose(sample):
        return ak.ops.take_objects(sample, keep=np.array(kept))

    masks = np.random.default_rng(0).integers(0, 200, (2, 5, 20, 30)).astype(dtype)
    given = [{"masks": cupy.asarray(x) if place == "device" else x} for x in masks]
    steps = [choose, A.pad(padding=3), A.resize(size=(31, 47)), A.random_crop(size=(29, 20))]
    seen, lay_out = [], Layout.__init__
    monkeypatch.setattr(
        Layout,
        "__init__",
        lambda self, plan, *rest: seen.append(plan.job_count) or lay_out(self, plan, *rest),
    )
    cache = "device" if place == "cache" else None
    loader = ak.Loader(given, ak.Pipeline(steps, seed=0, device="cuda"), batch_size=2, cache=cache, threads=0)
    (result,) = loader
    assert_same_batch(result, batch_on("cpu", steps, [{"masks": x} for x in masks]))
    assert seen[-1] == 2 * jobs


def test_pictures_that_come_out_alike_are_not_padded(double):
    pictures = [np.ones((side, side, 3), np.uint8) for side in (20, 30)]
    pipeline = ak.Pipeline([A.longest_side(size=16)], device="cuda", verify=False)
    double.counts.clear()
    assert pipeline.batch(pictures).shape == (2, 16, 16, 3)
    assert double.counts["launches"] == double.counts["launches of finish"] == 1
