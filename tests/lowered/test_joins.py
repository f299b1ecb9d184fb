"""Moves in a row, which the exports must join exactly where the CPU backend does."""

import random
from functools import cache, partial

import numpy as np
import pytest

import augkit as ak
from augkit import ops
from tests.lowered.comparison import assert_alike, onnx_function

pytestmark = pytest.mark.filterwarnings("ignore:a mirrored border")


def noisy(number, keys=("mask", "boxes")):
    """In noise, a pixel that comes from anywhere else shows."""
    rng = np.random.default_rng(number)
    height, width = rng.integers(24, 90, 2)
    values = {
        "mask": rng.integers(0, 200, (height, width), np.uint8),
        "boxes": np.float32([[2, 3, 12, 14], [8, 6, width - 2, height - 1]]),
        "masks": rng.integers(0, 2, (2, height, width), np.uint8),
    }
    image = rng.integers(0, 256, (height, width, 3), np.uint8)
    return {"image": image, "label": number} | {key: values[key] for key in keys}


def number_of(sample, salt):
    """From 0 to 1. It stands in for a draw, of which ONNX takes none."""
    return (sample["label"] * 7919 + salt) * (salt + 31) % 101 / 100


def resize(sample, u, **options):
    height, width = ops.size(sample)
    return ops.resize(sample, size=(height * (0.6 + u) + 1, width * (0.7 + u * u) + 1), **options)


def rotate(sample, u, zoom=1.0, lean=0.0, **options):
    cos, sin = ops.cos(u - 0.4) * zoom, ops.sin(u - 0.4) * zoom
    return ops.warp(sample, matrix=[[cos, -sin, 3], [sin, cos, -2], [lean, 0, 1]], **options)


def shift(sample, u, **options):
    """By whole pixels, or by halves."""
    return ops.warp(sample, matrix=[[1, 0, ops.floor(u * 9) / 2 - 2], [0, 1, 1]], **options)


def crop(sample, u):
    height, width = ops.size(sample)
    return ops.crop(
        sample, top=ops.floor(u * height / 5), left=width // 7, size=(height * 0.75, width * 0.75)
    )


def pad(sample, u, **options):
    return ops.pad(sample, top=u * 6, right=3, **options)


def flip(sample, u):
    return ops.flip(sample, horizontal=True)


def transpose(sample, u):
    return ops.transpose(sample)


def darken(sample, u):
    return ops.scale_colors(sample, scale=0.9 - u / 4)


def measure(sample, u):
    """The engine stores what Python reads, and joins nothing across that."""
    return sample | {"label": sample["label"] + (sample["image"].max() > 9) + (sample["mask"].max() > 9)}


def to_floats(sample, u):
    return sample | {"image": sample["image"].astype("float32")}


def in_turn(*moves):
    def step(sample):
        for place, move in enumerate(moves):
            sample = move(sample, number_of(sample, place))
        return sample

    return step


def maybe(move):
    return lambda sample, u: ak.cond(number_of(sample, 50) < 0.5, move, lambda same, u: same, sample, u)


def random_program(seed, length):
    """A row of branches, with rows of moves and further branches in their arms."""
    rng = random.Random(seed)
    usual = rng.choice(["bilinear", "bilinear", "bilinear", "nearest", "area"])

    def move():
        filters = {"interpolation": rng.choice([usual] * 5 + ["bilinear"]), "antialias": rng.random() < 0.8}
        outside = rng.choice([{}, {}, {}, {"fill": 90}, {"border": "reflect"}, {"border": "edge"}])
        warp = rng.choice([{}, {"zoom": 0.6}, {"zoom": 1.4}, {"zoom": 0.8, "lean": 0.002}])
        moves = [partial(resize, **filters), partial(rotate, **warp, **filters, **outside)] * 2
        moves += [
            partial(shift, **filters, **outside),
            partial(pad, **outside),
            crop,
            flip,
            transpose,
            darken,
        ]
        return rng.choice(moves)

    def branch(depth):
        salt, kind = (
            rng.randrange(1000),
            rng.choice(["plain", "if", "if", "switch"] if depth < 2 else ["plain"]),
        )
        if kind == "plain":
            one = move()
            return lambda sample: one(sample, number_of(sample, salt))
        arms = [lambda sample: sample, *(branch(depth + 1) for _ in range(1 if kind == "if" else 2))]
        return lambda sample: ak.switch(ops.floor(number_of(sample, salt) * 100) % len(arms), arms, sample)

    return [branch(0) for _ in range(length)]


ROWS = {
    "resize twice": [resize, crop, flip, resize],
    "resize and warp": [resize, maybe(darken), rotate],
    "pad and warp": [maybe(pad), partial(rotate, zoom=0.7), crop],
    "two fills": [rotate, maybe(partial(pad, fill=90)), rotate],
    "a shift between": [resize, shift, partial(rotate, antialias=False)],
    "a mirrored crop": [pad, crop, crop, partial(rotate, border="reflect"), pad, rotate],
    "a crop between pads": [pad, crop, crop, pad, partial(rotate, zoom=0.7)],
    "a read between": [resize, measure, resize],
    "a read in a branch": [resize, maybe(measure), resize],
    "a cast between": [resize, to_floats, resize],
    "more edges than fit": [rotate] * 6,
    "bicubic": [partial(resize, interpolation="bicubic"), flip, partial(resize, interpolation="bicubic")],
}


@pytest.mark.parametrize("name", ROWS)
@pytest.mark.sampled(4)
def test_moves_in_a_row(name, tmp_path):
    pipeline, samples = ak.Pipeline([in_turn(*ROWS[name])], verify=False), [*map(noisy, range(12))]
    assert_alike(pipeline, onnx_function(pipeline, samples[0], tmp_path / "row.onnx"), samples)


def test_tensorflows_own_resize_joins_too():
    pipeline = ak.Pipeline(
        [in_turn(resize, maybe(flip), crop, maybe(resize), maybe(pad), shift)], verify=False
    )
    samples = [noisy(number, ["mask"]) for number in range(16)]
    assert_alike(pipeline, pipeline.to_tf_function(samples[0]), samples)


@pytest.mark.slow
def test_objects_leave_between_moves(tmp_path):
    pipeline = ak.Pipeline([in_turn(resize, crop, crop, crop, rotate)], verify=False)
    samples = [noisy(number, ["boxes", "masks"]) for number in range(12)]
    assert {len(pipeline(sample)["masks"]) for sample in samples} >= {1, 2}
    assert_alike(pipeline, onnx_function(pipeline, samples[0], tmp_path / "objects.onnx"), samples)


def fit(sample, u):
    return ops.fit_boxes(sample)


@pytest.mark.parametrize("between", [fit, maybe(fit)], ids=["always", "in a branch"])
def test_a_fit_keeps_the_moves_of_masks_apart(between, tmp_path):
    pipeline = ak.Pipeline([in_turn(resize, crop, between, resize)], verify=False)
    samples = [noisy(number, ["boxes", "masks"]) for number in range(12)]
    assert_alike(pipeline, onnx_function(pipeline, samples[0], tmp_path / "fit.onnx"), samples)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.sampled(24)
def test_random_branching_moves_in_onnx(seed, tmp_path):
    pipeline, samples = ak.Pipeline(random_program(seed, 4), verify=False), [*map(noisy, range(24))]
    assert_alike(pipeline, onnx_function(pipeline, samples[0], tmp_path / "random.onnx"), samples)


@pytest.mark.parametrize("seed", range(20, 24))
@pytest.mark.slow
def test_random_branching_moves_in_tensorflow(seed):
    pipeline = ak.Pipeline(random_program(seed, 3), verify=False)
    samples = [noisy(number, ["mask"]) for number in range(24)]
    assert_alike(pipeline, pipeline.to_tf_function(samples[0]), samples)


@pytest.mark.slow
def test_the_graph_grows_in_step_with_the_branches(tmp_path):
    @cache
    def size(count):
        path = tmp_path / f"{count}.onnx"
        steps = in_turn(*[branching] * count)
        ak.Pipeline([steps], verify=False).to_onnx(path, example=noisy(0, []))
        return path.stat().st_size

    def branching(sample, u):
        return ak.cond(u < 0.5, resize, rotate, sample, u)

    assert size(7) - size(5) < 1.2 * (size(5) - size(3))
