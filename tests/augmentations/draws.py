"""Many draws of one step."""

import numpy as np

import augkit as ak


def outcomes(step, image, count=400):
    """The step's results on `count` copies of an image, along a leading axis."""
    return np.asarray(ak.Pipeline([step], seed=0).batch([image] * count, indices=range(count)))


def assert_uniform(values, low, high):
    """By the Kolmogorov-Smirnov distance, at a level that chance reaches once in a thousand times."""
    shares = np.sort((np.ravel(values) - low) / (high - low))
    assert shares[0] >= -0.01 and shares[-1] <= 1.01
    assert np.abs(shares - np.linspace(0, 1, len(shares))).max() < 1.95 / len(shares) ** 0.5
