import pickle
from typing import Annotated

import numpy as np
import pytest
from omegaconf import OmegaConf

import augkit as ak
from augkit import augmentations as A
from augkit.steps.building import Size
from augkit.steps.validation import Range
from tests.steps.draws import column, record

pytestmark = pytest.mark.usefixtures("registry")

IMAGE = np.arange(4 * 6 * 3, dtype=np.uint8).reshape(4, 6, 3)


@pytest.fixture
def draw():
    @ak.augmentation
    def draw(sample, *, low: Annotated[float, Range(0)] = 1.0, high: float = 2.0):
        sample["x"] = ak.random.uniform(low, high)
        return sample

    @draw.check
    def _rising(low, high):
        if low > high:
            raise ak.ConfigError("low may not exceed high.")

    return draw


def test_keywords_configure_and_a_sample_applies(draw):
    step = draw(low=2)
    assert (step.name, step.parameters) == ("draw", {"low": 2.0, "high": 2.0, "p": 1.0})
    assert column([lambda sample: draw(sample, low=2)], count=2).tolist() == [2, 2]
    np.testing.assert_array_equal(A.horizontal_flip(IMAGE, p=1), IMAGE[:, ::-1])


def test_p_is_the_share_of_samples_and_leaves_their_draws_alone(draw):
    always, sometimes = column([draw()]), column([draw(p=0.3)])
    taken = sometimes != 0
    assert taken.mean() == pytest.approx(0.3, abs=0.04)
    np.testing.assert_array_equal(sometimes[taken], always[taken])
    np.testing.assert_array_equal(column([draw(p=0.3)], count=20, mode="eager"), sometimes[:20])


@pytest.mark.parametrize(("p", "branches"), [(0, False), (0.5, True), (1, False)])
def test_a_certain_p_makes_no_branch(draw, p, branches):
    ops = {node.op for node in ak.Pipeline([draw(p=p)]).trace({"x": 0.0}).nodes}
    assert ("coin_flip" in ops) == ("select" in ops) == branches


def test_later_draws_do_not_depend_on_p(draw):
    def after(p):
        return column([lambda sample: record("y")(draw(sample, p=p))], "y", count=20)

    np.testing.assert_array_equal(after(0), after(1))
    np.testing.assert_array_equal(after(0), after(0.5))


def test_the_default_p_can_be_set_and_a_function_may_take_p_itself():
    @ak.augmentation(p=0.25)
    def rare(sample):
        return sample

    @ak.augmentation
    def own(sample, *, p: float = 0.75):
        return {"x": p}

    assert rare().parameters == {"p": 0.25}
    assert set(column([own()])) == {0.75}
    with pytest.raises(ak.ConfigError, match=r"own\.p must be a number from 0 to 1"):
        own(p=2)


def test_traced_values_are_parameters_inside_another_step(draw):
    def nested(sample):
        low = ak.random.uniform(5, 6)
        return draw({**sample, "y": low}, low=low, high=low, p=ak.random.uniform(0.999999, 1))

    np.testing.assert_allclose(column([nested]), column([nested], "y"))


def test_an_unset_size_is_the_pipelines():
    @ak.augmentation
    def pair(sample, *, size: Size):
        return {"x": size[0] * 100 + size[1]}

    @ak.augmentation
    def single(sample, *, size: int = 5):
        return {"x": size}

    assert column([pair()], count=1, size=7) == 707
    assert column([pair()], count=1, size=(7, 8)) == 708
    assert column([pair(size=3)], count=1, size=7) == 303
    assert column([single()], count=1, size=7) == 5
    assert column([single(size=None)], count=1, size=(7, 7)) == 7
    with pytest.raises(ak.ConfigError, match=r"steps\.one\.steps\.pair\.size is not set"):
        ak.Pipeline({"one": A.one_of(steps=[pair()])})
    with pytest.raises(
        ak.ConfigError, match=r"steps\.single\.size, which is the Pipeline's, must be a whole"
    ):
        ak.Pipeline([single(size=None)], size=(7, 8))


def test_resize_takes_one_number_only_from_the_pipeline():
    assert ak.Pipeline([A.resize()], size=3)(IMAGE).shape == (3, 3, 3)
    with pytest.raises(ak.ConfigError, match="shortest_side"):
        A.resize(size=3)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"hihg": 1}, r"draw\.hihg is no parameter of draw\. Did you mean 'high'\?"),
        ({"low": -1}, r"draw\.low must be a number of at least 0, not -1"),
        ({"low": 3}, "draw: low may not exceed high"),
        ({"p": 1.5}, r"draw\.p must be a number from 0 to 1"),
    ],
)
def test_wrong_parameters_fail_when_the_step_is_configured(draw, parameters, message):
    with pytest.raises(ak.ConfigError, match=message):
        draw(**parameters)


@pytest.mark.parametrize(
    "call", [lambda: A.center_crop(224), lambda: A.resize((2, 3)), lambda: A.sequence([A.transpose()])]
)
def test_parameters_by_position_are_refused(call):
    with pytest.raises(ak.ConfigError, match="takes its parameters by name"):
        call()


def test_omegaconf_containers_arrive_as_plain_data():
    @ak.augmentation
    def anything(sample, *, table=None, **more):
        return sample

    config = OmegaConf.create({"table": {"a": [1, "${b}"]}, "b": 2})
    parameters = anything(table=config.table, other=[config.table.a]).parameters
    assert repr(parameters) == repr({"table": {"a": [1, 2]}, "p": 1.0, "other": [[1, 2]]})


def test_a_forgotten_return_is_named():
    @ak.augmentation
    def forgetful(sample):
        sample["x"] = 1.0

    with pytest.raises(ak.TraceError, match="forgetful returned None"):
        column([forgetful(p=0.5)])


def test_a_name_may_be_redefined_but_not_taken_twice(registry):
    def define(value):
        @ak.augmentation
        def cell(sample):
            return {"x": value}

    define(1.0)
    define(2.0)
    assert column(["cell"], count=1) == 2
    with pytest.raises(ak.ConfigError, match=r"two augmentations are called 'resize': augkit\."):

        @ak.augmentation
        def resize(sample):
            return sample

    assert registry["resize"] is A.resize


def test_steps_pickle_even_if_defined_in_a_function(draw):
    step = A.one_of(steps=[draw(low=1.5), draw(p=ak.schedule(epochs=[0, 2], values=[1, 0]))])
    copy = pickle.loads(pickle.dumps(step))
    assert copy.augmentation is A.one_of
    np.testing.assert_array_equal(column([copy], count=20), column([step], count=20))
    with pytest.raises(ak.ConfigError, match="low may not exceed high"):
        pickle.loads(pickle.dumps(draw))(low=3)


def test_a_parameter_cannot_be_set_on_a_step():
    step = ak.augmentations.horizontal_flip(p=0)
    with pytest.raises(ak.ConfigError, match=r"horizontal_flip\.p cannot be set.*ak\.schedule"):
        step.p = 1
