"""One library's process. Each function gives a recipe's ways in that library, and imports only that."""

import os
import sys
from pathlib import Path

import numpy as np

from benchmarks.files.layout import BATCHES, COUNTS, photo_files
from benchmarks.measure import serve
from benchmarks.peers import batched

SIDE = 224


def with_augkit(name, folder):
    import augkit as ak
    from benchmarks.cases import recipe

    if name == "imagenet":
        source = ak.sources.image_folder(folder / "photos")
    else:
        source = ak.sources.coco(
            folder / f"{name}.json", images=folder / "images", masks=name == "lsj_copy_paste"
        )
    loader = ak.Loader(source, recipe(name), batch_size=BATCHES[name], threads=1)
    return [lambda: loader]


def with_albumentations(name, folder):
    from benchmarks.peers.with_albumentations import alb, cv2

    files = photo_files(folder)
    compose = alb.Compose([alb.RandomResizedCrop((SIDE, SIDE)), alb.HorizontalFlip(), alb.Normalize()])
    return [
        batched(files, BATCHES[name], lambda i: compose(image=cv2.imread(files[i], cv2.IMREAD_COLOR_RGB)))
    ]


def with_dali(name, folder):
    from nvidia.dali import fn, pipeline_def

    from benchmarks.peers.with_dali import classify

    files, size = photo_files(folder), BATCHES[name]

    @pipeline_def(batch_size=size, num_threads=1, device_id=None, seed=0)
    def build():
        return classify(fn.readers.file(files=files)[0])

    pipeline = build()
    pipeline.build()

    def epoch():
        for _ in range(len(files) // size):
            images = pipeline.run()[0]
            yield {"image": [images.at(row) for row in range(size)]}

    return [epoch]


def with_tf_data(name, folder):
    from benchmarks.peers.with_tf_data import augment_file, epoch_of, tf

    files = tf.data.Dataset.from_tensor_slices(photo_files(folder))
    return [epoch_of(files.map(lambda path: augment_file(tf.io.read_file(path))).batch(BATCHES[name]))]


def with_turboloader(name, folder):
    import turboloader

    loader = turboloader.DataLoader(
        str(folder / "photos.tar"),
        batch_size=BATCHES[name],
        num_workers=1,
        image_size=SIDE,
        output_format="pytorch",
        transform=turboloader.ImageNetNormalize(),
        train_aug=True,
    )
    return [lambda: ({"image": images.transpose(0, 2, 3, 1)} for images, _ in loader)]


def with_ultralytics(name, folder):
    """Its batches are bytes, which its trainer converts on the GPU. That is off the clock here too."""
    os.environ |= {"YOLO_OFFLINE": "1", "YOLO_AUTOINSTALL": "0", "YOLO_CONFIG_DIR": str(folder)}
    sys.modules["albumentations"] = None  # or it would add steps that the recipe lacks
    import cv2
    import torch
    from ultralytics.cfg import get_cfg
    from ultralytics.data import build_yolo_dataset

    cv2.setNumThreads(0)
    torch.set_num_threads(1)
    classes = {"names": dict(enumerate(map(str, range(80)))), "nc": 80, "channels": 3}
    dataset = build_yolo_dataset(get_cfg(), str(folder / "images"), BATCHES[name], classes)
    loader = torch.utils.data.DataLoader(dataset, BATCHES[name], collate_fn=dataset.collate_fn)
    return [lambda: ({"image": _AsFloats(batch["img"].permute(0, 2, 3, 1).numpy())} for batch in loader)]


class _AsFloats:
    """Converts only when the outputs are compared."""

    def __init__(self, images):
        self.images = images

    def __array__(self, dtype=None, copy=None):
        return self.images / np.float32(255)


def with_torchvision(name, folder):
    from benchmarks.peers.detection import ways

    return ways(name, folder, BATCHES[name])


PEERS = {
    "imagenet": ("albumentations", "dali", "tf_data", "turboloader"),
    "yolo": ("ultralytics",),
    "ssd": ("torchvision",),
    "detr": ("torchvision",),
    "lsj_copy_paste": ("torchvision",),
}


def main(library, folder):
    def prepare(name):
        count = len(photo_files(folder)) if name == "imagenet" else COUNTS[name]
        return globals()[f"with_{library}"](name, folder), count

    serve(prepare)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
