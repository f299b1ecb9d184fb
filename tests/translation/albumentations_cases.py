"""Each of Albumentations' transforms at its defaults and at other arguments, and a sample that suits all."""

import inspect
import os
import warnings
from pathlib import Path

import numpy as np
import pytest

from tests.pictures import scene

os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
alb = pytest.importorskip("albumentations")
cv2 = pytest.importorskip("cv2")

HEIGHT, WIDTH = 72, 96
IMAGE = cv2.GaussianBlur(scene(HEIGHT, WIDTH), (0, 0), 0.8)
OTHER = scene(50, 70, seed=4) // 2 + np.uint8([10, 60, 110])
MASK = np.zeros((HEIGHT, WIDTH), np.uint8)
MASK[10:30, 12:40], MASK[40:62, 50:84] = 1, 2
BOXES, LABELS = [(12, 10, 40, 30), (50, 40, 84, 62)], [1, 2]
FONT = str(Path(pytest.importorskip("matplotlib").get_data_path(), "fonts/ttf/DejaVuSans.ttf"))

BASES = ("BasicTransform", "DualTransform", "ImageOnlyTransform")
TRANSFORMS = sorted(
    name
    for name, kind in inspect.getmembers(alb, inspect.isclass)
    if issubclass(kind, alb.BasicTransform) and name not in BASES and "3D" not in str(kind.__mro__)
)

SIZE = {"height": 40, "width": 56}
NEEDED = {
    **dict.fromkeys(("Resize", "RandomCrop", "CenterCrop", "CropNonEmptyMaskIfExists"), SIZE),
    **dict.fromkeys(("AtLeastOneBBoxRandomCrop", "RandomSizedBBoxSafeCrop"), SIZE),
    "LongestMaxSize": {"max_size": 60},
    "SmallestMaxSize": {"max_size": 60},
    "Crop": {"x_max": 60, "y_max": 50},
    "CropAndPad": {"px": -6},
    "GridElasticDeform": {"num_grid_xy": (3, 3), "magnitude": 4},
    "Mosaic": {"target_size": (80, 80), "cell_shape": (64, 64)},
    "PadIfNeeded": {"min_height": 91, "min_width": 100},
    "RandomResizedCrop": {"size": (40, 56)},
    "RandomSizedCrop": {"min_max_height": (30, 60), "size": (40, 56)},
    "TextImage": {"font_path": FONT},
}
METADATA = {
    "FDA": {"fda_metadata": [OTHER, IMAGE[::-1].copy()]},
    "HistogramMatching": {"hm_metadata": [OTHER, IMAGE // 2]},
    "PixelDistributionAdaptation": {"pda_metadata": [OTHER]},
    "RandomCropNearBBox": {"cropping_bbox": [10, 8, 70, 60]},
    "OverlayElements": {
        "overlay_metadata": [
            {"image": OTHER, "bbox": [0.5, 0.1, 0.9, 0.4], "mask_id": 7},
            {"image": OTHER[:20, :20], "mask": np.tri(20, dtype=np.uint8)},
        ]
    },
    "TextImage": {"textimage_metadata": {"bbox": [0.05, 0.1, 0.95, 0.5], "text": "one two"}},
    "Mosaic": {
        "mosaic_metadata": [
            {
                "image": OTHER,
                "mask": np.full((50, 70), 3, np.uint8),
                "bboxes": [(0, 0, 70, 50)],
                "labels": [3],
            }
        ]
        * 2
    },
}

FILLS = {"fill": 90, "fill_mask": 5}
OTHER_ARGUMENTS = {
    "AdditiveNoise": [
        {"noise_type": kind, "spatial_mode": "per_pixel"} for kind in ("gaussian", "laplace", "beta")
    ]
    + [{"noise_params": {"ranges": [(0.1, 0.2)]}, "spatial_mode": "shared", "approximation": 0.5}],
    "AdvancedBlur": [
        {"blur_limit": 9, "sigma_x_limit": (1, 3), "rotate_limit": 20, "noise_limit": (0.5, 1.5)}
    ],
    "Affine": [
        {"scale": {"x": (0.8, 1.3)}, "rotate": 20, "shear": (-9, 9), "translate_px": {"y": (-9, 3)}, **FILLS},
        {
            "scale": (0.6, 2),
            "keep_ratio": True,
            "balanced_scale": True,
            "translate_percent": 0.1,
            "border_mode": 1,
        },
        {"rotate": (-40, 40), "fit_output": True, "rotate_method": "ellipse", "interpolation": 2},
    ],
    "AtLeastOneBBoxRandomCrop": [{"erosion_factor": 0.5}],
    "AutoContrast": [{"method": "pil"}, {"cutoff": 8, "method": "pil"}, {"cutoff": 3, "ignore": 128}],
    "BBoxSafeRandomCrop": [{"erosion_rate": 0.4}],
    "Blur": [{"blur_limit": 10}],
    "CLAHE": [{"clip_limit": (2, 3), "tile_grid_size": (2, 4)}],
    "CenterCrop": [{"height": 81, "pad_if_needed": True, "pad_position": "bottom_left", **FILLS}],
    "ChannelDropout": [{"channel_drop_range": (1, 2), "fill": 128}],
    "ChromaticAberration": [{"primary_distortion_limit": 0.3, "mode": "red_blue", "interpolation": 0}],
    "CoarseDropout": [
        {"num_holes_range": (2, 5), "hole_height_range": (4, 20), "hole_width_range": (9, 9), **FILLS},
        {"fill": "random_uniform"},
        {"fill": "inpaint_telea"},
        {"fill": (255, 0, 40)},
    ],
    "ColorJitter": [{"brightness": 0.5, "contrast": 0, "saturation": (0, 2), "hue": 0.05}],
    "ConstrainedCoarseDropout": [
        {"mask_indices": [2], "hole_height_range": (0.3, 0.5), "hole_width_range": (0.3, 0.5)},
        {"bbox_labels": [1], "num_holes_range": (1, 3), "hole_height_range": (0.3, 0.5)},
    ],
    "Crop": [
        {"x_min": 30, "y_min": 9, "x_max": 110, "pad_if_needed": True, "pad_position": "top_left", **FILLS}
    ],
    "CropAndPad": [
        {"px": (-9, 5), "keep_size": False, **FILLS},
        {"px": None, "percent": (-0.1, 0.2), "sample_independently": False, "fill": (10, 200)},
        {"px": (1, -2, 3, 8), "border_mode": 1},
    ],
    "CropNonEmptyMaskIfExists": [{"ignore_values": [1]}],
    "Defocus": [{"radius": 4, "alias_blur": 0.3}],
    "Downscale": [{"scale_range": (0.3, 0.6), "interpolation_pair": {"downscale": 3, "upscale": 1}}],
    "ElasticTransform": [
        {"alpha": 30, "sigma": 5, "border_mode": 4},
        {"alpha": 60, "sigma": 4, "noise_distribution": "uniform", "same_dxdy": True, "approximate": True},
    ],
    "Emboss": [{"alpha": (0.7, 1), "strength": (1, 1)}],
    "Equalize": [{"mode": "pil"}, {"by_channels": False}],
    "Erasing": [{"scale": (0.1, 0.2), "ratio": (1, 2), **FILLS}],
    "FDA": [{"beta_limit": 0.3}],
    "FancyPCA": [{"alpha": 3}],
    "FrequencyMasking": [{"freq_mask_param": 12}],
    "FromFloat": [{"max_value": 100}, {"dtype": "uint16"}],
    "GaussNoise": [
        {"std_range": (0.02, 0.1), "per_channel": False, "mean_range": (0.1, 0.1)},
        {"std_range": (0.05, 0.1), "mean_range": (-0.1, 0.1), "noise_scale_factor": 0.5},
    ],
    "GaussianBlur": [{"blur_limit": (3, 8), "sigma_limit": (1, 4)}, {"blur_limit": (5, 5)}],
    "GlassBlur": [{"sigma": 1, "max_delta": 2, "iterations": 1}],
    "GridDistortion": [
        {"num_steps": 3, "distort_limit": 0.6, "normalized": False, "border_mode": 4},
        {"num_steps": 1, "normalized": False, "border_mode": 3},
    ],
    "GridDropout": [
        {"ratio": 0.3, "unit_size_range": (12, 24), **FILLS},
        {"holes_number_xy": (2, 8), "random_offset": False, "shift_xy": (2, 3)},
    ],
    "GridElasticDeform": [{"magnitude": 2, "interpolation": 0}],
    "HEStain": [{"method": "preset", "preset": "dark", "augment_background": True}],
    "HistogramMatching": [{"blend_ratio": (0.2, 0.4)}],
    "HueSaturationValue": [{"hue_shift_limit": 5, "sat_shift_limit": (10, 60), "val_shift_limit": 50}],
    "ISONoise": [{"color_shift": (0.1, 0.3), "intensity": (0.4, 0.6)}],
    "Illumination": [{"mode": "gaussian", "effect_type": "darken"}, {"mode": "corner"}],
    "ImageCompression": [
        {"quality_range": (10, 40)},
        {"compression_type": "webp", "quality_range": (10, 40)},
    ],
    "LongestMaxSize": [
        {"max_size": [50, 120], "area_for_downscale": "image"},
        {"max_size": None, "max_size_hw": (40, None)},
    ],
    "MaskDropout": [{"max_objects": 2, **FILLS}],
    "MedianBlur": [{"blur_limit": (5, 9)}, {"blur_limit": (11, 25)}],
    "Morphological": [{"scale": (7, 3), "operation": "erosion"}],
    "Mosaic": [{"grid_yx": (2, 3), "fit_mode": "contain", "center_range": (0.1, 0.9), **FILLS}],
    "MotionBlur": [
        {"blur_limit": (7, 13), "allow_shifted": False, "angle_range": (0, 20), "direction_range": (0, 1)}
    ],
    "MultiplicativeNoise": [{"multiplier": (0.5, 1.5), "per_channel": True, "elementwise": True}],
    "Normalize": [
        {"mean": 0.5, "std": (0.1, 0.2, 0.3), "max_pixel_value": 100},
        *({"normalization": way} for way in ("image", "image_per_channel", "min_max", "min_max_per_channel")),
    ],
    "OpticalDistortion": [
        {"distort_limit": (0.2, 1), "mode": "fisheye", "keypoint_remapping_method": "direct"}
    ],
    "Pad": [
        {"padding": (3, 9), **FILLS},
        {"padding": (1, 2, 3, 4), "border_mode": 2},
        {"padding": 9, "border_mode": 3},
    ],
    "PadIfNeeded": [
        {
            "min_height": None,
            "pad_height_divisor": 32,
            "position": "random",
            "fill": (200, 0, 9),
            "fill_mask": 5,
        }
    ],
    "Perspective": [
        {"scale": 0.1, "keep_size": False},
        {"fit_output": True, "fill": (90, 90, 90), "fill_mask": 5},
    ],
    "PiecewiseAffine": [{"scale": (0.1, 0.1), "nb_rows": 3, "nb_cols": (3, 5), "border_mode": 1}],
    "PixelDistributionAdaptation": [{"transform_type": "minmax", "blend_ratio": (1, 1)}],
    "PixelDropout": [
        {"dropout_prob": 0.2, "drop_value": None, "mask_drop_value": 5},
        {"dropout_prob": 0.2, "per_channel": True},
    ],
    "PlanckianJitter": [{"mode": "cied", "temperature_limit": (4500, 9000), "sampling_method": "gaussian"}],
    "PlasmaBrightnessContrast": [{"brightness_range": (0.2, 0.4), "roughness": 0.6, "plasma_size": 64}],
    "PlasmaShadow": [{"shadow_intensity_range": (0.1, 0.2), "roughness": 0.6}],
    "Posterize": [{"num_bits": (2, 5)}, {"num_bits": [(2, 3), (7, 7), (1, 1)]}],
    "RGBShift": [{"r_shift_limit": 0.3, "g_shift_limit": (0, 0), "b_shift_limit": (10, 50)}],
    "RandomBrightnessContrast": [
        {"brightness_limit": 0.6, "brightness_by_max": False},
        {"contrast_limit": 0.7, "ensure_safe_range": True},
    ],
    "RandomCrop": [{"width": 120, "pad_if_needed": True, "pad_position": "random", **FILLS}],
    "RandomCropFromBorders": [{"crop_left": 0.4, "crop_bottom": 0.3}],
    "RandomCropNearBBox": [{"max_part_shift": 0.2}],
    "RandomFog": [{"alpha_coef": 0.2, "fog_coef_range": (0.5, 0.7)}],
    "RandomGamma": [{"gamma_limit": (40, 250)}, {"gamma_limit": 150}],
    "RandomGravel": [{"gravel_roi": (0, 0, 1, 1), "number_of_patches": 9}],
    "RandomGridShuffle": [{"grid": (2, 4)}],
    "RandomRain": [{"rain_type": "heavy", "drop_length": 20, "blur_value": 3, "brightness_coefficient": 1}],
    "RandomResizedCrop": [
        {"scale": (0.5, 0.9), "ratio": (1, 2), "interpolation": 2, "mask_interpolation": 1}
    ],
    "RandomScale": [{"scale_limit": (-0.5, 0.6), "interpolation": 0}],
    "RandomShadow": [{"shadow_roi": (0, 0, 1, 0.5), "num_shadows_limit": (2, 4), "shadow_dimension": 3}],
    "RandomSizedBBoxSafeCrop": [{"erosion_rate": 0.3, "interpolation": 4}],
    "RandomSizedCrop": [{"w2h_ratio": 1.4}],
    "RandomSnow": [{"method": "texture", "snow_point_range": (0.1, 0.2)}],
    "RandomSunFlare": [{"src_radius": 40, "src_color": (255, 200, 90), "flare_roi": (0, 0.5, 0.5, 1)}],
    "RandomToneCurve": [{"scale": 0.3, "per_channel": True}],
    "Resize": [{"interpolation": 3}, {"area_for_downscale": "image_mask"}],
    "RingingOvershoot": [{"blur_limit": (9, 9), "cutoff": (0.5, 1)}],
    "Rotate": [
        {"limit": 30, "crop_border": True},
        {"limit": (10, 50), "rotate_method": "ellipse", **FILLS},
        {"limit": (25, 25), "border_mode": 3},
    ],
    "SafeRotate": [{"limit": 25, **FILLS}],
    "SaltAndPepper": [{"amount": (0.1, 0.2), "salt_vs_pepper": (0.8, 1)}],
    "Sharpen": [{"alpha": (0.5, 0.9), "lightness": (1, 1.2)}],
    "ShiftScaleRotate": [
        {"shift_limit": 0.2, "shift_limit_y": (0, 0.1), "scale_limit": 0.4, "rotate_limit": 9}
    ],
    "ShotNoise": [{"scale_range": (0.01, 0.02)}],
    "SmallestMaxSize": [{"max_size": None, "max_size_hw": (None, 130)}],
    "Solarize": [{"threshold_range": (0.2, 0.9)}],
    "Spatter": [{"mode": "mud", "gauss_sigma": (1, 3)}],
    "Superpixels": [{"p_replace": (0.3, 0.6), "n_segments": (20, 30), "max_size": None}],
    "TextImage": [{"augmentations": ("swap", None), "font_color": (255, 0, 0), "clear_bg": True}],
    "ThinPlateSpline": [{"scale_range": (0.1, 0.2), "num_control_points": 3, "border_mode": 1}],
    "TimeMasking": [{"time_mask_param": 12}],
    "ToFloat": [{"max_value": 100}],
    "ToGray": [
        {"num_output_channels": 1},
        {"num_output_channels": 5, "method": "max"},
        *({"method": method} for method in ("from_lab", "desaturation", "average", "pca")),
    ],
    "ToRGB": [{"num_output_channels": 4}],
    "ToTensorV2": [{"transpose_mask": True}],
    "UnsharpMask": [{"blur_limit": 9, "sigma_limit": (1, 2), "alpha": (0.8, 1), "threshold": 0}],
    "XYMasking": [
        {"num_masks_x": (1, 3), "num_masks_y": 2, "mask_x_length": 9, "mask_y_length": (4, 8), **FILLS}
    ],
    "ZoomBlur": [{"max_factor": 1.1, "step_factor": (0.02, 0.04)}],
}

CASES = [
    pytest.param(name, arguments, id=f"{name}-{number}")
    for name in TRANSFORMS
    for number, arguments in enumerate([{}, *OTHER_ARGUMENTS.get(name, [])])
]


def made(name, arguments, p=1.0):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return getattr(alb, name)(**NEEDED.get(name, {}) | arguments, p=p)


def image_for(name):
    return {"FromFloat": IMAGE / np.float32(255), "ToRGB": IMAGE[..., 1].copy()}.get(name, IMAGE)


def with_boxes(*transforms, **options):
    return alb.Compose(list(transforms), alb.BboxParams("pascal_voc", ["labels"]), **options)


def sample_for(name):
    labels = {"mask": MASK.copy(), "bboxes": BOXES, "labels": LABELS}
    return {"image": image_for(name), **labels, **METADATA.get(name, {})}
