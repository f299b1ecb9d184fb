"""Between interleaved pixels and a register for each colour.

Three registers hold a whole number of RGB pixels, and their reds are all in different lanes. Leaving each red
in its lane takes blends, where putting the pixels in order would take shuffles. The greens are then one lane
further up, and the blues two.
"""

from augkit.backends.cpu.kernels.channels import Lanes
from augkit.native.jit import helper
from augkit.native.memory import Pointer
from augkit.native.vectors import REGISTER, join, load, opaque, shuffler, store

_FOUR = 4 * REGISTER
# Where the run that begins with green starts, and the one that begins with blue.
_GREEN, _BLUE = (REGISTER, 2 * REGISTER) if REGISTER % 3 == 1 else (2 * REGISTER, REGISTER)

# From a number for each pixel in turn, to the order that `store_rgb` takes for three channels.
in_lane_order = shuffler(
    next(i for i in range(k, 3 * REGISTER, REGISTER) if i % 3 == 0) // 3 for k in range(REGISTER)
)
_down_1, _down_2, _up_1, _up_2 = (
    shuffler((k + step) % REGISTER for k in range(REGISTER)) for step in (1, 2, -1, -2)
)
_second_at_1, _second_at_2 = (shuffler(k + REGISTER * (k % 3 == i) for k in range(REGISTER)) for i in (1, 2))
_red_of_4, _green_of_4, _blue_of_4, _alpha_of_4 = (shuffler(range(c, _FOUR, 4)) for c in range(4))
_merge_4 = shuffler(i % 4 * REGISTER + i // 4 for i in range(_FOUR))


@helper
def _blended(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
    """Lanes from `a`, `b` and `c` in turn."""
    return opaque(_second_at_2(join(opaque(_second_at_1(join(a, b))), c)))


@helper
def load_rgb(values: Pointer, start: int, channels: int) -> tuple[Lanes, Lanes, Lanes]:
    """The three colours of `REGISTER` pixels with 3 or 4 channels. Only `store_rgb` knows their order."""
    if channels == 3:
        r = load(values, start, REGISTER)
        g, b = load(values, start + _GREEN, REGISTER), load(values, start + _BLUE, REGISTER)
        return _blended(r, b, g), _down_1(_blended(g, r, b)), _down_2(_blended(b, g, r))
    four = load(values, start, _FOUR)
    return _red_of_4(four), _green_of_4(four), _blue_of_4(four)


@helper
def store_rgb(values: Pointer, start: int, channels: int, red: Lanes, green: Lanes, blue: Lanes) -> None:
    if channels == 3:
        green, blue = opaque(_up_1(green)), opaque(_up_2(blue))
        store(values, start, _blended(red, green, blue))
        store(values, start + _GREEN, _blended(green, blue, red))
        store(values, start + _BLUE, _blended(blue, red, green))
    else:
        alpha = _alpha_of_4(load(values, start, _FOUR))
        store(values, start, _merge_4(join(join(red, green), join(blue, alpha))))
