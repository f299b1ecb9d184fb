"""Kinds of field as a user would add them."""

import numpy as np

import augkit as ak


class Arrows(ak.fields.Points):
    """N×5: the tail, the tip, and which side is the left one (1 or -1)."""

    usual = ("float32", (None, 5))

    def to_points(self, value):
        return value[:, :4].reshape(-1, 2, 2)

    def from_points(self, xy, value):
        return np.column_stack([xy.reshape(-1, 4), value[:, 4]])

    def mirrored(self, value):
        return value * [1, 1, 1, 1, -1]

    def stays(self, located):
        return located.shown.any(axis=1)

    def check(self, value):
        if not np.isin(value[:, 4], (1, -1)).all():
            raise ak.DataError("an arrow's side is 1 or -1.")


class Vectors(ak.Raster):
    """H×W×2: a step (x, y) at each pixel."""

    def after_move(self, value, jacobian):
        return value @ jacobian.T


class Parts(ak.Raster):
    """N×H×W×C: heat maps of each object's parts."""

    usual = ("float32", (None, None, None, 2))
    per_object = True


class Silent(ak.fields.Field):
    """It does not say how it moves."""
