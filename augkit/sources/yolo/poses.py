"""Recognize pose rows in a dataset that has no `kpt_shape`, where they could pass for polygons.

Each function takes the numbers after a row's class.
"""

from collections.abc import Sequence

import numpy as np

VISIBLE = 2
_MARGIN = 1.1  # keypoints may lie a little outside their box, and a box a little outside its image
_LEAST_SHARE = 0.8  # of the rows, which must look like poses


def has_visibilities(values: np.ndarray) -> bool:
    """Whether every third number after the box is 0, 1 or 2, with a 2, which no polygon reaches."""
    flags = values[6::3]
    return len(values) % 3 == 1 and VISIBLE in flags and bool(np.isin(flags, (0, 1, VISIBLE)).all())


def likely_shape(rows: Sequence[np.ndarray]) -> tuple[int, int] | None:
    """The `kpt_shape` with which nearly all these rows are a box and points inside it.

    One small polygon can look so by chance. Hence all rows must have one length, and some row must show
    what polygons do not: visibilities, or a second vertex far from all others, which is really a size.
    """
    if len({len(row) for row in rows}) != 1 or len(rows[0]) % 2:
        return None
    for each in (3, 2):
        count, rest = divmod(len(rows[0]) - 4, each)
        if rest or count < 1:
            continue
        fitting = [row for row in rows if _is_box_with_points(row, each)]
        if len(fitting) >= _LEAST_SHARE * len(rows) and any(_is_no_polygon(row, each) for row in fitting):
            return count, each
    return None


def advice(count: int, each: int) -> str:
    return (
        f"Add kpt_shape: [{count}, {each}] to the dataset's YAML file, or write a data.yaml with that line."
    )


def _is_box_with_points(values: np.ndarray, each: int) -> bool:
    centre, size = values[:2], values[2:4]
    points = values[4:].reshape(-1, each)[:, :2]
    placed = points[(points >= 0).all(axis=1) & points.any(axis=1)]
    in_image = (np.abs(centre - 0.5) + size / 2 <= _MARGIN / 2).all()
    return bool(in_image and _inside(placed, values))


def _is_no_polygon(values: np.ndarray, each: int) -> bool:
    return (each == 3 and bool(np.isin(values[6::3], (0, 1)).all())) or not _inside(values[2:4], values)


def _inside(points: np.ndarray, values: np.ndarray) -> bool:
    return bool((np.abs(points - values[:2]) <= _MARGIN * values[2:4] / 2).all())
