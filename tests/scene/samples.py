"""A small sample with every kind that measures a scene, and chains of affine steps."""

import numpy as np

from augkit import augmentations as A

CAMERA = np.float32([[50, 0, 30], [0, 45, 22], [0, 0, 1]])
STEPS = [
    A.horizontal_flip(p=1),
    A.vertical_flip(p=1),
    A.rotate90(),
    A.transpose(),
    A.rotate(degrees=40),
    A.affine(degrees=15, scale=(0.8, 1.3), shear=10, translate=0.05),
    A.random_resized_crop(size=(200, 340), scale=(0.5, 1), ratio=(1, 3)),
    A.pad(padding=9, padding_mode="reflect"),
]


def chain(seed, length=4):
    chosen = np.random.default_rng(seed).choice(len(STEPS), length, replace=False)
    return [STEPS[number] for number in chosen]


def scene(seed=0, size=(40, 56)):
    rng = np.random.default_rng(seed)
    ramp = np.float32(np.add.outer(np.arange(size[0]), np.arange(size[1]))) / 50
    holes = (rng.random(size) < 0.2)[..., None]
    normals = np.dstack([np.sin(ramp) * 0.6, np.cos(ramp) * 0.6, ramp * 0 + 0.8])
    return {
        "image": rng.integers(256, size=(*size, 3), dtype=np.uint8),
        "flow": np.where(holes, np.nan, np.dstack([ramp, 1 - ramp])),
        "depth": np.where(holes[..., 0], 0, ramp + 1),
        "normals": np.where(holes, 0, normals),
        "intrinsics": CAMERA,
    }
