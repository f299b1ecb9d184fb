"""What users stored with a release still opens, and still gives what it gave."""

import json
import pickle
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import augkit as ak
from augkit.graph.primitive import PRIMITIVES
from tests.released import cases

FOLDER = Path(__file__).with_name("220e0c8")
RECORDED = dict(np.load(FOLDER / "outputs.npz"))
# A corrected result: the box of a cut object is now fitted to its mask. `fit=False` gives the recorded one.
CUT_OBJECTS = {"crop", "mixing"}
# Another: a depth of 0 is a hole, which is no longer blended. `ak.Raster()` gives the recorded result.
BLENDED_HOLES = {"resize", "warp", "displace"}


def assert_as_recorded(batch, name):
    """Kernels round differently on other CPUs, so a picture may be one level off in a few places."""
    recorded = {key.partition("/")[2]: x for key, x in RECORDED.items() if key.startswith(f"{name}/")}
    assert list(batch) == list(recorded)
    for key, expected in recorded.items():
        actual = batch[key]
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), key
        if expected.dtype.kind == "f":
            tolerance = 1e-9 if expected.dtype == np.float64 else 1e-4
            np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, err_msg=key)
        elif name == "colors" or key == "image":
            apart = abs(actual.astype(int) - expected)
            assert apart.max() <= 1 and apart.mean() < 0.02, key
        else:
            np.testing.assert_array_equal(actual, expected, err_msg=key)


@pytest.mark.parametrize("name", cases.CASES)
def test_a_saved_pipeline_gives_what_it_gave(name):
    assert_as_recorded(cases.outputs(ak.load(FOLDER / f"{name}.json"), name), name)


@pytest.mark.parametrize("name", cases.CASES)
def test_the_program_that_made_it_gives_what_it_gave(name):
    pipeline = cases.pipeline_of(name)
    if name in CUT_OBJECTS:
        fields = cases.FIELDS | {"boxes": ak.Boxes(fit=False)}
        pipeline = ak.Pipeline(cases.CASES[name][0], fields=fields, seed=2026)
    if name in BLENDED_HOLES:
        depth = cases.outputs(pipeline, name)["depth"]
        assert np.isclose(depth, RECORDED[f"{name}/depth"], rtol=0, atol=1e-4).mean() > 0.99
        pipeline = ak.Pipeline(cases.CASES[name][0], fields=cases.FIELDS | {"depth": ak.Raster()}, seed=2026)
    assert_as_recorded(cases.outputs(pipeline, name), name)


def test_the_saved_pipelines_hold_every_released_primitive():
    documents = (json.loads((FOLDER / f"{name}.json").read_text()) for name in [*cases.CASES, "custom"])
    held = {node["op"] for document in documents for node in document["pipeline"]["graph"]["nodes"]}
    assert len(held) == 109 and held <= set(PRIMITIVES)


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the operator's bytecode is that of Python 3.11")
def test_a_saved_custom_operator_still_finds_augkit():
    assert_as_recorded(cases.outputs(ak.load(FOLDER / "custom.json", trust_code=True), "flip"), "custom")


@pytest.mark.parametrize("name", ["pickled", "loaded"])
def test_a_pickled_pipeline_gives_what_it_gave(name):
    pipeline = pickle.loads((FOLDER / f"{name}.pickle").read_bytes())
    assert_as_recorded(cases.outputs(pipeline, "flip"), name)


def test_a_loader_resumes_with_the_batches_that_were_left():
    loader = cases.loader()
    loader.load_state_dict(json.loads((FOLDER / "loader_state.json").read_text()))
    batches = [*loader, *islice(loader, 2)]
    assert len(batches) == 5
    for number, batch in enumerate(batches):
        assert_as_recorded(batch, f"resumed {number}")
