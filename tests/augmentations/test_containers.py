from collections import Counter
from itertools import permutations

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from tests.steps.draws import column, digit, record

DIGITS = [digit(1), digit(2), digit(3)]
IMAGE = np.random.default_rng(0).integers(256, size=(12, 16, 3), dtype=np.uint8)


def shares(step):
    values = column([step], count=3000)
    np.testing.assert_array_equal(column([step], count=12, mode="eager"), values[:12])
    return {int(value): count / len(values) for value, count in Counter(values).items()}


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (A.sequence(steps=DIGITS), {123: 1}),
        (A.sequence(steps=dict(zip("abc", DIGITS, strict=True)), before={"c": "a"}), {312: 1}),
        (A.sequence(steps=DIGITS, p=0.25), {123: 0.25, 0: 0.75}),
        (A.one_of(steps=DIGITS), dict.fromkeys([1, 2, 3], 1 / 3)),
        (A.one_of(steps=DIGITS, weights=[3, 0, 1]), {1: 0.75, 3: 0.25}),
        (A.one_of(steps=[digit(1), None, digit(3)], weights=[1, 9, 4]), {1: 0.2, 3: 0.8}),
        (A.one_of(steps={"a": digit(1), "b": digit(2)}, weights={"b": 4, "a": 1}), {1: 0.2, 2: 0.8}),
        (A.one_of(steps=[None]), {0: 1}),
        (A.some_of(steps=DIGITS, count=2), dict.fromkeys([12, 13, 23], 1 / 3)),
        (A.some_of(steps=DIGITS, count=(0, 1)), {0: 0.5, **dict.fromkeys([1, 2, 3], 1 / 6)}),
        (A.random_order(steps=DIGITS), {int("".join(order)): 1 / 6 for order in permutations("123")}),
    ],
)
def test_which_steps_run_and_in_which_order(step, expected):
    assert shares(step) == pytest.approx(expected, abs=0.03)


def test_one_of_can_choose_once_a_batch():
    chosen = [set(column([A.one_of(steps=DIGITS, per="batch")], count=8, epoch=epoch)) for epoch in range(20)]
    assert {len(values) for values in chosen} == {1}
    assert set().union(*chosen) == {1, 2, 3}


def test_dropping_a_nested_step_leaves_the_others_draws():
    def last_draw(first):
        return column([A.sequence(steps={"a": first, "b": record("y")})], "y", count=20)

    np.testing.assert_array_equal(last_draw(None), last_draw(lambda sample: record("x")(record("x")(sample))))


@pytest.mark.parametrize("container", [A.sequence, A.one_of, A.some_of])
def test_graphs_grow_linearly(container):
    def nodes(count):
        steps = [A.sequence(steps=[digit(i)], p=0.5) for i in range(count)]
        return len(ak.Pipeline([container(steps=steps)]).trace({"x": 0.0}).nodes)

    assert nodes(24) < 2.1 * nodes(12)


@pytest.mark.parametrize(
    ("container", "parameters", "message"),
    [
        (A.one_of, {"steps": DIGITS, "weights": [1, 2]}, "one number for each of the 3 steps"),
        (A.one_of, {"steps": DIGITS, "weights": [0, 0, 0]}, "cannot all be 0"),
        (A.one_of, {"steps": DIGITS, "weights": [1, -1, 1]}, "at least 0"),
        (A.one_of, {"steps": {"blur": digit(1)}, "weights": {"blr": 1}}, "Did you mean 'blur'"),
        (A.one_of, {"steps": {"a": digit(1), "b": digit(1)}, "weights": {"a": 1}}, "has none for b"),
        (A.some_of, {"steps": DIGITS, "count": 4}, "only 3"),
        (A.sequence, {"steps": {"a": digit(1)}, "before": {"a": "z"}}, "there is no step 'z'"),
        (A.views, {"views": {}}, "must map each view's name"),
        (A.views, {"views": {"a": {"step": []}}}, r"views\.a\.step .* Did you mean 'steps'"),
        (A.views, {"views": {"a": {"steps": [], "count": 0}}}, r"views\.a\.count must be"),
    ],
)
def test_wrong_containers(container, parameters, message):
    with pytest.raises(ak.ConfigError, match=message):
        container(**parameters)


@pytest.mark.parametrize("mode", ["graph", "eager"])
def test_views_are_drawn_independently(mode):
    crop = [A.random_crop(size=4)]
    step = A.views(views={"one": {"steps": crop}, "two": crop, "many": {"steps": crop, "count": 6}})
    out = ak.Pipeline([step], seed=0, mode=mode)({"image": IMAGE, "label": 3}, index=0)
    assert list(out) == ["one", "two", "many", "label"]
    assert out["many"].shape == (6, 4, 4, 3)
    windows = {IMAGE[y : y + 4, x : x + 4].tobytes() for y in range(9) for x in range(13)}
    found = {view.tobytes() for view in [out["one"], out["two"], *out["many"]]}
    assert found <= windows
    assert len(found) >= 7


def test_views_of_bare_images_and_tuples():
    step = A.views(views={"same": [], "turned": [A.transpose()]})
    assert list(ak.Pipeline([step])(IMAGE)) == ["same", "turned"]
    label, same, turned = ak.Pipeline([step], fields=[ak.Label(), ak.Image()])((3, IMAGE))
    assert label == 3
    np.testing.assert_array_equal(same, IMAGE)
    np.testing.assert_array_equal(turned, IMAGE.transpose(1, 0, 2))


def test_views_never_leave_an_annotation_behind():
    views = {"image": [A.horizontal_flip()]}
    sample = {"image": IMAGE, "boxes": np.array([[1.0, 1, 5, 5]]), "labels": np.array([2]), "label": 1}
    with pytest.raises(ak.TraceError, match="would leave 'boxes', 'labels' behind"):
        ak.Pipeline([A.views(views=views)])(sample)
    assert list(ak.Pipeline([A.views(views=views, drop_annotations=True)])(sample)) == ["image", "label"]


def test_views_need_to_know_their_source():
    sample, fields = {"image": IMAGE, "other": IMAGE[::-1]}, {"other": ak.Image()}
    with pytest.raises(ak.TraceError, match="set source="):
        ak.Pipeline([A.views(views={"a": []})], fields=fields)(sample)
    with pytest.raises(ak.TraceError, match="the name of another field"):
        ak.Pipeline([A.views(views={"image": []}, source="other")], fields=fields)(sample)
    out = ak.Pipeline([A.views(views={"a": []}, source="other")], fields=fields)(sample)
    np.testing.assert_array_equal(out["a"], IMAGE[::-1])
