"""One labelme file, and the shapes in it."""

import base64
import json
import math
from typing import Any, NamedTuple

import numpy as np

from augkit import fields as F
from augkit.codecs import open_encoded
from augkit.errors import DataError
from augkit.sources.rotation import Box, bounds, rotated_corners
from augkit.sources.run_lengths import outlines, paint, polygon_runs
from augkit.storage.text import TextFiles, at_line, clean_name, parse_number

_OUTLINED = ("polygon", "rotation", "oriented_rectangle", "quadrilateral")
_CIRCLE_POINTS = 64


class Shape(NamedTuple):
    name: str
    group: str | None
    ring: np.ndarray | None  # None for what has no area, such as a point or a line
    patch: str | None  # a PNG file in base64, which lies in the rectangle `ring`

    def box(self) -> Box:
        assert self.ring is not None
        return bounds(self.ring)

    def mask(self, height: int, width: int) -> np.ndarray:
        assert self.ring is not None
        mask = np.zeros((height, width), np.uint8)
        if self.patch is None:
            paint(polygon_runs([self.ring], height, width), mask)
            return mask
        patch = np.atleast_3d(open_encoded(base64.b64decode(self.patch), F.Mask()).decode())[..., 0]
        ys, xs = np.nonzero(patch)
        xs, ys = xs + int(self.ring[0, 0]), ys + int(self.ring[0, 1])
        inside = (xs >= 0) & (xs < width) & (ys >= 0) & (ys < height)
        mask[ys[inside], xs[inside]] = 1
        return mask

    def rings(self, height: int, width: int) -> list[np.ndarray]:
        assert self.ring is not None
        if self.patch is None:
            return [self.ring.astype(np.float32)]
        pixels = self.mask(height, width).ravel(order="F")
        edges = np.flatnonzero(np.diff(pixels, prepend=0))
        return outlines(np.diff(edges, prepend=0, append=len(pixels)), height)


class LabelmeFile:
    def __init__(self, path: str, text: TextFiles) -> None:
        self.path = path
        try:
            content = json.loads(text.read(path), object_pairs_hook=self._members)
        except json.JSONDecodeError as error:
            cause = f"this is not valid JSON (column {error.colno}: {error.msg}). Correct it, or remove it."
            raise at_line(path, error.lineno, cause) from None
        self._content = content if isinstance(content, dict) else {}
        self.is_labelme = "shapes" in self._content or "imagePath" in self._content
        self.image_path = str(self._content.get("imagePath") or "").strip().replace("\\", "/")
        self.has_image = bool(self._content.get("imageData"))

    def image(self) -> bytes:
        try:
            return base64.b64decode(self._content["imageData"])
        except (ValueError, TypeError):
            raise DataError("imageData is not base64. Put the image beside it.", file=self.path) from None

    def stated_size(self) -> tuple[int, int] | None:
        sides = [self._content.get(key) or 0 for key in ("imageHeight", "imageWidth")]
        try:
            height, width = (round(parse_number(str(side))) for side in sides)
        except ValueError as error:
            raise DataError(f"the image's size: {error}", file=self.path) from None
        return (height, width) if height and width else None

    def shapes(self) -> list[Shape]:
        if not isinstance(items := self._content.get("shapes"), list):
            raise DataError('it needs a list of "shapes". Save it again in labelme.', file=self.path)
        found = []
        for number, item in enumerate(items, 1):
            try:
                found.append(_shape(item))
            except ValueError as error:
                raise DataError(f"shape {number}: {error}", file=self.path) from None
        return found

    def _members(self, pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members: dict[str, Any] = {}
        for key, value in pairs:
            if members.setdefault(key, value) != value:
                raise DataError(f"{key!r} is given twice. Remove one.", file=self.path)
        return members


def _shape(item: object) -> Shape:
    if not isinstance(item, dict) or item.get("label") is None or not clean_name(item["label"]):
        raise ValueError('it needs a "label". Give its class.')
    given = item.get("points")
    if not isinstance(given, list) or not all(isinstance(one, list) and len(one) == 2 for one in given):
        raise ValueError('"points" must be a list of [x, y] pairs.')
    points = np.array([[parse_number(str(value)) for value in one] for one in given]).reshape(-1, 2)
    kind = clean_name(item.get("shape_type") or "polygon").lower()
    if kind == "mask" and not isinstance(item.get("mask"), str):
        raise ValueError('it needs a "mask". Draw it again.')
    group = None if item.get("group_id") in (None, "") else str(item["group_id"]).removesuffix(".0")
    patch = item["mask"] if kind == "mask" else None
    return Shape(clean_name(item["label"]), group, _ring(kind, points), patch)


def _ring(kind: str, points: np.ndarray) -> np.ndarray | None:
    if kind in _OUTLINED and len(points) >= 3:
        return points
    if kind == "rectangle" and len(points) >= 2:
        return rotated_corners(bounds(points), 0)
    if kind == "mask" and len(points) == 2:  # its first and its last pixel
        left, top, right, bottom = map(int, bounds(points))
        return rotated_corners((left, top, right + 1, bottom + 1), 0)
    if kind == "circle" and len(points) == 2:  # its centre, and a point on it
        turns = np.linspace(0, 2 * np.pi, _CIRCLE_POINTS, endpoint=False)
        return points[0] + math.dist(*points) * np.column_stack([np.cos(turns), np.sin(turns)])
    return None
