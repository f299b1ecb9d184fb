"""Colour, filters, noise and occlusion beside torchvision and Albumentations. See docs/parity.md."""

import os
import random

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from tests.augmentations.draws import outcomes
from tests.pictures import as_dtype, levels, photos, pictures, scene  # noqa: F401

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
albumentations = pytest.importorskip("albumentations")
torch = pytest.importorskip("torch")
v2 = pytest.importorskip("torchvision.transforms.v2")
stats = pytest.importorskip("scipy.stats")
torch.set_num_threads(1)  # its threads only spin on pictures this small
# ruff: noqa: F811


def torchvision(transform):
    return lambda image: transform(torch.from_numpy(image).permute(2, 0, 1)).permute(1, 2, 0).numpy()


def albumentation(name, **parameters):
    transform = albumentations.Compose([getattr(albumentations, name)(**parameters, p=1)], seed=0)
    return lambda image: transform(image=image)["image"]


def both(augmentation, name, **parameters):
    """The same parameters mean the same in both libraries."""
    return augmentation(**parameters), albumentation(name, **parameters)


def jitter(**parameters):
    return A.color_jitter(**parameters), torchvision(v2.ColorJitter(**parameters))


IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}
# name: ours, theirs, and the largest difference in levels on uint8 and on float32
TORCHVISION = {
    "brightness": (*jitter(brightness=(1.3, 1.3)), 1, 0.001),
    "contrast": (*jitter(contrast=(1.6, 1.6)), 1, 0.05),
    "saturation": (*jitter(saturation=(1.6, 1.6)), 2, 0.05),
    "hue": (*jitter(hue=(-0.2, -0.2)), 1, 0.001),
    "grayscale": (A.grayscale(), torchvision(v2.RandomGrayscale(p=1)), 1, 0.05),
    "invert": (A.invert(), torchvision(v2.RandomInvert(p=1)), 0, 0.001),
    "posterize": (A.posterize(bits=3), torchvision(v2.RandomPosterize(bits=3, p=1)), 0, 0.001),
    "equalize": (A.equalize(), torchvision(v2.RandomEqualize(p=1)), 0, 0.001),
    "autocontrast": (A.autocontrast(), torchvision(v2.RandomAutocontrast(p=1)), 1, 0.001),
    "sharpness": (A.sharpness(), torchvision(v2.RandomAdjustSharpness(2, p=1)), 1, 0.001),
    "blur": (A.gaussian_blur(kernel_size=7, sigma=1.5), torchvision(v2.GaussianBlur(7, 1.5)), 1, 0.001),
}


@pytest.mark.parametrize("name", TORCHVISION)
def test_pixels_match_torchvision(pictures, name):
    ours, theirs, *tolerances = TORCHVISION[name]
    for image in (picture for picture in pictures if min(picture.shape[:2]) > 7):
        for dtype, tolerance in zip(("uint8", "float32"), tolerances, strict=True):
            typed = as_dtype(image, dtype)
            assert np.abs(levels(ak.Pipeline([ours])(typed)) - levels(theirs(typed))).max() <= tolerance


def test_solarize_jpeg_and_normalize_match_torchvision(pictures):
    for image in pictures:
        for ours, theirs in [
            (A.solarize(threshold=99), v2.RandomSolarize(99, p=1)),
            (A.jpeg(quality=30), v2.JPEG(30)),
        ]:
            np.testing.assert_array_equal(ak.Pipeline([ours])(image), torchvision(theirs)(image))
        expected = torchvision(v2.Normalize(**IMAGENET))(as_dtype(image, "float32"))
        np.testing.assert_allclose(ak.Pipeline([A.normalize()])(image), expected, atol=2e-6)


SHIFTS = {"r_shift_limit": (9, 9), "g_shift_limit": (-20, -20), "b_shift_limit": (30, 30)}
HSV = {"hue_shift_limit": (12, 12), "sat_shift_limit": (20, 20), "val_shift_limit": (-10, -10)}
# name: ours, theirs, and the largest and the mean difference in levels on uint8
ALBUMENTATIONS = {
    "brightness_contrast": (
        *both(
            A.brightness_contrast,
            "RandomBrightnessContrast",
            brightness_limit=(0.1, 0.1),
            contrast_limit=(0.2, 0.2),
        ),
        1,
        1,
    ),
    "gamma": (*both(A.gamma, "RandomGamma", gamma_limit=(70, 70)), 1, 1),
    "tone_curve": (*both(A.tone_curve, "RandomToneCurve", scale=0), 0, 0),
    "rgb_shift": (*both(A.rgb_shift, "RGBShift", **SHIFTS), 0, 0),
    "hue_saturation_value": (*both(A.hue_saturation_value, "HueSaturationValue", **HSV), 4, 0.5),
    "multiplicative_noise": (
        *both(A.multiplicative_noise, "MultiplicativeNoise", multiplier=(1.1, 1.1)),
        1,
        1,
    ),
    "box_blur": (*both(A.box_blur, "Blur", blur_limit=(5, 5)), 0, 0),
    "median_blur": (*both(A.median_blur, "MedianBlur", blur_limit=(7, 7)), 0, 0),
    "defocus": (*both(A.defocus, "Defocus", radius=(5, 5)), 10, 0.5),
    "unsharp_mask": (
        *both(A.unsharp_mask, "UnsharpMask", blur_limit=(5, 5), alpha=(0.5, 0.5), threshold=0),
        20,
        0.25,
    ),
    "clahe": (*both(A.clahe, "CLAHE", clip_limit=(3, 3)), 48, 6),
}


@pytest.mark.parametrize("name", ALBUMENTATIONS)
def test_pixels_match_albumentations(data, name):
    ours, theirs, largest, mean = ALBUMENTATIONS[name]
    for image in photos(data, 6):
        difference = np.abs(levels(ak.Pipeline([ours])(image)) - theirs(image))
        assert difference.max() <= largest and difference.mean() <= mean, (
            difference.max(),
            difference.mean(),
        )


def colors(results):
    return results[:, 2, 3].T


def hole(results):
    """The height, width, top and left of all that is black."""
    rows, columns = (results[..., 0] == 0).any(2), (results[..., 0] == 0).any(1)
    return rows.sum(1), columns.sum(1), rows.argmax(1), columns.argmax(1)


def change(results):
    return [np.abs(levels(results) - levels(PICTURE)).mean((1, 2, 3))]


PICTURE = scene(40, 60, dtype="float32")
STRONG = {"brightness": 0.8, "contrast": 0.8, "saturation": 0.8, "hue": 0.2}
# name: ours, theirs, and the statistics of their results that must be distributed alike
DISTRIBUTIONS = {
    "color_jitter": (*jitter(**STRONG), colors),
    "photometric_distort": (A.photometric_distort(), torchvision(v2.RandomPhotometricDistort()), colors),
    "channel_shuffle": (A.channel_shuffle(), torchvision(v2.RandomChannelPermutation()), colors),
    "gaussian_blur": (A.gaussian_blur(kernel_size=9), torchvision(v2.GaussianBlur(9)), colors),
    "gaussian_noise": (A.gaussian_noise(), torchvision(v2.GaussianNoise()), colors),
    "erasing": (A.erasing(), torchvision(v2.RandomErasing(p=1)), hole),
    "brightness_contrast": (*both(A.brightness_contrast, "RandomBrightnessContrast"), colors),
    "gamma": (*both(A.gamma, "RandomGamma"), colors),
    "tone_curve": (*both(A.tone_curve, "RandomToneCurve"), colors),
    "rgb_shift": (*both(A.rgb_shift, "RGBShift"), colors),
    "hue_saturation_value": (*both(A.hue_saturation_value, "HueSaturationValue"), colors),
    "channel_dropout": (*both(A.channel_dropout, "ChannelDropout"), colors),
    "multiplicative_noise": (*both(A.multiplicative_noise, "MultiplicativeNoise"), colors),
    "shot_noise": (*both(A.shot_noise, "ShotNoise"), colors),
    "salt_and_pepper": (*both(A.salt_and_pepper, "SaltAndPepper"), change),
    "coarse_dropout": (*both(A.coarse_dropout, "CoarseDropout"), hole),
}


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_draws_are_distributed_alike(name):
    ours, theirs, statistics = DISTRIBUTIONS[name]
    torch.manual_seed(0)
    random.seed(0)
    found, expected = outcomes(ours, PICTURE, 2000), np.array([theirs(PICTURE) for _ in range(2000)])
    for first, second in zip(statistics(found), statistics(expected), strict=True):
        # Rounded, so that a value that many draws share is the same one in both.
        assert stats.ks_2samp(first.round(3), second.round(3)).statistic < 0.07
