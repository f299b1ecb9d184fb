"""timm's policies, with any of its operations at any strength, and its resizing and erasing."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import augkit as ak
from augkit import augmentations as A
from augkit.augmentations.color import draw_whole
from augkit.augmentations.matrices import in_order, rotation, translation
from augkit.augmentations.policies import mixture
from augkit.fields import Grid, Points
from augkit.ops.arguments import Array, Number, Sample
from augkit.parameters import (
    Interpolation,
    NonNegative,
    NonNegativeInt,
    Positive,
    PositiveInt,
    Probability,
    Share,
    Size,
    Span,
)
from augkit.steps.decorator import unchanged
from augkit.translation.library import adapter

Entry = tuple[str, Probability, NonNegative]  # an operation, its chance and its magnitude
Settings = Mapping[str, Any]  # the arguments of `Policy`

ENHANCERS: dict[str, Callable[[Sample, Number], Sample]] = {
    "Brightness": lambda sample, factor: ak.ops.scale_colors(sample, scale=factor),
    "Color": lambda sample, factor: ak.ops.adjust_saturation(sample, factor=factor),
    "Contrast": lambda sample, factor: ak.ops.adjust_contrast(sample, factor=factor),
    "Sharpness": lambda sample, factor: ak.ops.adjust_sharpness(sample, factor=factor),
}


def _signed(value: Number) -> Number:
    return value * (2 * ak.random.integers(2) - 1)


def _enhanced(name: str, sample: Sample, t: Number) -> Sample:
    return ENHANCERS[name](sample, 0.1 + 1.8 * t)


def _enhanced_either_way(name: str, sample: Sample, t: Number) -> Sample:
    return ENHANCERS[name](sample, ak.ops.maximum(1 + _signed(0.9 * t), 0.1))


def _posterized(sample: Sample, bits: Number) -> Sample:
    return ak.ops.posterize(sample, bits=ak.ops.clip(bits, 0, 8))


def _solarized(sample: Sample, level: Number) -> Sample:
    return ak.ops.solarize(sample, threshold=ak.ops.clip(level, 0, 256) / 255)


def _blurred(sample: Sample, sigma: Number) -> Sample:
    return ak.ops.gaussian_blur(sample, sigma=sigma, border="edge")


def _turn(t: Number, height: Number, width: Number, policy: "Policy") -> list:
    x, y = width / 2, height / 2
    return in_order(translation(-x, -y), rotation(30 * t), translation(x, y))


# By the level t, which is 1 at the magnitude 10.
COLORS: dict[str, Callable[[Sample, Number], Sample]] = {
    **{name: partial(_enhanced, name) for name in ENHANCERS},
    **{f"{name}Increasing": partial(_enhanced_either_way, name) for name in ENHANCERS},
    "AutoContrast": lambda x, t: ak.ops.autocontrast(x),
    "Equalize": lambda x, t: ak.ops.equalize(x),
    "Invert": lambda x, t: ak.ops.scale_colors(x, scale=-1, shift=1),
    "Posterize": lambda x, t: _posterized(x, ak.ops.floor(4 * t)),
    "PosterizeIncreasing": lambda x, t: _posterized(x, 4 - ak.ops.floor(4 * t)),
    "PosterizeOriginal": lambda x, t: _posterized(x, 4 + ak.ops.floor(4 * t)),
    "Solarize": lambda x, t: _solarized(x, ak.ops.floor(256 * t)),
    "SolarizeIncreasing": lambda x, t: _solarized(x, 256 - ak.ops.floor(256 * t)),
    "SolarizeAdd": lambda x, t: ak.ops.solarize_add(
        x, amount=ak.ops.minimum(ak.ops.floor(110 * t), 128) / 255
    ),
    "Desaturate": lambda x, t: ak.ops.adjust_saturation(x, factor=ak.ops.maximum(0.5 - 0.5 * t, 0.0)),
    "GaussianBlur": lambda x, t: _blurred(x, ak.ops.minimum(0.1 + 1.9 * t, 2.0)),
    "GaussianBlurRand": lambda x, t: _blurred(
        x, 0.1 + ak.random.uniform() * (2 * ak.ops.minimum(t, 1) - 0.1)
    ),
}
# By the level with a sign, and the picture's height and width.
MATRICES: dict[str, Callable[[Number, Number, Number, "Policy"], list]] = {
    "Rotate": _turn,
    "ShearX": lambda t, height, width, policy: [[1, 0.3 * t, 0], [0, 1, 0]],
    "ShearY": lambda t, height, width, policy: [[1, 0, 0], [0.3 * t, 1, 0]],
    "TranslateX": lambda t, height, width, policy: translation(t * policy.translate_const, 0),
    "TranslateY": lambda t, height, width, policy: translation(0, t * policy.translate_const),
    "TranslateXRel": lambda t, height, width, policy: translation(t * policy.translate_pct * width, 0),
    "TranslateYRel": lambda t, height, width, policy: translation(0, t * policy.translate_pct * height),
}
OPERATIONS = (*COLORS, *MATRICES)


@dataclass(frozen=True)
class Policy:
    """What all operations of one policy share."""

    magnitude_std: float | Literal["uniform"]
    magnitude_max: float
    translate_pct: float
    translate_const: float
    fill: Sequence[float]
    interpolations: Sequence[str]

    def apply(self, entry: Entry, sample: Sample) -> Sample:
        name, chance, magnitude = entry
        apply = partial(self._apply, name, magnitude)
        return (
            apply(sample) if chance == 1 else ak.cond(ak.random.coin_flip(chance), apply, unchanged, sample)
        )

    def apply_one(self, entries: Sequence[Entry], index: Number, sample: Sample) -> Sample:
        return ak.switch(index, [partial(self.apply, entry) for entry in entries], sample)

    def _apply(self, name: str, magnitude: Number, sample: Sample) -> Sample:
        if self.magnitude_std == "uniform":
            magnitude = ak.random.uniform(0, magnitude)
        elif self.magnitude_std:
            magnitude = ak.random.normal(magnitude, self.magnitude_std)
        t = ak.ops.clip(magnitude, 0.0, self.magnitude_max) / 10
        if name in COLORS:
            return COLORS[name](sample, t)
        matrix = MATRICES[name](_signed(t), *ak.ops.size(sample), self)
        warp = partial(ak.ops.warp, matrix=matrix, fill=self.fill, antialias=False)
        warps = [partial(warp, interpolation=one) for one in self.interpolations]
        return ak.switch(ak.random.integers(len(warps)) if len(warps) > 1 else 0, warps, sample)


@adapter
def timm_rand_augment(
    sample: Sample,
    *,
    operations: tuple[Entry, ...],
    count: NonNegativeInt,
    weights: tuple[NonNegative, ...] | None = None,
    settings: Settings,
) -> Sample:
    """Apply `count` operations: drawn evenly with replacement, or by `weights` without."""
    for _ in range(count):
        index = ak.random.choice(range(len(operations)), weights=weights)
        sample = Policy(**settings).apply_one(operations, index, sample)
        if weights is not None:
            weights = tuple(ak.ops.where(index == n, 0.0, weight) for n, weight in enumerate(weights))
    return sample


@adapter
def timm_auto_augment(sample: Sample, *, policy: tuple[tuple[Entry, ...], ...], settings: Settings) -> Sample:
    """Apply one of the policy's chains of operations."""

    def apply(chain: Sequence[Entry], sample: Sample) -> Sample:
        for entry in chain:
            sample = ak.switch(0, [partial(Policy(**settings).apply, entry)], sample)
        return sample

    return ak.switch(ak.random.integers(len(policy)), [partial(apply, chain) for chain in policy], sample)


@adapter
def timm_augmix(
    sample: Sample,
    *,
    operations: tuple[Entry, ...],
    alpha: Positive,
    width: PositiveInt,
    depth: int,
    settings: Settings,
) -> Sample:
    """As `augmix`, which also leaves out the geometric operations for a sample with annotations."""
    if ak.ops.values(sample, Grid, Points).keys() - ak.ops.values(sample, ak.Image).keys():
        operations = tuple(entry for entry in operations if entry[0] in COLORS)

    def apply_one(copy: Sample) -> Sample:
        return Policy(**settings).apply_one(operations, ak.random.integers(len(operations)), copy)

    return mixture(sample, apply_one, width, depth if depth > 0 else -1, alpha, None)


@adapter
def resize_keeping_ratio(
    sample: Sample,
    *,
    size: Size,
    longest: Share = 0.0,
    scale_p: Probability = 0.0,
    scale: Span[Positive] = (1.0, 1.0),
    of_area: bool = False,
    aspect_p: Probability = 0.0,
    aspect: Span[Positive] = (1.0, 1.0),
    interpolation: Interpolation = "bilinear",
) -> Sample:
    """Scale to cover `size`, or with `longest=1` to fit into it. By chance, also zoom and stretch.

    With `of_area`, `scale` is the share of the area that a crop to `size` will show.
    """
    height, width = ak.ops.size(sample)
    ratios = height / size[0], width / size[1]
    ratio = ak.ops.maximum(*ratios) * longest + ak.ops.minimum(*ratios) * (1 - longest)
    drawn = ak.random.uniform(*scale)
    zoom = ak.ops.where(ak.random.coin_flip(scale_p), 1 / ak.ops.sqrt(drawn) if of_area else drawn, 1.0)
    drawn = ak.ops.exp(ak.random.uniform(*map(math.log, aspect)) / 2)
    stretch = ak.ops.where(ak.random.coin_flip(aspect_p), drawn, 1.0)
    sides = height * (zoom / stretch) / ratio, width * (zoom * stretch) / ratio
    return ak.ops.resize(
        sample, size=[ak.ops.maximum(round(x), 1) for x in sides], interpolation=interpolation
    )


@adapter
def erasing_several(
    sample: Sample,
    *,
    count: Span[PositiveInt],
    scale: Span[Share],
    ratio: Span[Positive],
    value: float | Literal["random", "color"] = 0,
) -> Sample:
    """`erasing`, `count` times with that part of `scale`. "color" is a standard normal one for each hole."""
    holes = draw_whole(count)

    def erase(sample: Sample) -> Sample:
        def erase_in(image: Array) -> Array:
            colors = range(ak.ops.color_count(image))
            paint = tuple(ak.random.normal() for _ in colors) if value == "color" else value
            return A.erasing(image, scale=(scale[0] / holes, scale[1] / holes), ratio=ratio, value=paint)

        return ak.ops.map_images(sample, erase_in)

    for number in range(count[1]):
        sample = ak.cond(number < holes, erase, unchanged, sample)
    return sample
