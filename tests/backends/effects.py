"""A plan for every colour, filter and noise kernel. What they compute is tested through `ak.ops`."""

from dataclasses import dataclass

import numpy as np

from augkit.plan.tables import LEVELS, NONE, FilterBorder, PointOp, Sampler
from tests.backends.plans import Builder

PEAKS = {"uint8": 255.0, "uint16": 65535.0}
LUMA = [0.299, 0.587, 0.114]


@dataclass
class Case:
    kernel: PointOp | Sampler
    numbers: list
    free: slice  # the numbers that a user's traced values can decide
    operand: np.ndarray | None = None
    measure: Sampler | None = None
    table_size: int = 0


def cases(image):
    """By name, those that suit this H×W×C image. The last of 2 or 4 channels is alpha."""
    channels, colors, peak = image.shape[2], colors_of(image), PEAKS.get(image.dtype.name, 1.0)
    every, weights = slice(None), np.arange(15, dtype=np.float32).reshape(3, 5, 1) % 4 / 21
    gray = [1 / colors] * colors + [0] * (channels - colors)
    rectangle, fill = [0, peak, 7], [colors, *np.linspace(0.2, 0.9, colors) * peak]
    found = {
        "contrast": Case(PointOp.CONTRAST, [*gray, 1.3], slice(-1, None), None, Sampler.MEAN, 1),
        "gamma": Case(PointOp.GAMMA, [0.7], every),
        "cubic": Case(PointOp.CUBIC, [x + c / 40 for c in range(colors) for x in (0.6, 0.9, -0.5)], every),
        "threshold": Case(PointOp.THRESHOLD, [peak / 2, peak / 5, -1, peak], every),
        "posterize": Case(PointOp.POSTERIZE, [3], every),
        "stretch": Case(PointOp.STRETCH, [], every, None, Sampler.RANGE, 2 * channels),
        "lookup": Case(PointOp.LOOKUP, [peak], slice(0), None, Sampler.EQUALIZE, LEVELS * channels),
        "blend": Case(PointOp.BLEND, [0.3, 0, peak], every, image[::-1].copy()),
        "erase": Case(PointOp.ERASE, [2, 3, 9, 20, 0, 0, *rectangle, 0, *fill], slice(10)),
        "erase_grid": Case(PointOp.ERASE, [1, -2, 2, 3, 5, 7, *rectangle, peak / 9, *fill], slice(10)),
        "gaussian_noise": Case(PointOp.GAUSSIAN_NOISE, [5, 1, peak / 50, peak / 10, 0, peak], every),
        "speckle_noise": Case(PointOp.SPECKLE_NOISE, [5, 0, 0.8, 1.2], every),
        "impulse_noise": Case(PointOp.IMPULSE_NOISE, [5, 0.1, 0.2], every),
        "shot_noise": Case(PointOp.SHOT_NOISE, [5, peak / 10], every),
        "blur": Case(Sampler.BLUR, [colors, FilterBorder.REFLECT, 3, 0.2, -1, 0, 0, peak], slice(2, None)),
        "sharpen": Case(Sampler.BLUR, [colors, FilterBorder.KEEP, 1, 0, 0.7, 0, 0, peak], slice(2, None)),
        "convolve": Case(Sampler.CONVOLVE, [colors, FilterBorder.CONSTANT], slice(0), weights),
        "median_3": Case(Sampler.MEDIAN, [colors, 1], slice(1, None)),
        "median_5": Case(Sampler.MEDIAN, [colors, 2], slice(1, None)),
    }
    if colors in (1, 3):
        numbers = [2, 3, 2.5, peak, colors, *(LUMA if colors == 3 else [1, 0, 0])]
        found["clahe"] = Case(
            PointOp.CLAHE, numbers, slice(2, 3), None, Sampler.EQUALIZE_TILES, 2 + 6 * LEVELS
        )
    if colors == 3:
        found["mix"] = Case(PointOp.MIX, [0.5, 0.7, -0.1, 0, 1, 0.2, 0.3, 0.3, 0.3], every)
        found["hue"] = Case(PointOp.HUE, [0.3], every)
        found["hsv"] = Case(PointOp.HSV, [1.02, 1.4, 0.8, 0.1, -0.1, 0.05, 2], slice(6))
    return found


def colors_of(image):
    return {2: 1, 4: 3}.get(image.shape[2], image.shape[2])


def run_case(case, image, region=None, backend=None):
    """The result as float32, which is NaN outside the region."""
    builder = Builder()
    source, target = builder.source(image), builder.output(image.shape, "float32")
    operand = NONE if case.operand is None else builder.source(case.operand)
    place = {} if region is None else {"region": region}
    if case.measure:
        operand = builder.table(case.table_size)
        builder.add(case.measure, source, operand, numbers=case.numbers)
    if isinstance(case.kernel, Sampler):
        builder.add(case.kernel, source, target, numbers=case.numbers, operand=operand, **place)
    else:
        op = builder.op(
            case.kernel, case.numbers, operand, colors_of(image), PEAKS.get(image.dtype.name, 1.0)
        )
        builder.add(Sampler.NEAREST, source, target, ops=[op], **place)
    builder.run(backend)
    return builder.arrays[target]
