import itertools
from pathlib import Path

import numpy as np
import pytest
from omegaconf import OmegaConf
from PIL import Image

import augkit as ak
from examples import conditional_hydra as example
from tests.saving.elsewhere import load_elsewhere, python

SAMPLES = list(example.paint_samples(12))
FLIP, RESIZE = 0, 1
ORDERS = {
    "flip, resize": [FLIP, RESIZE],
    "resize, flip": [RESIZE, FLIP],
    "each twice": [FLIP, RESIZE, RESIZE, FLIP],
    "twenty": [FLIP, RESIZE] * 10,
}


def configured(order):
    config = OmegaConf.load(Path(example.__file__).with_suffix(".yaml"))
    config.module = example.__name__
    config.augmentations = [config.augmentations[which] for which in order]
    return config


def coins(order, index):
    """The coins of a sample, from a step that draws them in the same order and does nothing else."""
    chances = [entry.probability for entry in configured(order).augmentations]
    (name,) = example.make_pipeline(configured(order)).steps
    draw = {name: lambda _: {str(i): ak.random.coin_flip(p) for i, p in enumerate(chances)}}
    return list(ak.Pipeline(draw, seed=0, mode="eager")({"x": 0}, index=index).values())


def by_hand(sample, order, index):
    image, boxes, _, masks, _ = sample
    applied = [which for which, coin in zip(order, coins(order, index), strict=True) if coin]
    if applied.count(FLIP) % 2:
        image, masks, boxes = image[:, ::-1], masks[..., ::-1], boxes.copy()
        boxes[:, 0] = 1 - boxes[:, 0] - boxes[:, 2]
    if RESIZE in applied:
        image = np.asarray(Image.fromarray(image).resize((320, 256), Image.BILINEAR))
        masks = np.stack([Image.fromarray(mask).resize((320, 256), Image.NEAREST) for mask in masks])
    return image, boxes, masks, (applied.count(FLIP) % 2, RESIZE in applied)


@pytest.mark.parametrize("order", ORDERS.values(), ids=ORDERS)
def test_the_tf_dataset_holds_what_the_coins_say(order):
    loader = ak.Loader(example.make_source(12), example.make_pipeline(configured(order)), batch_size=1)
    kinds = set()
    for index, (batch, sample) in enumerate(zip(loader.to_tf(), SAMPLES, strict=True)):
        image, boxes, labels, masks, count = (column.numpy()[0] for column in batch)
        expected_image, expected_boxes, expected_masks, kind = by_hand(sample, order, index)
        np.testing.assert_allclose(image, expected_image, atol=1)
        np.testing.assert_allclose(boxes, expected_boxes, atol=1e-6)
        assert np.mean(masks != expected_masks) < 0.005  # a tie at an edge may go either way
        assert (labels.tolist(), count) == (sample[2].tolist(), sample[4])
        kinds.add(kind)
    assert len(kinds) >= (2 if len(order) == 20 else 3)


def test_boxes_stay_on_their_masks_in_a_padded_batch():
    loader = ak.Loader(
        example.make_source(12), example.make_pipeline(configured([FLIP, RESIZE])), batch_size=6
    )
    for _, boxes, _, masks, counts in loader.to_tf():
        height, width = masks.shape[2:]
        for row, count in enumerate(counts.numpy()):
            for box, mask in zip(boxes[row, :count].numpy(), masks[row].numpy(), strict=False):
                ys, xs = np.nonzero(mask)
                tight = [xs.min(), ys.min(), np.ptp(xs) + 1, np.ptp(ys) + 1]
                np.testing.assert_allclose(box * [width, height, width, height], tight, atol=1.01)


def test_twenty_functions_make_a_graph_of_linear_size():
    two, twenty = (example.make_pipeline(configured([FLIP, RESIZE] * n)).trace(SAMPLES[0]) for n in (1, 10))
    assert len(twenty.nodes) <= 10 * len(two.nodes)
    assert str(twenty).count("if coin_flip(0.3):") == 10


def test_loaded_elsewhere_it_gives_the_same_bytes(tmp_path):
    pipeline = example.make_pipeline(configured(ORDERS["each twice"]))
    pipeline.save(tmp_path / "saved.json", example=SAMPLES[0])
    (results,) = load_elsewhere([tmp_path / "saved.json"], SAMPLES[:6])
    np.testing.assert_equal(results, [pipeline(sample, index=i) for i, sample in enumerate(SAMPLES[:6])])


@pytest.mark.slow
def test_it_runs_as_a_script():
    printed = python(example.__file__, "count=6", "batch_size=3", "augmentations.1.probability=0.9").decode()
    assert "if coin_flip(0.9):" in printed
    assert printed.count("same when loaded: True") == 2


def test_tracing_calls_each_function_only_a_few_times(monkeypatch):
    """If Hydra's partials were no regions, each branch would run all the functions before it again."""
    calls, draw = itertools.count(), ak.random.coin_flip

    def counted(probability):
        tick()
        return draw(probability)

    tick = calls.__next__  # state in C, which tracing does not roll back
    monkeypatch.setattr(ak.random, "coin_flip", counted)
    example.make_pipeline(configured(ORDERS["twenty"])).trace(SAMPLES[0])
    assert 20 <= next(calls) <= 100
