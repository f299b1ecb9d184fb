import threading
from concurrent.futures import ThreadPoolExecutor

import cv2
import numba
import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A

MODES = pytest.mark.parametrize("mode", ["graph", "eager"])
IMAGE = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)


@MODES
def test_it_may_write_to_its_arguments_and_reuse_its_result(mode):
    kept = np.empty_like(IMAGE)

    @ak.custom_op
    def scribble(image, value):
        image[0] = value
        kept[...] = image
        return kept

    def step(s):
        return {"original": s["image"], "image": scribble(s["image"], value=s["label"])}

    before = IMAGE.copy()
    batch = ak.Pipeline([step], mode=mode).batch([{"image": IMAGE, "label": i} for i in (1, 2)])
    assert batch["image"][:, 0, 0, 0].tolist() == [1, 2]
    assert np.array_equal(IMAGE, before) and np.array_equal(batch["original"][0], before)


@MODES
def test_it_runs_once_and_only_for_samples_in_its_branch(mode):
    calls = []

    @ak.custom_op(returns=(ak.Image(), ak.Value(dtype="int64")))
    def blank(image):
        calls.append(1)
        return image * 0, 1

    def step(s):
        image, marked = (
            blank(s["image"]) if s["label"] % 3 == 0 else (s["image"], ak.ops.declare(0, ak.Value()))
        )
        return {"image": image, "marked": marked}

    pipeline = ak.Pipeline([step])
    batch = pipeline.batch([{"image": IMAGE, "label": i} for i in range(7)])
    assert len(calls) == 3 and batch["marked"].tolist() == [1, 0, 0, 1, 0, 0, 1]
    assert batch["image"].any((1, 2, 3)).tolist() == [not x for x in batch["marked"]]


@MODES
def test_results_of_any_size_move_on(mode):
    @ak.custom_op(returns=(ak.Image(), ak.Boxes()))
    def trim(image, boxes):
        left = int(boxes[:, 0].min())
        return image[:, left:], boxes - np.float32([left, 0, left, 0])

    def step(s):
        s["image"], s["boxes"] = trim(s["image"], s["boxes"])
        return s

    result = ak.Pipeline([step, A.horizontal_flip(p=1)], mode=mode)({"image": IMAGE, "boxes": [[6, 1, 9, 5]]})
    assert np.array_equal(result["image"], IMAGE[:, :5:-1]) and result["boxes"].tolist() == [[7, 1, 10, 5]]


@MODES
def test_resizing_only_the_image_leaves_even_normalized_boxes_behind(mode):
    frame = ak.custom_op(lambda image: np.pad(image, ((0, 9), (0, 0), (0, 0))))
    pipeline = ak.Pipeline(
        [lambda s: [frame(s[0]), s[1]]], fields=[ak.Image(), ak.Boxes(normalized=True)], mode=mode
    )
    with pytest.raises(ak.TraceError, match="field 1 no longer lies on field 0"):
        pipeline([IMAGE, [[0, 0, 1, 1]]])


def test_rng_is_seeded_by_sample_and_call():
    noise = ak.custom_op(lambda rng, scale: rng.random() * scale)
    graph, eager = (
        ak.Pipeline([lambda s: [noise(1.0), noise(1.0)]], seed=3, mode=m) for m in ("graph", "eager")
    )
    draws = [graph([0], index=i) for i in range(3)]
    assert draws == [eager([0], index=i) for i in range(3)] and len(np.unique(draws)) == 6


def test_opencv_and_torch_functions():
    import torch

    median = ak.custom_op(cv2.medianBlur)
    darker = ak.custom_op(lambda image: torch.from_numpy(image) // 2)
    assert np.array_equal(ak.Pipeline([lambda x: darker(median(x, 3))])(IMAGE), cv2.medianBlur(IMAGE, 3) // 2)
    assert np.array_equal(median(IMAGE, 3), cv2.medianBlur(IMAGE, 3))


def test_a_numba_function_runs_without_the_gil():
    """Two calls wait for each other inside compiled code, which they could not do under the GIL."""
    flags = np.zeros(2, np.int64)

    @numba.njit(nogil=True)
    def meet(flags, own):
        flags[own] = 1
        for _ in range(10**8):
            if np.random.random() < 2 and flags[1 - own]:  # the call keeps the read in the loop
                return 1
        return 0

    meet(np.ones(2, np.int64), 0)
    both_ready = threading.Barrier(2)

    @ak.custom_op
    def wait(own):
        both_ready.wait(30)
        return meet(flags, own)

    loader = ak.Loader(
        [{"label": 0}, {"label": 1}], ak.Pipeline([lambda s: [wait(s["label"])]]), batch_size=1, threads=2
    )
    with ThreadPoolExecutor(1) as pool:
        assert [batch[0][0] for batch in pool.submit(list, loader).result(60)] == [1, 1]


@MODES
@pytest.mark.parametrize(
    ("returns", "function", "message"),
    [
        (None, lambda x: x * 0.5, "returned float64"),
        (None, lambda x: x[..., :2], r"returned uint8\[12,16,2\]"),
        (None, lambda x: x[:0], r"returned uint8\[0,16,3\]"),
        (None, lambda x: None, "returned None"),
        (None, lambda x: (x, x), "returned 2 values"),
        (ak.Mask(shape=(4, 4)), lambda x: x[..., 0], r"declared to return Mask uint8\[4,4\]"),
        ((ak.Image(), ak.Mask()), lambda x: x, "tuple of 2"),
        (None, lambda x: 1 / 0, "raised ZeroDivisionError"),
    ],
)
def test_a_result_that_contradicts_its_declaration(returns, function, message, mode):
    function.__name__ = "faulty"
    with pytest.raises(ak.DataError, match=f"sample 4.*'faulty'.*{message}"):
        ak.Pipeline([ak.custom_op(function, returns=returns)], mode=mode)(IMAGE, index=4)


@MODES
def test_masks_of_no_objects_follow_a_resize(mode):
    halve = ak.custom_op(lambda x, masks: (x[::2], masks[:, ::2]), returns=(ak.Image(), ak.Masks()))
    steps = [lambda s: halve(*s), A.horizontal_flip(p=1)]
    samples = [(IMAGE, np.ones((count, 12, 16), bool)) for count in (0, 2)]
    _, masks = ak.Pipeline(steps, fields=[ak.Image(), ak.Masks()], mode=mode).batch(samples)
    assert masks.shape == (2, 2, 6, 16) and masks.sum((1, 2, 3)).tolist() == [0, 2 * 6 * 16]


@MODES
def test_too_few_keypoints_for_the_flip_pairs(mode):
    first = ak.custom_op(lambda points: points[:1])
    steps = [lambda s: [s[0], first(s[1])], A.horizontal_flip(p=1)]
    with pytest.raises(ak.DataError, match="flip_pairs names keypoint 1"):
        ak.Pipeline(steps, fields=[ak.Image(), ak.Keypoints([(0, 1)])], mode=mode)([IMAGE, np.ones((2, 2))])


@MODES
def test_a_string_may_be_returned_and_an_integer_is_never_rounded(mode):
    name = ak.custom_op(lambda image: "cat", returns=ak.Value(dtype=str))
    assert ak.Pipeline([name], mode=mode)(IMAGE) == "cat"
    digest = ak.custom_op(lambda image: 2**60 + 1, returns=ak.Value(dtype="int64"))
    with pytest.raises(ak.DataError, match=r"2\*\*53"):
        ak.Pipeline([digest], mode=mode)(IMAGE)


def test_it_may_write_to_an_object_that_is_passed_through():
    take = ak.custom_op(lambda meta: meta["classes"].pop(), returns=ak.Label())
    sample = {"meta": {"classes": [4, 5]}}
    pipeline = ak.Pipeline([lambda s: {"label": take(s["meta"])}], fields={"meta": ak.Value()})
    assert pipeline(sample) == {"label": 5} and sample == {"meta": {"classes": [4, 5]}}
