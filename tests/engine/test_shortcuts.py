"""Compiled shortcuts against Python, which serves the same graph when there are none."""

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from augkit.engine import executor
from augkit.engine.host import serving
from augkit.engine.host.call import HostCall
from augkit.fields.boxes import tight_corners


@pytest.fixture
def compare(monkeypatch):
    """Runs steps both ways, and gives the ops that Python still served."""
    served, start = set(), HostCall.__init__

    def noting(call, *args):
        start(call, *args)
        served.add(call.node.op)

    def batch(steps, samples, fields):
        pipeline = ak.Pipeline(steps, seed=3, fields=fields)
        batches = iter(ak.Loader(samples, pipeline, batch_size=len(samples) // 2, threads=0))
        first = next(batches)  # the first batch is also checked in eager mode
        served.clear()
        return first, next(batches)

    def run(steps, samples, fields=None):
        with monkeypatch.context() as patch:
            patch.setattr(executor, "add_shortcuts", lambda *args, **named: None)
            expected = batch(steps, samples, fields)
        monkeypatch.setattr(HostCall, "__init__", noting)
        for ours, theirs in zip(batch(steps, samples, fields), expected, strict=True):
            assert ours.keys() == theirs.keys()
            for key in ours:
                np.testing.assert_array_equal(ours[key], theirs[key], err_msg=key, strict=True)
        return served

    return run


def with_arrays(count=6, **others):
    rng = np.random.default_rng(0)
    return [
        {
            "x": rng.normal(size=(rows, 4)).round(1).astype(np.float32),
            "y": rng.normal(size=(rows, 4)).round(1),
            "n": rng.integers(-3, 4, rows),
            **others,
        }
        for rows in rng.integers(3, 9, count)
    ]


def formulas(x, y, n):
    ops, rows = ak.ops, ak.ops.arange(n.shape[0])
    at = ak.random.integers(-3, 3)
    return [
        *(x * 0.1, 0.7 - x, x / 3, x < 0.3, x <= 0.1, x == 0.2, x + y, x * n[:, None], n / 2, -n, abs(y)),
        *(ops.minimum(x, y), ops.maximum(n, 1), ops.floor(y), ops.ceil(x), ops.sqrt(x), y / n[:, None]),
        *((n > 0) & (rows > 1), (n > 0) | (rows != 1), (n > 0) ^ (rows > 1), ~(n > 0), (n > 0) + (n < 2)),
        *(ops.where(x > 0, x, 0.1), ops.where((n > 0)[:, None], y, x), y.astype("int64"), n.astype("bool")),
        *(
            x[:, None] - y[None],
            x[::-1],
            y[1:, ::-2],
            y[at],
            y[:, at],
            y[at:],
            y[:at, 1],
            y[5:2],
            y[..., None],
        ),
        *(y[n > 0], x[n.astype("int64") * 0 - 1, 1:3], rows[ak.random.permutation(n)], n[None][:, -2::-1]),
        *((x > 0).any(axis=0), (x > -1).all(axis=1), y.min(axis=0), x.max(axis=-1), y.argmax(axis=0)),
        *((x[:, None] > y[None]).sum(axis=(0, 2)), (x[:, None] > y[None]).sum(axis=1), rows + n.argmax()),
        *(ops.concatenate([x, y]), ops.concatenate([x, y[:, :1]], axis=1), ops.stack([n, rows], axis=1)),
        *(ops.stack([x, y], axis=-1), ops.stack([at, 0.5, y.max()]), ak.random.normal(shape=(2, n.shape[0]))),
        ak.random.uniform(shape=3, per="batch"),
    ]


def computing(function):
    @ak.augmentation
    def compute(sample):
        results = function(*(sample[key] for key in "xyn"))
        return {f"result {place}": ak.ops.declare(one, ak.Value()) for place, one in enumerate(results)}

    return [compute()]


VALUES = {key: ak.Value() for key in "xyn"}


def test_small_arrays_need_no_python(compare):
    assert compare(computing(formulas), with_arrays(), VALUES) == set()


@pytest.mark.parametrize(
    ("step", "left"),
    [(A.motion_blur, {"reduce"}), (A.defocus, {"reduce"}), (A.emboss, set()), (A.sharpen, set())],
)
def test_python_only_sums_a_filters_weights(compare, step, left):
    images = np.random.default_rng(0).integers(0, 256, (6, 24, 30, 3), np.uint8)
    assert compare([step()], [{"image": image} for image in images]) == left


def test_python_takes_over_where_float64_is_inexact_or_an_array_is_large(compare):
    def formulas(x, y, n):
        return [n + 1, n[::-1], ak.ops.arange(n.shape[0] * 20_000)[-3:], (y / 0).astype("int64")]

    samples = with_arrays()
    samples[-1]["n"] += 2**60
    assert compare(computing(formulas), samples, VALUES) >= {"add", "index", "arange", "cast"}


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        (lambda x, y, n: [y[n.shape[0]]], "index failed"),
        (lambda x, y, n: [y[(n > 0)[1:]]], "index failed"),
        (lambda x, y, n: [y[1:] + y], "add failed"),
        (lambda x, y, n: [y[n > 9].max(axis=0)], "reduce failed"),
    ],
)
def test_errors_are_still_told(formula, message):
    with pytest.raises(ak.DataError, match=message):
        ak.Pipeline(computing(formula), fields=VALUES, verify=False)(with_arrays()[0])


def objects(dtype="uint8"):
    """Some have no objects, an empty mask, or a mask that touches the frame's edge."""
    samples = [dict(one) for one in ak.sources.shapes(12, size=(70, 90), annotations=("boxes", "masks"))]
    for sample in samples:
        del sample["label"]
        sample["masks"] = (sample["masks"] * 255).astype(dtype)
    samples[1]["masks"][0] = samples[7]["masks"][0] = 0
    samples[2]["masks"][0, :, -2:] = samples[8]["masks"][0, :2] = 1
    for sample in samples[3::6]:
        sample |= {key: sample[key][:0] for key in ("boxes", "labels", "masks")}
    return samples


@pytest.mark.parametrize(
    ("steps", "dtype"),
    [
        ([A.iou_crop(), A.horizontal_flip(), A.convert_boxes(format="cxcywh", normalized=True)], "uint8"),
        ([A.mosaic(size=64), A.affine_crop(size=64, degrees=20)], "uint8"),
        ([A.large_scale_jitter(size=80), A.copy_paste(min_mask_area=30, p=0.7)], "uint8"),
        ([A.large_scale_jitter(size=80), A.copy_paste(min_mask_area=30), A.rotate(degrees=30)], "bool"),
        ([A.pad(padding=20, padding_mode="edge"), A.random_crop(size=60), A.transpose()], "uint8"),
        ([A.pad(padding=20, padding_mode="reflect"), A.perspective(), A.random_crop(size=60)], "uint8"),
        ([A.rotate(degrees=15), A.filter_objects(), A.resize(size=(50, 50))], "uint8"),
    ],
)
def test_objects_need_no_python(compare, steps, dtype):
    assert compare(steps, objects(dtype)) == set()


@pytest.mark.parametrize("dtype", ["uint8", "int32"])
@pytest.mark.parametrize(
    ("moves", "side"),
    [
        ([A.affine(scale=(0.7, 0.7), degrees=(1, 1))], 60),
        ([A.resize(size=(48, 48)), A.center_crop(size=32)], 30),
    ],
    ids=["turned", "cut"],
)
def test_masks_go_on_as_they_were_when_their_boxes_were_fitted(moves, side, dtype):
    """A pole of one pixel may be lost in the first move, and must not come back outside its box."""
    steps, samples = [*moves, A.filter_objects(), A.resize(size=(side, side))], []
    for column in range(26, 38):
        masks = np.zeros((1, 64, 64), dtype)
        masks[0, 8:20, 20:44] = masks[0, 20:56, column] = 1
        samples.append({"image": np.zeros((64, 64), np.uint8), "boxes": tight_corners(masks), "masks": masks})
    batch = ak.Pipeline(steps, seed=0).batch(samples)
    assert np.ptp(batch["boxes"][:, 0, 3]) > 10
    np.testing.assert_allclose(batch["boxes"][:, 0], tight_corners(batch["masks"][:, 0]), atol=1)


def test_python_reads_masks_that_are_only_patches(compare):
    @ak.augmentation
    def measure(sample):
        return {**sample, "share": ak.ops.declare(sample["masks"].mean(axis=(1, 2)), ak.PerObject())}

    assert compare([A.random_crop(size=60), A.copy_paste(), measure()], objects()) == {"reduce"}


def specks(count=120):
    """Masks of a few stray pixels, which a reduction may miss and a wrong column would show."""
    rng, samples = np.random.default_rng(0), []
    for height, width in rng.integers(32, 120, (count, 2)):
        corners = np.sort(rng.uniform(0, 1, (6, 2, 2)), axis=1).reshape(6, 4) * (width, height, width, height)
        masks = rng.random((6, height, width)) < rng.choice([0, 0.001, 0.01, 0.3], (6, 1, 1))
        image = np.zeros((height, width), np.uint8)
        samples.append({"image": image, "boxes": corners, "masks": masks.astype(np.uint8)})
    return samples


FLIPS = [A.horizontal_flip(), A.vertical_flip()]
SCALE, CUT = A.random_scale(scale_limit=(-0.7, 2)), A.random_crop(size=48, pad_if_needed=True)


@pytest.mark.parametrize(
    "steps",
    [
        [*FLIPS, SCALE, CUT],
        [A.pad(padding=9), CUT, *FLIPS, A.resize(size=(24, 96))],
        [A.random_resized_crop(size=40), A.pad(padding=5), *FLIPS, A.random_crop(size=33)],
    ],
)
def test_cut_boxes_are_fitted_without_making_their_masks(compare, monkeypatch, steps):
    monkeypatch.delattr(serving, "render_patches")
    assert compare(steps, specks()) == set()


@pytest.mark.parametrize(
    "steps", [[SCALE, SCALE, CUT], [A.pad(padding=9, padding_mode="edge"), CUT], [A.transpose(), CUT]]
)
def test_boxes_are_fitted_to_masks_that_must_be_made(compare, steps):
    assert compare(steps, specks(20)) == set()


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_python_reads_a_picture_that_was_stored_for_a_kernel(monkeypatch, dtype):
    def step(image):
        patch = ak.ops.resize(image, size=(9, 14))
        return ak.ops.paste(image, patch, top=1, left=2), patch[::2]

    rng = np.random.default_rng(0)
    images = [rng.integers(0, 2, (20, 30, 3)).astype(dtype) for _ in range(3)]
    expected = ak.Pipeline([step], mode="eager").batch(images, indices=range(3))
    monkeypatch.delattr(serving, "store_pixels")
    for ours, theirs in zip(
        ak.Pipeline([step], verify=False).batch(images, indices=range(3)), expected, strict=True
    ):
        np.testing.assert_array_equal(ours, theirs, strict=True)
