"""Single steps for weather, light, optics and stains. `peers.pixel_singles` has the same parameters."""

from collections.abc import Callable
from functools import partial
from typing import Any

from augkit import augmentations as A

SINGLES: dict[str, Callable[[], Any]] = {
    "rain": A.rain,
    "snow": A.snow,
    "snow, texture": partial(A.snow, method="texture"),
    "fog": A.fog,
    "gravel": A.gravel,
    "spatter": A.spatter,
    "spatter, mud": partial(A.spatter, mode="mud"),
    "shadow": A.shadow,
    "sun_flare": A.sun_flare,
    "sun_flare, physics": partial(A.sun_flare, method="physics_based"),
    "illumination": A.illumination,
    "plasma_brightness_contrast": partial(A.plasma_brightness_contrast, roughness=3),
    "plasma_shadow": partial(A.plasma_shadow, roughness=3),
    "emboss": A.emboss,
    "sharpen": A.sharpen,
    "morphology": partial(A.morphology, element_size=(3, 2)),
    "superpixels": A.superpixels,
    "advanced_blur": A.advanced_blur,
    "glass_blur": A.glass_blur,
    "zoom_blur": A.zoom_blur,
    "ringing": A.ringing,
    "chromatic_aberration": A.chromatic_aberration,
    "webp": A.webp,
    "iso_noise": A.iso_noise,
    "additive_noise": A.additive_noise,
    "additive_noise, per pixel": partial(A.additive_noise, noise_type="laplace", spatial_mode="per_pixel"),
    "sepia": A.sepia,
    "he_stain": A.he_stain,
    "fancy_pca": A.fancy_pca,
    "normalize_per_image": A.normalize_per_image,
    "fourier_adaptation": A.fourier_adaptation,
    "histogram_matching": A.histogram_matching,
    "pixel_distribution_adaptation": A.pixel_distribution_adaptation,
}
