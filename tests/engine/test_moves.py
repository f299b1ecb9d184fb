"""Random chains of moves, fused, against the same moves made one by one."""

import io
from functools import partial

import cv2
import numpy as np
import pytest
from PIL import Image

import augkit as ak

BORDERS = ["constant", "constant", "edge", "reflect", "symmetric"]
INTERPOLATIONS = ["nearest", "bilinear", "bilinear", "bilinear", "bicubic", "lanczos", "area"]
SIZE = (45, 62)
SEEDS = 40


def whole_pixel_move(rng, height, width):
    """An op, and what NumPy does for it: `reference(array, is_image)`."""
    kind = rng.choice(["flip", "transpose", "crop", "pad", "pad", "invert"])
    if kind == "flip":
        axis = int(rng.integers(2))
        return partial(ak.ops.flip, horizontal=axis == 1, vertical=axis == 0), lambda x, _: np.flip(x, axis)
    if kind == "transpose":
        return ak.ops.transpose, lambda x, _: x.swapaxes(0, 1)
    if kind == "invert":
        return partial(ak.ops.scale_colors, scale=-1, shift=1), lambda x, is_image: 255 - x if is_image else x
    if kind == "crop":
        rows, columns = (int(rng.integers((side + 1) // 2, side + 1)) for side in (height, width))
        y, x = int(rng.integers(height - rows + 1)), int(rng.integers(width - columns + 1))
        return partial(ak.ops.crop, top=y, left=x, size=(rows, columns)), lambda a, _: a[y:, x:][
            :rows, :columns
        ]
    top, bottom, left, right = (rng.integers(30, size=4) * rng.integers(2, size=4)).tolist()
    fill, border = int(rng.choice([0, 200])), str(rng.choice(BORDERS))

    def reference(x, is_image):
        options = {"constant_values": fill * is_image} if border == "constant" else {}
        return np.pad(x, [(top, bottom), (left, right), (0, 0)][: x.ndim], border, **options)

    return partial(
        ak.ops.pad, top=top, bottom=bottom, left=left, right=right, fill=fill, border=border
    ), reference


def resampling_move(rng, height, width, interpolation):
    size = [max(8, int(side * rng.uniform(0.5, 1.6))) for side in (height, width)]
    if rng.random() < 0.4:
        return partial(ak.ops.resize, size=size, interpolation=interpolation)
    centre, angle = (width / 2, height / 2), rng.choice([0, 90, rng.uniform(-180, 180), rng.uniform(-20, 20)])
    matrix = np.vstack([cv2.getRotationMatrix2D(centre, angle, rng.uniform(0.6, 1.5)), [0, 0, 1]])
    matrix[:2, 2] += rng.uniform(-5, 5, 2)
    matrix[2, :2] = rng.uniform(-0.15, 0.15, 2) / (width, height) * (rng.random() < 0.25)
    options = {"fill": int(rng.choice([0, 200])), "border": str(rng.choice(BORDERS))}
    return partial(ak.ops.warp, matrix=matrix, size=size, interpolation=interpolation, **options)


def mixed_chain(rng, image):
    """The steps, and their result when each is applied outside a pipeline."""
    steps, interpolation = [], str(rng.choice(INTERPOLATIONS))
    for _ in range(rng.integers(2, 6)):
        size = image.shape[:2]
        steps.append(
            whole_pixel_move(rng, *size)[0]
            if rng.random() < 0.5
            else resampling_move(rng, *size, interpolation)
        )
        image = steps[-1](image)
    return steps, image


def smooth_image(rng):
    return cv2.resize(rng.integers(40, 216, (4, 5, 3), np.uint8), SIZE[::-1], interpolation=cv2.INTER_CUBIC)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_whole_pixel_moves_are_exact(seed):
    rng = np.random.default_rng(seed)
    sample = {"image": rng.integers(0, 256, (*SIZE, 3), np.uint8), "mask": rng.integers(1, 999, SIZE)}
    image, mask, steps = sample["image"], sample["mask"], []
    for _ in range(rng.integers(2, 9)):
        step, reference = whole_pixel_move(rng, *mask.shape)
        image, mask, steps = reference(image, True), reference(mask, False), [*steps, step]
    out = ak.Pipeline(steps)(sample)
    np.testing.assert_array_equal(out["image"], image)
    np.testing.assert_array_equal(out["mask"], mask)


@pytest.mark.parametrize("seed", range(SEEDS))
def test_fused_resampling_shows_the_same_picture(seed):
    """Edges may be sharper or lie a pixel or two apart, so each value must only occur nearby in the other."""
    rng = np.random.default_rng(seed)
    image = smooth_image(rng)
    steps, expected = mixed_chain(rng, image)
    fused, nearby = ak.Pipeline(steps)(image), np.ones((7, 7), np.uint8)
    assert fused.shape == expected.shape
    beyond = np.maximum(
        cv2.subtract(fused, cv2.dilate(expected, nearby)), cv2.subtract(cv2.erode(expected, nearby), fused)
    )
    assert (beyond > 12).mean() < 0.02
    assert abs(fused.astype(int) - expected).mean() < 6


@pytest.mark.parametrize("seed", range(SEEDS))
def test_decoding_only_what_a_chain_reads_changes_nothing(seed):
    rng, file = np.random.default_rng(seed), io.BytesIO()
    Image.fromarray(rng.integers(0, 256, (130, 170, 3), np.uint8)).save(file, "JPEG")
    decoded = np.asarray(Image.open(file))
    pipeline = ak.Pipeline(mixed_chain(rng, decoded)[0])
    np.testing.assert_array_equal(pipeline(file.getvalue()), pipeline(decoded))
