"""The bounds of an object's rings."""

from collections.abc import Sequence

import numpy as np

_HAIR = 1e-3  # pixels, which is more than float32 rounds coordinates by


def ring_corners(rings: Sequence[np.ndarray]) -> np.ndarray:
    """Left, top, right and bottom of what the rings enclose. All are 0 if that is nothing."""
    points = np.concatenate([np.zeros((0, 2)), *map(without_spikes, rings)])
    return np.concatenate([points.min(0), points.max(0)]) if len(points) else np.zeros(4)


def without_spikes(ring: np.ndarray) -> np.ndarray:
    """Clipping joins a ring's parts by lines along the frame. They may be turned, and cut off from a part."""
    while len(ring) > 2:
        sides = np.diff(np.concatenate([ring[-1:], ring, ring[:1]]), axis=0)
        (x, y), (next_x, next_y), lengths = sides[:-1].T, sides[1:].T, np.hypot(*sides.T)
        repeats = lengths[1:] < _HAIR
        is_straight = abs(x * next_y - y * next_x) < _HAIR * np.maximum(lengths[:-1], lengths[1:])
        needless = repeats if repeats.any() else is_straight & (x * next_x + y * next_y < 0)
        if not needless.any():
            return ring
        ring = ring[~needless]
    return ring[:0]
