"""Albumentations' counterparts of `pixel_cases`."""

from functools import partial

import albumentations as alb


def _with_previous_image(transform):
    """The reference is the image of the call before: decoded and of one size, as a batch's partner is."""

    class WithPrevious(transform):
        previous = None

        @property
        def targets_as_params(self):
            return []

        def _get_reference_image(self, data):
            reference, self.previous = self.previous, data["image"]
            return data["image"] if reference is None else reference

    return WithPrevious


SINGLES = {
    "rain": alb.RandomRain,
    "snow": alb.RandomSnow,
    "snow, texture": partial(alb.RandomSnow, method="texture"),
    "fog": alb.RandomFog,
    "gravel": alb.RandomGravel,
    "spatter": alb.Spatter,
    "spatter, mud": partial(alb.Spatter, mode="mud"),
    "shadow": alb.RandomShadow,
    "sun_flare": alb.RandomSunFlare,
    "sun_flare, physics": partial(alb.RandomSunFlare, method="physics_based"),
    "illumination": alb.Illumination,
    "plasma_brightness_contrast": alb.PlasmaBrightnessContrast,
    "plasma_shadow": alb.PlasmaShadow,
    "emboss": alb.Emboss,
    "sharpen": alb.Sharpen,
    "morphology": alb.Morphological,
    "superpixels": alb.Superpixels,
    "advanced_blur": alb.AdvancedBlur,
    "glass_blur": alb.GlassBlur,
    "zoom_blur": alb.ZoomBlur,
    "ringing": alb.RingingOvershoot,
    "chromatic_aberration": alb.ChromaticAberration,
    "webp": partial(alb.ImageCompression, "webp", (30, 90)),
    "iso_noise": alb.ISONoise,
    "additive_noise": alb.AdditiveNoise,
    "additive_noise, per pixel": partial(alb.AdditiveNoise, "laplace", "per_pixel"),
    "sepia": alb.ToSepia,
    "he_stain": alb.HEStain,
    "fancy_pca": alb.FancyPCA,
    "normalize_per_image": partial(alb.Normalize, normalization="image"),
    "fourier_adaptation": _with_previous_image(alb.FDA),
    "histogram_matching": _with_previous_image(alb.HistogramMatching),
    "pixel_distribution_adaptation": _with_previous_image(alb.PixelDistributionAdaptation),
}
