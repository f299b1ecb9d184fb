"""The reference page is what the registry gives now."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from augkit import augmentations as A
from tests.augmentations.matrix import NAMES

DOCS = Path(__file__).parents[1] / "docs"


@pytest.fixture(scope="module")
def script():
    return runpy.run_path(str(DOCS / "make_reference.py"))


def test_the_page_is_current(script):
    assert (DOCS / "reference.md").read_text(encoding="utf-8") == script["page"](), "run `make reference`"


def test_every_augmentation_has_a_docstring_and_a_small_picture():
    assert [name for name in NAMES if not getattr(A, name).__doc__] == []
    sizes = {path.stem: path.stat().st_size for path in (DOCS / "reference").iterdir()}
    assert sorted(sizes) == NAMES
    assert max(sizes.values()) < 20_000


def test_a_picture_shows_before_and_after(script):
    picture, side = np.asarray(script["before_and_after"](A.invert, "Colour")), script["SHAPE"][1]
    np.testing.assert_array_equal(picture[:, -side:], 255 - picture[:, :side])
