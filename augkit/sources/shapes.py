"""The built-in source: coloured shapes on a textured ground, with exact annotations."""

import colorsys
import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from augkit import fields as F
from augkit.errors import ConfigError, check_choice
from augkit.sources.arguments import whole_number
from augkit.sources.base import IndexedSource

CLASSES = ("circle", "square", "triangle", "star", "hexagon", "heart", "cross", "arrow", "house", "kite")
ANNOTATIONS = ("boxes", "masks", "keypoints", "mask", "polygons", "rotated_boxes")
SIDES = (240, 480)  # the range of an image's sides when no size is given
SMALLEST_SIDE = 16
SUPERSAMPLING = 3
PLACEMENT_TRIES = 30
KEYPOINT_INSET = 0.8  # keypoints lie this far from the centre to the outline, so always on their shape
VISIBLE = 2


def shapes(
    count: int = 1000,
    *,
    size: int | Sequence[int] | None = None,
    annotations: Iterable[str] = ("boxes", "masks", "keypoints"),
    max_objects: int = 5,
    num_keypoints: int = 5,
    seed: int = 0,
) -> "Shapes":
    """`count` pictures, each of up to `max_objects` shapes. A sample is a function of its index and `seed`.

    Every sample has `image` and `label`, the class of its largest shape. `annotations` adds any of
    `boxes`, `masks`, `keypoints`, `polygons` and `rotated_boxes`, with `labels`, and the semantic `mask`,
    which holds 0 for the ground and label + 1 on a shape. Without `size`, sides vary from 240 to 480.
    Of the odd `num_keypoints`, the first is a shape's top, and the others are mirror pairs from the top
    down, like COCO's 17.
    """
    names = (annotations,) if isinstance(annotations, str) else tuple(annotations or ())
    for name in names:
        check_choice("annotations", name, ANNOTATIONS)
    if whole_number("num_keypoints", num_keypoints, 1) % 2 == 0:
        raise ConfigError(f"num_keypoints must be odd (the top, then pairs), not {num_keypoints}.")
    return Shapes(
        whole_number("count", count, 0),
        _size(size),
        names,
        whole_number("max_objects", max_objects, 1),
        num_keypoints,
        whole_number("seed", seed, 0),
    )


class Figure(NamedTuple):
    """One shape in a picture."""

    label: int
    x: float
    y: float
    radius: float
    angle: float  # degrees, counter-clockwise

    def place(self, points: np.ndarray) -> np.ndarray:
        """Points of the unit shape, in the picture's pixels."""
        cos, sin = math.cos(math.radians(self.angle)), math.sin(math.radians(self.angle))
        return points @ (self.radius * np.array([[cos, -sin], [sin, cos]])) + (self.x, self.y)


class Shapes(IndexedSource):
    classes = CLASSES
    fields: dict[str, F.Field]

    def __init__(
        self,
        count: int,
        size: tuple[int, int] | None,
        annotations: tuple[str, ...],
        max_objects: int,
        num_keypoints: int,
        seed: int,
    ) -> None:
        self._count, self._size, self._seed = count, size, seed
        self._max_objects, self._num_keypoints = max_objects, num_keypoints
        frame = size or (None, None)
        pairs = [(left, left + 1) for left in range(1, num_keypoints, 2)]
        known = {
            "image": F.Image(dtype="uint8", shape=(*frame, 3)),
            "label": F.Label(dtype="int64", shape=()),
            "boxes": F.Boxes(dtype="float32", shape=(None, 4)),
            "labels": F.PerObject(dtype="int64", shape=(None,)),
            "masks": F.Masks(dtype="uint8", shape=(None, *frame)),
            "keypoints": F.Keypoints(pairs, dtype="float32", shape=(None, num_keypoints, 3)),
            "polygons": F.Polygons(),
            "rotated_boxes": F.RotatedBoxes(dtype="float32", shape=(None, 5)),
            "mask": F.Mask(dtype="uint8", shape=frame),
        }
        wanted = {"image", "label", *annotations, *(["labels"] if set(annotations) - {"mask"} else [])}
        self.fields = {name: field for name, field in known.items() if name in wanted}

    def __len__(self) -> int:
        return self._count

    def _read(self, index: int) -> dict[str, Any]:
        rng = np.random.default_rng([self._seed, range(self._count)[index]])
        height, width = self._size or rng.integers(*SIDES, size=2, endpoint=True).tolist()
        figures = _arrange(rng, height, width, self._max_objects)
        image, silhouettes = _paint(rng, height, width, figures)
        sample = {"image": image, "label": figures[0].label}
        for name in self.fields:
            if name not in sample:
                sample[name] = self._annotation(name, figures, silhouettes, (height, width))
        return sample

    def describe(self, index: int) -> str:
        return f"shapes(seed={self._seed})[{index}]"

    def _annotation(
        self, name: str, figures: list[Figure], silhouettes: list["Silhouette"], size: tuple[int, int]
    ) -> Any:
        match name:
            case "labels":
                return np.array([figure.label for figure in figures], np.int64)
            case "boxes":
                return np.array([silhouette.box() for silhouette in silhouettes], np.float32)
            case "rotated_boxes":
                return np.array([_rotated_box(figure) for figure in figures], np.float32)
            case "polygons":
                return [[figure.place(_outline(figure.label)).astype(np.float32)] for figure in figures]
            case "keypoints":
                points = np.full((len(figures), self._num_keypoints, 3), VISIBLE, np.float32)
                for row, figure in zip(points, figures, strict=True):
                    row[:, :2] = figure.place(_keypoints(figure.label, self._num_keypoints))
                return points
            case "masks":
                masks = np.zeros((len(figures), *size), np.uint8)
                for mask, silhouette in zip(masks, silhouettes, strict=True):
                    silhouette.stamp(mask, 1)
                return masks
            case _:
                semantic = np.zeros(size, np.uint8)
                for figure, silhouette in zip(figures, silhouettes, strict=True):
                    silhouette.stamp(semantic, figure.label + 1)
                return semantic


class Silhouette(NamedTuple):
    """The pixels that a shape covers by half or more, in a window of the picture."""

    left: int
    top: int
    inside: np.ndarray

    def box(self) -> tuple[int, int, int, int]:
        xs = np.flatnonzero(self.inside.any(axis=0)) + self.left
        ys = np.flatnonzero(self.inside.any(axis=1)) + self.top
        return xs[0], ys[0], xs[-1] + 1, ys[-1] + 1

    def stamp(self, mask: np.ndarray, value: int) -> None:
        height, width = self.inside.shape
        np.copyto(mask[self.top : self.top + height, self.left : self.left + width], value, where=self.inside)


def _size(size: int | Sequence[int] | None) -> tuple[int, int] | None:
    if size is None:
        return None
    sides = list(size) if isinstance(size, Iterable) and not isinstance(size, str) else [size, size]
    if len(sides) != 2:
        raise ConfigError(f"size must be one number or (height, width), not {size!r}.")
    height, width = (whole_number("size", side, SMALLEST_SIDE) for side in sides)
    from augkit.limits import max_pixels

    if height * width > max_pixels():
        raise ConfigError(f"size {height}×{width} is past the limit of {max_pixels():,} pixels.")
    return height, width


def _arrange(rng: np.random.Generator, height: int, width: int, most: int) -> list[Figure]:
    """Shapes that lie inside the picture and do not touch, the largest first."""
    count, side = rng.integers(min(2, most), most, endpoint=True), min(height, width)
    figures: list[Figure] = []
    for kind, scale, across, down, tilt in rng.random((count * PLACEMENT_TRIES, 5)).tolist():
        radius = side * (0.11 + 0.08 * scale if figures else 0.24 + 0.08 * scale)
        radius = max(radius, 2.5)  # any smaller could cover no pixel by half
        x = radius + across * (width - 2 * radius)
        y = radius + down * (height - 2 * radius)
        if all(math.hypot(x - other.x, y - other.y) > radius + other.radius + 1.5 for other in figures):
            figures.append(Figure(int(kind * len(CLASSES)), x, y, radius, 50 * tilt - 25))
            if len(figures) == count:
                break
    return figures


def _color(hue: float, saturation: float, value: float) -> list[int]:
    return [round(255 * channel) for channel in colorsys.hsv_to_rgb(hue % 1, saturation, value)]


def _paint(
    rng: np.random.Generator, height: int, width: int, figures: list[Figure]
) -> tuple[np.ndarray, list[Silhouette]]:
    """The picture. Light falls from the top left and the ground has a grid, so flips and warps show."""
    from PIL import Image, ImageDraw

    hue, pitch = rng.random(2).tolist()
    corners = [
        [_color(hue, 0.06, 1.0), _color(hue + 0.08, 0.3, 0.95)],
        [_color(hue - 0.08, 0.35, 0.88), _color(hue + 0.16, 0.5, 0.66)],
    ]
    picture = _gradient(corners, width, height)
    pen = ImageDraw.Draw(picture, "RGBA")
    step = max(8, round(min(height, width) / (8 + 6 * pitch)))
    for x in range(step // 2, width, step):
        pen.rectangle((x, 0, x, height), fill=(30, 40, 70, 48))
    for y in range(step // 2, height, step):
        pen.rectangle((0, y, width, y), fill=(30, 40, 70, 48))

    silhouettes = []
    for order, figure in enumerate(figures):
        outline = figure.place(_outline(figure.label))
        left, top = np.maximum(np.floor(outline.min(axis=0)), 0).astype(int).tolist()
        right, bottom = np.minimum(np.ceil(outline.max(axis=0)), (width, height)).astype(int).tolist()
        fine = Image.new("L", ((right - left) * SUPERSAMPLING, (bottom - top) * SUPERSAMPLING))
        ImageDraw.Draw(fine).polygon(((outline - (left, top)) * SUPERSAMPLING).ravel().tolist(), fill=255)
        coverage = fine.reduce(SUPERSAMPLING)

        tint = hue + 0.5 + 0.382 * order  # the golden angle keeps a picture's hues apart
        middle = _color(tint, 0.8, 0.92)
        shading = [[_color(tint + 0.03, 0.5, 1.0), middle], [middle, _color(tint - 0.03, 0.95, 0.55)]]
        surface = _gradient(shading, *coverage.size)
        stripes = ImageDraw.Draw(surface, "RGBA")
        for x in range(0, sum(surface.size), max(6, step // 3)):
            stripes.line((x, 0, 0, x), fill=(255, 255, 255, 70))
        drop = round(figure.radius / 16)
        picture.paste((20, 20, 40), (left + drop, top + drop), coverage.point(_SHADOW))
        picture.paste(surface, (left, top), coverage)
        silhouettes.append(Silhouette(left, top, np.asarray(coverage) >= 128))
    return np.array(picture), silhouettes


_SHADOW = [level // 4 for level in range(256)]


def _gradient(corners: list[list[list[int]]], width: int, height: int) -> Any:
    from PIL import Image

    seed = Image.fromarray(np.array(corners, np.uint8))
    return seed.resize((width, height), Image.Resampling.BILINEAR, box=(0.5, 0.5, 1.5, 1.5))


def _right_half(name: str) -> np.ndarray:
    """The right half of a shape's outline, from its top to its bottom."""

    def around(radii: np.ndarray) -> np.ndarray:
        turn = np.linspace(0, np.pi, len(radii))
        return np.stack([radii * np.sin(turn), -radii * np.cos(turn)], axis=1)

    t = np.linspace(0, np.pi, 25)
    halves: dict[str, Any] = {
        "circle": around(np.full(25, 1.0)),
        "square": [(0, -1), (1, -1), (1, 1), (0, 1)],
        "triangle": [(0, -1), (0.87, 0.5), (0, 0.5)],
        "star": around(np.array([1, 0.5] * 3)),
        "hexagon": around(np.full(4, 1.0)),
        "heart": np.stack([16 * np.sin(t) ** 3, np.cos(np.outer(t, [1, 2, 3, 4])) @ [-13, 5, 2, 1] - 2], 1),
        "cross": [(0, -5), (2, -5), (2, -2), (5, -2), (5, 2), (2, 2), (2, 5), (0, 5)],
        "arrow": [(0, -5), (3.6, 1), (1.4, 1), (1.4, 5), (0, 5)],
        "house": [(0, -5), (3.8, -1.5), (3.8, 3.6), (0, 3.6)],
        "kite": [(0, -4), (3.5, -1), (0, 5)],
    }
    half = np.array(halves[name], np.float64)
    return half / np.hypot(*half.T).max()


@cache
def _outline(label: int) -> np.ndarray:
    half = _right_half(CLASSES[label])
    return np.concatenate([half, half[-2:0:-1] * (-1, 1)])


@cache
def _keypoints(label: int, count: int) -> np.ndarray:
    half = _right_half(CLASSES[label])
    along = np.concatenate([[0], np.hypot(*np.diff(half, axis=0).T).cumsum()])
    stops = np.linspace(0, along[-1], count // 2 + 2)[:-1]
    right = np.stack([np.interp(stops, along, half[:, axis]) for axis in (0, 1)], axis=1)
    points = np.repeat(right, 2, axis=0)[1:]
    points[2::2, 0] *= -1
    return points * KEYPOINT_INSET


def _rotated_box(figure: Figure) -> list[float]:
    outline = _outline(figure.label)
    low, high = outline.min(axis=0), outline.max(axis=0)
    return [*figure.place((low + high) / 2), *(figure.radius * (high - low)), figure.angle]
