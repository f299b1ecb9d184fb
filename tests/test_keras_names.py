"""The tables of docs/from-keras.md, with Keras and tf.image on the other side."""

import re
from pathlib import Path

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A

tf = pytest.importorskip("tensorflow")
keras = pytest.importorskip("keras")

PAGE = (Path(__file__).parents[1] / "docs" / "from-keras.md").read_text(encoding="utf-8")
LAYERS, FUNCTIONS = PAGE.split("\n## ")[1:]
CALLS = re.compile(r"^\| `(\w+\(.*\))` \| `(.*)` \|$", re.MULTILINE)
NAMES = re.compile(r"^\| (`\w+`[^|]*) \| (.*) \|$", re.MULTILINE)
DRAWS = 400
# Neither black nor white, so that stretching the tones shows.
IMAGE = ak.sources.shapes(size=(48, 64), annotations=[], seed=3)[0]["image"] // 4 * 3 + 32


def ours(code, count):
    names = {"A": A, "ak": ak}
    steps = eval(f"[{code}]" if code.startswith("A.") else f"[lambda x: {code}]", names)
    return ak.Pipeline(steps, seed=0, verify=False).batch([IMAGE] * count, indices=range(count))


def assert_alike(theirs, code):
    """Pixel by pixel where nothing is drawn, and otherwise in each pixel's mean and spread over the draws."""
    theirs = np.asarray(theirs, float)
    results = ours(code, len(theirs)).astype(float)
    assert results.shape == theirs.shape
    if len(theirs) == 1:
        assert np.abs(results - theirs).mean() < 0.01 * np.ptp(theirs)
    else:
        spread = theirs.std(axis=0)
        assert np.abs(results.mean(axis=0) - theirs.mean(axis=0)).mean() < 0.25 * spread.mean()
        assert np.abs(results.std(axis=0) - spread).mean() < 0.15 * spread.mean()


@pytest.mark.parametrize(("there", "here"), CALLS.findall(LAYERS))
def test_a_layer_and_its_steps(there, here):
    keras.utils.set_random_seed(0)
    layer, image = eval(f"keras.layers.{there}"), IMAGE.astype(np.float32)  # as Keras's readers give it
    if there.startswith("RandomCrop"):  # it draws once for a batch
        assert_alike([layer(image) for _ in range(DRAWS)], here)
    else:
        draws = there.startswith("Random") and "Posterization" not in there
        assert_alike(layer(np.stack([image] * (DRAWS if draws else 1))), here)


@pytest.mark.parametrize(("there", "here"), CALLS.findall(FUNCTIONS))
def test_a_function_and_its_step(there, here):
    tf.random.set_seed(0)
    function = eval(f"lambda x: tf.image.{there}")
    assert_alike([function(IMAGE) for _ in range(DRAWS if there.startswith("random") else 1)], here)


@pytest.mark.parametrize(
    ("text", "library"), [(LAYERS, keras.layers), (FUNCTIONS, tf.image)], ids=["keras", "tf"]
)
def test_the_other_names_exist(text, library):
    rows = NAMES.findall(text)
    assert rows and CALLS.findall(text)
    for there, here in rows:
        assert all(hasattr(library, name) for name in re.findall(r"`(\w+)`", there)), there
        assert all(hasattr(A, name) for name in re.findall(r"`(\w+)`", here)), here
