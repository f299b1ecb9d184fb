"""An annotation's box, from its `bbox` or from its segmentation."""

from collections.abc import Sequence

import numpy as np

from augkit.errors import DataError
from augkit.sources.accounting import Account, Omission
from augkit.sources.coco.values import Item, mask_size, numbers_of, rings_of
from augkit.sources.rotation import Box, bounds, rotated_corners
from augkit.sources.run_lengths import paint, read_runs
from augkit.storage.text import at_line, parse_number

_NO_BOX = (0.0, 0.0, 0.0, 0.0)
_SLACK = 2  # pixels by which tools round an edge differently
_LEAST_OVERLAP = 0.5
# Comparing every box with its segmentation would double the time to open a large file.
_ALWAYS_COMPARED, _THEN_ONE_IN = 500, 100

_FROM_SEGMENTATIONS = "Pass boxes='segmentation' to take every box from its segmentation."
_EMPTY = Omission("objects with an empty box and no segmentation, which are dropped", "Draw or remove them.")
_TOO_FEW_POINTS = Omission(
    "objects whose polygons have fewer than 3 points, which are dropped", "Draw or remove them."
)
_DISAGREEING = Omission(
    "boxes that disagree with their segmentations, among those compared", _FROM_SEGMENTATIONS
)


class BoxReader:
    """Gives each annotation its box, and keeps count of how boxes and segmentations agree."""

    def __init__(self, from_segmentations: bool, needs_segmentations: bool, account: Account) -> None:
        self._from_segmentations, self._needs_segmentations = from_segmentations, needs_segmentations
        self._account = account
        self.agreeing = self.disagreeing = self._comparable = 0
        self._example = 0, ""

    def read(self, item: Item, line: int) -> Box | None:
        """None for an object that is nowhere."""
        box = stated_box(item)
        if has_segmentation(item):
            if self._needs_segmentations and _has_too_few_points(item["segmentation"]):
                self._account.add(_TOO_FEW_POINTS, f"id {item.get('id')!r} on line {line}")
                return None
            if box is None or self._from_segmentations:
                box = segmentation_box(item) or box
            else:
                self._compare(item, box, line)
        elif "bbox" not in item and "segmentation" not in item:
            raise ValueError("it needs a bbox or a segmentation")
        elif box and self._needs_segmentations and (box[0] == box[2] or box[1] == box[3]):
            box = None
        if box is not None:
            return box
        if isinstance(points := item.get("keypoints"), list) and any(points):
            return 0, 0, 0, 0
        self._account.add(_EMPTY, f"id {item.get('id')!r} on line {line}")
        return None

    def disagreement(self, path: str) -> DataError | None:
        if not self.disagreeing:
            return None
        line, example = self._example
        return at_line(
            path,
            line,
            f"{self.disagreeing:,} of the {self.agreeing + self.disagreeing:,} boxes that were compared "
            f"disagree with their segmentations: here, {example}. {_FROM_SEGMENTATIONS}",
        )

    def _compare(self, item: Item, box: Box, line: int) -> None:
        self._comparable += 1
        if self._comparable > _ALWAYS_COMPARED and self._comparable % _THEN_ONE_IN:
            return
        try:
            spanned = segmentation_box(item)
        except ValueError:
            return  # a damaged segmentation fails when its sample is read
        if spanned is None:
            return
        if agree(box, spanned):
            self.agreeing += 1
            return
        example = f"bbox is {as_bbox(box)} and the segmentation spans {as_bbox(spanned)}"
        self._account.add(_DISAGREEING, f"line {line} ({example})")
        if not self.disagreeing:
            self._example = line, example
        self.disagreeing += 1


def has_segmentation(item: Item) -> bool:
    segmentation = item.get("segmentation")
    return any(segmentation) if isinstance(segmentation, list) else bool(segmentation)


def _has_too_few_points(segmentation: object) -> bool:
    """Whether its mask would be empty. The usual polygon is told by its length alone."""
    if not isinstance(segmentation, list) or (
        isinstance(segmentation[0], list) and len(segmentation[0]) >= 6
    ):
        return False
    try:
        return not rings_of(segmentation)
    except ValueError:
        return False  # a damaged segmentation fails when its sample is read


def stated_box(item: Item) -> Box | None:
    """The corners of `bbox`. None if it is absent or all zeros, which tools write for no box."""
    if not (bbox := item.get("bbox")):
        return None
    x, y, width, height = numbers_of(bbox, "bbox", 4)
    # A box that was dragged up or to the left has a negative side.
    box = min(x, x + width), min(y, y + height), max(x, x + width), max(y, y + height)
    return None if box == _NO_BOX else box


def segmentation_box(item: Item) -> Box | None:
    segmentation = item.get("segmentation")
    if isinstance(segmentation, dict):
        mask = np.zeros(mask_size(segmentation), np.uint8)
        paint(read_runs(segmentation.get("counts"), *mask.shape), mask)
        xs, ys = np.flatnonzero(mask.any(axis=0)), np.flatnonzero(mask.any(axis=1))
        return (xs[0], ys[0], xs[-1] + 1, ys[-1] + 1) if len(xs) else None
    rings = rings_of(segmentation or [])
    return bounds(np.concatenate(rings)) if rings else None


def with_rotation(item: Item) -> Item:
    """The annotation with CVAT's angle applied. A segmentation is turned only if it repeats the box."""
    attributes = item.get("attributes")
    if not isinstance(attributes, dict) or not attributes.get("rotation"):
        return item
    try:
        degrees = parse_number(str(attributes["rotation"]))
    except ValueError:
        return item  # an attribute of the user's own, with words for values
    if not degrees % 360 or (box := stated_box(item)) is None:
        return item
    corners = rotated_corners(box, degrees)
    if _outlines(item.get("segmentation"), box):
        item = {**item, "segmentation": [corners.ravel().tolist()]}
    left, top, right, bottom = segmentation_box(item) or bounds(corners)
    return {**item, "bbox": [float(left), float(top), float(right - left), float(bottom - top)]}


def agree(first: Box, second: Box) -> bool:
    """Whether two boxes, each grown by the slack, overlap by half of their union or more."""
    width = min(first[2], second[2]) - max(first[0], second[0]) + 2 * _SLACK
    height = min(first[3], second[3]) - max(first[1], second[1]) + 2 * _SLACK
    shared = max(width, 0) * max(height, 0)
    return shared >= _LEAST_OVERLAP * (_grown_area(first) + _grown_area(second) - shared)


def as_bbox(box: Sequence[float]) -> str:
    left, top, right, bottom = box
    return f"[{left:g}, {top:g}, {right - left:g}, {bottom - top:g}]"


def _grown_area(box: Box) -> float:
    return (box[2] - box[0] + 2 * _SLACK) * (box[3] - box[1] + 2 * _SLACK)


def _outlines(segmentation: object, box: Box) -> bool:
    """Whether the segmentation is the box's own four corners."""
    rings = rings_of(segmentation) if isinstance(segmentation, list) else []
    if len(rings) != 1:
        return False
    near = np.abs(rings[0][:, None] - rotated_corners(box, 0)).max(axis=2) < 0.5
    return bool(near.any(axis=0).all() and near.any(axis=1).all())
