"""Blurs, noise, weather and light."""

from typing import Any

from augkit import augmentations as A
from augkit.ops.filters import MAX_MEDIAN_SIZE
from augkit.steps import Step
from augkit.translation.albumentations.adapters.blurs import line_blur, sized_gaussian_blur, wide_median_blur
from augkit.translation.albumentations.arguments import INTERPOLATIONS, around_zero, span, translates, whole
from augkit.translation.reading import Transform

SPATTER_COLORS = {"rain": (238, 238, 175), "mud": (20, 42, 63)}
NOISE_RANGES: dict[str, dict[str, Any]] = {
    "uniform": {"ranges": [(-0.1, 0.1)]},
    "gaussian": {"mean_range": (0, 0), "std_range": (0.05, 0.15)},
    "laplace": {"mean_range": (0, 0), "scale_range": (0.05, 0.15)},
    "beta": {"alpha_range": (0.5, 1.5), "beta_range": (0.5, 1.5), "scale_range": (0.1, 0.3)},
}


def _all(t: Transform, *but: str) -> dict[str, Any]:
    """For a step that has the transform's own parameters."""
    return t.take(*(name for name in t.description.defaults if name not in ("p", *but)))


def _odd_sizes(t: Transform) -> tuple[int, int]:
    low, high = (max(end, 3) | 1 for end in whole(span(t, "blur_limit", 3)))
    return low, high


@translates("Blur")
def _(t: Transform) -> Step:
    return A.box_blur(blur_limit=_odd_sizes(t))


@translates("MedianBlur")
def _(t: Transform) -> Step:
    sizes = _odd_sizes(t)
    return (
        A.median_blur(blur_limit=sizes) if sizes[1] <= MAX_MEDIAN_SIZE else wide_median_blur(blur_limit=sizes)
    )


@translates("MotionBlur")
def _(t: Transform) -> Step:
    return line_blur(blur_limit=_odd_sizes(t), **_all(t, "blur_limit"))


@translates("GaussianBlur")
def _(t: Transform) -> Step:
    (low, high), sigma = whole(span(t, "blur_limit", 0)), span(t, "sigma_limit", 0)
    if low and low | 1 == high | 1:
        return A.gaussian_blur(kernel_size=low | 1, sigma=sigma)
    return sized_gaussian_blur(blur_limit=(low, high), sigma=sigma)


@translates("Defocus")
def _(t: Transform) -> list[Step]:
    return [
        A.defocus(radius=span(t, "radius", 1)),
        A.gaussian_blur(kernel_size=3, sigma=span(t, "alias_blur", 0)),
    ]


@translates("AdvancedBlur")
def _(t: Transform) -> Step:
    limits = {
        name: span(t, name, 0) for name in ("sigma_x_limit", "sigma_y_limit", "beta_limit", "noise_limit")
    }
    return A.advanced_blur(blur_limit=_odd_sizes(t), rotate_limit=around_zero(t, "rotate_limit"), **limits)


@translates("GlassBlur")
def _(t: Transform) -> Step:
    return A.glass_blur(**_all(t))


@translates("ZoomBlur")
def _(t: Transform) -> Step:
    return A.zoom_blur(max_factor=span(t, "max_factor", 1), step_factor=span(t, "step_factor", 0))


@translates("RingingOvershoot")
def _(t: Transform) -> Step:
    return A.ringing(blur_limit=_odd_sizes(t), cutoff=t["cutoff"])


@translates("Sharpen")
def _(t: Transform) -> Step:
    return A.sharpen(kernel_size=t["kernel_size"] | 1, **_all(t, "kernel_size"))


@translates("UnsharpMask")
def _(t: Transform) -> Step:
    ranges = {name: span(t, name, 0) for name in ("sigma_limit", "alpha")}
    return A.unsharp_mask(blur_limit=_odd_sizes(t), threshold=t["threshold"], **ranges)


@translates("Emboss")
def _(t: Transform) -> Step:
    return A.emboss(**_all(t))


@translates("Superpixels")
def _(t: Transform) -> Step:
    ranges = {"p_replace": span(t, "p_replace", 0), "n_segments": whole(span(t, "n_segments", 1))}
    return A.superpixels(
        max_size=t["max_size"], interpolation=t.choose("interpolation", INTERPOLATIONS), **ranges
    )


@translates("ChromaticAberration")
def _(t: Transform) -> Step:
    limits = {
        name: around_zero(t, name) for name in ("primary_distortion_limit", "secondary_distortion_limit")
    }
    interpolation = t.choose("interpolation", INTERPOLATIONS | {3: "bilinear"})
    return A.chromatic_aberration(mode=t["mode"], interpolation=interpolation, **limits)


@translates("Downscale")
def _(t: Transform) -> Step:
    down, up = (INTERPOLATIONS[t["interpolation_pair"][way]] for way in ("downscale", "upscale"))
    return A.downscale(scale_range=t["scale_range"], interpolation=down, up_interpolation=up, antialias=False)


@translates("ImageCompression")
def _(t: Transform) -> Step:
    return t.choose("compression_type", {"jpeg": A.jpeg, "webp": A.webp})(quality=t["quality_range"])


@translates("GaussNoise")
def _(t: Transform) -> Step:
    (low, high), deviation, scale = span(t, "mean_range"), span(t, "std_range"), t["noise_scale_factor"]
    if low == high and scale == 1:
        return A.gaussian_noise(mean=low, sigma=deviation, per_channel=t["per_channel"])
    mode = "per_pixel" if t["per_channel"] else "shared"
    return A.additive_noise(
        noise_type="gaussian",
        spatial_mode=mode,
        mean_range=(low, high),
        scale_range=deviation,
        approximation=scale,
    )


@translates("AdditiveNoise")
def _(t: Transform) -> Step:
    usual = t.choose("noise_type", NOISE_RANGES)
    given = {name: x for name, x in (t["noise_params"] or usual).items() if name != "noise_type"}
    if given.keys() != usual.keys():
        t.refuse("noise_params", f"this noise takes {', '.join(usual)}")
    ranges = {name.replace("std", "scale"): x for name, x in given.items()}
    return A.additive_noise(**_all(t, "noise_params"), **ranges)


@translates("ISONoise")
def _(t: Transform) -> Step:
    return A.iso_noise(**_all(t))


@translates("MultiplicativeNoise")
def _(t: Transform) -> Step:
    return A.multiplicative_noise(**_all(t))


@translates("ShotNoise")
def _(t: Transform) -> Step:
    return A.shot_noise(**_all(t))


@translates("SaltAndPepper")
def _(t: Transform) -> Step:
    return A.salt_and_pepper(**_all(t))


@translates("RandomRain")
def _(t: Transform) -> Step:
    return A.rain(rain_type=t["rain_type"] or "default", **_all(t, "rain_type"))


@translates("RandomSnow")
def _(t: Transform) -> Step:
    return A.snow(**_all(t))


@translates("RandomFog")
def _(t: Transform) -> Step:
    return A.fog(**_all(t))


@translates("RandomGravel")
def _(t: Transform) -> Step:
    return A.gravel(**_all(t))


@translates("RandomShadow")
def _(t: Transform) -> Step:
    return A.shadow(**_all(t))


@translates("RandomSunFlare")
def _(t: Transform) -> Step:
    return A.sun_flare(**_all(t))


@translates("Spatter")
def _(t: Transform) -> Step:
    ranges = {
        name: span(t, name, 0) for name in ("mean", "std", "gauss_sigma", "cutout_threshold", "intensity")
    }
    return A.spatter(mode=t["mode"], color=t["color"] or t.choose("mode", SPATTER_COLORS), **ranges)


@translates("Illumination")
def _(t: Transform) -> Step:
    return A.illumination(**_all(t))


@translates("PlasmaBrightnessContrast")
def _(t: Transform) -> Step:
    t.ignore("plasma_size")  # it has no effect there either
    return A.plasma_brightness_contrast(**_all(t, "plasma_size"))


@translates("PlasmaShadow")
def _(t: Transform) -> Step:
    t.ignore("plasma_size")
    return A.plasma_shadow(**_all(t, "plasma_size"))
