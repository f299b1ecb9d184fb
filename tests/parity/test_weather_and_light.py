"""Weather, light, optics, stains and adaptation beside Albumentations. See docs/effects.md."""

import os

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from tests.pictures import scene

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
alb = pytest.importorskip("albumentations")
cv2 = pytest.importorskip("cv2")

IMAGE = cv2.GaussianBlur(scene(120, 150), (0, 0), 0.8)
OTHER = scene(120, 150, seed=4) // 2 + np.uint8([10, 60, 110])
REFERENCES = {"fda_metadata": [OTHER], "hm_metadata": [OTHER]}
SEEDS = 40


def ours(step, count=1, image=IMAGE):
    pipeline = ak.Pipeline([step], fields={"other": ak.Image()}, seed=0)
    return pipeline.batch([{"image": image, "other": OTHER}] * count, indices=range(count))["image"] * 1.0


def theirs(transform, count=1, image=IMAGE):
    transform.p = 1
    transform.set_random_seed(0)
    return np.stack([transform(image=image, **REFERENCES)["image"] for _ in range(count)]) * 1.0


def both(name, other, **parameters):
    return pytest.param(
        getattr(A, name)(**parameters), getattr(alb, other)(**parameters), id=f"{name}{parameters}"
    )


def pair(step, transform):
    return pytest.param(step, transform, id=repr(step))


def one(value):
    return value, value


STAIN = {"intensity_scale_range": one(1.2), "intensity_shift_range": one(-0.1)}
LIGHT = {"intensity_range": one(0.2), "effect_type": "darken"}
FIXED = [
    both("snow", "RandomSnow", snow_point_range=one(0.25), brightness_coeff=1.8),
    both("illumination", "Illumination", angle_range=one(200), **LIGHT),
    both("illumination", "Illumination", angle_range=one(135), **LIGHT),
    both(
        "illumination", "Illumination", mode="gaussian", center_range=one(0.3), sigma_range=one(0.2), **LIGHT
    ),
    both("emboss", "Emboss", alpha=one(0.6), strength=one(0.7)),
    both("sharpen", "Sharpen", alpha=one(0.4), lightness=one(0.6)),
    both("ringing", "RingingOvershoot", blur_limit=one(15), cutoff=one(1.2)),
    both("zoom_blur", "ZoomBlur", max_factor=one(1.19), step_factor=one(0.02)),
    both("superpixels", "Superpixels", p_replace=one(1), n_segments=one(150), max_size=None),
    both("sepia", "ToSepia"),
    both("he_stain", "HEStain", method="preset", preset="dark", **STAIN),
    both("he_stain", "HEStain", method="preset", preset="light", augment_background=True, **STAIN),
    both("he_stain", "HEStain", method="vahadane", **STAIN),
    both(
        "chromatic_aberration",
        "ChromaticAberration",
        primary_distortion_limit=one(0.2),
        secondary_distortion_limit=one(-0.3),
        mode="red_blue",
    ),
    pair(A.morphology(element_size=(3, 2)), alb.Morphological()),
    pair(A.morphology(element_size=(9, 6), operation="erosion"), alb.Morphological((6, 9), "erosion")),
    pair(A.fourier_adaptation(reference="other", beta_limit=0.06), alb.FDA(beta_limit=one(0.06))),
    pair(
        A.histogram_matching(reference="other", blend_ratio=0.8), alb.HistogramMatching(blend_ratio=one(0.8))
    ),
    pair(
        A.brightness_contrast(brightness_limit=0, contrast_limit=one(1.5)),
        alb.RandomBrightnessContrast(0, one(1.5)),
    ),
    pair(
        A.downscale(scale_range=0.5, interpolation="area", up_interpolation="bilinear"),
        alb.Downscale(one(0.5), {"downscale": cv2.INTER_AREA, "upscale": cv2.INTER_LINEAR}),
    ),
]


@pytest.mark.parametrize(("step", "transform"), FIXED)
def test_with_fixed_draws(step, transform):
    """Albumentations cuts off where augkit rounds, and its zooms snap to whole pixels."""
    found, expected = ours(step), theirs(transform)
    assert abs(found - expected).mean() < min(1.2, abs(expected - IMAGE).mean() / 3)


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(("method", "name"), [("standard", "image"), ("min_max", "min_max")])
@pytest.mark.parametrize("image", [OTHER, OTHER * np.float32(7) - 300], ids=["uint8", "floats of any scale"])
def test_normalize_per_image(method, name, per_channel, image):
    expected = theirs(alb.Normalize(normalization=name + "_per_channel" * per_channel), image=image)
    found = ours(A.normalize_per_image(method=method, per_channel=per_channel), image=image)
    np.testing.assert_allclose(found, expected, atol=1e-3)


def noise(kind, mode, approximation=1.0, **parameters):
    renamed = {key.replace("std", "scale"): value for key, value in parameters.items()}
    step = A.additive_noise(noise_type=kind, spatial_mode=mode, approximation=approximation, **renamed)
    return pair(step, alb.AdditiveNoise(kind, mode, parameters, approximation))


RANDOM = [
    both("rain", "RandomRain", brightness_coefficient=1),
    both(
        "rain",
        "RandomRain",
        rain_type="heavy",
        drop_width=2,
        blur_value=4,
        drop_length=20,
        drop_color=(90, 0, 40),
    ),
    both("snow", "RandomSnow", method="texture", snow_point_range=(0.1, 0.2)),
    both("fog", "RandomFog"),
    both("gravel", "RandomGravel", number_of_patches=20),
    both("spatter", "Spatter", color=(238, 238, 175)),
    both("spatter", "Spatter", mode="mud", color=(20, 42, 63), gauss_sigma=(1, 3)),
    both("shadow", "RandomShadow", num_shadows_limit=(2, 4), shadow_intensity_range=(0.2, 0.8)),
    both("sun_flare", "RandomSunFlare", src_radius=90),
    both("sun_flare", "RandomSunFlare", src_radius=30, method="physics_based", src_color=(255, 200, 90)),
    both("illumination", "Illumination", mode="corner", effect_type="brighten"),
    both("plasma_shadow", "PlasmaShadow", roughness=3.0),
    both("plasma_shadow", "PlasmaShadow", roughness=0.5),
    both("plasma_brightness_contrast", "PlasmaBrightnessContrast", roughness=3.0),
    both("advanced_blur", "AdvancedBlur", sigma_x_limit=(1, 3)),
    both("glass_blur", "GlassBlur"),
    both("glass_blur", "GlassBlur", mode="exact", max_delta=2, iterations=1),
    both("superpixels", "Superpixels", p_replace=(0.3, 0.6), n_segments=(20, 30), max_size=64),
    both("chromatic_aberration", "ChromaticAberration", primary_distortion_limit=0.2, mode="random"),
    both("iso_noise", "ISONoise", intensity=(0.4, 0.5)),
    both("iso_noise", "ISONoise", color_shift=one(1), intensity=one(2)),
    both("he_stain", "HEStain"),
    both("fancy_pca", "FancyPCA", alpha=8),
    pair(A.webp(quality=(10, 60)), alb.ImageCompression("webp", (10, 60))),
    noise("uniform", "constant", ranges=[(0, 0.1), (-0.2, 0), (0.1, 0.2)]),
    noise("uniform", "shared", ranges=[(-0.05, 0.2)]),
    noise("gaussian", "per_pixel", 0.5, mean_range=one(0.05), std_range=one(0.1)),
    noise("laplace", "per_pixel", mean_range=one(-0.05), scale_range=one(0.05)),
    noise("laplace", "constant", mean_range=one(0.1), scale_range=one(0.05)),
    noise("beta", "per_pixel", alpha_range=one(0.5), beta_range=one(3), scale_range=one(0.2)),
]


def summaries(results):
    """For each draw: each colour's change, and the change's size, its roughness and its lean to the top."""
    change = results - IMAGE
    measures = [abs(change), abs(np.diff(change, axis=2)), abs(change[:, :60])]
    return np.column_stack([change.mean((1, 2)), *(values.mean((1, 2, 3)) for values in measures)])


@pytest.mark.parametrize(("step", "transform"), RANDOM)
def test_with_random_draws(step, transform):
    """Within four standard errors and a tenth, and the half level that cutting off loses."""
    found, expected = summaries(ours(step, SEEDS)), summaries(theirs(transform, SEEDS))
    error = np.sqrt((found.var(0) + expected.var(0)) / SEEDS)
    slack = 4 * error + abs(expected.mean(0)) / 10 + min(0.6, expected[:, 3].mean() / 4)
    assert (abs(found.mean(0) - expected.mean(0)) <= slack).all(), (found.mean(0), expected.mean(0), slack)


def test_edge_distances_are_opencvs():
    layer = IMAGE[..., 0] * (IMAGE[..., 0] > 140)
    expected = cv2.distanceTransform(255 - cv2.Canny(layer, 50, 150), cv2.DIST_L2, 5).clip(0, 20)
    found = ak.ops.edge_distance(layer, low=50, high=150, limit=20)[..., 0] * 20
    assert abs(found - expected).mean() < 0.05


def test_linear_transformation_is_torchvisions():
    torch, v2 = pytest.importorskip("torch"), pytest.importorskip("torchvision.transforms.v2")
    rng, image = np.random.default_rng(0), scene(5, 4, dtype="float32")
    matrix, mean = rng.random((60, 60), np.float32), rng.random(60, np.float32)
    transform = v2.LinearTransformation(torch.from_numpy(matrix), torch.from_numpy(mean))
    expected = transform(torch.from_numpy(image).permute(2, 0, 1)).permute(1, 2, 0)
    found = ours(
        A.linear_transformation(transformation_matrix=matrix, mean_vector=mean, only="image"), image=image
    )
    np.testing.assert_allclose(found[0], expected, atol=1e-4)
