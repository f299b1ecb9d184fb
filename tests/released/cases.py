"""Pipelines that together use every primitive and kind of draw, and the samples that they run on.

Each op has an output of its own, so a change in its meaning shows under its name. This module uses only
public names, so that any release can run it.
"""

import math

import numpy as np

import augkit as ak
from augkit import augmentations as A
from augkit import ops

SIZES = [(18, 24), (21, 17), (16, 16), (19, 26)]
INDICES, EPOCH = [5, 0, 11, 2], 3
FIELDS = {"keypoints": ak.Keypoints(flip_pairs=[(0, 1)]), "mask": ak.Mask(fill=9)}


def samples(*keys):
    made = (_sample(number, *size) for number, size in enumerate(SIZES))
    return [{key: sample[key] for key in keys or sample} for sample in made]


def _sample(number, height, width):
    y, x = np.mgrid[:height, :width]
    image = np.stack([x * 9 + y * 2 + 7 * number, 230 - y * 9 - x, (x * 37 + y * y * 11) % 251], -1)
    boxes = np.float32([[2, 3, 9, 11], [8, 5, 15, 14], [0, 0, 2, 2]])[: 3 - number % 2]
    masks = [(x >= a) & (x < c) & (y >= b) & (y < d) & (x - a <= y - b + 1) for a, b, c, d in boxes]
    return {
        "image": image.clip(0, 255).astype(np.uint8),
        "mask": (x // 5 + y // 7).astype(np.uint8),
        "depth": (x + y / 4).astype(np.float32),
        "boxes": boxes,
        "masks": np.uint8(masks),
        "rotated_boxes": np.float32([[(a + c) / 2, (b + d) / 2, c - a, d - b, 20] for a, b, c, d in boxes]),
        "keypoints": np.float32([[[a + 0.5, b + 0.5, 2], [c - 0.5, d - 0.5, 1]] for a, b, c, d in boxes]),
        "polygons": [[np.float32([[a, b], [c, d], [a, d]])] for a, b, c, d in boxes],
        "labels": np.arange(len(boxes)) + number,
        "label": number,
    }


def draws(sample):
    return {
        "coin_flip": ak.random.coin_flip(0.5),
        "uniform": ak.random.uniform(-2, 3),
        "normal": ak.random.normal(1, 2),
        "integers": ak.random.integers(3, 1000),
        "beta": ak.random.beta(0.4, 2),
        "permutation": ops.stack(ak.random.permutation(5)),
        "choice": ak.random.choice([1, 10, 100], weights=[1, 2, 3]),
        "for the batch": ak.random.uniform(per="batch"),
        "uniform array": ak.random.uniform(shape=3),
        "normal array": ak.random.normal(shape=(2, 2), per="batch"),
        "rows": ops.declare(ak.random.permutation(sample["boxes"]), ak.Value()),
        "epoch": ak.epoch(),
    }


@ak.augmentation
def nested_draw(sample):
    return ak.random.uniform()


def branches(sample):
    """A draw after a branch that draws has a counter that varies by sample."""
    first = ak.random.uniform() if ak.random.coin_flip(0.5) else 0.0
    if sample["label"] > 50:
        raise ValueError(f"the label {sample['label']} is too large")
    ops.require(sample["label"] >= 0, "the label {} is negative", sample["label"])
    return {"first": first, "second": nested_draw()(sample), "third": ak.random.uniform()}


def arithmetic(a, b, m, n):
    """`a` and `b` are positive floats, and `m` and `n` are integers."""
    return {
        "add": a + b,
        "subtract": a - b,
        "multiply": a * b,
        "divide": a / b,
        "floor_divide": -m // n,
        "modulo": -m % n,
        "power": a**b,
        "negative": -a,
        "absolute": abs(a - b),
        "minimum": ops.minimum(a, b),
        "maximum": ops.maximum(a, b),
        "and": m & n,
        "or": m | n,
        "xor": m ^ n,
        "not": ~(a < b),
        "truth": np.logical_and(m % 2, n % 2),
        "less": a < b,
        "less_equal": m <= n,
        "equal": m % 2 == n % 2,
        "not_equal": m % 3 != n % 3,
        "round": ops.round(a * 10),
        "floor": ops.floor(-a),
        "ceil": ops.ceil(a),
        "trunc": math.trunc(-a),
        "sqrt": ops.sqrt(a),
        "exp": ops.exp(a),
        "log": ops.log(a),
        "sin": ops.sin(a),
        "cos": ops.cos(a),
        "atan2": ops.atan2(a, -b),
        "where": ops.where(a < b, m, n),
        "cast": ops.cast(m * 40, "uint8"),
    }


def on_numbers(sample):
    floats = [ak.random.uniform(0.5, 3) for _ in range(2)]
    return arithmetic(*floats, ak.random.integers(1, 20), ak.random.integers(1, 20))


def on_arrays(sample):
    floats = [ak.random.uniform(0.5, 3, shape=4) for _ in range(2)]
    return arithmetic(*floats, *(ak.random.integers(1, 20, shape=4) for _ in range(2)))


def arrays(sample):
    image, grid = sample["image"], ak.random.uniform(shape=(2, 3))
    raw = {
        "reshape": grid.reshape(3, -1),
        "concatenate": ops.concatenate([grid, grid * 2], axis=1),
        "stack": ops.stack([grid, grid + 1], axis=2),
        "arange": ops.arange(sample["label"] + 1),
        "index": grid[::-1, 1:],
        "dim": ops.reshape(image, (3, -1)).shape[1],
        **{how: getattr(image, how)(axis=(0, 1)) for how in ("mean", "std", "sum", "min", "max")},
        "any": (grid > 0.5).any(axis=0),
        "all": (grid > 0.2).all(axis=1),
        "argmax": grid.argmax(axis=1),
    }
    return {"saturated": image + 100, "sliced": image[2:9, ::-1]} | as_values(raw)


def as_values(values):
    return {name: ops.declare(value, ak.Value()) for name, value in values.items()}


def colors(sample, fill=(9, 99, 199)):
    image, u, seed = sample["image"], ak.random.uniform(0.6, 1.4), ak.random.integers(2**31)
    return {
        "scale_colors": ops.scale_colors(image, scale=[u, 1, 0.7], shift=0.05),
        "mix_colors": ops.mix_colors(image, matrix=[[u, 0.1, 0], [0, 0.5, 0.5], [0.2, -0.1, 1]]),
        "blend": ops.blend(image, ops.flip(image, vertical=True), weight=u / 2),
        "adjust_contrast": ops.adjust_contrast(image, factor=u),
        "adjust_saturation": ops.adjust_saturation(image, factor=u),
        "adjust_hue": ops.adjust_hue(image, turns=u - 1),
        "adjust_hsv": ops.adjust_hsv(image, scale=(1, u, 0.9), shift=(0.1, 0, 0.05)),
        "adjust_gamma": ops.adjust_gamma(image, gamma=u),
        "tone_curve": ops.tone_curve(image, low=[0.2, 0.3, 0.4], high=u / 2),
        "solarize": ops.solarize(image, threshold=u / 2),
        "solarize_add": ops.solarize_add(image, amount=0.2, threshold=u / 2),
        "posterize": ops.posterize(image, bits=3),
        "autocontrast": ops.autocontrast(image),
        "equalize": ops.equalize(image),
        "clahe": ops.clahe(image, clip_limit=20 * u, grid=(2, 3)),
        "gaussian_blur": ops.gaussian_blur(image, sigma=u),
        "box_blur": ops.box_blur(image, kernel_size=3, border="constant"),
        "median_blur": ops.median_blur(image, kernel_size=5),
        "convolve": ops.convolve(image, kernel=[[0.5, 0, 0.25], [0, 0.25, 0]], border="symmetric"),
        "adjust_sharpness": ops.adjust_sharpness(image, factor=2 * u),
        "unsharp_mask": ops.unsharp_mask(image, sigma=1, amount=u),
        "jpeg": ops.jpeg(image, quality=60),
        "gaussian_noise": ops.gaussian_noise(image, seed=seed, sigma=0.1, mean=0.02),
        "speckle_noise": ops.speckle_noise(image, seed=seed, low=0.7, high=1.2, per_channel=False),
        "shot_noise": ops.shot_noise(image, seed=seed, scale=0.1),
        "salt_and_pepper": ops.salt_and_pepper(image, seed=seed, salt=0.1, pepper=0.2),
        "erase": ops.erase(image, top=2, left=3, size=(4, 2), fill=list(fill), period=(0, 5)),
        "erase with noise": ops.erase(image, top=2, left=3, size=7, seed=seed),
        "normalize": ops.normalize(image, mean=[0.4, 0.5, 0.6], std=0.25),
        "to_dtype": ops.to_dtype(image, dtype="float32"),
        "cast": ops.to_dtype(image, dtype="uint16", scale=False),
        "channels_first": ops.channels_first(image),
    }


def annotations(sample):
    raw = {
        "box_corners": ops.box_corners(sample["boxes"]),
        "mask_corners": ops.mask_corners(sample["masks"]),
        "class_share": ops.class_share(sample["mask"], top=1, left=2, size=(9, 11), ignore=0),
        "frame": ops.stack(ops.size(sample["boxes"])),
        "transform": ops.transform_of(ops.resize(sample["image"], size=(8, 12))),
    }
    return as_values(raw) | {
        "image": sample["image"],
        "boxes": ops.convert_boxes(sample["boxes"], format="cxcywh", normalized=True),
        "masks": ops.rasterize(sample["polygons"], frame=sample["image"]),
        "mask": ops.paste(sample["mask"], sample["mask"], top=3, left=-2, mask=sample["mask"] > 1),
        "label": ops.mix_labels([sample["label"], 1], [0.75, 0.25], num_classes=4, smoothing=0.1),
    }


OFFSETS = np.float32([[[0, 0], [1.3, -0.6]], [[-1.1, 0.4], [0.7, 1.2]], [[0.2, -0.9], [0, 0]]])
SLANT = [[0.9, 0.31, -1.27], [-0.23, 1.02, 2.41], [0.002, 0.001, 1]]
MOVES = {
    "flip": lambda s: ops.flip(s, horizontal=ak.random.coin_flip(0.7), vertical=ak.random.coin_flip(0.5)),
    "transpose": lambda s: ops.transpose(s),
    "resize": lambda s: ops.resize(s, size=(11, 29), interpolation="bicubic"),
    "crop": lambda s: ops.crop(s, top=ak.random.integers(2, 5), left=3, size=(10, 9)),
    "pad": lambda s: ops.pad(s, top=1, left=3, right=2, fill=[1, 2, 3]),
    "warp": lambda s: ops.warp(s, matrix=SLANT, size=(17, 19), border="reflect"),
    "displace": lambda s: ops.displace(s, offsets=OFFSETS, border="edge"),
}

# name: (steps, the keys of their samples, or none for all)
CASES = {
    "draws": ([draws], ["boxes"]),
    "branches": ([branches], ["label"]),
    "numbers": ([on_numbers], ["label"]),
    "elementwise": ([on_arrays], ["label"]),
    "arrays": ([arrays], ["image", "label"]),
    "colors": ([colors], ["image"]),
    "annotations": ([annotations], []),
    **{name: ({name: move}, []) for name, move in MOVES.items()},
    "mixing": (
        [A.cutmix(num_classes=4, per="sample"), A.pad_objects(max_objects=6)],
        ["image", "boxes", "masks", "labels", "label"],
    ),
}


def pipeline_of(name):
    return ak.Pipeline(CASES[name][0], fields=FIELDS, seed=2026)


def samples_of(name):
    return samples(*CASES[name][1])


def outputs(pipeline, name):
    return pipeline.batch(samples_of(name), indices=INDICES, epoch=EPOCH)


def loader():
    source = samples("image", "boxes", "label") * 5
    pipeline = ak.Pipeline([A.random_resized_crop(size=8), A.horizontal_flip()], seed=4)
    return ak.Loader(source, pipeline, batch_size=3, shuffle=True, threads=0)
