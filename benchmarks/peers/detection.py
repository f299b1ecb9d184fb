"""The detection recipes in torchvision v2, from a COCO file: through Pillow, and through its own decoder."""

import torch
from torchvision import datasets, io, tv_tensors
from torchvision.transforms import v2

from benchmarks.peers import MEAN, STD

torch.set_num_threads(1)
DETR_SIDES = list(range(480, 801, 32))


class _OwnDecoder(datasets.CocoDetection):
    def _load_image(self, id):
        return io.decode_image(f"{self.root}/{self.coco.imgs[id]['file_name']}", mode=io.ImageReadMode.RGB)


class _CropOfAnySize(torch.nn.Module):
    def forward(self, image, target):
        size = [torch.randint(384, min(side, 600) + 1, ()).item() for side in v2.query_size([image])]
        return v2.RandomCrop(size)(image, target)


def _steps(name):
    finish = [v2.SanitizeBoundingBoxes(), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]
    fill = {tv_tensors.Mask: 0, "others": (124, 116, 104)}
    if name == "ssd":
        zoom = [v2.RandomZoomOut(fill=fill), v2.RandomIoUCrop()]
        return [
            v2.RandomPhotometricDistort(),
            *zoom,
            v2.RandomHorizontalFlip(),
            v2.Resize((300, 300)),
            *finish,
        ]
    finish.append(v2.Normalize(MEAN, STD, inplace=True))
    if name == "detr":
        resize = v2.RandomShortestSize(DETR_SIDES, 1333)
        cropped = v2.Compose([v2.RandomShortestSize([400, 500, 600]), _CropOfAnySize(), resize])
        return [v2.RandomHorizontalFlip(), v2.RandomChoice([resize, cropped]), *finish]
    crop = v2.RandomCrop(1024, pad_if_needed=True, fill=fill)
    return [v2.ScaleJitter((1024, 1024)), crop, v2.RandomHorizontalFlip(), *finish]


def _collate(samples):
    images, targets = zip(*samples, strict=True)
    height, width = (max(image.shape[axis] for image in images) for axis in (1, 2))
    if all(image.shape[1:] == (height, width) for image in images):
        batch = torch.stack(images)
    else:
        batch = torch.zeros(len(images), 3, height, width)
        for row, image in zip(batch, images, strict=True):
            row[:, : image.shape[1], : image.shape[2]] = image
    return {"image": batch.permute(0, 2, 3, 1).numpy(), "targets": targets}


def ways(name, folder, batch_size):
    keys = ["boxes", "labels", *(["masks"] if name == "lsj_copy_paste" else [])]

    def way(kind):
        dataset = kind(folder / "images", folder / f"{name}.json", transforms=v2.Compose(_steps(name)))
        dataset = datasets.wrap_dataset_for_transforms_v2(dataset, target_keys=keys)
        loader = torch.utils.data.DataLoader(dataset, batch_size, collate_fn=_collate)
        return lambda: loader

    return [way(datasets.CocoDetection), way(_OwnDecoder)]
