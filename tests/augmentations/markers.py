"""A picture with painted objects and every kind of annotation, and a check that they still agree."""

import cv2
import numpy as np

import augkit as ak

HEIGHT, WIDTH = 96, 128
SHAPES = np.array([[30, 28, 36, 22, 20], [92, 32, 34, 26, -35], [62, 72, 44, 22, 0]], np.float32)
SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
MARKS = np.array([[0, -0.25], [-0.3, 0.1], [0.3, 0.1]])  # the top, the left and the right of each object
FIELDS = {
    "keypoints": ak.Keypoints(flip_pairs=[(1, 2)]),
    "origins": ak.Image(),
    "depth": ak.Raster(),  # its zeros are values, not holes
    "ids": ak.PerObject(),
    "mask": ak.Mask(fill=255),
}


def on_shape(shape, points):
    x, y, width, height, angle = np.float64(shape)
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    return points * (width, height) @ np.array([[cos, -sin], [sin, cos]]) + (x, y)


def filled(rings, size):
    """By OpenCV, which has pixel centres at whole numbers and takes fractions as fixed point."""
    canvas = np.zeros(size, np.uint8)
    for ring in rings:
        cv2.fillPoly(canvas, [np.rint((np.asarray(ring) - 0.5) * 256).astype(np.int32)], 1, shift=8)
    return canvas.astype(bool)


def inside(shape, size):
    y, x = np.mgrid[: size[0], : size[1]] + 0.5
    cos, sin = np.cos(np.radians(shape[4])), np.sin(np.radians(shape[4]))
    along, across = (x - shape[0]) * cos - (y - shape[1]) * sin, (x - shape[0]) * sin + (y - shape[1]) * cos
    return (abs(along) <= shape[2] / 2) & (abs(across) <= shape[3] / 2)


def scene():
    """Object i is painted in channel i. `origins` holds each pixel's own x and y, and a 1."""
    masks = np.stack([inside(shape, (HEIGHT, WIDTH)) for shape in SHAPES]).astype(np.uint8)
    rings = np.stack([on_shape(shape, SQUARE) for shape in SHAPES]).astype(np.float32)
    marks = np.stack([on_shape(shape, MARKS) for shape in SHAPES])
    y, x = np.mgrid[:HEIGHT, :WIDTH] + 0.5
    classes = (masks * np.array([1, 2, 3], np.uint8)[:, None, None]).sum(axis=0, dtype=np.uint8)
    return {
        "image": np.ascontiguousarray(masks.transpose(1, 2, 0)) * 255,
        "origins": np.dstack([x / WIDTH, y / HEIGHT, np.ones_like(x)]).astype(np.float32),
        "mask": classes,
        "depth": masks[0].astype(np.float32),
        "masks": masks,
        "boxes": np.hstack([rings.min(axis=1), rings.max(axis=1)]),
        "rotated_boxes": SHAPES.copy(),
        "polygons": [[ring] for ring in rings],
        "keypoints": np.dstack([marks, np.full((3, 3), 2)]).astype(np.float32),
        "ids": np.arange(3, dtype=np.int16),
        "num_objects": 3,
    }


def grown(region, pixels):
    return cv2.dilate(region.astype(np.uint8), np.ones((2 * pixels + 1,) * 2, np.uint8)).astype(bool)


def assert_same_region(region, paint, slack, name):
    """Paint runs from 0 to 1. Only within `slack` pixels of an outline may the two differ."""
    assert not ((paint > 0.9) & ~grown(region, slack)).any(), f"{name} misses some of its object"
    assert not (region & ~grown(paint > 0.02, slack)).any(), f"{name} covers more than its object"


def bounds(region):
    rows, columns = np.nonzero(region)
    return np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])


def read(image, point):
    """Bilinear, at continuous coordinates."""
    x, y = point[0] - 0.5, point[1] - 0.5
    left, top = int(x), int(y)
    return np.einsum(
        "i,j,ijc->c", [top + 1 - y, y - top], [left + 1 - x, x - left], image[top : top + 2, left : left + 2]
    )


def assert_in_step(out, *, slack=1, drift=0.1, keeps_rectangles=True):
    """Returns how many keypoints could be compared with the pixels under them."""
    size, count = out["image"].shape[:2], len(out["ids"])
    assert out["num_objects"] == count
    for name, value in scene().items():
        if name in ("masks", "boxes", "rotated_boxes", "polygons", "keypoints"):
            assert len(out[name]) == count
        if isinstance(value, np.ndarray):
            assert out[name].dtype == value.dtype
    assert set(np.unique(out["mask"])) <= {0, 1, 2, 3, 255}
    assert set(np.unique(out["masks"])) <= {0, 1}
    np.testing.assert_allclose(out["depth"], out["image"][..., 0] / 255, atol=0.02)
    for row, identity in enumerate(out["ids"]):
        paint, box = out["image"][..., identity] / 255, out["boxes"][row]
        outline = filled(out["polygons"][row], size)
        assert_same_region(out["masks"][row] > 0, paint, slack, "the mask")
        assert_same_region(out["mask"] == identity + 1, paint, slack, "the semantic mask")
        assert_same_region(outline, paint, slack + 1, "the polygon")
        in_box = filled([box[[[0, 1], [2, 1], [2, 3], [0, 3]]]], size)
        assert not ((paint > 0.9) & ~grown(in_box, slack)).any(), "the box misses some of its object"
        assert (box >= 0).all() and (box[2:] <= size[::-1]).all()
        if keeps_rectangles:
            assert not ((paint > 0.9) & ~grown(inside(out["rotated_boxes"][row], size), slack + 1)).any()
        assert (
            inside(out["rotated_boxes"][row] + [0, 0, 2, 2, 0], size)[paint > 0.9].sum()
            >= 0.7 * (paint > 0.9).sum()
        )
    return sum(_assert_points(out, row, identity, drift) for row, identity in enumerate(out["ids"]))


def _assert_points(out, row, identity, drift):
    height, width = out["image"].shape[:2]
    points, expected, compared = out["keypoints"][row], on_shape(SHAPES[identity], MARKS), 0
    # Left and right swap with each mirror, so the three points always run the same way round.
    (ax, ay), (bx, by) = points[1, :2] - points[0, :2], points[2, :2] - points[0, :2]
    assert ax * by - ay * bx < 0
    for index, (x, y, visibility) in enumerate(points):
        if not (0 <= x <= width and 0 <= y <= height):
            assert visibility == 0
        elif 3 <= x < width - 3 and 3 <= y < height - 3:
            across, down, shown = read(out["origins"], (x, y))
            nearby = out["origins"][int(y) - 3 : int(y) + 4, int(x) - 3 : int(x) + 4, 2]
            assert visibility == 0 or shown > 0.1
            if nearby.min() > 0.9999 and visibility:
                candidates = expected[:1] if index == 0 else expected[1:]
                assert abs(candidates - (across * WIDTH, down * HEIGHT)).max(axis=1).min() < drift
                compared += 1
    return compared
