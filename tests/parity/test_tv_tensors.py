"""Samples of torchvision's tensors come back as torchvision's own transforms return them."""

import numpy as np
import pytest
import torch
from torchvision import tv_tensors as tv
from torchvision.transforms import v2

import augkit as ak
from augkit import augmentations as A

SIZE = (20, 30)
PIXELS = torch.from_numpy(np.random.default_rng(0).integers(0, 256, (3, *SIZE), np.uint8))
BOXES = tv.BoundingBoxes([[2.0, 3, 6, 5], [12, 4, 8, 6]], format="XYWH", canvas_size=SIZE)
STEPS = [A.horizontal_flip(p=1), A.pad(padding=2)]
THEIRS = v2.Compose([v2.RandomHorizontalFlip(1), v2.Pad(2)])


def assert_same(ours, theirs):
    assert type(ours) is type(theirs)
    if isinstance(theirs, dict | tuple):
        assert len(ours) == len(theirs)
        for key in theirs if isinstance(theirs, dict) else range(len(theirs)):
            assert_same(ours[key], theirs[key])
    elif torch.is_tensor(theirs):
        assert vars(ours) == vars(theirs)
        torch.testing.assert_close(ours.as_subclass(torch.Tensor), theirs.as_subclass(torch.Tensor))
    else:
        assert ours == theirs


def detection(count):
    boxes = tv.wrap(BOXES[:count], like=BOXES)
    masks = tv.Mask((PIXELS[:count] > 9).to(torch.uint8))
    return tv.Image(PIXELS), {"bbox": boxes, "segments": masks, "labels": torch.arange(count), "image_id": 4}


SAMPLES = {
    "bare": tv.Image(PIXELS),
    "grey": (tv.Image(PIXELS[:1]), torch.tensor(3)),
    "semantic": (tv.Image(PIXELS), tv.Mask(PIXELS[:1])),
    "flat mask": {"photo": tv.Image(PIXELS.float() / 255), "classes": tv.Mask(PIXELS[0].long())},
    "planes": {"photo": tv.Image(PIXELS), "mask": tv.Mask(PIXELS)},
    "pair": {"frames": (tv.Image(PIXELS), tv.Image(255 - PIXELS))},
    **{f"{count} objects": detection(count) for count in range(3)},
}


@pytest.mark.parametrize("mode", ["graph", "eager"])
@pytest.mark.parametrize("sample", SAMPLES.values(), ids=SAMPLES)
def test_results_are_torchvisions(sample, mode):
    assert_same(ak.Pipeline(STEPS, mode=mode)(sample), THEIRS(sample))


def test_the_mask_of_a_lone_object_leaves_with_it():
    _, target = ak.Pipeline([lambda s: ak.ops.crop(s, top=10, left=10, size=(8, 8))])(detection(1))
    assert (target["segments"].shape, target["bbox"].shape) == ((0, 8, 8), (0, 4))


@pytest.mark.parametrize("format", ["XYWHR", "CXCYWHR", "XYXYXYXY"])
def test_rotated_boxes_keep_their_format(format):
    def corners(boxes):
        points = v2.functional.convert_bounding_box_format(boxes, new_format="XYXYXYXY").reshape(4, 2)
        return np.array(sorted(points.tolist()))

    boxes = tv.BoundingBoxes([[12.0, 9, 8, 4, 30]], format="CXCYWHR", canvas_size=SIZE)
    boxes = v2.functional.convert_bounding_box_format(boxes, new_format=format)
    _, ours = ak.Pipeline(STEPS)((np.zeros((*SIZE, 3), np.uint8), boxes))
    assert (ours.format.name, ours.canvas_size) == (format, (24, 34))
    np.testing.assert_allclose(corners(ours), corners(THEIRS(boxes)), atol=1e-3)

    source = [{"image": tv.Image(PIXELS), "b": boxes}]
    (batch,) = ak.Loader(source, ak.Pipeline([], fields={"b": ak.RotatedBoxes()}), batch_size=1)
    np.testing.assert_allclose(batch["b"], [[[12, 9, 8, 4, 30]]], atol=1e-3)
    if format != "CXCYWHR":
        with pytest.raises(ak.DataError, match=r"declare fields=\{'b': ak.RotatedBoxes"):
            list(ak.Loader(source, ak.Pipeline([]), batch_size=1))


def test_keypoints_are_continuous_coordinates():
    _, points = ak.Pipeline(STEPS)((tv.Image(PIXELS), tv.KeyPoints([[3.5, 4]], canvas_size=SIZE)))
    assert_same(points, tv.KeyPoints([[28.5, 6]], canvas_size=(24, 34)))


def test_batches_are_plain_tensors_with_channels_first():
    samples, pipeline = [detection(2), detection(1)], ak.Pipeline(STEPS)
    loaders = (ak.Loader(source, pipeline, batch_size=2) for source in (samples, lambda: iter(samples)))
    for images, target in (pipeline.batch(samples), *(next(iter(one.to_torch())) for one in loaders)):
        assert type(images) is torch.Tensor
        assert torch.equal(images[1], THEIRS(samples[1])[0])
        assert torch.equal(target["segments"][0], THEIRS(samples[0])[1]["segments"])
        assert target["num_objects"].tolist() == [2, 1]


def test_a_canvas_of_another_size_is_refused():
    boxes = tv.BoundingBoxes(BOXES, format="XYWH", canvas_size=(40, 60))
    with pytest.raises(ak.DataError, match=r"'1/boxes'.*canvas_size is \(40, 60\)"):
        ak.Pipeline(STEPS)((tv.Image(PIXELS), {"boxes": boxes}))
