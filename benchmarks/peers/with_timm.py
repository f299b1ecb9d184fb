"""DeiT's own pipeline, on PIL images that are made beforehand."""

import torch
from PIL import Image
from timm.data import Mixup, create_transform

torch.set_num_threads(1)


def _deit(samples, size):
    transform = create_transform(
        224,
        is_training=True,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="bicubic",
        re_prob=0.25,
        re_mode="pixel",
    )
    mix = Mixup(mixup_alpha=0.8, cutmix_alpha=1.0)
    images, labels = (
        [Image.fromarray(s["image"]) for s in samples],
        torch.tensor([s["label"] for s in samples]),
    )

    def epoch():
        for start in range(0, len(images), size):
            batch = torch.stack([transform(image) for image in images[start : start + size]])
            even = len(batch) // 2 * 2  # it mixes only whole pairs, in place
            mix(batch[:even], labels[start : start + even])
            yield {"image": batch.permute(0, 2, 3, 1).numpy()}

    return epoch


WAYS = {"deit": [_deit]}
