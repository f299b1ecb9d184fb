"""Tones, colours, dtypes and the layout."""

from typing import Any

from augkit import augmentations as A
from augkit.graph.types import PEAKS
from augkit.steps import Step
from augkit.translation.albumentations.adapters import tones
from augkit.translation.albumentations.adapters.conversions import from_float, normalize, to_float, to_tensor
from augkit.translation.albumentations.adapters.lightness import lightness_clahe
from augkit.translation.albumentations.arguments import around_zero, color, pair_of, span, translates, whole
from augkit.translation.reading import Transform, as_data

PER_IMAGE = {"image": "standard", "min_max": "min_max"}


@translates("RandomBrightnessContrast")
def _(t: Transform) -> Step:
    limits = {name: around_zero(t, name) for name in ("brightness_limit", "contrast_limit")}
    options = t.take("brightness_by_max", "ensure_safe_range")
    if (
        t["brightness_by_max"]
        and not t["ensure_safe_range"]
        and max(map(abs, limits["brightness_limit"])) <= 1
    ):
        return A.brightness_contrast(**limits)
    return tones.linear_tones(**limits, **options)


@translates("HueSaturationValue")
def _(t: Transform) -> Step:
    names = ("hue_shift_limit", "sat_shift_limit", "val_shift_limit")
    return A.hue_saturation_value(**{name: around_zero(t, name) for name in names})


@translates("ColorJitter")
def _(t: Transform) -> Step:
    """A part that changes nothing is left out."""
    neutral = {"brightness": 1, "contrast": 1, "saturation": 1, "hue": 0}
    return A.color_jitter(
        **{name: 0.0 if as_data(t[name]) == [x, x] else t[name] for name, x in neutral.items()}
    )


@translates("RGBShift")
def _(t: Transform) -> Step:
    """Limits within ±1 are shares of white."""
    t.ignore("noise_type", "spatial_mode", "noise_params", "approximation")  # set from the limits
    limits = {name: around_zero(t, name) for name in ("r_shift_limit", "g_shift_limit", "b_shift_limit")}
    return A.rgb_shift(
        **{name: (a, b) if max(-a, b) > 1 else (a * 255, b * 255) for name, (a, b) in limits.items()}
    )


@translates("RandomGamma")
def _(t: Transform) -> Step:
    low, high = span(t, "gamma_limit", 1)
    return A.gamma(gamma_limit=(low, high)) if low >= 5 else tones.power(exponent=(low / 100, high / 100))


@translates("RandomToneCurve")
def _(t: Transform) -> Step:
    return A.tone_curve(**t.take("scale", "per_channel"))


@translates("InvertImg")
def _(t: Transform) -> Step:
    return A.invert()


@translates("Solarize")
def _(t: Transform) -> Step:
    shares = span(t, "threshold_range")
    return A.solarize() if shares == (0.5, 0.5) else tones.solarize_share(threshold=shares)


@translates("Posterize")
def _(t: Transform) -> list[Step]:
    bits = as_data(t["num_bits"])
    if not isinstance(bits, list) or len(bits) == 2:
        return [A.posterize(bits=whole(span(t, "num_bits")))]
    each = [A.posterize(bits=whole(pair_of(t, "num_bits", one))) for one in bits]
    return [A.on_channels(steps=[step], channels=channel) for channel, step in enumerate(each)]


def _as_opencv_equalizes() -> list[Step]:
    """OpenCV leaves the darkest level out of the count, where Pillow leaves out the brightest."""
    return [A.invert(), A.equalize(), A.invert()]


@translates("Equalize")
def _(t: Transform) -> list[Step]:
    if callable(t["mask"]):
        t.refuse("mask", "it calls a function of your own")
    t.ignore("mask_params")
    if t["mode"] == "cv" and t["mask"] is None:
        steps = _as_opencv_equalizes()
    else:
        steps = [tones.equalize_within(mode=t["mode"], mask=t["mask"])]
    return steps if t["by_channels"] else [tones.on_luma(steps=steps)]


@translates("AutoContrast")
def _(t: Transform) -> list[Step]:
    steps = t.choose("method", {"cdf": _as_opencv_equalizes(), "pil": [A.autocontrast()]})
    if t["cutoff"] or t["ignore"] is not None:
        return [tones.stretch(**t.take("cutoff", "ignore", "method"))]
    return steps


@translates("CLAHE")
def _(t: Transform) -> Step:
    columns, rows = t["tile_grid_size"]
    return lightness_clahe(clip_limit=span(t, "clip_limit", 1), tile_grid_size=(rows, columns))


@translates("ToGray")
def _(t: Transform) -> Step:
    method, channels = t["method"], t["num_output_channels"]
    if (method, channels) == ("weighted_average", 3):
        return A.grayscale()
    return tones.to_gray(method=method, channels=channels)


@translates("ToRGB")
def _(t: Transform) -> Step:
    return tones.to_channels(channels=t["num_output_channels"])


@translates("ToSepia")
def _(t: Transform) -> Step:
    return A.sepia()


@translates("ChannelShuffle")
def _(t: Transform) -> Step:
    return A.channel_shuffle()


@translates("ChannelDropout")
def _(t: Transform) -> Step:
    return A.channel_dropout(**t.take("channel_drop_range", "fill"))


@translates("FancyPCA")
def _(t: Transform) -> Step:
    return A.fancy_pca(alpha=t["alpha"])


@translates("PlanckianJitter")
def _(t: Transform) -> Step:
    light = t.choose("mode", tones.LIGHTS)
    limits = t["temperature_limit"] or (min(light), max(light))
    return tones.planckian_jitter(temperature_limit=limits, **t.take("mode", "sampling_method"))


@translates("HEStain")
def _(t: Transform) -> Step:
    options = t.take("method", "intensity_scale_range", "intensity_shift_range", "augment_background")
    return A.he_stain(preset=t["preset"] or "standard", **options)


@translates("Normalize")
def _(t: Transform) -> Step:
    if t["normalization"] == "standard":
        statistics: dict[str, Any] = {name: color(t[name]) for name in ("mean", "std")}
        return normalize(**statistics, max_value=t["max_pixel_value"])
    t.ignore("mean", "std", "max_pixel_value")
    per_channel = {f"{name}_per_channel": method for name, method in PER_IMAGE.items()}
    method = t.choose("normalization", PER_IMAGE | per_channel)
    return A.normalize_per_image(method=method, per_channel=t["normalization"] in per_channel)


@translates("ToFloat")
def _(t: Transform) -> Step:
    return A.to_dtype(dtype="float32") if t["max_value"] is None else to_float(max_value=t["max_value"])


@translates("FromFloat")
def _(t: Transform) -> Step:
    dtype = t.choose("dtype", {name: name for name in ("uint8", "uint16", "float32")})
    if t["max_value"] in (None, PEAKS.get(dtype, 1)):
        return A.to_dtype(dtype=dtype)
    return from_float(dtype=dtype, max_value=t["max_value"])


@translates("ToTensorV2")
def _(t: Transform) -> Step:
    return to_tensor(transpose_mask=t["transpose_mask"])
