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
from tests.released import cases, later_formats

FIRST, *LATER = RELEASES = [Path(__file__).with_name(name) for name in ("220e0c8", "0.2.0")]
RECORDED = {release: dict(np.load(release / "outputs.npz")) for release in RELEASES}
every_release = pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
later_releases = pytest.mark.parametrize("release", LATER, ids=lambda release: release.name)
# A corrected result: the box of a cut object is now fitted to its mask. `fit=False` gives the recorded one.
CUT_OBJECTS = {"crop", "mixing"}
# Another: a depth of 0 is a hole, which is no longer blended. `ak.Raster()` gives the recorded result.
BLENDED_HOLES = {"resize", "warp", "displace"}


def assert_as_recorded(batch, name, release=FIRST):
    """Kernels round differently on other CPUs, so a picture may be one level off in a few places."""
    recorded = {
        key.partition("/")[2]: x for key, x in RECORDED[release].items() if key.startswith(f"{name}/")
    }
    assert list(batch) == list(recorded)
    for key, expected in recorded.items():
        actual = np.asarray(batch[key])
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), key
        if expected.dtype.kind == "f":
            tolerance = 1e-9 if expected.dtype == np.float64 else 1e-4
            np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, err_msg=key)
        elif name == "colors" or key == "image":
            apart = abs(actual.astype(int) - expected)
            assert apart.max() <= 1 and apart.mean() < 0.02, key
        else:
            np.testing.assert_array_equal(actual, expected, err_msg=key)


@every_release
@pytest.mark.parametrize("name", cases.CASES)
def test_a_saved_pipeline_gives_what_it_gave(name, release):
    assert_as_recorded(cases.outputs(ak.load(release / f"{name}.json"), name), name, release)


@later_releases
@pytest.mark.parametrize("name", cases.CASES)
def test_a_program_of_a_later_release_gives_what_it_gave(name, release):
    assert_as_recorded(cases.outputs(cases.pipeline_of(name), name), name, release)


@later_releases
def test_the_later_formats_give_what_they_gave(release, tmp_path):
    results = later_formats.reopened(release, tmp_path)
    assert len(results) == 7
    for name, result in results.items():
        assert_as_recorded(result, name, release)


@pytest.mark.parametrize("name", cases.CASES)
def test_the_program_that_made_it_gives_what_it_gave(name):
    pipeline = cases.pipeline_of(name)
    if name in CUT_OBJECTS:
        fields = cases.FIELDS | {"boxes": ak.Boxes(fit=False)}
        pipeline = ak.Pipeline(cases.CASES[name][0], fields=fields, seed=2026)
    if name in BLENDED_HOLES:
        depth = cases.outputs(pipeline, name)["depth"]
        assert np.isclose(depth, RECORDED[FIRST][f"{name}/depth"], rtol=0, atol=1e-4).mean() > 0.99
        pipeline = ak.Pipeline(cases.CASES[name][0], fields=cases.FIELDS | {"depth": ak.Raster()}, seed=2026)
    assert_as_recorded(cases.outputs(pipeline, name), name)


def test_the_saved_pipelines_hold_every_released_primitive():
    documents = (json.loads((FIRST / f"{name}.json").read_text()) for name in [*cases.CASES, "custom"])
    held = {node["op"] for document in documents for node in document["pipeline"]["graph"]["nodes"]}
    assert len(held) == 109 and held <= set(PRIMITIVES)


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="the operator's bytecode is that of Python 3.11")
@every_release
def test_a_saved_custom_operator_still_finds_augkit(release):
    pipeline = ak.load(release / "custom.json", trust_code=True)
    assert_as_recorded(cases.outputs(pipeline, "flip"), "custom", release)


@every_release
@pytest.mark.parametrize("name", ["pickled", "loaded"])
def test_a_pickled_pipeline_gives_what_it_gave(name, release):
    pipeline = pickle.loads((release / f"{name}.pickle").read_bytes())
    assert_as_recorded(cases.outputs(pipeline, "flip"), name, release)


@every_release
def test_a_loader_resumes_with_the_batches_that_were_left(release):
    loader = cases.loader()
    loader.load_state_dict(json.loads((release / "loader_state.json").read_text()))
    batches = [*loader, *islice(loader, 2)]
    assert len(batches) == 5
    for number, batch in enumerate(batches):
        assert_as_recorded(batch, f"resumed {number}", release)


@every_release
def test_a_tensorflow_iterator_resumes_with_the_same_batches(release):
    pytest.importorskip("tensorflow")
    from tests.released import tf_iterator

    batches = tf_iterator.restored(release)
    for number in range(5):
        assert_as_recorded(next(batches), f"resumed {number}", release)
