"""On uint8 tensors with channels last in memory, as its performance notes advise, made beforehand."""

import torch
from torchvision import io, tv_tensors
from torchvision.transforms import InterpolationMode, v2

from benchmarks.peers import MEAN, STD, batched

torch.set_num_threads(1)
BICUBIC = InterpolationMode.BICUBIC


def _tensor(image):
    return torch.from_numpy(image).permute(2, 0, 1)


def _normalize():
    return v2.ToDtype({tv_tensors.Image: torch.float32, "others": None}, scale=True), v2.Normalize(MEAN, STD)


def _to_float():
    return v2.ToDtype(torch.float32, scale=True)


def _plain(*steps, decode=False):
    def way(samples, size):
        compose = v2.Compose(list(steps))
        images = [
            torch.frombuffer(bytearray(s["image"]), dtype=torch.uint8) if decode else _tensor(s["image"])
            for s in samples
        ]

        def augment(index):
            return {
                "image": compose(io.decode_jpeg(images[index]) if decode else images[index])
                .permute(1, 2, 0)
                .numpy()
            }

        return batched(samples, size, augment)

    return [way]


def _scale(image, factor):
    return [max(1, round(side * factor)) for side in image.shape[-2:]]


def _instances(samples, size):
    flip, rest = (
        v2.RandomHorizontalFlip(),
        v2.Compose([v2.RandomCrop(512, pad_if_needed=True), v2.SanitizeBoundingBoxes(), *_normalize()]),
    )
    typed = [
        {
            "image": tv_tensors.Image(_tensor(s["image"])),
            "boxes": tv_tensors.BoundingBoxes(s["boxes"], format="XYXY", canvas_size=s["image"].shape[:2]),
            "masks": tv_tensors.Mask(s["masks"]),
            "labels": torch.from_numpy(s["labels"]),
        }
        for s in samples
    ]

    def augment(index):
        resize = v2.Resize(_scale(typed[index]["image"], 0.5 + 1.5 * torch.rand(1).item()))
        result = rest(resize(flip(typed[index])))
        return {"image": result["image"].permute(1, 2, 0).numpy(), "masks": result["masks"].numpy()}

    return batched(samples, size, augment)


def _deit(samples, size):
    """timm applies each of two ops with probability 0.5, so one op for every sample is the same work."""
    compose = v2.Compose(
        [
            v2.RandomResizedCrop(224, interpolation=BICUBIC),
            v2.RandomHorizontalFlip(),
            v2.RandAugment(num_ops=1, interpolation=InterpolationMode.BILINEAR),
            _to_float(),
            v2.Normalize(MEAN, STD),
            v2.RandomErasing(0.25, value="random"),
        ]
    )
    mix = v2.RandomChoice([v2.MixUp(alpha=0.8, num_classes=1000), v2.CutMix(num_classes=1000)])
    images, labels = [_tensor(s["image"]) for s in samples], torch.tensor([s["label"] for s in samples])

    def epoch():
        for start in range(0, len(images), size):
            batch = torch.stack([compose(image) for image in images[start : start + size]])
            yield {"image": mix(batch, labels[start : start + size])[0].permute(0, 2, 3, 1).numpy()}

    return epoch


def _simclr(samples, size):
    view = v2.Compose(
        [
            v2.RandomResizedCrop(224, scale=(0.1, 1), interpolation=BICUBIC),
            v2.RandomHorizontalFlip(),
            v2.RandomApply([v2.ColorJitter(0.8, 0.8, 0.8, 0.2)], 0.8),
            v2.RandomGrayscale(0.2),
            v2.RandomApply([v2.GaussianBlur(23)], 0.5),
            _to_float(),
        ]
    )
    images = [_tensor(s["image"]) for s in samples]
    return batched(
        samples,
        size,
        lambda i: {name: view(images[i]).permute(1, 2, 0).numpy() for name in ("image", "other")},
    )


def _segmentation(samples, size):
    """With a plain crop for the class-balanced one, which the library lacks."""
    fill = {tv_tensors.Image: (124, 116, 104), tv_tensors.Mask: 255}
    compose = v2.Compose(
        [
            v2.RandomResize(256, 1024),
            v2.RandomCrop(512, pad_if_needed=True, fill=fill),
            v2.RandomHorizontalFlip(),
            v2.RandomPhotometricDistort(),
            *_normalize(),
        ]
    )
    typed = [(tv_tensors.Image(_tensor(s["image"])), tv_tensors.Mask(s["mask"])) for s in samples]

    def augment(index):
        image, mask = compose(*typed[index])
        return {"image": image.permute(1, 2, 0).numpy(), "mask": mask.numpy()}

    return batched(samples, size, augment)


def _crop_and_flip():
    return v2.RandomResizedCrop(224), v2.RandomHorizontalFlip()


WAYS = {
    "classify": _plain(*_crop_and_flip(), _to_float(), v2.Normalize(MEAN, STD, inplace=True), decode=True),
    "heavy": _plain(
        *_crop_and_flip(),
        v2.RandomApply([v2.RandomRotation(15, InterpolationMode.BILINEAR)], 0.5),
        v2.RandomApply([v2.ColorJitter(0.4, 0.4, 0.4, 0.1)], 0.8),
        v2.RandomGrayscale(0.2),
        _to_float(),
        v2.Normalize(MEAN, STD, inplace=True),
        v2.RandomErasing(0.25, inplace=True),
    ),
    "instances": [_instances],
    "small": _plain(
        v2.RandomCrop(32, padding=4),
        v2.RandomHorizontalFlip(),
        v2.RandomErasing(1.0, inplace=True),
        _to_float(),
        v2.Normalize(MEAN, STD, inplace=True),
    ),
    "deit": [_deit],
    "simclr": [_simclr],
    "segmentation": [_segmentation],
}
