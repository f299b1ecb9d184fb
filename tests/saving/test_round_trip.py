"""A loaded or unpickled pipeline gives the bytes that the original does."""

import copy
import pickle
import threading
from pathlib import Path

import numpy as np
import pytest
from hydra import compose, initialize
from hydra.utils import instantiate

import augkit as ak
from augkit import augmentations as A
from tests.saving.elsewhere import load_elsewhere, python

CONFIGS = Path(ak.__file__).parents[1] / "configs"
IMAGE = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
SAMPLE = {"image": IMAGE, "boxes": np.float32([[2, 3, 20, 18]]), "labels": np.array([4]), "name": "a.jpg"}
FORMAT_1_COINS = [False, True, True, True, False, True]  # of the indices 0 to 5, when the file was written


def reloaded(pipeline, folder, example=SAMPLE, **options):
    pipeline.save(folder / "pipeline.json", example=example)
    return ak.load(folder / "pipeline.json", **options)


def assert_same(one, other, sample=SAMPLE):
    for index in range(6):
        np.testing.assert_equal(
            one(sample, index=index, epoch=index), other(sample, index=index, epoch=index)
        )


@pytest.mark.parametrize("recipe", sorted(path.stem for path in (CONFIGS / "pipeline").glob("*.yaml")))
@pytest.mark.sampled(3)
def test_the_graph_of_every_recipe_survives(recipe, tmp_path):
    with initialize(version_base="1.3", config_path=None):
        pipeline = instantiate(compose(overrides=[f"+pipeline={recipe}"]).pipeline)
    points = {"annotations": ["boxes", "keypoints"], "num_keypoints": 17}
    kinds = [{"annotations": []}, {"annotations": ["boxes", "masks"]}, {"annotations": ["mask"]}, points]
    graphs = []
    examples = [ak.sources.shapes(count=1, size=32, **kind)[0] for kind in kinds]
    frames = np.zeros((2, 32, 32, 3), np.uint8)
    if "clip" in pipeline.steps:
        examples = [{"video": frames}]
    elif recipe == "raft":
        examples = [{"image": frames[0], "image2": frames[1], "flow": np.zeros((32, 32, 2), np.float32)}]
    for example in examples:
        try:
            graphs.append(str(pipeline.trace(example)))
        except ak.ConfigError:  # the recipe is for other annotations
            continue
        assert str(reloaded(pipeline, tmp_path, example).trace(example)) == graphs[-1]
    assert graphs


def unusual_constants(sample):
    sample["tag"] = "héads" if ak.random.coin_flip() else "tails"
    sample["limit"] = ak.ops.minimum(ak.random.uniform(), np.inf) + ak.epoch()
    sample["table"] = ak.ops.declare(np.float16([[np.nan, -0.0, 3]]), ak.Value())
    sample["flags"] = ak.ops.declare(np.array([True, False]), ak.Value())
    sample["image"] = sample["image"][..., ::-1]
    return sample


@pytest.mark.parametrize("seed", [0, -5, None])
def test_the_same_bytes_for_the_same_index(seed, tmp_path):
    steps = [unusual_constants, A.horizontal_flip(p=ak.schedule(epochs=[0, -2], values=[1, 0.5])), A.pad()]
    pipeline = ak.Pipeline(steps, seed=seed, epochs=5)
    loaded = reloaded(pipeline, tmp_path)
    assert (loaded.seed, loaded.epochs) == (seed, 5)
    for other in (loaded, reloaded(loaded, tmp_path), pickle.loads(pickle.dumps(loaded))):
        assert_same(pipeline, other)
    assert loaded.explain(SAMPLE, index=2).draws[0].value == pipeline.explain(SAMPLE, index=2).draws[0].value


def test_a_loaded_pipeline_takes_other_sizes_key_orders_and_number_types(tmp_path):
    pipeline = ak.Pipeline([A.horizontal_flip(p=1)])
    other = {"name": "b", "labels": [], "boxes": [], "image": IMAGE[:9]}
    loaded = reloaded(pipeline, tmp_path)
    np.testing.assert_array_equal(loaded(other)["image"], IMAGE[:9, ::-1])
    assert loaded({**SAMPLE, "boxes": np.array([[2, 3, 20, 18]])})["boxes"].tolist() == [[12, 3, 30, 18]]
    assert next(iter(ak.Loader([SAMPLE, other], loaded, batch_size=2)))["num_objects"].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        ({"image": IMAGE}, "a dict of 'image', but the pipeline was saved for a dict of 'image', 'boxes'"),
        (IMAGE, "one bare value"),
        ({**SAMPLE, "image": IMAGE[..., :1]}, "field 'image'"),
        ({**SAMPLE, "image": np.float32(IMAGE)}, "field 'image'.*float32"),
        ({**SAMPLE, "name": 3}, "field 'name'"),
    ],
)
def test_a_sample_unlike_the_example_is_refused(sample, message, tmp_path):
    with pytest.raises(ak.DataError, match=message):
        reloaded(ak.Pipeline([A.horizontal_flip()]), tmp_path)(sample)


SCRIPT = """
import sys
import numba
import augkit as ak
import helpers
from helpers import doubled

@ak.custom_op
@numba.njit(nogil=True)
def compiled(x):
    return doubled(x) + 1

@ak.custom_op
def plain(x, rng):
    return helpers.Shift(10)(x) + rng.integers(1)

def step(s):
    return {"x": helpers.negated(plain(compiled(s["x"])))}

ak.Pipeline([step]).save(sys.argv[1], example={"x": 1})
"""
HELPERS = """
import numba
import augkit as ak

@numba.njit("int64(int64)", cache=True)
def doubled(x):
    return 2 * x

class Shift:
    def __init__(self, by):
        self.by = by
    def __call__(self, x):
        return x + self.by

@ak.custom_op
def negated(x):
    return -x
"""


def test_operators_travel_from_main_and_from_modules_that_are_gone(tmp_path):
    (tmp_path / "helpers.py").write_text(HELPERS)
    (tmp_path / "script.py").write_text(SCRIPT)
    python(tmp_path / "script.py", tmp_path / "saved.json")
    with pytest.raises(ak.ConfigError, match=r"'compiled', 'plain', 'negated'.*trust_code=True"):
        ak.load(tmp_path / "saved.json")
    assert ak.load(tmp_path / "saved.json", trust_code=True)({"x": 4}) == {"x": -19}


def test_an_operator_that_cannot_be_saved_leaves_the_old_file(tmp_path):
    lock = threading.Lock()
    locked = ak.custom_op(lambda image: lock and image)
    reloaded(ak.Pipeline([]), tmp_path)
    before = (tmp_path / "pipeline.json").read_bytes()
    with pytest.raises(ak.ConfigError, match="'<lambda>' cannot be saved"):
        reloaded(ak.Pipeline([locked]), tmp_path, IMAGE)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_failed_write_leaves_no_draft(tmp_path):
    (tmp_path / "pipeline.json").mkdir()
    with pytest.raises(ak.ConfigError, match="cannot save to"):
        reloaded(ak.Pipeline([]), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["pipeline.json"]


def test_a_file_of_format_1_still_loads():
    """It flips or crops by a coin, pads by 1, and normalizes with mean 0.5 and std 0.25."""
    (results,) = load_elsewhere([Path(__file__).with_name("format_1.json")], [SAMPLE] * 6)
    for result, flipped in zip(results, FORMAT_1_COINS, strict=True):
        moved = np.pad(IMAGE[:, ::-1] if flipped else IMAGE[1:21, 2:26], [(1, 1), (1, 1), (0, 0)])
        np.testing.assert_allclose(result["image"], (moved / 255 - 0.5) / 0.25, atol=1e-5)
        assert result["boxes"].tolist() == [[13, 4, 31, 19] if flipped else [1, 3, 19, 18]]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda pipeline: pickle.loads(pickle.dumps(pipeline))])
def test_a_copy_keeps_the_draws_of_an_index_and_no_others(clone):
    pipeline = ak.Pipeline([A.horizontal_flip(), lambda s: {**s, "drawn": ak.random.uniform()}])
    pipeline(SAMPLE)
    first, second = clone(pipeline), clone(pipeline)
    assert_same(pipeline, first)
    assert len({one(SAMPLE)["drawn"] for one in (pipeline, first, second)}) == 3


def test_steps_from_main_pickle():
    script = (
        "import pickle, sys, augkit as ak\n"
        "def step(s): return {'x': s['x'] + 1 if ak.random.coin_flip(1.0) else 0}\n"
        "pickle.dump(ak.Pipeline([step, lambda s: {'x': 2 * s['x']}]), sys.stdout.buffer)"
    )
    assert pickle.loads(python("-c", script))({"x": 4}) == {"x": 10}
