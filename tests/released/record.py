"""Record what the importable augkit stores and computes: `python -m tests.released.record FOLDER`.

Run it once for each release, with that release's checkout first on the path. Never run it again on a folder
that is committed: those files stand for what users have on their disks.
"""

import json
import pickle
import sys
from itertools import islice
from pathlib import Path

import numpy as np

import augkit as ak
from augkit import augmentations as A
from augkit import undo
from augkit.errors import DataError
from augkit.fields import Mask
from augkit.ops import flip
from tests.released import cases, later_formats, surface, tf_iterator


@ak.custom_op(returns=(ak.Image(), ak.Mask()))
def uses_augkit(image, mask, rng):
    """It reaches augkit in each way that a pickle can record: by package, by function and by class."""
    if not image.size:
        raise DataError("the image is empty")
    image = ak.ops.solarize(flip(image, horizontal=True), threshold=rng.uniform(0.3, 0.7))
    transform = np.array([-1, 0, mask.shape[1], 0, 1, 0, 0, 0, 1, *mask.shape * 2], float)
    mask = undo(ak.undo(mask, transform, Mask()), transform, Mask())
    return image, ak.ops.flip(ak.ops.declare(mask, ak.fields.Mask()), horizontal=True)


def with_custom_operator(sample):
    image, mask = uses_augkit(sample["image"], sample["mask"])
    return {"image": image, "mask": mask}


def main(folder):
    folder.mkdir(parents=True)
    results = {}
    for name in cases.CASES:
        pipeline = cases.pipeline_of(name)
        pipeline.save(folder / f"{name}.json", example=cases.samples_of(name)[0])
        results[name] = cases.outputs(pipeline, name)

    custom = ak.Pipeline([with_custom_operator], fields=cases.FIELDS, seed=1)
    custom.save(folder / "custom.json", example=cases.samples()[0])
    results["custom"] = cases.outputs(custom, "flip")

    chance = ak.schedule(epochs=[0, 6], values=[0.2, 1.0])
    steps = [A.one_of(steps=[A.rotate(), A.random_crop(size=12)]), A.horizontal_flip(p=chance)]
    pickled = {"pickled": ak.Pipeline(steps, fields=cases.FIELDS), "loaded": ak.load(folder / "flip.json")}
    for name, pipeline in pickled.items():
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(pipeline))
        results[name] = cases.outputs(pipeline, "flip")

    loader = cases.loader()
    list(loader)
    list(islice(loader, 4))
    (folder / "loader_state.json").write_text(json.dumps(state := loader.state_dict()) + "\n")
    loader.load_state_dict(state)
    results |= {f"resumed {number}": batch for number, batch in enumerate([*loader, *islice(loader, 2)])}
    tf_iterator.record(folder)
    results |= later_formats.record(folder)

    flat = {f"{name}/{key}": value for name, batch in results.items() for key, value in batch.items()}
    np.savez_compressed(folder / "outputs.npz", **flat)
    (folder / "surface.txt").write_text("\n".join(sorted(surface.lines())) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
