"""Every transform of torchvision, at its defaults and at other arguments, as source text."""

import warnings

import numpy as np
import torch
from timm.data import create_transform
from torchvision import models, transforms, tv_tensors
from torchvision.transforms import InterpolationMode, v2

FLOATS = "T.ToTensor()"
LINEAR = "T.LinearTransformation(torch.eye(12).flip(0), torch.arange(12.0))"
IMAGENET = "T.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])"

# Those that draw nothing, with the largest mean difference in levels out of 255. `T` is v1 or v2.
FIXED = {
    "T.Resize((40, 50))": 0.5,
    "T.Resize(33, interpolation=Mode.BICUBIC)": 0.5,
    "T.Resize([33], interpolation=1)": 0.5,
    "T.Resize(57, max_size=61)": 0.5,
    "T.Resize(200, max_size=999, interpolation=Mode.NEAREST)": 0.5,
    "T.CenterCrop(31)": 0,
    "T.CenterCrop((101, 40))": 0,
    "T.Pad(3)": 0,
    "T.Pad([1, 2, 3, 4], fill=(5, 6, 7))": 0,
    "T.Pad((5, 2), padding_mode='reflect')": 0,
    "T.Pad([-3, 2, 4, -5], fill=9)": 0,
    "T.RandomHorizontalFlip(1)": 0,
    "T.RandomVerticalFlip(1)": 0,
    "T.RandomRotation((20, 20))": 0.5,
    "T.RandomRotation((-30, -30), Mode.BILINEAR, expand=True, fill=200)": 1.5,
    "T.RandomRotation((10, 10), center=(20, 30))": 0.5,
    "T.RandomAffine((20, 20), scale=(1.2, 1.2), shear=(10, 10, -5, -5))": 0.5,
    "T.RandomAffine((-15, -15), center=(20, 30), fill=(1, 2, 3))": 0.5,
    "T.FiveCrop((20, 31))": 0,
    "T.TenCrop(21, vertical_flip=True)": 0,
    "T.ColorJitter()": 0,
    "T.ColorJitter(brightness=(1.3, 1.3))": 0.6,
    "T.ColorJitter(contrast=(0.6, 0.6))": 0.8,
    "T.ColorJitter(saturation=(1.5, 1.5))": 0.8,
    "T.ColorJitter(hue=(0.2, 0.2))": 2,
    "T.Grayscale()": 0.1,
    "T.Grayscale(3)": 0.1,
    "T.RandomGrayscale(1)": 0.1,
    "T.RandomInvert(1)": 0,
    "T.RandomSolarize(100, 1)": 0,
    "T.RandomPosterize(3, 1)": 0,
    "T.RandomEqualize(1)": 0,
    "T.RandomAutocontrast(1)": 0.6,
    "T.RandomAdjustSharpness(2.5, 1)": 0.6,
    "T.GaussianBlur(5, 1.5)": 0.1,
    "T.GaussianBlur((3, 9), (2, 2))": 0.1,
    "T.PILToTensor()": 0,
    "T.ToTensor()": 0.001,
    "T.Compose([T.PILToTensor(), T.ConvertImageDtype(torch.float16)])": 0.1,
    "T.Compose([T.PILToTensor(), T.ConvertImageDtype(torch.float64)])": 0.001,
    f"T.Compose([{FLOATS}, T.ToPILImage()])": 0.1,
    f"T.Compose([{FLOATS}, {IMAGENET}, T.Resize(30, antialias=False), T.Pad(2)])": 0.01,
    f"T.Compose([T.Resize(30, antialias=False), {FLOATS}])": 0.5,
    f"T.Compose([{FLOATS}, T.Normalize((0.5,), (0.5,)), T.Normalize([-1], [2])])": 0.001,
    f"T.Compose([T.CenterCrop(2), {FLOATS}, {LINEAR}])": 0.001,
    "T.RandomRotation((35, 35), Mode.BILINEAR, expand=True, center=(20, 9), fill=90)": 1,
    "T.Resize(31, Mode.HAMMING)": 0,
    f"T.Compose([{FLOATS}, {IMAGENET}, T.Grayscale()])": 0.05,
    f"T.Compose([{FLOATS}, {IMAGENET}, T.Normalize([-2.2], [5]), T.ToPILImage()])": 1,
    "T.RandomApply(torch.nn.ModuleList([T.CenterCrop(9), T.Pad(1)]), 1)": 0,
    "T.RandomChoice([T.CenterCrop(9), T.Pad(1)], p=[0, 2])": 0,
    "torch.nn.Sequential(T.CenterCrop(9), torch.nn.Identity())": 0,
}
FIXED_V2 = {
    "T.Resize(None, max_size=47)": 0.5,
    "T.ScaleJitter((90, 40), (0.7, 0.7))": 0.5,
    "T.JPEG(40)": 0,
    "T.Identity()": 0,
    "T.Compose([T.Grayscale(), T.RGB()])": 0.1,
    "T.Compose([T.ToImage(), T.ToDtype(torch.float32, scale=True), T.ToPureTensor()])": 0.001,
    "T.Compose([T.ToImage(), T.ToDtype(torch.float32), T.Normalize([120, 110, 100], [58, 57, 56])])": 0.001,
    "T.Compose([T.ToImage(), T.ToDtype({tv_tensors.Image: torch.float32, 'others': None}, True)])": 0.001,
    "T.Compose([T.ToImage(), T.ToDtype(torch.int64)])": 0,
    "T.Compose([T.ClampBoundingBoxes(), T.ClampKeyPoints(), T.SetClampingMode('hard')])": 0,
    "T.ConvertBoundingBoxFormat('XYWH')": 0,
    "models.ResNet50_Weights.IMAGENET1K_V2.transforms()": 2,
    "models.ViT_B_16_Weights.IMAGENET1K_SWAG_E2E_V1.transforms(crop_size=32, resize_size=32)": 2,
    "models.segmentation.FCN_ResNet50_Weights.DEFAULT.transforms()": 2,
    "models.detection.SSD300_VGG16_Weights.DEFAULT.transforms()": 0.001,
    "create_transform(32)": 2,
    "create_transform(32, naflex=True, max_seq_len=20)": 2,
    "create_transform((3, 24, 40), interpolation='bicubic', crop_border_pixels=3)": 2,
    "create_transform(32, crop_mode='squash', use_prefetcher=True)": 0.5,
    "create_transform(32, crop_mode='border', crop_pct=1.0)": 2,
    "create_transform(32, is_training=True, no_aug=True)": 2,
}
RANDOM = [
    "T.RandomHorizontalFlip()",
    "T.RandomVerticalFlip(0.2)",
    "T.RandomCrop(32)",
    "T.RandomCrop((70, 40), padding=[1, 9, 0, 4], pad_if_needed=True, fill=200)",
    "T.RandomCrop(48, padding=8, padding_mode='reflect')",
    "T.RandomResizedCrop(32)",
    "T.RandomResizedCrop((24, 40), (0.5, 0.9), (1, 3), Mode.BICUBIC)",
    "T.RandomResizedCrop(32, interpolation=Mode.HAMMING)",
    "T.RandomRotation(30)",
    "T.RandomRotation((10, 80), expand=True)",
    "T.RandomAffine((0, 40), (0.1, 0.3), (0.8, 1.3), 10)",
    "T.RandomPerspective()",
    "T.ElasticTransform()",
    "T.ElasticTransform([20.0, 150.0], 4.0, fill=255)",
    "T.ElasticTransform(6.0, 0.5)",
    "T.ColorJitter(0.4, 0.4, 0.2, 0.1)",
    "T.RandomGrayscale()",
    "T.RandomInvert()",
    "T.RandomSolarize(128, 0.3)",
    "T.RandomPosterize(2)",
    "T.RandomEqualize()",
    "T.RandomAutocontrast()",
    "T.RandomAdjustSharpness(4)",
    "T.GaussianBlur(7)",
    "T.GaussianBlur((9, 3), (0.1, 5))",
    f"T.Compose([{FLOATS}, T.RandomErasing()])",
    f"T.Compose([{FLOATS}, T.RandomErasing(0.8, (0.1, 0.5), (2, 3), (1, 0, 0.5), True)])",
    f"T.Compose([{FLOATS}, {IMAGENET}, T.RandomErasing(1, value='random')])",
    "T.RandAugment()",
    "T.RandAugment(3, 5, 11, Mode.BILINEAR, 128)",
    "T.TrivialAugmentWide()",
    "T.AutoAugment()",
    "T.AutoAugment(T.AutoAugmentPolicy.SVHN, fill=[9, 99, 199])",
    "T.AugMix()",
    "T.AugMix(7, 2, 2, 0.5, False)",
    "T.RandomApply([T.RandomInvert(0.5), T.CenterCrop(40)], 0.7)",
    "T.RandomApply([T.RandomInvert(0.5)], 0.5)",
    "T.RandomChoice([T.RandomInvert(1), T.Grayscale(3), T.ColorJitter()], p=[1, 3, 6])",
    "T.RandomChoice([T.Pad(1), T.Pad(2)])",
    "T.RandomOrder([T.Pad(9), T.RandomInvert(1), T.CenterCrop(50)])",
]
RANDOM_V2 = [
    "T.RandomResize(20, 24)",
    "T.RandomShortestSize([20, 30, 50], 60)",
    "T.RandomShortestSize(20)",
    "T.ScaleJitter((80, 40))",
    "T.RandomZoomOut()",
    f"T.Compose([{FLOATS}, T.ToImage(), T.RandomZoomOut({{tv_tensors.Image: 0.5}}, (1.2, 2), 0.9)])",
    "T.RandomPhotometricDistort()",
    "T.RandomPhotometricDistort((0.5, 1), (1, 2), (0, 1), (0, 0.2), 0.9)",
    "T.RandomChannelPermutation()",
    "T.JPEG((5, 50))",
    f"T.Compose([{FLOATS}, T.GaussianNoise()])",
    f"T.Compose([{FLOATS}, T.GaussianNoise(0.1, 0.3, False)])",
    f"T.Compose([{FLOATS}, {IMAGENET}, T.RandomChannelPermutation(), T.GaussianNoise(0.1, 0.3)])",
]
TIMM = [
    f"create_transform(32, is_training=True, {arguments})"
    for arguments in (
        "",
        "interpolation='random', vflip=0.3, color_jitter_prob=0.5, grayscale_prob=0.2",
        "gaussian_blur_prob=0.5, color_jitter=None",
        "auto_augment='rand-m9-mstd0.5-inc1', interpolation='bicubic', re_prob=0.25, re_mode='pixel'",
        "auto_augment='rand-m12-mmax15-n3-p0.8', interpolation='random', scale=(0.9, 1)",
        "auto_augment='rand-m7-mstd101-t3aw', scale=(0.9, 1)",
        "auto_augment='v0', scale=(0.9, 1)",
        "auto_augment='original-mstd0.5', scale=(0.9, 1)",
        "auto_augment='3a', color_jitter=0.3",
        "auto_augment='augmix-m5-w2', scale=(0.9, 1)",
        "naflex=True, max_seq_len=20",
        "train_crop_mode='rkrc', color_jitter=None, re_prob=0.9, re_mode='rand', re_count=3",
        "train_crop_mode='rkrr', color_jitter=None, re_prob=0.9, re_count=2",
    )
]


def made(source, version=v2):
    names = {"T": version, "v1": transforms, "v2": v2, "Mode": InterpolationMode, "tv_tensors": tv_tensors}
    with warnings.catch_warnings(action="ignore"):  # v2's ToTensor is deprecated
        return eval(source, names | {"torch": torch, "models": models, "create_transform": create_transform})


def as_array(result):
    """FiveCrop gives a tuple. A gray PIL image has no axis of channels."""
    return np.stack(list(map(as_array, result))) if isinstance(result, tuple) else np.atleast_3d(result)


def each(both, only_v2):
    return [(source, version) for version in (transforms, v2) for source in both] + [(s, v2) for s in only_v2]


def case_id(value):
    return value if isinstance(value, str) else "v2" if value is v2 else "v1"
