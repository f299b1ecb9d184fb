"""Nested samples give what the same values give in a flat dict, and come back in their own form."""

import json
import pickle
from collections import namedtuple

import numpy as np
import pytest
from hydra.utils import instantiate

import augkit as ak
from augkit import augmentations as A

IMAGE = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
BOXES = np.array([[1, 2, 5, 8], [20, 4, 28, 10]], np.float32)
XYWH = np.array([[1, 2, 4, 6], [20, 4, 8, 6]], np.float32)
LABELS = np.array([7, 8])
MODES = pytest.mark.parametrize("mode", ["graph", "eager"])
Pair = namedtuple("Pair", "image target")
Target = namedtuple("Target", "boxes labels")
Flat = namedtuple("Flat", "labels boxes image")

# The left half, mirrored. The second object leaves.
STEPS = [lambda s: ak.ops.crop(s, top=0, left=0, size=(20, 15)), A.horizontal_flip(p=1)]
MOVED, MOVED_BOXES, MOVED_XYWH = IMAGE[:, 14::-1], [[10, 2, 14, 8]], [[10, 2, 4, 6]]


def plain(value):
    """Arrays as lists, and containers with their classes, so that == compares both."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value), [plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


LAYOUTS = {
    "torchvision": lambda i, b, n: (i, {"boxes": b, "labels": n, "image_id": 3}),
    "list": lambda i, b, n: [i, {"boxes": b, "labels": n}],
    "tfds": lambda i, b, n: {"image": i, "objects": {"boxes": b, "label": n}, "label": 1},
    "named": lambda i, b, n: Pair(i, Target(b, n)),
    "flat named": lambda i, b, n: Flat(n, b, i),
    "deep": lambda i, b, n: {"a/b": ({"image": i}, "x"), 4: {5: {"boxes": b}, "": {}}, "labels": n},
    "notes": lambda i, b, n: (i, {"boxes": b, "labels": n, "size": {"depth": 3, "name": "a"}}, {}),
}


@MODES
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_a_sample_comes_back_in_its_form(layout, mode):
    pipeline, sample = ak.Pipeline(STEPS, mode=mode), layout(IMAGE, BOXES, LABELS)
    expected = plain(layout(MOVED, np.array(MOVED_BOXES), LABELS[:1]))
    assert plain(pipeline(sample)) == plain(pipeline(sample)) == expected
    assert plain(sample) == plain(layout(IMAGE, BOXES, LABELS))


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_saved_and_pickled_pipelines_keep_the_nesting(layout, tmp_path):
    pipeline, sample = ak.Pipeline(STEPS), layout(IMAGE, BOXES, LABELS)
    pipeline.save(tmp_path / "p.json", example=sample)
    assert json.loads((tmp_path / "p.json").read_text())["version"] == 2
    loaded = ak.load(tmp_path / "p.json")
    for copy in (loaded, pickle.loads(pickle.dumps(loaded)), pickle.loads(pickle.dumps(pipeline))):
        assert plain(copy(sample)) == plain(pipeline(sample))
    with pytest.raises(ak.AugkitError):
        loaded({"image": IMAGE})


def test_a_flat_pipeline_is_still_saved_in_format_1(tmp_path):
    ak.Pipeline(STEPS).save(tmp_path / "p.json", example={"image": IMAGE, "a/b": 1})
    assert json.loads((tmp_path / "p.json").read_text())["version"] == 1


@pytest.mark.parametrize(
    "fields",
    [
        {"objects/bbox": ak.Boxes("xywh"), "objects/category": ak.PerObject()},
        {"objects": {"bbox": ak.Boxes("xywh"), "category": "PerObject"}},
        {"bbox": ak.Boxes("xywh"), "category": ak.PerObject()},
        {"objects": {"bbox": {"_target_": "augkit.Boxes", "format": "xywh"}, "category": "PerObject"}},
    ],
)
def test_fields_nest_or_name_a_path_or_a_name(fields):
    pipeline = ak.Pipeline([A.horizontal_flip(p=1)], fields=fields)
    sample = {"image": IMAGE, "objects": {"bbox": XYWH.tolist(), "category": [7, 8]}}
    for one in (pipeline, instantiate(pipeline.to_config())):
        assert plain(one(sample)["objects"]) == {"bbox": [[25, 2, 4, 6], [2, 4, 8, 6]], "category": [7, 8]}


@pytest.mark.parametrize(
    "fields",
    [
        [None, [ak.Boxes("xywh")]],
        [None, {"boxes": ak.Boxes("xywh")}],
        {"target/boxes": ak.Boxes("xywh")},
        {"boxes": ak.Boxes("xywh")},
    ],
)
def test_named_tuples_are_declared_by_position_or_name(fields):
    assert (
        ak.Pipeline(STEPS, fields=fields)(Pair(IMAGE, Target(XYWH, LABELS))).target.boxes.tolist()
        == MOVED_XYWH
    )


@MODES
def test_steps_see_and_change_the_nesting(mode):
    def step(sample):
        image, target = sample
        if ak.random.coin_flip(0.5):
            target["labels"] = target["labels"] + 10
        return {"inputs": {"image": image}, "objects": target}

    pipeline, sample = (
        ak.Pipeline([step, *STEPS], seed=0, mode=mode),
        (IMAGE, {"boxes": BOXES, "labels": LABELS}),
    )
    results = [pipeline(sample, index=index) for index in range(8)]
    assert {result["objects"]["labels"].item() for result in results} == {7, 17}
    assert all(np.array_equal(result["inputs"]["image"], MOVED) for result in results)
    assert sample[1]["labels"] is LABELS


@MODES
def test_steps_use_a_named_tuple_by_name_and_by_position(mode):
    def step(sample):
        if ak.random.coin_flip(0.5):
            return 255 - sample.image, sample[1]
        sample.target.labels = sample.target.labels * 1
        return sample._replace(image=255 - sample[0])

    pipeline = ak.Pipeline([step], seed=0, mode=mode)
    for index in range(4):
        result = pipeline(Pair(IMAGE, Target(BOXES, LABELS)), index=index)
        assert plain(result) == plain(Pair(255 - IMAGE, Target(BOXES, LABELS)))


@MODES
def test_a_declared_pair_stays_a_pair(mode):
    steps = [lambda s: {"pair": [255 - image for image in s["pair"]]}, *STEPS]
    pipeline = ak.Pipeline(steps, fields={"pair": [ak.Image(), ak.Image()]}, mode=mode)
    assert plain(pipeline({"pair": (IMAGE, 255 - IMAGE)})) == plain({"pair": (255 - MOVED, MOVED)})


@MODES
@pytest.mark.parametrize(("only", "changed"), [("b/image", [False, True]), ("image", [True, True])])
def test_only_takes_a_path_or_a_name(only, changed, mode):
    result = ak.Pipeline([lambda s: ak.ops.map_images(s, lambda image: 255 - image, only)], mode=mode)(
        {k: {"image": IMAGE} for k in "ab"}
    )
    assert [np.array_equal(result[key]["image"], 255 - IMAGE) for key in "ab"] == changed


@MODES
def test_a_dict_that_is_declared_as_a_value_is_left_alone(mode):
    samples = [{"image": IMAGE, "meta": meta} for meta in ({"boxes": [[1, 2, 3, 4]]}, {"other": {"a": 1}})]
    pipeline = ak.Pipeline(STEPS, fields={"meta": ak.Value()}, mode=mode)
    assert pipeline.batch(samples)["meta"].tolist() == [sample["meta"] for sample in samples]
    assert type(pipeline(samples[0])["meta"]) is dict


@MODES
def test_batches_count_the_objects(mode):
    pipeline = ak.Pipeline([], mode=mode)
    targets = [{"boxes": BOXES, "labels": LABELS}, {"labels": [], "boxes": []}]
    images, target = pipeline.batch([(IMAGE, targets[0]), (IMAGE[:10], targets[1])])
    assert images.shape == (2, 20, 30, 3)
    assert target["labels"].tolist() == [[7, 8], [-1, -1]]
    assert (target["num_objects"].tolist(), target["image_size"].tolist()) == ([2, 0], [[20, 30], [10, 30]])
    assert pipeline.batch([{"image": IMAGE, "objects": one} for one in targets])["num_objects"].tolist() == [
        2,
        0,
    ]


@MODES
@pytest.mark.parametrize(
    "step",
    [A.mosaic(size=16), A.cutmix(), A.pad_objects(max_objects=4), A.record_transform(), A.convert_boxes()],
    ids=lambda step: step.name,
)
def test_built_in_steps_give_what_they_give_for_flat_samples(step, mode):
    pipeline = ak.Pipeline([step], seed=1, mode=mode)
    flat = [{"image": IMAGE + n, "boxes": BOXES + n, "labels": LABELS + n} for n in range(2)]
    expected = pipeline.batch(flat, indices=[0, 1])
    image, target = pipeline.batch([(one.pop("image"), one) for one in flat], indices=[0, 1])
    assert plain({"image": image, **target}) == plain(expected)


OBJECTS = {"boxes": BOXES, "labels": LABELS}


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        ({"image": IMAGE, "objects": {"bbox": XYWH}}, r"fields=\{'objects/bbox': ak.Boxes"),
        ((IMAGE, {**OBJECTS, "area": [24, 48]}), r"fields=\{'1/area': ak.PerObject"),
        ((IMAGE, [{"bbox": [1, 2, 3, 4]}, {"bbox": [1, 2, 3, 4]}]), "a dict for each object"),
        ({"image": IMAGE, "people": OBJECTS, "cars": OBJECTS}, "two groups of objects"),
        ({"image": IMAGE, "a/b": 1, "a": {"b": 2}}, "two of its values have the path 'a/b'"),
        ({"image": IMAGE, "objects": {"boxes": BOXES, "label": [1]}}, "one row per object"),
    ],
)
def test_what_could_fall_out_of_step_is_refused(sample, message):
    with pytest.raises(ak.DataError, match=message):
        ak.Pipeline(STEPS)(sample)


def test_a_path_that_misses_its_value_is_refused():
    with pytest.raises(ak.ConfigError, match="Declare '1/boxes'"):
        ak.Pipeline(STEPS, fields={"target/boxes": ak.Boxes("xywh")})((IMAGE, {"boxes": XYWH}))


@pytest.mark.parametrize("odd", [{}, None, {"boxes": BOXES}, {**OBJECTS, "more": 1}])
@pytest.mark.parametrize("position", [0, 2])
def test_samples_whose_nesting_differs_are_refused(odd, position):
    samples = [{"image": IMAGE, "objects": odd if n == position else OBJECTS} for n in range(3)]
    with pytest.raises(ak.DataError, match="the same fields") as caught:
        ak.Pipeline(STEPS).batch(samples)
    assert caught.value.position == position


def test_undo_takes_nested_predictions_and_a_dict_for_each_sample():
    pipeline = ak.Pipeline([*STEPS, A.record_transform()])
    _, target = pipeline.batch([(IMAGE, OBJECTS)] * 2)
    back = ak.undo({"objects": {"boxes": target["boxes"]}}, target["transform"])
    assert back["objects"]["boxes"].tolist() == [BOXES[:1].tolist()] * 2
    rows = ak.undo([{"boxes": boxes, "scores": np.ones(1)} for boxes in target["boxes"]], target["transform"])
    assert plain(rows) == plain([{"boxes": BOXES[:1], "scores": np.ones(1)}] * 2)


def test_ops_take_nested_samples_outside_a_pipeline():
    result = ak.ops.crop((IMAGE, OBJECTS), top=0, left=0, size=(20, 15))
    assert plain(result) == plain((IMAGE[:, :15], {"boxes": BOXES[:1], "labels": LABELS[:1]}))


def test_values_can_be_given_by_name():
    pipeline = ak.Pipeline([A.horizontal_flip()], seed=0)
    sample = {"image": IMAGE, "mask": IMAGE[..., 0]}
    for index in range(4):
        assert plain(pipeline(**sample, index=index)) == plain(pipeline(sample=sample, index=index))
    with pytest.raises(ak.ConfigError, match="both a sample and mask"):
        pipeline(IMAGE, mask=IMAGE[..., 0])
    with pytest.raises(ak.ConfigError, match="neither"):
        pipeline()


@MODES
@pytest.mark.parametrize("moves_first", [False, True])
def test_an_image_that_is_looked_up_in_a_table_stays_in_its_frame(moves_first, mode):
    table, flip = np.arange(255, -1, -1, dtype=np.uint8), A.horizontal_flip(p=1)

    def look_up(sample):
        sample = flip(sample) if moves_first else sample
        sample["image"] = table[sample["image"]]
        return sample

    steps = [STEPS[0], look_up] if moves_first else [*STEPS, look_up]
    result = ak.Pipeline([*steps, A.record_transform()], mode=mode)({"image": IMAGE, **OBJECTS})
    assert np.array_equal(result["image"], 255 - MOVED)
    assert ak.undo({"boxes": result["boxes"]}, result["transform"])["boxes"].tolist() == BOXES[:1].tolist()


@MODES
def test_nested_boxes_that_a_step_computes_keep_their_dtype(mode):
    def step(sample):
        sample[1]["boxes"] = np.array([[1.0, 1, 2, 2], [3, 3, 5, 5]])
        return sample

    assert ak.Pipeline([step], mode=mode)((IMAGE, OBJECTS))[1]["boxes"].dtype == np.float32
