"""The geometric samplers against NumPy and Pillow. Sources hold only what is needed, between guard zones."""

import numpy as np
import pytest
from PIL import Image

from augkit.backends.cpu import table, task
from augkit.plan.tables import Border, Interpolation, Sampler, Slot
from augkit.reference import sampling
from tests.backends import plans
from tests.backends.plans import Builder

NUDGE = np.array([[0, 0, 1e-6], [0, 0, 1e-6], [0, 0, 0]])
ALIGNED = {
    "shift": [[1, 0, -5], [0, 1, 3], [0, 0, 1]],
    "flip": [[-1, 0, 80], [0, -1, 30], [0, 0, 1]],
    "transpose": [[0, 1, -2], [-1, 0, 45], [0, 0, 1]],
    "enlarge": [[0.4, 0, -3], [0, 0.3, 2], [0, 0, 1]],
    "shrink": [[-1.7, 0, 90], [0, 2.5, -9], [0, 0, 1]],
}
ROTATION = np.array([[0.27, 0.31, -12], [-0.13, 0.87, 19], [0, 0, 1]])
PERSPECTIVE = np.array([[0.4, 0.1, -4], [0.05, 1.1, -6], [0.002, -0.003, 1]])
SOURCE, TARGET = (37, 75), (70, 290)  # more than one block, tile and chunk


def run(sampler, image, size, dtype=None, needed=None, **fields):
    builder = Builder()
    source = builder.source(image, needed)
    target = builder.output((*size, image.shape[2]), dtype or image.dtype)
    if "operand" in fields:
        fields["operand"] = builder.source(fields["operand"])
    builder.add(sampler, source, target, **fields)
    builder.run()
    return builder.arrays[target]


@pytest.mark.parametrize("border", Border)
@pytest.mark.parametrize(("dtype", "channels"), [("uint8", 1), ("uint8", 3), ("float32", 3), ("int64", 3)])
def test_move(dtype, channels, border):
    image = plans.picture(np.random.default_rng(0), (*SOURCE, channels), dtype)
    for matrix in [*ALIGNED.values(), ROTATION, PERSPECTIVE]:
        matrix = matrix + NUDGE
        expected = sampling.sample(image, *sampling.project(matrix, *TARGET), Interpolation.NEAREST, border)
        np.testing.assert_array_equal(
            run(Sampler.MOVE, image, TARGET, matrix=matrix, border=border), expected
        )


@pytest.mark.parametrize(("sampler", "dtype"), [(Sampler.MOVE, "uint8"), (Sampler.NEAREST, "float32")])
def test_nearest_has_hard_edges(sampler, dtype):
    image = plans.picture(np.random.default_rng(1), (*SOURCE, 3), "uint8")
    for matrix in [*ALIGNED.values(), ROTATION]:
        matrix = matrix + NUDGE
        edges = [*plans.frame_edges(matrix, *SOURCE), (1, 1, -9)]  # the last passes through centres
        picked = sampling.sample(
            image, *sampling.project(matrix, *TARGET), Interpolation.NEAREST, Border.EDGE
        )
        expected = np.where(sampling.cover(edges, *TARGET, hard=True), picked, [1, 2, 3])
        result = run(sampler, image, TARGET, dtype, matrix=matrix, edges=edges, fill=[1, 2, 3])
        np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
@pytest.mark.parametrize("shift", [(0, 0), (3, -4), (-4, 2), (-31, 31), (0, 40)])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_shift_within_the_same_size_shows_the_fill_and_nothing_of_other_rows(dtype, shift, sign):
    image = plans.picture(np.random.default_rng(1), (32, 32, 3), dtype)
    matrix = np.array([[sign, 0, shift[0] + 32 * (sign < 0)], [0, 1, shift[1]], [0, 0, 1]])
    edges = plans.frame_edges(matrix, 32, 32)
    picked = sampling.sample(image, *sampling.project(matrix, 32, 32), Interpolation.NEAREST, Border.EDGE)
    expected = np.where(sampling.cover(edges, 32, 32, hard=True), picked, [1, 2, 3])
    result = run(Sampler.NEAREST, image, (32, 32), "float32", matrix=matrix, edges=edges, fill=[1, 2, 3])
    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("scale", [0.3, 0.99, 1.9, 2.2, -0.7, -2.05])
def test_scaled_masks_keep_every_speck(scale):
    rng = np.random.default_rng(2)
    mask = np.zeros((200, 200, 1), np.uint8)
    mask[50:150, 40:170] = 7
    mask[np.arange(200), rng.permutation(200)] = rng.integers(0, 3, (200, 1))
    matrix = np.array([[scale, 0, 200 * (scale < 0)], [0, 0.7, 0], [0, 0, 1]]) + NUDGE
    size = (285, int(200 / abs(scale)))
    expected = sampling.sample(mask, *sampling.project(matrix, *size), Interpolation.NEAREST, Border.EDGE)
    np.testing.assert_array_equal(run(Sampler.MOVE, mask, size, matrix=matrix), expected)


@pytest.mark.parametrize("masked", [False, True])
def test_pasting_into_part_of_a_scratch_buffer(masked):
    rng = np.random.default_rng(3)
    below, above = (plans.picture(rng, (40, 50, 3), "uint8") for _ in range(2))
    mask = (rng.random((40, 50, 1)) < (0.6 if masked else 1)).astype(np.uint8)
    builder = Builder()
    canvas = builder.scratch(below.shape, "uint8", Slot.SCRATCH_B, needed=(10, 5, 45, 35))
    builder.add(Sampler.MOVE, builder.source(below, needed=(10, 5, 45, 35)), canvas)
    through = {"operand": builder.source(mask)} if masked else {}
    flip = [[-1, 0, 50], [0, 1, 0], [0, 0, 1]]
    paste = {"matrix": flip, "pasted": 1, "region": (12, 8, 45, 30), "edges": [(-1, 0, 40)], **through}
    builder.add(Sampler.MOVE, builder.source(above), canvas, **paste)
    target = builder.output((30, 35, 3), "uint8")
    builder.add(Sampler.MOVE, canvas, target, matrix=[[1, 0, 10], [0, 1, 5], [0, 0, 1]])
    builder.run()
    expected = below.copy()
    expected[8:30, 12:40] = np.where(mask[:, ::-1], above[:, ::-1], below)[8:30, 12:40]
    np.testing.assert_array_equal(builder.arrays[target], expected[5:35, 10:45])


FILTERS = {
    Interpolation.BILINEAR: Image.Resampling.BILINEAR,
    Interpolation.BICUBIC: Image.Resampling.BICUBIC,
    Interpolation.LANCZOS: Image.Resampling.LANCZOS,
}


def resize(image, size, interpolation, dtype=None):
    y, x = np.divide(image.shape[:2], size)
    fields = {"matrix": np.diag([x, y, 1]), "stretch_x": max(x, 1), "stretch_y": max(y, 1)}
    return run(Sampler.RESIZE, image, size, dtype, interpolation=interpolation, **fields)


@pytest.mark.parametrize("interpolation", FILTERS)
@pytest.mark.parametrize("size", [(1, 1), (5, 9), (30, 52), (37, 75), (91, 200)])
def test_resize_has_pillows_weights(size, interpolation):
    image = plans.picture(np.random.default_rng(4), (*SOURCE, 3), "uint8")
    planes = [Image.fromarray(plane) for plane in image.astype(np.float32).transpose(2, 0, 1)]
    expected = np.dstack([plane.resize(size[::-1], FILTERS[interpolation]) for plane in planes])
    np.testing.assert_allclose(resize(image, size, interpolation, "float32"), expected, atol=2e-3)


def test_resized_photos_are_within_a_level_of_pillow(data):
    for path in sorted((data / "photos").rglob("*.jpg"))[:6]:
        photo = Image.open(path).convert("RGB")
        expected = np.asarray(photo.resize((224, 200), Image.Resampling.BILINEAR))
        result = resize(np.asarray(photo), (200, 224), Interpolation.BILINEAR)
        assert np.abs(result.astype(int) - expected).max() <= 1


@pytest.mark.parametrize(
    ("dtype", "channels", "interpolation"),
    [
        ("uint8", 1, Interpolation.BICUBIC),
        ("uint8", 2, Interpolation.BILINEAR),
        ("uint8", 3, Interpolation.AREA),
        ("uint8", 4, Interpolation.LANCZOS),
        ("float32", 1, Interpolation.BILINEAR),
        ("uint16", 4, Interpolation.BICUBIC),
        ("float16", 5, Interpolation.LANCZOS),
    ],
)
def test_resize_with_windows_flips_and_edges(dtype, channels, interpolation):
    image = plans.picture(np.random.default_rng(5), (50, 60, channels), dtype)
    for (left, top, right, bottom), x_scale, y_scale in [
        ((7, 4, 55, 41), -1.6, 0.6),
        ((9, 9, 10, 11), 0.3, 3),
    ]:
        matrix = [[x_scale, 0, 62 if x_scale < 0 else 1], [0, y_scale, -2], [0, 0, 1]]
        x, y = sampling.project(matrix, 83, 45)
        stretch = {"stretch_x": max(abs(x_scale), 1), "stretch_y": max(y_scale, 1)}
        expected = image[top:bottom, left:right]
        expected = sampling.resized_along(expected, 0, y[:, 0] - top, stretch["stretch_y"], interpolation)
        expected = sampling.resized_along(expected, 1, x[0] - left, stretch["stretch_x"], interpolation)
        edges, window = [(1, 0, -2.25), (0, 1, -5), (0, -1, 77.5)], (left, top, right, bottom)
        expected = 9 + (expected - 9) * sampling.cover(edges, 83, 45, hard=False)
        fields = {"matrix": matrix, "window": window, "interpolation": interpolation}
        result = run(
            Sampler.RESIZE, image, (83, 45), "float32", window, edges=edges, fill=9, **fields, **stretch
        )
        np.testing.assert_allclose(result, expected, atol=5e-3)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_resized_bytes_at_any_size_scale_and_direction(channels):
    """The sizes lie on both sides of a strip, a window and the most taps that go through them."""
    rng = np.random.default_rng(channels)
    for _ in range(150):
        source, target = (rng.integers(1, rng.choice([20, 70, 300], 2)) for _ in range(2))
        image = plans.picture(rng, (*source, channels), "uint8")
        interpolation = rng.choice([*FILTERS, Interpolation.AREA])
        y, x = scales = source / target * rng.choice([-1, 1], 2)
        stretches = np.maximum(abs(scales), 1) if rng.random() < 0.8 else np.ones(2)
        matrix = [[x, 0, source[1] * (x < 0)], [0, y, source[0] * (y < 0)], [0, 0, 1]]
        xs, ys = sampling.project(matrix, *target)
        expected = sampling.resized_along(image, 0, ys[:, 0], stretches[0], interpolation)
        expected = sampling.resized_along(expected, 1, xs[0], stretches[1], interpolation)
        fields = {"matrix": matrix, "stretch_y": stretches[0], "stretch_x": stretches[1]}
        result = run(Sampler.RESIZE, image, target, "float32", interpolation=interpolation, **fields)
        np.testing.assert_allclose(result, expected, atol=2e-3)
        rounded = run(Sampler.RESIZE, image, target, "uint8", interpolation=interpolation, **fields)
        np.testing.assert_allclose(rounded, expected.clip(0, 255), atol=0.53)


def test_resized_bytes_at_exactly_half_size():
    """Each side of the window ends with the last covered pixel, beyond it, or short of it."""
    rng = np.random.default_rng(7)
    for _ in range(60):
        target, (y, x) = rng.integers((4, 30), (70, 150)), rng.integers(2, 5, 2)
        image = plans.picture(rng, (*(2 * target + 7), 3), "uint8")
        margins = rng.choice([-1, 0, 1, 2], 4, p=[0.05, 0.45, 0.3, 0.2]) * [-1, -1, 1, 1]
        window = left, top, right, bottom = tuple(
            margins + np.array([x, y, x + 2 * target[1], y + 2 * target[0]])
        )
        matrix = [[2, 0, x], [0, 2, y], [0, 0, 1]]
        xs, ys = sampling.project(matrix, *target)
        expected = image[top:bottom, left:right]
        expected = sampling.resized_along(expected, 0, ys[:, 0] - top, 2, Interpolation.BILINEAR)
        expected = sampling.resized_along(expected, 1, xs[0] - left, 2, Interpolation.BILINEAR)
        fields = {"matrix": matrix, "window": window, "interpolation": Interpolation.BILINEAR}
        result = run(Sampler.RESIZE, image, target, "float32", window, stretch_x=2, stretch_y=2, **fields)
        np.testing.assert_allclose(result, expected, atol=1e-4)
    assert table.ADDRESSES[task.HALVE_RGB]


def test_resize_spreads_a_nan_only_to_the_pixels_that_read_it():
    depth = np.ones((20, 30, 1), np.float32)
    depth[9, 14] = np.nan
    expected = np.asarray(Image.fromarray(depth[..., 0]).resize((19, 13), Image.Resampling.BILINEAR))
    np.testing.assert_allclose(resize(depth, (13, 19), Interpolation.BILINEAR)[..., 0], expected, atol=1e-6)


@pytest.mark.parametrize(
    ("dtype", "channels", "interpolation"),
    [
        ("uint8", 3, Interpolation.BILINEAR),
        ("uint8", 3, Interpolation.BICUBIC),
        ("float32", 1, Interpolation.LANCZOS),
        ("uint16", 6, Interpolation.BILINEAR),
    ],
)
def test_warp(dtype, channels, interpolation):
    image = plans.picture(np.random.default_rng(6), (*SOURCE, channels), dtype)
    frame = plans.frame_edges(ROTATION, *SOURCE)
    for matrix, border, edges in [
        (ROTATION, Border.EDGE, frame),
        *((PERSPECTIVE, border, []) for border in Border),
    ]:
        expected = sampling.sample(image, *sampling.project(matrix, *TARGET), interpolation, border)
        expected = 30 + (expected - 30) * sampling.cover(edges, *TARGET, hard=False)
        fields = {"matrix": matrix, "border": border, "edges": edges, "interpolation": interpolation}
        np.testing.assert_allclose(
            run(Sampler.WARP, image, TARGET, "float32", fill=30, **fields), expected, atol=5e-3
        )


def test_warped_bytes_at_any_angle_scale_and_place():
    """Rows begin inside the source, beside it and far from it, and the widest have several chunks."""
    rng = np.random.default_rng(9)
    for _ in range(120):
        source, target = rng.integers(2, rng.choice([5, 90, 1500], 2)), rng.integers(1, (9, 700))
        image = rng.choice(np.uint8([0, 255, 254, 1, 100]), (*source, 3))
        matrix = np.eye(3)
        matrix[:2, :2] = rng.uniform(-1, 1, (2, 2)) * rng.choice([0.1, 1, 2, 2.5])
        matrix[:2, 2] = rng.random(2) * source[::-1] + rng.normal(size=2) * rng.choice([0, 20, 600, 1e7])
        expected = sampling.sample(
            image, *sampling.project(matrix, *target), Interpolation.BILINEAR, Border.EDGE
        )
        np.testing.assert_allclose(
            run(Sampler.WARP, image, target, matrix=matrix), expected, atol=0.5 + 1 / 16
        )
    assert table.ADDRESSES[task.WARP_BY_PAIRS]


@pytest.mark.parametrize("shift", [0, 3, 2**20 + 5])
def test_a_warp_by_whole_pixels_keeps_every_byte(shift):
    image = plans.picture(np.random.default_rng(0), (3, shift + 300, 3), "uint8")
    result = run(Sampler.WARP, image, (3, 300), matrix=[[1, 0, shift], [0, 1, 0], [0, 0, 1]])
    np.testing.assert_array_equal(result, image[:, shift:])


@pytest.mark.parametrize("constant", [0, 1])
@pytest.mark.parametrize("nodes", [(1, 1), (4, 6), (50, 90)])
@pytest.mark.parametrize(
    ("dtype", "result", "interpolation"),
    [
        ("uint8", "float32", Interpolation.BILINEAR),
        ("uint8", "float32", Interpolation.NEAREST),
        ("int64", "int64", Interpolation.NEAREST),
    ],
)
def test_displace(dtype, result, interpolation, nodes, constant):
    rng = np.random.default_rng(7)
    image, grid = (
        plans.picture(rng, (*SOURCE, 3), dtype),
        rng.normal(0, 4, (*nodes, 2)).astype(np.float32),
    )
    (height, width), (x, y) = SOURCE, np.broadcast_arrays(*sampling.centres(*SOURCE))
    at = x / width * (nodes[1] - 1) + 0.5, y / height * (nodes[0] - 1) + 0.5
    x, y = np.array([x, y]) + sampling.sample(grid, *at, Interpolation.BILINEAR, Border.EDGE).transpose(
        2, 0, 1
    )
    expected = sampling.sample(image, x, y, interpolation, Border.EDGE if constant else Border.REFLECT)
    if constant:
        distances = np.array([x, width - x, y, height - y])[..., None]
        cover = distances >= 0 if interpolation == Interpolation.NEAREST else (distances + 0.5).clip(0, 1)
        expected = 77 + (expected - 77.0) * cover.prod(axis=0)
    fields = {
        "operand": grid,
        "fades": constant,
        "interpolation": interpolation,
        "border": Border.REFLECT,
    }
    np.testing.assert_allclose(
        run(Sampler.DISPLACE, image, SOURCE, result, fill=77, **fields), expected, atol=5e-3
    )


@pytest.mark.parametrize("sampler", [Sampler.MOVE, Sampler.RESIZE, Sampler.WARP])
@pytest.mark.parametrize("wild", [np.nan, np.inf, -1e300, 1e18, 0])
def test_wild_matrices_read_only_what_is_needed(sampler, wild):
    image = np.full((30, 30, 3), 100, np.uint8)
    for entry, border in np.ndindex(9, len(Border)):
        matrix = np.eye(3)
        matrix.flat[entry] = wild
        fields = {"matrix": matrix, "border": border, "stretch_x": wild if border == Border.EDGE else 1}
        edges = [matrix[0], matrix[1]]
        assert (
            run(sampler, image, (9, 40), needed=(5, 6, 20, 21), edges=edges, fill=100, **fields) == 100
        ).all()


def test_any_edges_leave_what_they_cover():
    """Slanted ones may miss the picture, or leave nothing of some rows or of all."""
    rng, image = np.random.default_rng(8), np.full((21, 34, 3), 200, np.uint8)
    for _ in range(200):
        angles = rng.choice([*rng.uniform(0, 2 * np.pi, 6), 0, 1e-9], rng.integers(1, 5))
        edges = [
            (np.cos(t), np.sin(t), rng.uniform(-15, 30) - 17 * np.cos(t) - 10 * np.sin(t)) for t in angles
        ]
        for sampler, interpolation in [
            (Sampler.NEAREST, Interpolation.NEAREST),
            (Sampler.WARP, Interpolation.BILINEAR),
        ]:
            expected = 10 + 190 * sampling.cover(edges, 21, 34, hard=sampler == Sampler.NEAREST)
            result = run(
                sampler, image, (21, 34), "float32", edges=edges, fill=10, interpolation=interpolation
            )
            np.testing.assert_allclose(result, expected.repeat(3, 2), atol=1e-3)
