"""Which keypoints are mirror images of each other, going by their names."""

import re
from collections.abc import Sequence

_LEFT = re.compile(r"left|Left|LEFT|(?<![A-Za-z])[lL]|(?<=[a-z])L\b")
_RIGHT = {"left": "right", "Left": "Right", "LEFT": "RIGHT", "l": "r", "L": "R"}


def flip_pairs(names: Sequence[str]) -> list[tuple[int, int]]:
    """The keypoints whose names differ only in left and right, or in l and r at a word's edge."""
    unpaired = {name: place for place, name in enumerate(names)}
    pairs = []
    for name in names:
        for match in _LEFT.finditer(name):
            mirrored = name[: match.start()] + _RIGHT[match[0]] + name[match.end() :]
            if name in unpaired and mirrored in unpaired:
                pairs.append((unpaired.pop(name), unpaired.pop(mirrored)))
    return pairs
