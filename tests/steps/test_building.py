from functools import partial

import numpy as np
import pytest
from omegaconf import OmegaConf

import augkit as ak
from augkit import augmentations as A
from augkit.steps import build_steps
from tests.steps.draws import column, digit, record

FLIP = "augkit.augmentations.horizontal_flip"
ADD = f"{__name__}.add"


def add(sample, amounts=(1,)):
    assert not OmegaConf.is_config(amounts)
    return {"x": sample["x"] + sum(amounts)}


class Doubler:
    def __call__(self, sample):
        return sample


def test_a_lists_steps_are_named_after_what_they_are():
    steps = [A.transpose(), None, "transpose", "none", A.transpose, partial(add), lambda s: s, Doubler()]
    assert list(build_steps(steps)) == ["transpose", "transpose_2", "transpose_3", "add", "lambda", "Doubler"]


@pytest.mark.parametrize(
    "item",
    [
        A.horizontal_flip(p=0.25),
        partial(A.horizontal_flip, p=0.25),
        {"_target_": FLIP, "p": 0.25},
        {"_target_": FLIP, "p": 0.25, "_partial_": True, "_convert_": "all"},
        OmegaConf.create({"_target_": "horizontal_flip", "p": 0.25}),
    ],
)
def test_every_form_of_an_augmentation_is_the_same_step(item):
    step = build_steps({"flip": item})["flip"]
    assert (step.augmentation, step.parameters) == (A.horizontal_flip, {"p": 0.25})


@pytest.mark.parametrize(
    "item",
    [
        {"_target_": ADD, "amounts": [2, 3], "_partial_": True},
        {"_target_": ADD, "amounts": [2, 3]},
        partial(add, amounts=OmegaConf.create([2, 3])),
    ],
)
def test_plain_functions_get_plain_parameters(item):
    assert column([item], count=1) == 5


def test_before_moves_steps_just_ahead_of_others():
    steps = {"a": digit(1), "b": digit(2), "gone": None, "c": digit(3), "d": digit(4)}
    assert column(steps, count=1, before={"d": "b"}) == 1423
    assert column(steps, count=1, before={"c": "d", "d": "a"}) == 3412
    assert column(steps, count=1, before={"d": "gone", "a": None}) == 1243


def test_a_steps_draws_do_not_depend_on_its_neighbours():
    alone = column({"b": record("y")}, "y", count=20)
    np.testing.assert_array_equal(column({"a": record("x"), "b": record("y")}, "y", count=20), alone)


@pytest.mark.parametrize(
    ("steps", "before", "message"),
    [
        (
            {"a": "transpos"},
            None,
            r"steps\.a: there is no augmentation 'transpos'\. Did you mean 'transpose'\?",
        ),
        ([{"_target_": FLIP + "p"}], None, r"steps\.0\._target_: .* Did you mean 'horizontal_flip'\?"),
        ([{"_target_": "nowhere.qqq"}], None, "Is its module on the path"),
        ({"a": {"p": 0.5}}, None, r"steps\.a has no _target_"),
        ({"a": {"_target_": FLIP, "p": 7}}, None, r"steps\.a\.p must be"),
        (
            {"a": {"_target_": "one_of", "steps": {"b": {"_target_": FLIP, "pp": 1}}}},
            None,
            r"steps\.a\.steps\.b\.pp",
        ),
        ({"a": "one_of"}, None, r"steps\.a\.steps is missing"),
        (
            {"a": partial(add, amount=1)},
            None,
            r"steps\.a\.amount is no parameter of add\. Did you mean 'amounts'",
        ),
        ({"a": lambda image, mask: image}, None, "cannot be called with just a sample"),
        ([Doubler], None, r"Give an instance: Doubler\(\)"),
        ([[add]], None, "use sequence"),
        ([3], None, r"steps\.0 must be a callable"),
        (3, None, "steps must be a list"),
        ({add}, None, "has no order"),
        (OmegaConf.create({"a": "???"}), None, "Missing mandatory value"),
        (
            {"blur": add, "flip": add},
            {"blur": "flp"},
            r"before\.blur: there is no step 'flp'\. Did you mean 'flip'",
        ),
        ({"a": add, "b": add}, {"a": "b", "b": "a"}, "circle"),
        ({"a": add}, ["a"], "before must be a mapping"),
    ],
)
def test_wrong_steps_name_their_key(steps, before, message):
    with pytest.raises(ak.ConfigError, match=message):
        ak.Pipeline(steps, before=before)
