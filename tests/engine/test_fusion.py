"""How many passes a chain takes, and that fusing it leaves the picture as it is step by step."""

import numpy as np
import pytest
from PIL import Image

import augkit as ak
from augkit import augmentations as A
from augkit import ops
from augkit.backends import cpu
from augkit.plan.kernels import KERNELS
from augkit.plan.tables import Sampler


def smooth(height=96, width=128):
    coarse = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
    return np.array(Image.fromarray(coarse).resize((width, height), Image.BICUBIC))


@pytest.fixture
def passes(monkeypatch):
    """The samplers of the passes that are run."""
    seen, run = [], cpu.run

    def spy(plan, first, stop):
        seen.extend(
            repr(KERNELS[kind]) if kind in KERNELS else Sampler(kind).name for kind in plan.passes["sampler"]
        )
        run(plan, first, stop)

    monkeypatch.setattr(cpu, "run", spy)
    return seen


def turn(degrees):
    return A.rotate(degrees=(degrees, degrees))


CHAINS = {
    "crop, resize, flip and colour": (
        [A.random_resized_crop(size=32), A.horizontal_flip(p=1), A.brightness(), A.normalize(), A.erasing()],
        ["RESIZE"],
    ),
    "across branches": (
        [A.one_of(steps=[A.horizontal_flip(p=1), A.vertical_flip(p=1)]), A.resize(size=(40, 50)), A.pad()],
        ["RESIZE"],
    ),
    "whole pixels only": ([A.pad(padding=4), A.random_crop(size=64), A.horizontal_flip(p=1)], ["MOVE"]),
    "two turns": ([turn(10), turn(-25)], ["WARP"]),
    "an enlargement and a turn": ([A.resize(size=(192, 256)), turn(10)], ["WARP"]),
    "a turn that shrinks is filtered first": ([turn(10), A.resize(size=(24, 32))], ["RESIZE", "WARP"]),
    "lost detail stays lost": ([A.resize(size=(8, 8)), A.resize(size=(64, 64))], ["RESIZE", "RESIZE"]),
    "a crop goes before colour": ([A.brightness(), A.center_crop(size=32)], ["NEAREST"]),
    "two fills": ([A.pad(padding=2, fill=9), A.pad(padding=2, fill=200)], ["MOVE", "MOVE"]),
}


@pytest.mark.parametrize("name", CHAINS)
def test_passes(name, passes):
    steps, expected = CHAINS[name]
    ak.Pipeline(steps, seed=0)(smooth(), index=0)
    assert passes == expected


def random_op(rng):
    """Sizes are shares of the present ones, so that any op can follow any other."""
    share, other, fill = rng.uniform(0.6, 1.5), rng.uniform(0.6, 1.0), int(rng.choice([0, 0, 90]))
    border = str(rng.choice(["constant", "constant", "edge", "reflect", "symmetric"]))
    angle = float(rng.uniform(-40, 40))

    def scaled(x, factor):
        return [ops.round(side * factor) for side in ops.size(x)]

    choices = [
        lambda x: ops.flip(x, horizontal=True),
        lambda x: ops.flip(x, vertical=True),
        ops.transpose,
        lambda x: ops.resize(x, size=scaled(x, share)),
        lambda x: ops.crop(x, top=1, left=2, size=scaled(x, other * 0.9)),
        lambda x: ops.pad(x, top=5, right=7, left=1, fill=fill, border=border),
        lambda x: A.rotate(x, degrees=(angle, angle), fill=fill, border=border),
        lambda x: ops.scale_colors(x, scale=share),
        lambda x: ops.adjust_contrast(x, factor=other),
        lambda x: ops.gaussian_blur(x, sigma=1.0),
        lambda x: ops.erase(x, top=3, left=4, size=(9, 6), fill=50),
    ]
    return choices[rng.integers(len(choices))]


@pytest.mark.parametrize("seed", range(150))
def test_random_chains_look_as_they_do_step_by_step(seed):
    rng = np.random.default_rng(seed)
    steps = [random_op(rng) for _ in range(rng.integers(2, 6))]
    fused, stepwise = (
        ak.Pipeline(steps, seed=0, mode=mode)(smooth(), index=0) for mode in ("graph", "eager")
    )
    difference = np.abs(fused.astype(int) - stepwise)
    # Edges of fills are sharper when they are resampled only once, and nothing else may differ by much.
    assert difference.mean() < 1.5
    assert (difference > 12).mean() < 0.03


def test_cropped_pixels_do_not_leak_into_a_resize():
    image = np.full((40, 40), 255, np.uint8)
    image[10:30, 10:30] = 0
    for size in (7, 20, 90):
        for interpolation in ("bilinear", "bicubic", "lanczos", "area"):
            steps = [A.center_crop(size=20), A.resize(size=(size, size), interpolation=interpolation)]
            assert not ak.Pipeline([*steps, turn(20)])(image).any()


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic", "lanczos", "area"])
def test_a_resize_weighs_padding_wherever_its_filter_reaches_the_picture(interpolation):
    """Further off, it only writes the fill. A crop may leave nothing else."""
    rng = np.random.default_rng(0)
    for _ in range(25):
        image = rng.integers(0, 256, (*rng.integers(1, 50, 2), 3), np.uint8)
        sides = dict(zip(("top", "bottom", "left", "right"), rng.integers(0, 90, 4).tolist(), strict=True))
        padded = ops.pad(image, **sides, fill=(200, 30, 90))
        size, flips = rng.integers(8, 150, 2).tolist(), (rng.random(2) < 0.5).tolist()

        def finish(x, size=size, flips=flips):
            x = ops.resize(x, size=size, interpolation=interpolation)
            return ops.crop(ops.flip(x, horizontal=flips[0], vertical=flips[1]), top=1, left=2, size=(7, 6))

        def whole(x, size=size):
            return ops.resize(x, size=size, interpolation=interpolation)

        for last in (finish, whole):
            fused = ak.Pipeline([lambda x, sides=sides: ops.pad(x, **sides, fill=(200, 30, 90)), last])(image)
            assert np.abs(fused.astype(int) - ak.Pipeline([last])(padded)).max() <= 1


def test_a_flip_does_not_change_which_pixel_is_nearest():
    mask = np.arange(16, dtype=np.int32).reshape(4, 4)
    pipeline = ak.Pipeline([A.horizontal_flip(p=1), A.resize(size=(2, 2))], fields=[ak.Mask()])
    assert np.array_equal(pipeline([mask])[0], mask[:, ::-1][1::2, 1::2])


def test_a_long_chain_outgrows_the_first_tables():
    steps = [lambda x, i=i: ops.pad(x, left=1, fill=i) for i in range(100)]
    row = ak.Pipeline(steps).batch([np.full((1, 1), 255, np.uint8)] * 70)[-1, 0]
    assert row.tolist() == [*range(99, -1, -1), 255]


@pytest.mark.parametrize(
    "steps", [[A.random_resized_crop(size=24), turn(20)], [A.random_crop(size=40), A.contrast()]]
)
def test_an_encoded_image_gives_what_its_pixels_give(steps, tmp_path):
    Image.fromarray(smooth(200, 300)).save(path := tmp_path / "photo.jpg")
    pipeline, indices = ak.Pipeline(steps, seed=0), range(12)
    expected = pipeline.batch([np.array(Image.open(path))] * 12, indices=indices)
    assert np.array_equal(
        pipeline.batch([path, path.read_bytes(), Image.open(path)] * 4, indices=indices), expected
    )


@pytest.mark.parametrize(("size", "changes"), [(20, True), (45, True), (100, True), (200, False)])
def test_a_draft_is_close_to_a_full_decode_and_in_the_same_place(size, changes, tmp_path):
    Image.fromarray(smooth(403, 517)).save(path := tmp_path / "photo.jpg", quality=95)
    steps = [A.center_crop(size=(301, 333)), A.horizontal_flip(p=1), A.resize(size=(size, size)), A.pad()]
    exact, draft = (ak.Pipeline(steps, fields=[ak.Image(draft=flag)])(path) for flag in (False, True))
    difference = np.abs(exact.astype(int) - draft)
    assert difference.any() == changes
    assert difference.mean() < 0.25 * np.abs(exact.astype(int) - np.roll(exact, 1, 1)).mean()
