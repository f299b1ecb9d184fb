"""The usual segmentations of all objects of a file, in arrays that compiled code can read."""

from array import array
from contextlib import suppress
from itertools import chain, pairwise
from typing import Any


class PackedSegmentations:
    """Plain lists of rings, and runs that are listed as numbers. Any other object has neither here."""

    def __init__(self) -> None:
        self.numbers, self.ring_starts = array("d"), array("q", [0])
        self.runs = array("I")  # each object's begin with its mask's height and width
        self.first_rings, self.first_runs = array("q", [0]), array("q", [0])  # by object

    def append(self, given: object) -> bool:
        """Add an object, and say whether its segmentation is kept."""
        with suppress(TypeError, OverflowError):  # `fromlist` then adds nothing
            if type(given) is list and all(map(_is_ring, given)):
                self.numbers.fromlist(list(chain.from_iterable(given)))
                for ring in given:
                    self.ring_starts.append(self.ring_starts[-1] + len(ring))
            elif type(given) is dict and _lists_runs(given):
                self.runs.fromlist(given["size"] + given["counts"])
        self.first_rings.append(len(self.ring_starts) - 1)
        self.first_runs.append(len(self.runs))
        return self.first_rings[-1] > self.first_rings[-2] or self.first_runs[-1] > self.first_runs[-2]

    def __getitem__(self, row: int) -> list[list[float]] | dict[str, list[int]]:
        if runs := self.runs[self.first_runs[row] : self.first_runs[row + 1]].tolist():
            return {"size": runs[:2], "counts": runs[2:]}
        starts = self.ring_starts[self.first_rings[row] : self.first_rings[row + 1] + 1]
        return [self.numbers[start:stop].tolist() for start, stop in pairwise(starts)]


def _is_ring(ring: object) -> bool:
    return type(ring) is list and len(ring) >= 6 and len(ring) % 2 == 0


def _lists_runs(mask: dict[str, Any]) -> bool:
    size = mask.get("size")
    return type(size) is list and len(size) == 2 and type(mask.get("counts")) is list
