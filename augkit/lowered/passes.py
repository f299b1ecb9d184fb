"""Pixels that are not made yet: the open pass of `engine/fusing/`, with symbols for its numbers.

A branch hands on these numbers in place of a picture. So the graph has each move once, whichever way a sample
takes, and the reference's samplers make the pixels where an op first needs them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from augkit.graph.types import Type
from augkit.lowered.symbols import Symbol, Tape, recorded
from augkit.plan.tables import Border, Interpolation
from augkit.reference import moves, sampling
from augkit.reference.frames import frame_of
from augkit.reference.moves import Picture
from augkit.reference.portable import arange, array, real, replaceable, surely, take
from augkit.reference.sampling import Size, keeps_axes
from augkit.reference.values import Frame, Value, pixels_value, stored

Flag = Any  # a NumPy boolean, or the symbol for one
# Branches merge tuples item by item, so that what all of them have in common stays known.
Entries = tuple[Any, ...]  # of a matrix, row by row

SMOOTH = tuple(one for one in Interpolation if one != Interpolation.NEAREST)
IDENTITY: Entries = tuple(np.eye(3).flat)

smoothed = replaceable(moves.sampled)  # here it is often a plain resize, for which a target may have an op


def only(chosen: Interpolation | None) -> tuple[Flag, ...]:
    return tuple(np.bool_(one == chosen) for one in Interpolation)


def entries_of(matrix: np.ndarray) -> Entries:
    return tuple(matrix[place] for place in np.ndindex(3, 3))


def matrix_of(entries: Entries) -> np.ndarray:
    return array([entries[:3], entries[3:6], entries[6:]])


@dataclass(frozen=True)
class Pass:
    """In a `Value`'s place. `back`, `window`, `edges` and `fill` are those of a pass in a plan.

    `filters` and `borders` have a flag for each interpolation and border, and at most one of them is set.
    A smooth filter that waits here is antialiased. One that nothing can join is `applied` to the source.
    """

    source: Any
    frame: Frame
    state: Any
    fill: np.ndarray
    window: tuple[Any, Any, Any, Any]  # left, top, right and bottom
    back: Entries = IDENTITY
    edges: np.ndarray = field(default_factory=lambda: np.zeros((0, 3)))
    filters: tuple[Flag, ...] = only(None)
    borders: tuple[Flag, ...] = (np.False_,) * len(Border)
    applied: Flag = np.False_
    upright: Flag = np.False_  # the applied filter kept the axes
    overshot: Flag = np.False_  # the applied filter may have left the dtype's range

    @classmethod
    def of(cls, value: Value, kind: Type) -> "Pass":
        """One that only copies."""
        height, width = frame_of(value).size
        fill = np.array([kind.padding], kind.dtype)
        return cls(value.finest, frame_of(value), value.state, fill, (0, 0, width, height))

    @property
    def is_smooth(self) -> Flag:
        return _any(self.filters[1:])

    @property
    def is_filtered(self) -> Flag:
        return _any(self.filters)

    @property
    def is_bordered(self) -> Flag:
        return _any(self.borders)

    @property
    def has_edges(self) -> Flag:
        return np.greater(self.edges.shape[0], 0)

    def outline(self, tape: Tape, kind: Type) -> Value:
        """For an op that asks only where the pixels lie and what shape they have."""
        data = tape.symbol(None, kind.dtype, kind.shape)
        shape = list(self.source.shape)
        shape[kind.height_axis : kind.height_axis + 2] = self.frame.size
        data.sizes = dict(enumerate(shape))
        return Value(data, self.frame, self.state)

    def with_filter_applied(
        self, tape: Tape, kind: Type, interpolation: Interpolation, antialias: bool
    ) -> "Pass":
        """The edges stay, since they decide which moves can still join."""
        (height, width), sample = self.frame.size, partial(self._smoothed, interpolation, antialias)
        return replace(
            self,
            source=recorded(tape, lambda: moves.each_picture(kind, sample, self.source)),
            window=(0, 0, width, height),
            back=IDENTITY,
            filters=only(None),
            applied=np.True_,
            upright=keeps_axes(matrix_of(self.back)),
            overshot=np.bool_(interpolation in moves.OVERSHOOTING),
        )

    def finished(self, tape: Tape, kind: Type) -> Value:
        return self.value_of(self.pixels(tape, kind), kind)

    def value_of(self, pixels: Any, kind: Type) -> Value:
        return pixels_value(pixels.sized(kind.shape), kind, self.frame, self.state)

    def pixels(self, tape: Tape, kind: Type) -> Symbol:
        """Not yet rounded."""

        def make(picture: Picture) -> Picture:
            values = recorded(tape, partial(self._sampled, picture))
            return recorded(tape, partial(self._filled, values))

        pixels = moves.each_picture(kind, make, self.source)
        if not surely(~_any([self.overshot, *(self.filters[one] for one in moves.OVERSHOOTING)])):
            pixels = stored(pixels, kind.dtype)
        return tape.lift(pixels)

    def _in_window(self, picture: Picture) -> tuple[Picture, np.ndarray]:
        """And the matrix that leads into it."""
        left, top, right, bottom = self.window
        shift = array([[1, 0, -left], [0, 1, -top], [0, 0, 1]])
        return picture[top:bottom, left:right], shift @ matrix_of(self.back)

    def _border(self) -> Border | None:
        return next((border for border, shows in zip(Border, self.borders, strict=True) if shows), None)

    def _sampled(self, picture: Picture) -> Picture:
        if smooth := next((one for one in SMOOTH if self.filters[one]), None):
            return self._smoothed(smooth, True, picture)
        (height, width), copies = self.frame.size, [a == b for a, b in zip(self.back, IDENTITY, strict=True)]
        if _all([*copies, picture.shape[0] == height, picture.shape[1] == width]):
            return picture
        border = self._border() or Border.EDGE
        return _picked(*self._in_window(picture), self.frame.size, border)

    def _smoothed(self, interpolation: Interpolation, antialias: bool, picture: Picture) -> Picture:
        border = self._border()
        return smoothed(*self._in_window(picture), self.frame.size, interpolation, antialias, border)

    def _filled(self, values: Picture) -> Picture:
        if not self.has_edges:
            return values
        is_hard = surely(~(self.is_smooth | self.applied)) or bool(self.filters[Interpolation.NEAREST])
        x, y = sampling.centres(*self.frame.size)
        a, b, c = (self.edges[:, column, None, None] for column in range(3))
        distances = a * x + (b * y + c)
        if is_hard:
            return moves.filled(values, (distances >= 0).all(0)[..., None], self.fill.astype(values.dtype))
        return moves.filled(
            real(values), np.prod((real(distances) + 0.5).clip(0, 1), 0)[..., None], self.fill
        )


def _picked(picture: Picture, back: np.ndarray, size: Size, border: Border) -> Picture:
    """The nearest pixels. Whole rows and columns are several times faster to take."""
    if not keeps_axes(back):
        return sampling.projected(picture, back, size, Interpolation.NEAREST, border)
    for axis, row in enumerate([1, 0]):
        positions = np.floor(back[row, row] * (arange(size[axis]) + 0.5) + back[row, 2])
        picture = take(picture, sampling.bordered(positions, picture.shape[axis], border), axis)
    return picture


def _any(flags: Sequence[Flag]) -> Flag:
    return reduce(np.logical_or, flags)


def _all(flags: Sequence[Flag]) -> Flag:
    return reduce(np.logical_and, flags)
