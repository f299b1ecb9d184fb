"""The bounds of an object's rings."""

from collections.abc import Sequence

import numpy as np


def ring_corners(rings: Sequence[np.ndarray]) -> np.ndarray:
    """Left, top, right and bottom of what the rings enclose. All are 0 if that is nothing."""
    points = np.concatenate([np.zeros((0, 2)), *map(_without_spikes, rings)])
    return np.concatenate([points.min(0), points.max(0)]) if len(points) else np.zeros(4)


def _without_spikes(ring: np.ndarray) -> np.ndarray:
    """Clipping leaves the part of a ring that ran around a corner of the frame as a line along its sides."""
    while len(ring) > 2:
        closed = np.concatenate([ring[-1:], ring, ring[:1]])
        is_flat = abs(closed[1:] - closed[:-1]) < 1e-9  # for each side: it does not move in x; in y
        repeats = is_flat[1:].all(axis=1)
        needless = repeats if repeats.any() else (is_flat[:-1] & is_flat[1:]).any(axis=1)
        if not needless.any():
            return ring
        ring = ring[~needless]
    return ring[:0]
