"""Every kernel that an op can ask for, declared once with its parameters.

The CPU's record of the parameters, CUDA's struct and both dispatches are made from these declarations. A
kernel has a body in a file of the same name under `reference/kernels`, which defines what it computes, and
under `backends/cpu/kernels` and `backends/cuda/kernels`.

Values are in the units of the source's dtype, in which `peak` is white. Point kernels leave alpha alone and
clip to black and white, unless they have a `low` and a `high`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from augkit.plan.tables import Sampler

LEVELS = 256  # the bins of a histogram
TILE_HEADER = 2  # a tile's height and width, ahead of the tables of EQUALIZE_TILES
MAX_BITS = 16
MAX_RADIUS = 512  # of BLUR
MAX_MEDIAN_RADIUS = 7
FEW_PHOTONS = 4  # from this mean on, SHOT_NOISE approximates the Poisson distribution
POISSON_TERMS = 16
MAX_ZOOMS = 1024
DARKEST = 1e-6  # of white: STAIN takes logarithms
# The polynomial for z / (2u - 1) in -log2(4u(1 - u)), highest power first. The error of z is under 5e-4.
NORMAL_QUANTILE = (
    4.2352356e-08,
    -3.4840156e-06,
    0.00011278597,
    -0.0017303018,
    0.0086358424,
    0.22818734,
    1.2521113,
)


KERNELS: dict[int, "Kernel"] = {}  # by code


class Kernel:
    """`numbers` are single parameters, and `lists` are those with several values, such as one per channel.

    In a plan they lie as `record`, followed by the lists' values. The record has a float64 for each number,
    and for each list the place where its values start. `code` stands for the kernel in a plan, and is never
    saved.
    """

    def __init__(self, name: str, *numbers: str, lists: Sequence[str] = ()) -> None:
        self.name, self.numbers, self.lists = name, numbers, tuple(lists)
        self.record = np.dtype([(name, "f8") for name in (*numbers, *lists) or ["unused"]], align=True)
        self.code = len(Sampler) + len(KERNELS)
        KERNELS[self.code] = self

    def __call__(self, operand: Any = None, **parameters: Any) -> "Effect":
        if parameters.keys() != {*self.numbers, *self.lists}:
            raise TypeError(f"{self.name} takes {[*self.numbers, *self.lists]}, not {list(parameters)}")
        return Effect(self, parameters, operand)

    def packed(self, parameters: Mapping[str, Any]) -> list[Any]:
        """The parameters as they lie in a plan."""
        starts: list[int] = []
        values: list[Any] = []
        for name in self.lists:
            starts.append(len(self.numbers) + len(self.lists) + len(values))
            values += list(parameters[name])
        return [*(parameters[name] for name in self.numbers), *starts, *values]

    def __repr__(self) -> str:
        return self.name.upper()


class Filter(Kernel):
    """Reads a pixel's neighbours, so it starts a pass. It copies the channels after the first `colors`."""


class Measurement(Kernel):
    """Reads a whole picture, and writes `table_size(channels, parameters)` float32 values."""

    def __init__(
        self, name: str, *numbers: str, lists: Sequence[str] = (), table_size: Callable[[int, Any], int]
    ) -> None:
        super().__init__(name, *numbers, lists=lists)
        self.table_size = table_size


class PointKernel(Kernel):
    """Changes each pixel by itself, so it joins the pass that is being built.

    Args:
        measure: Runs first, on the picture so far. The two share its parameters; its table is the operand.
        commutes: It ignores where a pixel is, so flips and crops may go before it.
        by_value: A result depends only on the value and its channel, so a table of the levels can stand in.
        same_size: Its operand is a second picture, which must be of the first one's size.
    """

    def __init__(
        self,
        name: str,
        *numbers: str,
        lists: Sequence[str] = (),
        measure: Measurement | None = None,
        commutes: bool = False,
        by_value: bool = False,
        same_size: bool = False,
    ) -> None:
        if measure:
            numbers, lists = measure.numbers, measure.lists
        super().__init__(name, *numbers, lists=lists)
        self.measure, self.commutes, self.by_value, self.same_size = measure, commutes, by_value, same_size


@dataclass(frozen=True, slots=True)
class Effect:
    """A kernel with its parameters, each a plain number or a `Term` that is planned for each sample.

    `operand` is the term of an array or a second picture. `peak` is white for the kernel, where that is not
    white in the op's input.
    """

    kernel: Kernel
    parameters: Mapping[str, Any]
    operand: Any = None
    peak: float | None = None


# linear
LINEAR = PointKernel("linear", "low", "high", lists=["scales", "shifts"], commutes=True, by_value=True)
ROUND = PointKernel("round", commutes=True, by_value=True)
CHECK_RANGE = PointKernel("check_range", "low", "high", commutes=True)

# rgb
MIX = PointKernel("mix", lists=["matrix"], commutes=True)
HUE = PointKernel("hue", "turns", commutes=True)
HSV = PointKernel(
    "hsv",
    *("hue_scale", "saturation_scale", "value_scale", "hue_shift", "saturation_shift", "value_shift"),
    "is_bgr",
    commutes=True,
)

# mean
MEAN = Measurement("mean", "factor", lists=["weights"], table_size=lambda channels, _: 1)

# tones
CONTRAST = PointKernel("contrast", measure=MEAN, by_value=True)
GAMMA = PointKernel("gamma", "gamma", commutes=True, by_value=True)
CUBIC = PointKernel("cubic", lists=["linear", "square", "cube"], commutes=True, by_value=True)
THRESHOLD = PointKernel("threshold", "threshold", "addend", "scale", "shift", commutes=True, by_value=True)
POSTERIZE = PointKernel("posterize", "bits", commutes=True, by_value=True)
RANGE = Measurement("range", table_size=lambda channels, _: 2 * channels)
STRETCH = PointKernel("stretch", measure=RANGE, by_value=True)

# histograms
EQUALIZE = Measurement("equalize", "peak", table_size=lambda channels, _: LEVELS * channels)
LOOKUP = PointKernel("lookup", measure=EQUALIZE, by_value=True)
EQUALIZE_TILES = Measurement(
    "equalize_tiles",
    *("rows", "columns", "clip_limit", "peak", "colors"),
    lists=["weights"],
    table_size=lambda _, given: TILE_HEADER + LEVELS * given["rows"] * given["columns"],
)
CLAHE = PointKernel("clahe", measure=EQUALIZE_TILES)

# overlays
BLEND = PointKernel("blend", "weight", "low", "high", same_size=True)
ERASE = PointKernel(
    "erase",
    *("top", "left", "height", "width", "period_y", "period_x", "low", "high", "seed", "std", "filled"),
    lists=["fills"],
)

# noise
GAUSSIAN_NOISE = PointKernel("gaussian_noise", "seed", "per_channel", "mean", "std", "low", "high")
SPECKLE_NOISE = PointKernel("speckle_noise", "seed", "per_channel", "least", "most")
IMPULSE_NOISE = PointKernel("impulse_noise", "seed", "salt", "pepper")
SHOT_NOISE = PointKernel("shot_noise", "seed", "photon")

# blur
BLUR = Filter("blur", "colors", "border", "radius", "falloff", "amount", "threshold", "low", "high")
CONVOLVE = Filter("convolve", "colors", "border")

# median
MEDIAN = Filter("median", "colors", "radius")

# layers. Their operand is a picture of the same size, whose values are multiplied by `unit`.
OVERLAY = PointKernel("overlay", "unit", "zero", lists=["gains", "shifts"], same_size=True)
SHIFT_HSV = PointKernel(
    "shift_hsv", "unit", "zero", "scale", "hue", "saturation", "value", "is_bgr", same_size=True
)
RELIGHT = PointKernel("relight", "unit", "replaces", same_size=True)

# remapping
BLEACH = PointKernel("bleach", "below", "gain", commutes=True)
TABLE_CURVE = PointKernel("table_curve", commutes=True)
STAIN = PointKernel("stain", "below", lists=["weights", "matrix", "tissue", "shifts"], commutes=True)

# gathering
MORPH = Filter("morph", "colors", "sign")
ZOOM = Filter("zoom", "colors", "count", "step")
