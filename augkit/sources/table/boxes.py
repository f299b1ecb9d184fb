"""A table's boxes: in four columns or in one, with a row for each box or a list for each image."""

import re
from array import array
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from augkit.errors import ConfigError, check_choice
from augkit.fields import BOX_FORMATS
from augkit.fields.boxes import to_corners
from augkit.sources.table.columns import Columns
from augkit.sources.table.labels import is_missing
from augkit.storage.text import parse_number

_CORNERS = (
    ("xmin", "ymin", "xmax", "ymax"),
    ("x_min", "y_min", "x_max", "y_max"),
    ("x1", "y1", "x2", "y2"),
    ("left", "top", "right", "bottom"),
)
_BY_NAMES = {
    "xyxy": r"(xmin|x[01]|left) (ymin|y[01]|top) (xmax|x[12]|right) (ymax|y[12]|bottom)",
    "yxyx": r"(ymin|y[01]|top) (xmin|x[01]|left) (ymax|y[12]|bottom) (xmax|x[12]|right)",
    "xywh": r"(x|xmin|x[01]|left) (y|ymin|y[01]|top) w(idth)? h(eight)?",
    "cxcywh": r"(cx|xc|xcent(er|re)|cent(er|re)x) (cy|yc|ycent(er|re)|cent(er|re)y) w(idth)? h(eight)?",
}
_INNERMOST = re.compile(r"[\[(]([^\[\]()]*)[\])]")
_BETWEEN = re.compile(r"[\s,;]+")
_MOST_NORMALIZED = 2


def box_columns(columns: Columns, boxes: str | Sequence[str] | None) -> list[str]:
    """Those that the user named, or else those whose names say that they are a box's corners."""
    if boxes is None:
        for names in _CORNERS:
            found = [name for name in map(columns.find, names) if name]
            if len(found) == 4 and not columns.find("x3"):
                return found
            if len(found) == 3:
                lacking = next(name for name in names if not columns.find(name))
                raise ConfigError(
                    f"{columns.where} has {', '.join(found)}, but no {lacking}. Name the columns as boxes=, "
                    "or pass boxes=[] for none."
                )
        return []
    given = [boxes] if isinstance(boxes, str) else boxes
    if not isinstance(given, Sequence) or len(given) not in (0, 1, 4):
        raise ConfigError(f"boxes must name one column or four, not {boxes!r}.")
    return [columns.require("boxes", name) for name in given]


def read_boxes(
    columns: Columns, names: list[str], box_format: str | None, normalized: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The corners of all boxes, and the row of each."""
    box_format = _format(names, box_format)
    numbers, rows = array("d"), array("q")
    for row, cells in enumerate(zip(*map(columns.cells, names), strict=True)):
        try:
            for box in _boxes_in(cells[0] if len(cells) == 1 else list(cells)):
                numbers.extend(box)
                rows.append(row)
        except ValueError as error:
            raise columns.error(row, f"{', '.join(names)}: {error}") from None
    given = np.array(numbers).reshape(-1, 4)
    corners = to_corners(given, box_format)
    if len(wrong := np.flatnonzero((corners[:, 2:] < corners[:, :2]).any(axis=1))):
        cause = f"as {box_format}, the box {given[wrong[0]].tolist()} ends before it starts."
        raise columns.error(rows[wrong[0]], f"{cause} Correct it, or box_format.")
    if normalized and len(wrong := np.flatnonzero((given > _MOST_NORMALIZED).any(axis=1))):
        raise columns.error(rows[wrong[0]], "the box is in pixels. Leave normalized=False.")
    if not normalized and (given % 1).any() and given.max() < _MOST_NORMALIZED:
        raise columns.error(rows[0], "every box lies between 0 and 1. Pass normalized=True.")
    return corners, np.array(rows)


def stated_sizes(columns: Columns, taken: list[str], corners: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The height and width that each row gives its image, or zeros."""
    sizes = np.zeros((len(columns), 2))
    for axis, side in enumerate(("height", "width")):
        name = columns.find(f"image_{side}", f"img_{side}", side)
        if name is None or name in taken:
            return np.zeros_like(sizes)
        for row, cell in enumerate(columns.cells(name)):
            try:
                sizes[row, axis] = 0 if is_missing(cell) else parse_number(str(cell))
            except ValueError as error:
                raise columns.error(row, f"{name!r}: {error}") from None
    are_the_boxes = np.allclose(sizes[rows, ::-1], corners[:, 2:] - corners[:, :2], rtol=0, atol=1)
    return np.zeros_like(sizes) if are_the_boxes else sizes


def _format(names: list[str], box_format: str | None) -> str:
    if box_format is not None:
        check_choice("box_format", box_format, BOX_FORMATS)
        return box_format
    words = " ".join(re.sub(r"^b?box|[\W_]", "", name.lower()) for name in names)
    for found, pattern in _BY_NAMES.items():
        if re.fullmatch(pattern, words):
            return found
    raise ConfigError(
        f"{', '.join(names)} does not say what a box's four numbers are. Pass box_format: 'xywh' for the top "
        "left corner and the size, 'xyxy' for two corners, 'cxcywh' for the centre and the size, or 'yxyx'."
    )


def _boxes_in(cell: Any) -> Iterator[list[float]]:
    if isinstance(cell, str) and not is_missing(cell):
        lists = _INNERMOST.findall(cell) or [cell]
        boxes = [[word for word in _BETWEEN.split(one) if word] for one in lists]
    elif isinstance(cell, list):
        boxes = cell if cell and isinstance(cell[0], list) else [cell]
    else:
        boxes = [[cell]]
    for box in boxes:
        missing = [is_missing(value) for value in box]
        if all(missing):
            continue
        if len(box) != 4 or any(missing):
            raise ValueError(f"a box is four numbers, or nothing for an image without one, not {cell!r:.60}.")
        yield [parse_number(str(value)) for value in box]
