"""The data of both training apps."""

import glob

import numpy as np
from hydra.utils import instantiate

import augkit as ak


def digits(start, stop):
    """Some rows of scikit-learn's 1,797 handwritten digits."""
    from sklearn.datasets import load_digits

    data = load_digits()
    images = np.rint(data.images[..., None] * 255 / 16).astype(np.uint8)
    return ak.sources.arrays(image=images[start:stop], label=data.target[start:stop])


def archives(files, image, label):
    """Two members of the `.npz` files that match a glob, joined in the order of the files' names."""
    parts = [np.load(path) for path in sorted(glob.glob(files))]
    if not parts:
        raise ak.ConfigError(f"no file matches {files!r}.")
    images, labels = (np.concatenate([part[name] for part in parts]) for name in (image, label))
    return ak.sources.arrays(image=images, label=labels.astype(np.int64).ravel())


def loaders(config):
    """The training loader and the test loader."""
    train, test = instantiate(config.data.train), instantiate(config.data.test)
    if getattr(train, "classes", None) != getattr(test, "classes", None):
        raise ak.ConfigError("data.train and data.test have different classes, so their labels disagree.")
    settings = {"batch_size": config.batch_size, "threads": config.threads}
    return (
        ak.Loader(train, instantiate(config.pipeline), shuffle=True, **settings),
        ak.Loader(test, instantiate(config.evaluation), **settings),
    )
