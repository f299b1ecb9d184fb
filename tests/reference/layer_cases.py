"""One step with each of the primitives for layers, stains, gathering and adaptation."""

import numpy as np

import augkit as ak
from augkit import ops

STAINS = [[0.65, 0.7, 0.29], [0.07, 0.99, 0.11]]


def layered(sample):
    """Each op reads the input, so that the reference differs by one rounding at most."""
    image = sample["image"]
    size, other = ops.size(image), ops.flip(image, vertical=True)
    discs = ops.draw_layer(size, np.float32([[5, 6, 4], [9, 9, 6]]), opacity=0.6, dtype="uint8")
    floats, element = ops.to_dtype(image, dtype="float32"), np.float32([[0, 1], [1, 1], [0, 1]])
    images = [
        ops.overlay(image, ops.plasma(size, seed=3), scale=0.5, shift=(0.3, 0, 0.1)),
        ops.overlay(image, ops.edge_distance(discs, low=50, high=150, limit=5), shift=0.5),
        ops.overlay_hsv(image, discs, shift=(0.1, 0.2, -0.1)),
        ops.overlay_lightness(image, discs),
        ops.bleach(image, below=0.4321, gain=1.5),
        ops.shift_and_mix(image, shift=(-0.2, 0, 0.2), matrix=[[1, 0.2, 0], [0, 0.5, 0], [-1, 0, 1]]),
        ops.adjust_stains(image, stains=STAINS, scale=(1.2, 0.8), shift=(0.1, 0), below=0.654321),
        ops.denormalize(
            ops.linear_transformation(floats, matrix=np.eye(3)[::-1], mean=np.ones(3)), mean=1, std=1
        ),
        ops.convolve_colors(image, kernel=np.float32([[-1, 3, -1]])),
        ops.zoom_blur(image, count=3, step=0.1),
        ops.shuffle_pixels(image, seed=1, reach=2),
        ops.superpixels(image, chosen=np.arange(9) % 2),
        ops.match_histograms(image, ops.posterize(other, bits=2), weight=0.7),
        ops.swap_amplitudes(image, ops.posterize(other, bits=2), reach=2),
        ops.webp(image, quality=40),
    ]
    measured = [ops.color_statistics(image), ops.principal_colors(image)[2], ops.estimate_stains(image)]
    return (
        ops.morphology({"image": image, "mask": sample["mask"]}, element=element, masks=True)
        | {f"image_{number}": result for number, result in enumerate(images)}
        | {"measured": ops.declare(ops.concatenate(measured), ak.Value())}
    )
