"""Keypoints, rotated boxes and polygons follow the chain of their link."""

from typing import Any, NamedTuple

import numpy as np

from augkit import fields
from augkit.engine.geometry.boxes import MOST_NORMALIZED, in_dtype
from augkit.engine.geometry.outlines import move_points
from augkit.engine.planning.workspace import Workspace
from augkit.errors import DataError
from augkit.graph.types import Type
from augkit.native.memory import address_of

RING_POINTS = 48  # a ring that is bent gets at least about this many
EDGE_SLACK = 1e-6


class Points(NamedTuple):
    """Float64 pixel coordinates. A rotated box is its corners and its centre; polygons are lists of rings."""

    xy: np.ndarray
    visibility: np.ndarray  # of each keypoint or rotated box; for a polygon, whether it ever had a ring


def check_points(value: np.ndarray, kind: Type) -> None:
    """Refuse a user's points if they are likely to be a mistake."""
    if isinstance(kind.field, fields.RotatedBoxes) and not (
        np.isfinite(value).all() and (value[:, 2:4] >= 0).all()
    ):
        raise DataError(
            "a rotated box is not finite, or has a negative side. The columns are cx, cy, w, h, angle."
        )
    if isinstance(kind.field, fields.Keypoints) and value.size:
        shown = value[value[..., 2] > 0] if value.shape[-1] == 3 else value
        if value.shape[-1] == 3 and not np.isfinite(shown).all():
            raise DataError("a visible keypoint is not finite. Give it the visibility 0.")
        if kind.field.normalized and (shown[..., :2] > MOST_NORMALIZED).any():
            raise DataError(
                "keypoints are declared as normalized, but they are in pixels. Use normalized=False."
            )
        check_pairs(value, kind.field)


def check_pairs(keypoints: np.ndarray, field: fields.Keypoints) -> None:
    if keypoints.size and (last := max(map(max, field.flip_pairs), default=0)) >= keypoints.shape[-2]:
        raise DataError(f"flip_pairs names keypoint {last}, but there are only {keypoints.shape[-2]}.")


def points_of(workspace: Workspace, link: int, kind: Type) -> Points:
    chain, parents = [], workspace.links["parent"]
    while link not in workspace.states and parents[link] >= 0:
        chain.append(link)
        link = int(parents[link])
    if link not in workspace.states:
        workspace.states[link] = _start(workspace.values[link], kind, _frame(workspace, link))
    state = workspace.states[link]
    for link in reversed(chain):
        state = workspace.states[link] = _step(workspace, link, kind, state)
    return state


def _frame(workspace: Workspace, link: int) -> np.ndarray:
    return np.array([workspace.widths[link], workspace.heights[link]], np.float64)


def _inside(xy: np.ndarray, frame: np.ndarray) -> np.ndarray:
    return ((xy >= -EDGE_SLACK) & (xy <= frame + EDGE_SLACK)).all(-1) | (frame[0] == 0)


def _start(value: np.ndarray, kind: Type, frame: np.ndarray) -> Points:
    if isinstance(kind.field, fields.Polygons):
        return Points(value, np.array([len(rings) > 0 for rings in value], bool))
    value = value.astype(np.float64)
    if isinstance(kind.field, fields.Keypoints):
        xy = value[..., :2] * (np.maximum(frame, 1) if kind.field.normalized else 1)
        visibility = value[..., 2] if value.shape[-1] == 3 else np.ones(value.shape[:-1])
        return Points(xy, visibility * _inside(xy, frame))
    centre, angle = value[:, :2], np.radians(value[:, 4])
    along = np.stack([np.cos(angle), -np.sin(angle)], -1) * value[:, 2:3] / 2
    across = np.stack([np.sin(angle), np.cos(angle)], -1) * value[:, 3:4] / 2
    corners = [
        centre - along - across,
        centre + along - across,
        centre + along + across,
        centre - along + across,
    ]
    return Points(np.stack([*corners, centre], 1), _inside(centre, frame) & (value[:, 2:4] > 0).all(1))


def _step(workspace: Workspace, link: int, kind: Type, state: Points) -> Points:
    op = workspace.program.nodes[workspace.links["instruction"][link]].op
    if op == "take_objects":
        rows = workspace.values[workspace.operand(link, 1)]
        return Points(state.xy[rows], state.visibility[rows])
    if isinstance(kind.field, fields.Polygons):
        moved = (
            [_moved_ring(workspace, link, ring, op == "displace") for ring in rings] for rings in state.xy
        )
        kept = ([ring for ring in rings if _area(ring) > 0] for rings in moved)
        return Points(np.fromiter(kept, object, len(state.xy)), state.visibility)
    xy, visibility = np.array(state.xy, order="C"), state.visibility
    move_points.call(workspace.address, link, address_of(xy), xy.size // 2, 0)
    matrix = workspace.links["matrix"][link].reshape(3, 3)
    mirrored = op != "displace" and np.linalg.det(matrix) < 0
    if isinstance(kind.field, fields.RotatedBoxes):
        if mirrored and matrix[0, 0] < 0:  # so that a mirror negates the angle, and adds no half turn
            xy = xy[:, [1, 0, 3, 2, 4]]
        return Points(xy, visibility & _inside(xy[:, 4], _frame(workspace, link)))
    if mirrored and isinstance(kind.field, fields.Keypoints) and xy.size:
        order = np.arange(xy.shape[-2])
        for left, right in kind.field.flip_pairs:
            order[[left, right]] = right, left
        xy, visibility = xy[..., order, :], visibility[..., order]
    return Points(xy, visibility * _inside(xy, _frame(workspace, link)))


def _moved_ring(workspace: Workspace, link: int, ring: np.ndarray, bends: bool) -> np.ndarray:
    ring = np.asarray(ring, np.float64).reshape(-1, 2)
    if bends and len(ring):
        steps = np.arange(parts := -(-RING_POINTS // len(ring)))[:, None] / parts
        ring = (ring[:, None] + (np.roll(ring, -1, 0) - ring)[:, None] * steps).reshape(-1, 2)
    room = 6 * len(ring) + 8  # each of the four sides can add half as many again
    points = np.empty((2 * room, 2))
    points[: len(ring)] = ring
    return points[: move_points.call(workspace.address, link, address_of(points), len(ring), room)]


def _area(ring: np.ndarray) -> float:
    x, y = (np.asarray(ring, np.float64) - ring[:1]).T
    return abs(float(x[:-1] @ y[1:] - x[1:] @ y[:-1])) / 2


def visible_rows(workspace: Workspace, link: int, kind: Type) -> np.ndarray:
    """A rotated box stays while its centre is in the frame, and a polygon while any of it is."""
    state = points_of(workspace, link, kind)
    if isinstance(kind.field, fields.Polygons):
        return np.flatnonzero([any(_area(ring) > 0 for ring in rings) for rings in state.xy])
    return np.flatnonzero(state.visibility)


def read_points(workspace: Workspace, link: int, kind: Type) -> Any:
    xy, visibility = points_of(workspace, link, kind)
    if isinstance(kind.field, fields.Polygons):
        return np.fromiter(([np.array(ring, np.float32) for ring in rings] for rings in xy), object, len(xy))
    if isinstance(kind.field, fields.Keypoints):
        xy = xy / np.maximum(_frame(workspace, link), 1) if kind.field.normalized else xy
        return in_dtype(np.concatenate([xy, visibility[..., None]], -1)[..., : kind.shape[-1]], kind.dtype)
    return workspace.values[link] if link in workspace.values else in_dtype(_fitted(xy[:, :4]), kind.dtype)


def _fitted(corners: np.ndarray) -> np.ndarray:
    """The smaller of the rectangles around the corners that keep the direction of one pair of sides."""
    along = corners[:, 1] - corners[:, 0] + corners[:, 2] - corners[:, 3]
    across = corners[:, 3] - corners[:, 0] + corners[:, 2] - corners[:, 1]
    normal = np.stack([across[:, 1], -across[:, 0]], -1)
    normal *= np.where((normal * along).sum(-1, keepdims=True) < 0, -1, 1)
    first, second = (_rectangle(corners, np.arctan2(-d[:, 1], d[:, 0])) for d in (along, normal))
    smaller = second[:, 2] * second[:, 3] < first[:, 2] * first[:, 3] * (1 - 1e-9)
    return np.where(smaller[:, None], second, first)


def _rectangle(corners: np.ndarray, angle: np.ndarray) -> np.ndarray:
    cos, sin = np.cos(angle), np.sin(angle)
    axes = np.stack([np.stack([cos, -sin], -1), np.stack([sin, cos], -1)], 1)
    positions = corners @ axes.transpose(0, 2, 1)
    low, high = positions.min(1), positions.max(1)
    centre = (((low + high) / 2)[:, None] @ axes)[:, 0]
    return np.concatenate([centre, high - low, np.degrees(angle)[:, None] + 0.0], -1)
