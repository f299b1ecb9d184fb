"""What users can store since 0.2.0, beside all in `cases.py`. `record` writes it, and `reopened` uses it."""

import json
import shutil
from itertools import islice

import hydra
import numpy as np
from omegaconf import OmegaConf

import augkit as ak
from augkit import augmentations as A
from augkit.storage.store import Store
from tests.released import cases

FLAT = cases.samples("image", "mask", "boxes", "labels")[0]
NESTED = {"image": FLAT["image"], "target": {"boxes": FLAT["boxes"], "labels": FLAT["labels"]}}
CLIP = {"video": np.stack([np.roll(FLAT["image"], frame, 1) for frame in range(6)])}
FOREIGN = {"image": FLAT["image"], "mask": FLAT["mask"], "bboxes": FLAT["boxes"], "labels": FLAT["labels"]}
KEY, BUDGET = b"0123456789abcdef", 2**20


def sampled_loader():
    source = cases.samples("image", "label")
    pipeline = ak.Pipeline([A.random_crop(size=8)], seed=4)
    return ak.Loader(source, pipeline, batch_size=2, sampler=[3, 0, 3, 1, 2, 2], threads=0)


def record(folder):
    """Returns what the programs themselves give, which `reopened` must match."""
    import albumentations as alb

    moves = [A.random_crop(size=12), A.horizontal_flip()]
    nested, clip = (ak.Pipeline(moves, seed=5) for _ in range(2))
    nested.save(folder / "nested.json", example=NESTED)
    clip.save(folder / "clip.json", example=CLIP)

    transforms = [alb.RandomCrop(14, 16), alb.HorizontalFlip(), alb.RandomGamma(p=1), alb.ToFloat()]
    boxes = alb.BboxParams("pascal_voc", label_fields=["labels"], min_visibility=0.2)
    translation = ak.from_albumentations(alb.Compose(transforms, boxes, seed=6), strict=True)
    translation.save(folder / "translation.json", example=FOREIGN)
    OmegaConf.save(translation.to_config(), folder / "converted.yaml")

    loader = sampled_loader()
    list(islice(loader, 1))
    (folder / "sampler_state.json").write_text(json.dumps(state := loader.state_dict()) + "\n")
    loader.load_state_dict(state)

    Store(folder / "pictures", BUDGET).put(KEY, FLAT["image"])
    (folder / "pictures" / "v1" / "lock").unlink(missing_ok=True)
    return _results(nested, clip, translation, translation, loader, FLAT["image"])


def reopened(folder, scratch):
    loader = sampled_loader()
    loader.load_state_dict(json.loads((folder / "sampler_state.json").read_text()))
    store = Store(shutil.copytree(folder / "pictures", scratch / "pictures"), BUDGET)
    store.refresh()
    saved = (ak.load(folder / f"{name}.json") for name in ("nested", "clip", "translation"))
    converted = hydra.utils.instantiate(OmegaConf.load(folder / "converted.yaml"))
    return _results(*saved, converted, loader, store.get(KEY).view())


def _results(nested, clip, translation, converted, loader, cached):
    moved = nested(NESTED, index=2)
    return {
        "nested": {"image": moved["image"], **moved["target"]},
        "clip": clip(CLIP, index=2),
        "translation": translation(**FOREIGN, index=2),
        "converted": converted(**FOREIGN, index=2),
        "disk cache": {"pixels": cached},
        **{f"sampled {number}": batch for number, batch in enumerate(loader)},
    }
