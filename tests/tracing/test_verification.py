"""The net under the tracer: what it catches, and what it leaves alone."""

import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import PIL.Image
import pytest
from hydra.utils import instantiate

import augkit as ak
from augkit import augmentations as A
from augkit.pipeline import verification
from augkit.steps import REGISTRY
from tests.augmentations import matrix
from tests.pictures import scene
from tests.reference.conftest import cupy, device  # noqa: F401
from tests.released import cases
from tests.tracing.modes import IMAGE, agree, body

SAMPLE = {"image": IMAGE, "label": 3}


@pytest.fixture
def compared(monkeypatch):
    """The verdicts that were reached. Without them, a net that gave up would pass for one that agreed."""
    seen, verdicts = [], verification.verdicts

    def noting(*args, **options):
        found = list(verdicts(*args, **options))
        seen.extend(found)
        return found

    monkeypatch.setattr(verification, "verdicts", noting)
    return seen


def flips_if_plain(sample):
    """A generator is not rewritten, so `type` sees the traced value."""

    def kinds():
        yield type(sample["label"]).__name__

    return ak.ops.flip(sample, horizontal=True) if next(kinds()) == "int" else sample


class EveryOther:
    calls = 0

    def __call__(self, sample):
        self.calls += 1
        return sample | {"label": self.calls % 2}


def next_of_an_iterator():
    shifts = itertools.count(0, 40)
    return lambda sample: sample | {"image": sample["image"] + next(shifts)}


def into_an_operator():
    shifts, add = itertools.count(), ak.custom_op(lambda image, shift: image + shift)
    return lambda sample: sample | {"image": add(sample["image"], shift=next(shifts))}


WRONG = {
    "type": (lambda: flips_if_plain, "field 'image': pixels differ"),
    "counter": (EveryOther, "field 'label': a value is 1 in graph mode and 0 in eager mode"),
    "iterator": (next_of_an_iterator, "pixels differ"),
    "argument": (into_an_operator, "gets other arguments: field 'shift'"),
    "raise": (
        lambda: body("if type(s['label']).__name__ == 'int': raise ValueError('no')", has_source=False),
        "only eager mode fails.*ValueError: no",
    ),
    "in a container": (lambda: A.sequence(steps=[A.invert(p=1), flips_if_plain]), "pixels differ"),
}


@pytest.mark.parametrize("name", WRONG)
def test_a_difference_names_the_step_every_time(name):
    make, problem = WRONG[name]
    pipeline = ak.Pipeline({"first": A.invert(p=1), "fine": lambda s: s, "mine": make(), "last": A.invert()})
    for run in [pipeline] * 6 + [lambda sample: pipeline.batch([sample])]:
        with pytest.raises(ak.TraceError, match=f"(?s)step 'mine'.*{problem}.*verify=False"):
            run(SAMPLE)


def test_a_later_single_sample_is_compared_too():
    step = body("if s['a'] == 2 and type(s['a']).__name__ == 'int': s['a'] = 7", has_source=False)
    pipeline = ak.Pipeline([step])
    assert [pipeline({"a": a}) for a in (0, 1)] == [{"a": 0}, {"a": 1}]
    with pytest.raises(ak.TraceError, match="2 in graph mode and 7 in eager mode"):
        pipeline({"a": 2})


def test_a_loader_gives_no_batch_of_a_wrong_graph():
    loader = ak.Loader([SAMPLE] * 64, ak.Pipeline([flips_if_plain]), batch_size=4, threads=8)
    with pytest.raises(ak.TraceError, match="flips_if_plain"):
        next(iter(loader))


def test_a_bad_first_batch_does_not_use_up_the_turn():
    pipeline = ak.Pipeline([flips_if_plain])
    with pytest.raises(ak.DataError):
        pipeline.batch([SAMPLE | {"boxes": np.float32([[5, 5, 1, np.nan]])}])
    with pytest.raises(ak.TraceError, match="flips_if_plain"):
        pipeline.batch([SAMPLE | {"boxes": np.float32([[1, 1, 5, 5]])}])


def test_on_a_device(device, compared):  # noqa: F811
    ak.Pipeline([lambda s: A.rotate(s, degrees=20)], device=device).batch([SAMPLE] * 2)
    assert len(compared) == 2
    with pytest.raises(ak.TraceError, match="flips_if_plain"):
        ak.Pipeline([flips_if_plain], device=device).batch([SAMPLE])


def test_the_switch_is_kept():
    pipeline = ak.Pipeline([flips_if_plain], verify=False)
    for twin in (pipeline, pickle.loads(pickle.dumps(pipeline)), instantiate(pipeline.to_config())):
        assert "verify=False" in repr(twin)
        np.testing.assert_array_equal(twin(SAMPLE)["image"], IMAGE)
    with pytest.raises(ak.TraceError):
        pickle.loads(pickle.dumps(ak.Pipeline([flips_if_plain])))(SAMPLE)
    with pytest.raises(ak.ConfigError, match="verify must be True or False"):
        ak.Pipeline([], verify="no")


def test_built_in_steps_are_not_run(monkeypatch):
    monkeypatch.setattr(verification, "_Comparison", None)
    steps = [A.one_of(steps=[A.invert(), A.horizontal_flip(p=ak.schedule(epochs=[0, 1], values=[0, 1]))])]
    assert ak.Pipeline(steps)(SAMPLE)["label"] == 3


def test_only_the_first_samples_are_compared(compared):
    pipeline = ak.Pipeline([lambda sample: A.invert(sample)])
    for _ in range(9):
        pipeline(SAMPLE)
    assert len(compared) == 4
    list(ak.Loader([SAMPLE] * 64, ak.Pipeline(pipeline.steps), batch_size=8, threads=8))
    assert len(compared) == 8


@pytest.mark.parametrize("threads", [1, 4])
def test_operators_are_called_once_for_each_sample_and_counters_stay(threads, compared):
    calls, traces = [], []

    @ak.custom_op(returns=(ak.Image(), ak.Mask(), ak.Label()))
    def noise(image):
        calls.append(1)
        return np.random.default_rng().integers(0, 256, image.shape, np.uint8), image[..., 0], len(calls)

    def step(sample):
        traces.append(0)
        return dict(zip(["image", "mask", "label"], noise(sample["image"]), strict=True))

    pipeline = ak.Pipeline([step, lambda sample: A.rotate(sample, degrees=20)])
    pipeline.trace(SAMPLE)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(pipeline, [SAMPLE] * 20))
    assert (len(calls), traces) == (20, [0])
    assert len({name for name, _, _ in compared}) == 2


def test_rounding_and_draft_decoding_raise_no_alarm(tmp_path, compared):
    """The last bit of a fused chain's pixels is as good as chance."""
    PIL.Image.fromarray(scene(200, 200)).save(path := tmp_path / "a.jpg")

    def last_bit(sample):
        sample = A.rotate(A.resize(sample, size=(24, 24)), degrees=30)
        return {"image": sample["image"] % 2 * 255}

    ak.Pipeline([A.brightness(), last_bit], fields={"image": ak.Image(draft=True)}).batch(
        [{"image": path}] * 4
    )
    assert len(compared) == 4


def test_a_step_that_eager_mode_cannot_run_still_works():
    assert ak.Pipeline([lambda s: {"a": s["a"].clip(0, 3)}])({"a": 5}) == {"a": 3}
    assert ak.Pipeline([lambda s: {"a": s["a"] * 100}])({"a": np.uint8(5)}) == {"a": 500}


@pytest.mark.parametrize("sample", [IMAGE, (IMAGE,), (IMAGE, 3)], ids=["bare", "one", "two"])
def test_other_forms_of_sample(sample, compared):
    ak.Pipeline([lambda s: A.invert(s, p=1), lambda s: {"image": s} if sample is IMAGE else s[0]])(sample)
    assert len(compared) == 2


def test_nested_samples_and_whole_dicts(compared):
    sample = {"inputs": {"image": IMAGE}, "notes": {"by": object()}}
    ak.Pipeline([lambda s: A.invert(s, p=1)], fields={"notes": ak.Value()})(sample)
    assert len(compared) == 1


@pytest.mark.parametrize("name", matrix.NAMES)
@pytest.mark.sampled(6)
def test_the_catalogue_agrees_inside_a_step(name, compared):
    step, samples = REGISTRY[name](**matrix.parameters(name) | {"p": 1}), matrix.samples(name)[:2]
    ak.Pipeline([lambda sample: step(sample)], fields=matrix.FIELDS, size=matrix.SIZE, seed=0).batch(samples)
    assert len(compared) == len(samples)


@pytest.mark.parametrize("name", [name for name in cases.CASES if name != "mixing"])  # which is all built in
def test_the_released_programs_agree(name, compared):
    steps, keys = cases.CASES[name]
    ak.Pipeline(steps, fields=cases.FIELDS, seed=11).batch(cases.samples(*keys))
    assert compared


@pytest.mark.parametrize(
    "text",
    [
        "s['a'] = ~(uniform() < 0.5) + 1",
        "low = uniform() < 0.5\ns['a'] = ~low + 1",
        "s = ak.augmentations.sequence(s, steps=[lambda s: {'a': ~(integers(2) == 0) + 1}])",
        "s['a'] = ~((3 if coin_flip() else s['a']) < 4) + 1",
    ],
)
def test_an_inverted_comparison_is_its_negation_in_both_modes(text):
    assert {outcome["a"] for outcome in agree(body(text), count=12)} == {1, 2}


def nested(depth):
    step = lambda s: {"a": s["a"] + 1}  # noqa: E731
    for _ in range(depth):
        step = A.random_order(steps=[step, lambda s: {"a": s["a"] * 2}])
    return step


def test_random_order_nests_up_to_a_limit():
    assert len({outcome["a"] for outcome in agree(nested(3), {"a": 1})}) == 4
    with pytest.raises(ak.TraceError, match=r"1,024 times.*limit is 512.*side by side"):
        ak.Pipeline([nested(30)])({"a": 1})
