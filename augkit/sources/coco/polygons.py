"""The polygons of all objects of a file, in arrays that compiled code can read."""

from array import array
from contextlib import suppress
from itertools import chain, pairwise


class PackedPolygons:
    """An object whose segmentation is not plainly a list of rings has none here."""

    def __init__(self) -> None:
        self.numbers = array("d")
        self.ring_starts, self.object_starts = array("q", [0]), array("q", [0])  # in numbers, and in rings

    def append(self, segmentation: object) -> bool:
        """Add an object, and say whether it has rings."""
        if type(segmentation) is list and all(map(_is_ring, segmentation)):
            with suppress(TypeError, OverflowError):
                self.numbers.fromlist(list(chain.from_iterable(segmentation)))  # all of them, or none
                for ring in segmentation:
                    self.ring_starts.append(self.ring_starts[-1] + len(ring))
        self.object_starts.append(len(self.ring_starts) - 1)
        return self.object_starts[-1] > self.object_starts[-2]

    def __getitem__(self, row: int) -> list[list[float]]:
        starts = self.ring_starts[self.object_starts[row] : self.object_starts[row + 1] + 1]
        return [self.numbers[start:stop].tolist() for start, stop in pairwise(starts)]


def _is_ring(ring: object) -> bool:
    return type(ring) is list and len(ring) >= 6 and len(ring) % 2 == 0
