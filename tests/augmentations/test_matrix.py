"""Every built-in augmentation, through everything that all of them promise. A new one needs no code here."""

import copy
import pickle
from functools import cache

import numpy as np
import pytest
from hydra.utils import instantiate

import augkit as ak
from augkit import augmentations as A
from augkit.steps import REGISTRY
from tests.augmentations.matrix import (
    FIELDS,
    IMAGES,
    NAMES,
    SIZE,
    differences,
    flat,
    parameters,
    pipeline,
    refusals,
    run,
    samples,
    without_objects,
)
from tests.config.composing import composed
from tests.pictures import scene

each = pytest.mark.parametrize("name", NAMES)
graph = cache(pipeline)  # so that the tests of one augmentation trace it once


@cache
def result(name, p=1):
    return run(graph(name, p=p), samples(name))


def assert_same(first, second):
    assert {key: apart.max() for key, apart in differences(first, second).items() if apart.any()} == {}


def is_same(first, second):
    return list(first) == list(second) and all(
        np.array_equal(flat(first[key]), flat(second[key]), equal_nan=True) for key in first
    )


def assert_like_eager(name, given):
    """Eager mode rounds after every op, where the graph rounds once."""
    apart = differences(run(graph(name, p=1), given), run(pipeline(name, mode="eager"), given))
    for key, values in apart.items():
        is_image = key in IMAGES
        assert values.max(initial=0) <= (4 if is_image else 1e-3), key
        assert not is_image or values.mean() < 0.3, key


def test_the_catalogue_exports_all_that_it_registers():
    assert [name for name in NAMES if getattr(A, name, None) is not REGISTRY[name]] == []


def test_only_mixing_and_shuffling_refuse_fields():
    assert {name: sorted(refusals(name)) for name in NAMES if refusals(name)} == {
        "copy_paste": ["landmarks", "polygons", "rotated_boxes"],
        "cutmix": ["landmarks", "polygons", "rotated_boxes"],
        "grid_shuffle": ["rotated_boxes"],
        "mixup": ["depth", "landmarks", "mask"],
        "mixup_or_cutmix": ["depth", "landmarks", "mask", "polygons", "rotated_boxes"],
        "mosaic": ["landmarks"],
        "transplant": ["landmarks", "polygons", "rotated_boxes"],
    }


@pytest.fixture(scope="module")
def options():
    return composed(*(f"+aug@steps.{name}={name}" for name in NAMES)).steps


@each
@pytest.mark.sampled(2)
def test_from_hydra_and_back(name, options):
    step = instantiate(options[name], **parameters(name))
    assert repr(step) == repr(REGISTRY[name](**parameters(name)))
    assert repr(instantiate(graph(name, p=1).to_config())) == repr(graph(name, p=1))
    with pytest.raises(ak.ConfigError, match=r"steps\.slot\.p must be a number from 0 to 1"):
        ak.Pipeline({"slot": {"_target_": options[name]._target_, **parameters(name), "p": 1.5}})


@each
def test_p_0_changes_nothing_and_p_1_does(name):
    untouched = run(ak.Pipeline([], fields=FIELDS), samples(name))
    skipped = dict(result(name, 0))
    if REGISTRY[name].handles_p and skipped["label"].ndim == 2:  # mixing always gives weights
        np.testing.assert_array_equal(skipped["label"], np.eye(10)[untouched["label"]])
        skipped["label"] = untouched["label"]
    assert_same(skipped, untouched)
    if is_same(result(name), result(name, 0)):  # its defaults are for pictures of a real size
        large = [{"image": scene(700, 700)}]
        assert not is_same(run(graph(name, p=1), large), run(graph(name, p=0), large))


@each
@pytest.mark.parametrize(
    "dtype",
    ["uint8", *(pytest.param(dtype, marks=pytest.mark.sampled(6)) for dtype in ("uint16", "float32"))],
)
def test_graph_equals_eager(name, dtype):
    assert_like_eager(name, samples(name, dtype, count=None if dtype == "uint8" else 2))


@each
@pytest.mark.sampled(4)
def test_no_objects(name):
    given = samples(name)
    assert_like_eager(name, [without_objects(given[0]), given[1]])
    out = run(graph(name, p=1), [without_objects(sample) for sample in given[:2]])
    assert not np.any(out.get("num_objects", 0))
    assert (out.get("labels", np.array([])) == -1).all()


@each
@pytest.mark.parametrize("channels", [None, 4])
@pytest.mark.sampled(4)
def test_gray_and_alpha(name, channels):
    def recoloured(image):
        return image[..., 1] if channels is None else np.dstack([image, image[..., 0]])

    fields = {**FIELDS, "image": ak.Image("unchanged")}
    given = [sample | {"image": recoloured(sample["image"])} for sample in samples(name, count=2)]
    step = REGISTRY[name](**parameters(name), p=1)
    try:
        image = run(ak.Pipeline([step], fields=fields, size=SIZE, seed=0), given)["image"]
    except ak.AugkitError as error:
        assert channels is None and ("RGB only" in step.augmentation.__doc__ or "channel" in name), error
    else:
        shape = image.shape[2:] if name == "three_crop" else image.shape
        assert 4 in shape[1:] if channels else 3 not in shape


@each
@pytest.mark.sampled(3)
def test_inputs_stay_as_they_are_and_outputs_are_the_callers(name):
    given = copy.deepcopy(samples(name))  # writable, so that a write would go unnoticed
    first = run(graph(name, p=1), given)
    kept = copy.deepcopy(first)
    graph(name, p=1).batch(given, indices=range(10, 10 + len(given)))
    assert_same(first, kept)
    assert_same(first, result(name))
    for sample, original in zip(given, samples(name), strict=True):
        assert_same(sample, original)


@each
@pytest.mark.sampled(3)
def test_saved_and_pickled(name, tmp_path):
    graph(name, p=1).save(tmp_path / "saved", example=samples(name)[0])
    assert_same(run(ak.load(tmp_path / "saved"), samples(name)), result(name))
    assert repr(pickle.loads(pickle.dumps(graph(name, p=1)))) == repr(graph(name, p=1))


@each
@pytest.mark.sampled(8)
def test_tensorflow(name):
    pytest.importorskip("tensorflow")
    given = samples(name)
    dataset = ak.Loader(given, graph(name, p=1), batch_size=len(given), threads=0).to_tf()
    (batch,) = dataset
    assert set(batch) == set(result(name))
    for key, expected in result(name).items():
        found = batch[key].flat_values if hasattr(batch[key], "flat_values") else batch[key]
        np.testing.assert_array_equal(np.ravel(found), np.ravel(flat(expected)), err_msg=key)
        assert dataset.element_spec[key].is_compatible_with(batch[key])
