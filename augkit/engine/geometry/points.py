"""Every kind of points but boxes follows the chain of its link, as its field says."""

import math

import numpy as np

from augkit.engine.geometry.outlines import move_points
from augkit.engine.planning.workspace import Workspace
from augkit.fields.points import Located, Points
from augkit.native.memory import address_of
from augkit.plan.instructions import Op

RING_POINTS = 48  # a ring that is bent gets at least about this many


class _LinkMove:
    """The move that made a link."""

    def __init__(self, workspace: Workspace, link: int, bends: bool) -> None:
        self._machine, self._link = workspace.address, link
        self.matrix = None if bends else workspace.links["matrix"][link].reshape(3, 3)
        self.size = _size(workspace, link)

    def points(self, xy: np.ndarray) -> np.ndarray:
        xy = np.array(xy, np.float64, order="C")
        move_points.call(self._machine, self._link, address_of(xy), xy.size // 2, 0)
        return xy

    def ring(self, ring: np.ndarray) -> np.ndarray:
        ring = np.asarray(ring, np.float64).reshape(-1, 2)
        if self.matrix is None and len(ring):
            parts = math.ceil(RING_POINTS / len(ring))
            steps = np.arange(parts)[:, None] / parts
            ring = (ring[:, None] + (np.roll(ring, -1, 0) - ring)[:, None] * steps).reshape(-1, 2)
        room = 6 * len(ring) + 8  # each of the four sides can add half as many again
        points = np.empty((2 * room, 2))
        points[: len(ring)] = ring
        return points[: move_points.call(self._machine, self._link, address_of(points), len(ring), room)]


def locate(workspace: Workspace, link: int, field: Points) -> Located:
    chain, parents = [], workspace.links["parent"]
    while link not in workspace.states and parents[link] >= 0:
        chain.append(link)
        link = int(parents[link])
    if link not in workspace.states:
        workspace.states[link] = field.locate(workspace.values[link], _size(workspace, link))
    located = workspace.states[link]
    for link in reversed(chain):
        op = workspace.op_of(link)
        if op == Op.TAKE:
            located = located.take(workspace.values[workspace.operand(link, 1)])
        else:
            located = field.follow(located, _LinkMove(workspace, link, bends=op == Op.DISPLACE))
        workspace.states[link] = located
    return located


def read_points(workspace: Workspace, link: int, field: Points, dtype: str) -> np.ndarray:
    return field.read(locate(workspace, link, field), _size(workspace, link), dtype)


def _size(workspace: Workspace, link: int) -> np.ndarray:
    return np.array([workspace.widths[link], workspace.heights[link]], np.float64)
