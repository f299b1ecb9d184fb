"""Logarithms, powers and normal deviates for vectors of float32. The polynomials are minimax fits."""

from typing import Any

import numpy as np

from augkit.backends.cpu.kernels.channels import LANES, Lanes, clip
from augkit.native.jit import helper
from augkit.native.vectors import convert, floor, reinterpret, splat
from augkit.plan.kernels import NORMAL_QUANTILE

_MANTISSA_BITS = 23
_ROOT_HALF_BITS = 0x3F3504F3

# Highest power first. log2(1 + m) / m for 1 + m within a factor √2 of 1: the error of log2 is under 3e-6.
_LOG2 = (-0.20659722, 0.32216336, -0.3674913, 0.47934733, -0.72113177, 1.4427135)
# (2**f - 1) / f for f within ±0.5: the relative error of 2**f is under 3e-6.
_EXP2 = (0.0095827605, 0.055906415, 0.240241, 0.6931242)


@helper
def _polynomial(coefficients: Any, x: Lanes) -> Lanes:
    result = splat(coefficients[0], np.float32, LANES)
    for power in range(1, len(coefficients)):
        result = result * x + coefficients[power]
    return result


@helper
def log2(x: Lanes) -> Lanes:
    """For x above 0."""
    bits = reinterpret(x, np.int32)
    exponent = (bits - _ROOT_HALF_BITS) >> _MANTISSA_BITS
    m = reinterpret(bits - (exponent << _MANTISSA_BITS), np.float32) - 1
    return _polynomial(_LOG2, m) * m + convert(exponent, np.float32)


@helper
def exp2(x: Lanes) -> Lanes:
    """For x of at most 0. Below -100 it stops falling, so that no result is a slow subnormal number."""
    x = clip(x, -100, 0)
    whole = floor(x + 0.5)
    f = x - whole
    fraction = reinterpret(_polynomial(_EXP2, f) * f + 1, np.int32)
    return reinterpret(fraction + (convert(whole, np.int32) << _MANTISSA_BITS), np.float32)


@helper
def normal_deviate(u: Lanes) -> Lanes:
    """The inverse of the standard normal distribution, for u at least 2**-24 away from 0 and 1."""
    return _polynomial(NORMAL_QUANTILE, -2 - log2(u * (1 - u))) * (u * 2 - 1)
