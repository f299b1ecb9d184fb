"""The four jobs in DALI and torchvision on a GPU. Samples start on the host, as augkit's do.

Each way takes the job's name, its samples, the batch size and a number of threads, and returns an epoch: a
function that gives batches. It raises ImportError if its library is missing.
"""

import numpy as np

from benchmarks.peers import MEAN, STD


def with_dali(job, samples, size, threads):
    from nvidia.dali import fn, pipeline_def

    from benchmarks.peers.with_dali import NORMAL, WAYS

    def classify(files):
        images = fn.decoders.image_random_crop(
            files, device="mixed", random_area=(0.08, 1.0), num_attempts=10
        )
        return fn.crop_mirror_normalize(
            fn.resize(images, size=(224, 224)), mirror=fn.random.coin_flip(), **NORMAL
        )

    def source(key):
        values = [sample[key] for sample in samples]
        if job == "classify":
            values = [np.frombuffer(value, np.uint8) for value in values]
        elif key == "masks":
            values = [np.ascontiguousarray(value.transpose(1, 2, 0)) for value in values]
        batches = [values[start : start + size] for start in range(0, len(values), size)]
        node = fn.external_source(batches, cycle="quiet", layout="HWC" if values[0].ndim == 3 else None)
        return node.gpu() if values[0].ndim == 3 else node

    @pipeline_def(batch_size=size, num_threads=threads, device_id=0, enable_conditionals=True, seed=0)
    def build():
        way = WAYS[job][0]
        graph = classify if job == "classify" else way.args[0]  # its operators follow their inputs to the GPU
        return graph(*[source(key) for key in way.keywords.get("columns", ["image"])])

    pipeline = build()
    pipeline.build()
    return lambda: (pipeline.run() for _ in range(0, len(samples), size))


def with_torchvision(job, samples, size, threads, device="cuda"):
    """A sample at a time, since a transform gives a whole batch the same draws."""
    import torch
    from torchvision import io, tv_tensors
    from torchvision.transforms import v2

    crop, flip = v2.RandomResizedCrop(224), v2.RandomHorizontalFlip()
    normalize = [
        v2.ToDtype({tv_tensors.Image: torch.float32, "others": None}, scale=True),
        v2.Normalize(MEAN, STD),
    ]
    rotate = v2.RandomApply([v2.RandomRotation(15, v2.InterpolationMode.BILINEAR)], 0.5)
    color = [v2.RandomApply([v2.ColorJitter(0.4, 0.4, 0.4, 0.1)], 0.8), v2.RandomGrayscale(0.2)]
    steps = {
        "classify": [crop, flip, *normalize],
        "heavy": [crop, flip, rotate, *color, *normalize, v2.RandomErasing(0.25)],
        "instances": [flip, v2.RandomCrop(512, pad_if_needed=True), v2.SanitizeBoundingBoxes(), *normalize],
        "small": [v2.RandomCrop(32, padding=4), flip, v2.RandomErasing(1.0), *normalize],
    }
    compose = v2.Compose(steps[job])

    def augment(sample, image):
        typed = {"image": tv_tensors.Image(image)}
        if job == "instances":
            boxes, masks, labels = (
                torch.from_numpy(sample[key]).to(device) for key in ("boxes", "masks", "labels")
            )
            boxes = tv_tensors.BoundingBoxes(boxes, format="XYXY", canvas_size=image.shape[1:])
            typed |= {"boxes": boxes, "masks": tv_tensors.Mask(masks), "labels": labels}
            factor = 0.5 + 1.5 * torch.rand(1).item()
            typed = v2.Resize([max(1, round(side * factor)) for side in image.shape[1:]])(typed)
        return compose(typed)["image"]

    def epoch():
        for start in range(0, len(samples), size):
            part = samples[start : start + size]
            if job == "classify":
                files = [torch.frombuffer(bytearray(sample["image"]), dtype=torch.uint8) for sample in part]
                images = io.decode_jpeg(files, device=device)
            else:
                images = [torch.from_numpy(sample["image"]).to(device).permute(2, 0, 1) for sample in part]
            yield torch.stack(list(map(augment, part, images)))

    if device == "cuda" and not torch.cuda.is_available():
        raise ImportError("this build of torch has no CUDA")
    return epoch


WAYS = {"DALI": with_dali, "torchvision": with_torchvision}
