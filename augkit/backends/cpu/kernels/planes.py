"""Between interleaved pixels and a register for each colour.

Three registers hold a whole number of RGB pixels, and their reds are all in different lanes. Leaving each red
in its lane takes blends, where putting the pixels in order would take shuffles. The greens are then one lane
further up, and the blues two.

A loop that does this and its own arithmetic too is one long chain of dependent steps, which a CPU overlaps
badly. So for the busiest kernels the driver has the block *separated*, in place and once for all that follow
each other: `LANES` reds, as many greens, as many blues, any alpha, and then the next pixels.
"""

from augkit.backends.cpu.kernels.channels import LANES, Lanes, block_of
from augkit.backends.cpu.task import SAMPLER, task_at
from augkit.native.jit import compiled, helper
from augkit.native.memory import Address, Pointer
from augkit.native.vectors import REGISTER, join, load, opaque, shuffler, store

_FOUR, _FOUR_LANES = 4 * REGISTER, 4 * LANES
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
def interleaved(red: Lanes, green: Lanes, blue: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The three registers of these pixels, in turn."""
    green, blue = opaque(_up_1(green)), opaque(_up_2(blue))
    from_red, from_green, from_blue = (
        _blended(red, green, blue),
        _blended(green, blue, red),
        _blended(blue, red, green),
    )
    return (from_red, from_green, from_blue) if _GREEN < _BLUE else (from_red, from_blue, from_green)


@helper
def store_rgb(values: Pointer, start: int, channels: int, red: Lanes, green: Lanes, blue: Lanes) -> None:
    if channels == 3:
        first, second, third = interleaved(red, green, blue)
        store(values, start, first)
        store(values, start + REGISTER, second)
        store(values, start + 2 * REGISTER, third)
    else:
        alpha = _alpha_of_4(load(values, start, _FOUR))
        store(values, start, _merge_4(join(join(red, green), join(blue, alpha))))


@helper
def load_separated(values: Pointer, start: int) -> tuple[Lanes, Lanes, Lanes]:
    return (
        load(values, start, LANES),
        load(values, start + LANES, LANES),
        load(values, start + 2 * LANES, LANES),
    )


@helper
def store_separated(values: Pointer, start: int, red: Lanes, green: Lanes, blue: Lanes) -> None:
    store(values, start, red)
    store(values, start + LANES, green)
    store(values, start + 2 * LANES, blue)


# Where `LANES` are two registers, the second begins this many pixels on. Otherwise it is the first again.
_SECOND = LANES - REGISTER
_apart_4 = shuffler(4 * pixel + channel for channel in range(4) for pixel in range(LANES))
_together_4 = shuffler(channel * LANES + pixel for pixel in range(LANES) for channel in range(4))


@helper
def load_register(values: Pointer, start: int) -> tuple[Lanes, Lanes, Lanes]:
    """One register of each colour, from a separated block."""
    red, green = load(values, start, REGISTER), load(values, start + LANES, REGISTER)
    return red, green, load(values, start + 2 * LANES, REGISTER)


@helper
def interleave_rgb(values: Pointer, count: int) -> None:
    for i in range(0, count, 3 * LANES):
        first, second = load_register(values, i), load_register(values, i + _SECOND)
        store_rgb(values, i, 3, *first)
        if _SECOND:
            store_rgb(values, i + 3 * _SECOND, 3, *second)


@compiled(SAMPLER)
def separate_colors(address: Address) -> None:
    task = task_at(address, 0)
    values, count = block_of(task)
    if task.channels == 4:
        for i in range(0, count, _FOUR_LANES):
            store(values, i, _apart_4(load(values, i, _FOUR_LANES)))
        return
    for i in range(0, count, 3 * LANES):
        first, second = load_rgb(values, i, 3), load_rgb(values, i + 3 * _SECOND, 3)
        store_separated(values, i, *first)
        if _SECOND:
            store_separated(values, i + _SECOND, *second)


@compiled(SAMPLER)
def interleave_colors(address: Address) -> None:
    task = task_at(address, 0)
    values, count = block_of(task)
    if task.channels == 4:
        for i in range(0, count, _FOUR_LANES):
            store(values, i, _together_4(load(values, i, _FOUR_LANES)))
    else:
        interleave_rgb(values, count)
