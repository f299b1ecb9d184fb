"""Ops that measure one image's colours. Results are shares of white, in RGB order also for a BGR image."""

from typing import Any

import numpy as np

from augkit.errors import FLOATS_OUT_OF_RANGE, DataError, check_choice
from augkit.graph.nodes import Node
from augkit.graph.primitive import primitive
from augkit.graph.types import Type
from augkit.ops.arguments import Array
from augkit.ops.dispatch import apply
from augkit.ops.gathering import need_channels_last
from augkit.ops.images import FLOAT_LIMIT, need_colors, need_rgb
from augkit.ops.samples import typed_items
from augkit.plan.kernels import DARKEST

# Haematoxylin and eosin as optical densities, by Ruifrok and Johnston.
USUAL_STAINS = ((0.644211, 0.716556, 0.266844), (0.092789, 0.954111, 0.283111))
_LEAST_DENSITY = 0.05  # of tissue
_FACTORIZATION_ROUNDS = 100


def _in_rgb_order(kind: Type, by_channel: np.ndarray) -> np.ndarray:
    colors = by_channel[..., : kind.colors]
    return colors[..., ::-1] if kind.is_bgr else colors


def as_shares(kind: Type, values: np.ndarray) -> np.ndarray:
    """An image's values as float64, from 0 for black to 1 for white."""
    black, white = kind.black_and_white
    if values.dtype.kind == "f" and not kind.range and np.abs(values).max() > FLOAT_LIMIT:
        raise DataError(FLOATS_OUT_OF_RANGE)
    return (np.array(values, np.float64, order="C") - black) / (white - black)


def _shares(kind: Type, image: np.ndarray) -> np.ndarray:
    """Colours × pixels."""
    return as_shares(kind, _in_rgb_order(kind, image.reshape(-1, kind.channels)).T)


@primitive("color_statistics")
def color_statistics_p(image: Node) -> Type:
    kind = need_channels_last("color_statistics", need_colors("color_statistics", image))
    return Type("float64", (4, kind.colors))


@color_statistics_p.computes
def _(node: Node, image: np.ndarray) -> np.ndarray:
    from augkit.backends.cpu.routines.measuring import column_sums  # numba is slow to import

    kind, rows = node.args[0].type, np.ascontiguousarray(image).reshape(len(image), -1)
    if rows.dtype == np.uint8:
        sums = column_sums(rows)
    else:
        sums = np.stack([rows.sum(0, np.float64), np.einsum("ij,ij->j", rows, rows, dtype=np.float64)])
    mean, square = sums.reshape(2, -1, kind.channels).sum(1) / (image.shape[0] * image.shape[1])
    low, high = rows.min(0).reshape(-1, kind.channels).min(0), rows.max(0).reshape(-1, kind.channels).max(0)
    (black, white), deviation = kind.black_and_white, np.sqrt(np.maximum(square - mean**2, 0))
    return _in_rgb_order(kind, np.stack([mean, deviation + black, low, high]) - black) / (white - black)


def color_statistics(image: Array) -> Any:
    """4 × colours: each colour's mean, standard deviation, least and greatest value."""
    return apply(color_statistics_p, typed_items(image)[0])


@primitive("principal_colors")
def principal_colors_p(image: Node) -> Type:
    kind = need_channels_last("principal_colors", need_colors("principal_colors", image))
    return Type("float64", (2 + kind.colors, kind.colors))


@principal_colors_p.computes
def _(node: Node, image: np.ndarray) -> np.ndarray:
    shares = _shares(node.args[0].type, image)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(shares, bias=True)))
    axes *= np.sign(axes[np.abs(axes).argmax(0), np.arange(len(axes))])
    return np.vstack([shares.mean(1), np.maximum(variances[::-1], 0), axes.T[::-1]])


def principal_colors(image: Array) -> tuple[Any, Any, Any]:
    """The mean colour, the variances along the principal axes from the greatest, and those axes as rows."""
    table = apply(principal_colors_p, typed_items(image)[0])
    return table[0], table[1], table[2:]


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), DARKEST)


def _by_angles(densities: np.ndarray) -> np.ndarray:
    """Macenko's: the nearly extreme directions in the plane of the greatest variance."""
    tissue = densities[:, (densities > _LEAST_DENSITY).any(0)]
    plane = np.linalg.eigh(np.atleast_2d(np.cov(tissue, bias=True)))[1].T[1:]
    angles = np.percentile(np.arctan2(*(plane @ tissue)[::-1]), (1, 99))
    return _unit(np.abs(np.stack([np.cos(angles), np.sin(angles)], 1) @ plane))


def _by_factorization(densities: np.ndarray) -> np.ndarray:
    """Non-negative factors by multiplicative updates, as in Vahadane's method but with no sparsity term."""
    stains = _unit(np.array(USUAL_STAINS))
    amounts = stains @ densities
    for _ in range(_FACTORIZATION_ROUNDS):
        amounts *= stains @ densities / (stains @ stains.T @ amounts + DARKEST)
        stains = _unit(stains * (amounts @ densities.T) / (amounts @ amounts.T @ stains + DARKEST))
    return stains


@primitive("estimate_stains")
def estimate_stains_p(image: Node, *, method: str) -> Type:
    check_choice("method", method, ("macenko", "vahadane"))
    need_channels_last("estimate_stains", need_rgb("estimate_stains", image, or_gray=False))
    return Type("float64", (2, 3))


@estimate_stains_p.computes
def _(node: Node, image: np.ndarray, *, method: str) -> np.ndarray:
    densities = -np.log(_shares(node.args[0].type, image).clip(DARKEST, 1))
    if not (densities > _LEAST_DENSITY).any():
        return np.array(USUAL_STAINS)
    stains = _by_angles(densities) if method == "macenko" else _by_factorization(densities)
    return stains if stains[0, 0] > stains[1, 0] else stains[::-1]  # haematoxylin absorbs more red


def estimate_stains(image: Array, *, method: str = "macenko") -> Any:
    """The optical densities of a slide's two stains, 2×3, by "macenko" or "vahadane". RGB only.

    A tile with no tissue gets the usual ones of haematoxylin and eosin.
    """
    return apply(estimate_stains_p, typed_items(image)[0], method=method)
