"""Policies draw operations from a fixed set. Each is a branch, so a sample pays only for those it drew."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal

import augkit as ak
from augkit.augmentations.matrices import in_order, rotation, translation
from augkit.augmentations.policy_tables import SUB_POLICIES, Entry
from augkit.errors import ConfigError
from augkit.fields import Grid, Points
from augkit.parameters import Fill, Interpolation, NonNegative, Only, Positive
from augkit.steps import augmentation
from augkit.steps.building import PositiveInt
from augkit.steps.decorator import unchanged
from augkit.steps.validation import Range

__all__ = ["augmix", "auto_augment", "rand_augment", "trivial_augment"]

Bins = Annotated[int, Range(2)]

GEOMETRIC = ("shear_x", "shear_y", "translate_x", "translate_y", "rotate")
ENHANCING = ("brightness", "saturation", "contrast", "sharpness")
TONAL = ("posterize", "solarize", "autocontrast", "equalize")
TORCHVISION_SET = ("identity", *GEOMETRIC, *ENHANCING, *TONAL)
TIMM_SET = (*GEOMETRIC, *ENHANCING, *TONAL, "invert", "solarize_add")


@dataclass(frozen=True)
class Scale:
    """How strong each operation is at the level t, from 0 to 1. The numbers are those at t = 1."""

    degrees: float = 30
    shear: float = 0.3
    factor: Callable[[Any, Any], Any] = lambda t, sign: 1 + sign * t * 0.9
    shift: Callable[[Any, Any], Any] = lambda t, side: ak.ops.floor(t * side * 150 / 331)
    bits: Callable[[Any], Any] = lambda t: 8 - round(4 * t)
    threshold: Callable[[Any], Any] = lambda t: 1 - t


STANDARD = Scale()
WIDE = Scale(
    135,
    0.99,
    lambda t, sign: 1 + sign * t * 0.99,
    shift=lambda t, side: ak.ops.floor(32 * t),
    bits=lambda t: 8 - round(6 * t),
)
AUGMIX = Scale(shift=lambda t, side: ak.ops.floor(t * side / 3), bits=lambda t: 4 - round(4 * t))
TIMM = Scale(
    shift=lambda t, side: 0.45 * t * side,
    bits=lambda t: 4 - ak.ops.floor(4 * t),
    threshold=lambda t: (256 - ak.ops.floor(256 * t)) / 255,
)
FIXMATCH = Scale(
    factor=lambda t, sign: 0.05 + 0.9 * t,
    shift=lambda t, side: ak.ops.floor(0.3 * t * side),
    bits=lambda t: 4 + ak.ops.floor(4 * t),
    threshold=TIMM.threshold,
)
VARIANTS = {"torchvision": STANDARD, "timm": TIMM, "fixmatch": FIXMATCH}


@dataclass(frozen=True)
class Operations:
    """Each takes a sample, a level from 0 to 1 and a sign. A positive sign means what torchvision's does."""

    scale: Scale
    interpolation: str
    fill: Any
    only: Any

    def apply(self, name: str, sample: Any, t: Any) -> Any:
        return getattr(self, name)(sample, t, 2 * ak.random.integers(2) - 1)

    def apply_any(self, names: tuple[str, ...], t: Any, sample: Any) -> Any:
        arms = [partial(self.apply, name) for name in names]
        return ak.switch(ak.random.integers(len(names)), arms, sample, t)

    def _warp(self, sample: Any, matrix: Any) -> Any:
        # These warps keep the area, and the published policies do not antialias them.
        return ak.ops.warp(
            sample, matrix=matrix, interpolation=self.interpolation, fill=self.fill, antialias=False
        )

    def _factor(self, t: Any, sign: Any) -> Any:
        return self.scale.factor(t, sign)

    def identity(self, sample: Any, t: Any, sign: Any) -> Any:
        return sample

    def shear_x(self, sample: Any, t: Any, sign: Any) -> Any:
        return self._warp(sample, [[1, -sign * t * self.scale.shear, 0], [0, 1, 0]])

    def shear_y(self, sample: Any, t: Any, sign: Any) -> Any:
        return self._warp(sample, [[1, 0, 0], [-sign * t * self.scale.shear, 1, 0]])

    def translate_x(self, sample: Any, t: Any, sign: Any) -> Any:
        return self._warp(sample, translation(sign * self.scale.shift(t, ak.ops.size(sample)[1]), 0))

    def translate_y(self, sample: Any, t: Any, sign: Any) -> Any:
        return self._warp(sample, translation(0, sign * self.scale.shift(t, ak.ops.size(sample)[0])))

    def rotate(self, sample: Any, t: Any, sign: Any) -> Any:
        y, x = (side / 2 for side in ak.ops.size(sample))
        turn = rotation(sign * t * self.scale.degrees)
        return self._warp(sample, in_order(translation(-x, -y), turn, translation(x, y)))

    def brightness(self, sample: Any, t: Any, sign: Any) -> Any:
        return ak.ops.scale_colors(sample, scale=self._factor(t, sign), only=self.only)

    def saturation(self, sample: Any, t: Any, sign: Any) -> Any:
        return ak.ops.adjust_saturation(sample, factor=self._factor(t, sign), only=self.only)

    def contrast(self, sample: Any, t: Any, sign: Any) -> Any:
        return ak.ops.adjust_contrast(sample, factor=self._factor(t, sign), only=self.only)

    def sharpness(self, sample: Any, t: Any, sign: Any) -> Any:
        return ak.ops.adjust_sharpness(sample, factor=self._factor(t, sign), only=self.only)

    def posterize(self, sample: Any, t: Any, sign: Any) -> Any:
        return ak.ops.posterize(sample, bits=self.scale.bits(t), only=self.only)

    def solarize(self, sample: Any, t: Any, sign: Any) -> Any:
        return ak.ops.solarize(sample, threshold=self.scale.threshold(t), only=self.only)

    def solarize_add(self, sample: Any, t: Any, sign: Any) -> Any:
        return ak.ops.solarize_add(sample, amount=ak.ops.floor(110 * t) / 255, only=self.only)

    def autocontrast(self, sample: Any, t: Any, sign: Any) -> Any:
        return ak.ops.autocontrast(sample, only=self.only)

    def equalize(self, sample: Any, t: Any, sign: Any) -> Any:
        return ak.ops.equalize(sample, only=self.only)

    def invert(self, sample: Any, t: Any, sign: Any) -> Any:
        return ak.ops.scale_colors(sample, scale=-1, shift=1, only=self.only)


@augmentation
def rand_augment(
    sample: Any,
    *,
    num_ops: Annotated[int, Range(0, 16)] = 2,
    magnitude: NonNegative = 9,
    magnitude_std: NonNegative | None = None,
    num_magnitude_bins: Bins | None = None,
    variant: Literal["torchvision", "timm", "fixmatch"] = "torchvision",
    geometric: bool = True,
    interpolation: Interpolation = "bilinear",
    fill: Fill = 0,
    only: Only = None,
) -> Any:
    """RandAugment: apply `num_ops` operations, drawn with replacement, at the strength `magnitude`.

    torchvision's variant draws from 14 operations, and its magnitude runs up to 30. timm's, which is
    `rand-m9-mstd0.5-inc1` by default, draws from 15, skips each half the time, and runs up to 10. FixMatch's
    draws from the 14, skips each half the time, and draws each a whole level from 1 to `magnitude`, of 10.

    `magnitude_std` adds normal noise to the magnitude of each operation. torchvision's own default
    interpolation is "nearest". `only` limits the colour operations; the geometric ones move everything,
    and `geometric=False` leaves them out.
    """
    is_timm = variant == "timm"
    top = _top_magnitude(variant, num_magnitude_bins)
    operations = Operations(VARIANTS[variant], interpolation, fill, only)
    names = tuple(x for x in (TIMM_SET if is_timm else TORCHVISION_SET) if geometric or x not in GEOMETRIC)
    deviation = 0.5 if is_timm and magnitude_std is None else magnitude_std

    def apply_one(sample: Any) -> Any:
        level = ak.ops.ceil(ak.random.uniform() * magnitude) if variant == "fixmatch" else magnitude
        noisy = level if deviation is None else ak.random.normal(level, deviation)
        t = ak.ops.clip(noisy / top, 0.0, 1.0)
        return operations.apply_any(names, t, sample)

    for _ in range(num_ops):
        sample = ak.cond(variant == "torchvision" or ak.random.coin_flip(0.5), apply_one, unchanged, sample)
    return sample


def _top_magnitude(variant: str, bins: int | None) -> int:
    return (30 if variant == "torchvision" else 10) if bins is None else bins - 1


@rand_augment.check
def _magnitude_is_on_the_scale(magnitude: float, variant: str, num_magnitude_bins: int | None) -> None:
    if magnitude > (top := _top_magnitude(variant, num_magnitude_bins)):
        raise ConfigError(f"magnitude must be from 0 to {top} in {variant}'s variant, not {magnitude:g}.")


@augmentation
def trivial_augment(
    sample: Any,
    *,
    num_magnitude_bins: Bins = 31,
    interpolation: Interpolation = "bilinear",
    fill: Fill = 0,
    only: Only = None,
) -> Any:
    """TrivialAugment Wide: apply one of 14 operations, at a strength drawn evenly from a wide range."""
    t = ak.random.integers(num_magnitude_bins) / (num_magnitude_bins - 1)
    return Operations(WIDE, interpolation, fill, only).apply_any(TORCHVISION_SET, t, sample)


@augmentation
def auto_augment(
    sample: Any,
    *,
    policy: Literal["imagenet", "cifar10", "svhn"] = "imagenet",
    interpolation: Interpolation = "bilinear",
    fill: Fill = 0,
    only: Only = None,
) -> Any:
    """AutoAugment: apply one of the 25 pairs of operations that were searched for the dataset `policy`."""
    operations = Operations(STANDARD, interpolation, fill, only)

    def apply_pair(pair: tuple[Entry, Entry], sample: Any) -> Any:
        for name, chance, level in pair:
            apply = partial(operations.apply, name, t=level / 9)
            sample = ak.cond(ak.random.coin_flip(chance), apply, unchanged, sample)
        return sample

    pairs = SUB_POLICIES[policy]
    return ak.switch(ak.random.integers(len(pairs)), [partial(apply_pair, pair) for pair in pairs], sample)


@augmentation
def augmix(
    sample: Any,
    *,
    severity: Annotated[int, Range(1, 10)] = 3,
    mixture_width: Annotated[PositiveInt, Range(le=16)] = 3,
    chain_depth: Annotated[int, Range(1, 16)] | Literal[-1] = -1,
    alpha: Positive = 1.0,
    all_ops: bool = True,
    interpolation: Interpolation = "bilinear",
    fill: Fill = 0,
    only: Only = None,
) -> Any:
    """AugMix: blend the image with a mixture of `mixture_width` differently augmented copies.

    Each copy gets `chain_depth` operations, or with -1 from one to three. The weights are drawn from
    Dirichlet distributions with the parameter `alpha`. Without `all_ops`, brightness, saturation,
    contrast and sharpness are left out. Nothing can follow copies that moved differently, so a sample
    with masks, boxes or points, or with images that `only` leaves out, gets no geometric operations.
    """
    images = ak.ops.values(sample, ak.Image)
    annotations = ak.ops.values(sample, Grid, Points).keys() - images.keys()
    may_move = not annotations and (only is None or set(images) <= set(only))
    names = (*(GEOMETRIC if may_move else ()), *TONAL, *(ENHANCING if all_ops else ()))
    operations = Operations(AUGMIX, interpolation, fill, only)

    def apply_one(copy: Any) -> Any:
        return operations.apply_any(names, ak.random.integers(severity) / 9, copy)

    return mixture(sample, apply_one, mixture_width, chain_depth, alpha, only)


def mixture(
    sample: Any,
    apply_one: Callable[[Any], Any],
    mixture_width: int,
    chain_depth: int,
    alpha: float,
    only: Only,
) -> Any:
    """AugMix's blend of the sample with chains of `apply_one`."""

    def chain() -> Any:
        longest = 3 if chain_depth == -1 else chain_depth
        depth = ak.random.integers(1, 4) if chain_depth == -1 else chain_depth
        copy = apply_one(sample)
        for position in range(1, longest):
            copy = ak.cond(position < depth, apply_one, unchanged, copy)
        return copy

    copies = chain()
    for mixed in range(1, mixture_width):
        # Each new copy's share of the copies so far is Beta-distributed, which makes the weights Dirichlet.
        copies = ak.ops.blend(copies, chain(), weight=ak.random.beta(alpha, mixed * alpha), only=only)
    return ak.ops.blend(sample, copies, weight=ak.random.beta(alpha, alpha), only=only)
