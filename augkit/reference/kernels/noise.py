"""The point kernels that add noise. A draw is a function of the seed and of the value's place."""

import math

import numpy as np

from augkit.plan import kernels
from augkit.plan.kernels import FEW_PHOTONS, NORMAL_QUANTILE, POISSON_TERMS
from augkit.reference.kernels.base import Picture, defines
from augkit.reference.portable import arange, array, real


def _mix(h: np.ndarray) -> np.ndarray:
    """The finalizer of MurmurHash3."""
    h = (h ^ (h >> 16)) * np.uint32(0x85EBCA6B)
    h = (h ^ (h >> 13)) * np.uint32(0xC2B2AE35)
    return h ^ (h >> 16)


def uniforms(picture: Picture, seed: float, per_channel: float) -> np.ndarray:
    """One for each value, alpha too. Unless they are `per_channel`, a pixel's values share one."""
    height, width, channels = picture.values.shape
    x, channel = arange(width)[:, None], np.arange(channels)
    index = (x * channels + channel if per_channel else x + 0 * channel).astype(np.uint32)
    key = _mix(_mix(array([np.floor(seed) % 2**32], np.uint32)) + arange(height).astype(np.uint32))
    return (real(_mix((index * np.uint32(0x9E3779B1)) ^ key[:, None, None]) >> 9) + 0.5) / 2**23


def normal_quantile(u: np.ndarray) -> np.ndarray:
    return np.polyval(NORMAL_QUANTILE, -np.log2(4 * u * (1 - u))) * (2 * u - 1)


def _for_colors(picture: Picture, seed: float, per_channel: float) -> np.ndarray:
    return uniforms(picture, seed, per_channel)[..., : picture.color_count]


@defines(kernels.GAUSSIAN_NOISE)
def gaussian_noise(
    picture: Picture, seed: float, per_channel: float, mean: float, std: float, low: float, high: float
) -> np.ndarray:
    z = normal_quantile(_for_colors(picture, seed, per_channel))
    return np.clip(picture.colors + mean + std * z, low, high)


@defines(kernels.SPECKLE_NOISE)
def speckle_noise(picture: Picture, seed: float, per_channel: float, least: float, most: float) -> np.ndarray:
    return picture.clip(picture.colors * (least + (most - least) * _for_colors(picture, seed, per_channel)))


@defines(kernels.IMPULSE_NOISE)
def impulse_noise(picture: Picture, seed: float, salt: float, pepper: float) -> np.ndarray:
    u = _for_colors(picture, seed, False)
    return np.select([u < salt, u < salt + pepper], [picture.peak, 0], picture.colors)


@defines(kernels.SHOT_NOISE)
def shot_noise(picture: Picture, seed: float, photon: float) -> np.ndarray:
    """The Poisson quantile of each draw: term by term for few photons, and by Cornish and Fisher for many."""
    u, expected = _for_colors(picture, seed, True), np.maximum(picture.colors / photon, 0)
    chances = [np.exp(-expected) * expected**count / math.factorial(count) for count in range(POISSON_TERMS)]
    few, z = (np.cumsum(np.stack(chances), axis=0) < u).sum(axis=0), normal_quantile(u)
    many = np.floor(expected + np.sqrt(expected) * z + (z * z + 2) / 6)
    return picture.clip(np.where(expected < FEW_PHOTONS, few, many) * photon)
