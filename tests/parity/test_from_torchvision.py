"""Translated transforms against torchvision's and timm's own."""

import random

import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import tv_tensors
from torchvision.transforms import v2

import augkit as ak
from tests.parity.distributions import BLUR, assert_alike, assert_same_chance, statistics
from tests.translation import torchvision_cases as cases
from tests.translation.torchvision_cases import as_array, case_id, each, made

DRAWS = 400
pytestmark = pytest.mark.filterwarnings("ignore:Anti-alias option is always applied")


@pytest.fixture
def photo(data):
    path = sorted((data / "coco" / "val2017").glob("*.jpg"))[0]
    return Image.open(path).convert("RGB").resize((80, 60))


@pytest.fixture(autouse=True)
def _seeds():
    torch.manual_seed(0), random.seed(0), np.random.seed(0)


def white_of(array, source):
    """Normalized values span about four units."""
    if array.dtype.kind != "f":
        return 255
    return 4 if "Normalize" in source or "create_transform" in source else 1


def numbers(result, source):
    array = as_array(result)
    return statistics(
        np.moveaxis(array, 0, -1) if array.dtype.kind == "f" else array, white_of(array, source)
    )


@pytest.mark.parametrize(("source", "version"), each(cases.FIXED, cases.FIXED_V2), ids=case_id)
def test_pixels_agree_where_nothing_is_drawn(source, version, photo):
    transform = made(source, version)
    ours, theirs = as_array(ak.from_torchvision(transform, strict=True)(photo)), as_array(transform(photo))
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    levels = np.abs(ours.astype(float) - theirs).mean() * (255 if ours.dtype.kind == "f" else 1)
    assert levels <= (cases.FIXED | cases.FIXED_V2)[source]


@pytest.mark.parametrize("source", cases.RANDOM + cases.RANDOM_V2 + cases.TIMM)
def test_results_are_distributed_alike(source, photo):
    """v1's transforms translate to the same steps, which the quick tests hold."""
    transform = made(source)
    pipeline = ak.from_torchvision(transform, strict=True, seed=0)
    ours, theirs = [pipeline(photo, index=n) for n in range(DRAWS)], [transform(photo) for _ in range(DRAWS)]
    blur = 1.5 if "Elastic" in source else BLUR  # its seam with the fill is darker
    assert_alike(*([numbers(x, source) for x in results] for results in (ours, theirs)), blur=blur)
    if "Crop" not in source:
        unchanged = ([np.array_equal(result, photo) for result in results] for results in (ours, theirs))
        assert_same_chance(*unchanged)


@pytest.mark.parametrize("name", ["27.txt", "29.txt"])
def test_public_pipelines(name, data, photo):
    source = (data / "pipelines" / name).read_text(encoding="utf-8")
    transform = made(source)
    pipeline = ak.from_torchvision(transform, strict=True, seed=0)
    assert_alike(
        [numbers(pipeline(photo, index=n), source) for n in range(200)],
        [numbers(transform(photo), source) for _ in range(200)],
    )


def detection(photo):
    mask = np.zeros((60, 80), np.uint8)
    mask[10:40, 20:50] = 3
    return tv_tensors.Image(photo), {
        "boxes": tv_tensors.BoundingBoxes(
            [[20.0, 10, 30, 30], [60, 40, 15, 9]], format="XYWH", canvas_size=(60, 80)
        ),
        "labels": torch.tensor([3, 7]),
        "mask": tv_tensors.Mask(mask),
        "points": tv_tensors.KeyPoints([[30.0, 20], [41, 33]], canvas_size=(60, 80)),
    }


@pytest.mark.parametrize(
    "source",
    [
        "T.Resize((90, 40))",
        "T.RandomHorizontalFlip(1)",
        "T.Pad([1, 2, 3, 4], fill=255)",
        "T.Pad(3, fill={tv_tensors.Mask: 9, 'others': 0})",
        "T.Compose([T.CenterCrop((40, 30)), T.SanitizeBoundingBoxes()])",
        "T.SanitizeBoundingBoxes(min_size=10)",
        "T.SanitizeBoundingBoxes(min_area=200, labels_getter=lambda sample: sample[1]['labels'])",
        "T.RandomRotation((10, 10), fill={tv_tensors.Mask: 255, 'others': 0})",
        "T.RandomAffine((10, 10), scale=(0.9, 0.9), shear=(5, 5))",
        "T.ConvertBoundingBoxFormat('CXCYWH')",
        "T.Compose([T.Pad([-35, 0, 0, 0]), T.ClampKeyPoints(), T.ClampBoundingBoxes()])",
        "T.Compose([T.Pad([-35, 0, 0, 0]), T.SanitizeKeyPoints()])",
        "T.ToDtype({tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64, 'others': None}, True)",
        "T.ToDtype({tv_tensors.BoundingBoxes: torch.float64, 'others': None})",
    ],
)
def test_labels_agree_where_nothing_is_drawn(source, photo):
    transform = made(source)
    ours, theirs = (
        one(*detection(photo))[1] for one in (ak.from_torchvision(transform, strict=True), transform)
    )
    assert {name: (type(x), x.dtype, x.shape) for name, x in ours.items()} == {
        name: (type(x), x.dtype, x.shape) for name, x in theirs.items()
    }
    assert (ours["boxes"].format, ours["labels"].tolist()) == (
        theirs["boxes"].format,
        theirs["labels"].tolist(),
    )
    np.testing.assert_allclose(ours["boxes"], theirs["boxes"], atol=0.01)
    np.testing.assert_allclose(ours["points"], theirs["points"], atol=1.001)  # its flips count from a centre
    assert (ours["mask"] != theirs["mask"]).float().mean() < 0.01


def test_boxes_of_the_detection_recipe_are_distributed_alike(photo):
    transform = v2.Compose(
        [v2.RandomZoomOut(), v2.RandomIoUCrop(), v2.RandomHorizontalFlip(), v2.SanitizeBoundingBoxes()]
    )
    pipeline = ak.from_torchvision(transform, strict=True, seed=0)

    def of_boxes(image, target):
        first = target["boxes"][0].tolist()
        return dict(zip("xywh", first, strict=True), labels=target["labels"].sum(), width=image.shape[2])

    assert_alike(
        [of_boxes(*pipeline(*detection(photo), index=n)) for n in range(DRAWS)],
        [of_boxes(*transform(*detection(photo))) for _ in range(DRAWS)],
    )


@pytest.mark.parametrize("kind", [v2.MixUp, v2.CutMix])
def test_mixed_batches_are_distributed_alike(kind):
    images, labels = torch.arange(2.0).reshape(2, 1, 1, 1).expand(2, 3, 24, 32), torch.tensor([0, 2])
    transform = kind(alpha=0.4, num_classes=3)

    def shares(mix):
        for _ in range(DRAWS):
            mixed, weights = mix(images, labels)
            assert mixed.shape == images.shape and abs(mixed[0].mean() - weights[0, 2]) < 1e-4
            yield {"share": weights[0, 0]}

    assert_alike(shares(ak.from_torchvision(transform, strict=True, seed=0)), shares(transform), blur=0.01)
