"""Compare what a pipeline gives on the device with what it gives on the CPU."""

import numpy as np

from augkit.backends.memory import is_on_device
from augkit.fields.forms import items_of

# A value on a rounding boundary may fall either way, and later steps can enlarge the difference.
RARE = 1e-3
LEVEL = 1 / 255 / 0.224 * 1.01  # one grey level, after normalizing


def assert_same_batch(result, expected, inexact=(), outliers=RARE):
    """Images and `inexact` fields are within a level but for a share of `outliers`. All else is equal."""
    assert items_of(result).keys() == items_of(expected).keys()
    for key, wanted in items_of(expected).items():
        is_image = key in (0, "image", "depth", *inexact)
        _assert_same(items_of(result)[key], wanted, key, is_image, outliers)


def _assert_same(value, wanted, key, is_image, outliers):
    if isinstance(wanted, list):
        for pair in zip(value, wanted, strict=True):
            _assert_same(*pair, key, is_image, outliers)
        return
    if isinstance(wanted, np.ndarray) and wanted.dtype != object:
        assert is_on_device(value), key
        assert (value.shape, value.dtype) == (wanted.shape, wanted.dtype), key
        value = value.get()
    if not is_image:
        np.testing.assert_array_equal(value, wanted, err_msg=str(key))
        return
    level = 1 if wanted.dtype.kind == "u" else LEVEL if wanted.min() < 0 else 1.01 / 255
    difference = np.abs(value.astype(np.float64) - wanted)
    allowed = outliers * max(wanted.size, 10_000)  # in a tiny image, one pixel is already a large share
    assert np.sum(~(difference <= level)) <= allowed, f"{key} differs by up to {difference.max()}"
