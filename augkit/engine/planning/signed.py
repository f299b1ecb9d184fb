"""int16 images, for which there are no kernels: their bits are read and stored as uint16."""

from dataclasses import replace

from augkit.plan import kernels
from augkit.plan.kernels import Effect

_HALF = 2**15
_PEAK = 2**16 - 1
# Between two's complement and the value plus 2**15, either way.
_FLIP_SIGN = replace(
    kernels.THRESHOLD(threshold=_HALF - 0.5, addend=_HALF, scale=1, shift=-_HALF), peak=_PEAK
)


def from_bits(channels: int) -> list[Effect]:
    return [_FLIP_SIGN, _shifted(-_HALF, channels)]


def to_bits(channels: int) -> list[Effect]:
    return [_shifted(_HALF, channels), replace(kernels.ROUND(), peak=_PEAK), _FLIP_SIGN]


def _shifted(shift: int, channels: int) -> Effect:
    return kernels.LINEAR(scales=[1.0] * channels, shifts=[shift] * channels, low=-_HALF, high=_PEAK)
