"""torchvision's and timm's transforms, translated. `make parity` compares their results at length."""

import inspect
import pickle

import numpy as np
import pytest
import torch
from hydra.utils import instantiate
from PIL import Image
from torchvision import transforms, tv_tensors
from torchvision.transforms import v2

import augkit as ak
from augkit import augmentations as A
from augkit.translation.torchvision import LIBRARY
from tests.translation import torchvision_cases as cases
from tests.translation.torchvision_cases import as_array, made

PIXELS = np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)
PICTURE, PLANES = Image.fromarray(PIXELS), torch.from_numpy(PIXELS).permute(2, 0, 1)
BOTH = [*cases.FIXED, *cases.RANDOM]
TO_MODEL = transforms.Compose([transforms.ToTensor(), transforms.Normalize((0.5,), (0.25,))])


def target():
    boxes = tv_tensors.BoundingBoxes([[2.0, 2, 8, 8], [30, 20, 50, 40]], format="XYXY", canvas_size=(60, 80))
    extras = {"area": torch.tensor([36.0, 400]), "image_id": torch.tensor([5])}
    return {"boxes": boxes, "labels": torch.tensor([1, 2]), **extras}


@pytest.mark.parametrize("version", [transforms, v2])
def test_every_transform_has_a_translation(version):
    names = {name for name, kind in vars(version).items() if inspect.isclass(kind)}
    rest = {"InterpolationMode", "AutoAugmentPolicy", "Transform", "Lambda", "UniformTemporalSubsample"}
    assert names - set(LIBRARY.table) <= rest


@pytest.mark.parametrize(
    "source", [*BOTH, *cases.FIXED_V2, *cases.RANDOM_V2, *cases.TIMM[:3], cases.TIMM[-1]]
)
def test_it_gives_a_picture_of_the_same_kind(source):
    transform = made(source)
    ours, theirs = (
        as_array(ak.from_torchvision(transform, strict=True)(PICTURE)),
        as_array(transform(PICTURE)),
    )
    assert (ours.dtype, ours.ndim) == (theirs.dtype, theirs.ndim)
    if (cases.FIXED | cases.FIXED_V2).get(source) == 0:
        np.testing.assert_array_equal(ours, theirs)


def test_v1_translates_to_the_steps_of_v2():
    for source in cases.RANDOM:
        first, second = (ak.from_torchvision(made(source, one), strict=True) for one in (transforms, v2))
        if "RandomChoice" not in source and "padding=" not in source:  # v2 rewrites weights and paddings
            assert "with_mask_fill" in repr(second) or first.to_config() == second.to_config(), source


@pytest.mark.parametrize(
    "source", [cases.TIMM[3], "T.Pad(2, fill=7)", "T.Compose([T.Resize(9, max_size=10)])"]
)
def test_its_config_and_its_pickle_are_the_same_pipeline(source):
    pipeline = ak.from_torchvision(made(source), seed=0)
    for copy in (instantiate(pipeline.to_config()), pickle.loads(pickle.dumps(pipeline))):
        assert torch.equal(copy(PLANES, index=3), pipeline(PLANES, index=3))


def test_it_takes_what_the_original_takes():
    transform = v2.Compose([v2.RandomHorizontalFlip(1), v2.CenterCrop(40)])
    pipeline, gray = ak.from_torchvision(transform), PICTURE.convert("L")
    np.testing.assert_array_equal(pipeline(gray), transform(gray))
    for given in (PLANES, PLANES[:1].float(), tv_tensors.Image(PLANES), torch.stack([PLANES, 255 - PLANES])):
        ours, theirs = pipeline(given), transform(given)
        assert type(ours) is type(theirs) and torch.equal(ours, theirs)
    torch.testing.assert_close(ak.from_torchvision(TO_MODEL)(gray), TO_MODEL(gray))
    np.testing.assert_array_equal(ak.from_torchvision(v2.ToPILImage())(PLANES), PIXELS)
    assert pipeline(PICTURE, torch.tensor([0.0, 1]))[1].tolist() == [0, 1]


def test_a_target_comes_back_as_tensors_with_its_rows_in_step():
    transform = v2.Compose([v2.ToImage(), v2.CenterCrop(40), v2.SanitizeBoundingBoxes(), v2.ToPureTensor()])
    (image, ours), (expected, theirs) = (
        ak.from_torchvision(transform)(PICTURE, target()),
        transform(PICTURE, target()),
    )
    assert type(image) is type(ours["boxes"]) is torch.Tensor and torch.equal(image, expected)
    assert torch.equal(ours["boxes"], theirs["boxes"])
    assert [ours[name].tolist() for name in ("labels", "area", "image_id")] == [[2], [400], [5]]


def test_labels_beside_boxes_in_a_tuple_leave_with_them():
    crop = v2.CenterCrop(40)
    image, boxes, labels = ak.from_torchvision(crop)(PICTURE, target()["boxes"], target()["labels"])
    np.testing.assert_array_equal(image, crop(PICTURE))
    assert (boxes.canvas_size, boxes.tolist(), labels.tolist()) == ((40, 40), [[10, 10, 30, 30]], [2])


def test_a_palette_gives_its_indices_unless_colours_are_needed():
    mask = Image.fromarray(PIXELS[..., 0] // 100)
    mask.putpalette([0, 0, 0, 128, 0, 0, 0, 128, 0])
    for_masks = v2.Compose([v2.Resize(120, v2.InterpolationMode.NEAREST), v2.PILToTensor()])
    for transform in (for_masks, v2.Compose([v2.RGB(), v2.PILToTensor()])):
        assert torch.equal(ak.from_torchvision(transform)(mask), transform(mask))
    with pytest.raises(ak.DataError, match=r"palette.*NEAREST"):
        ak.from_torchvision(v2.Resize(120))(mask)


def test_a_mask_of_one_bit_stays_binary():
    mask = Image.fromarray(PIXELS[..., 0] > 99)
    for last in (v2.PILToTensor(), transforms.ToTensor()):
        transform = v2.Compose([v2.Resize(120, v2.InterpolationMode.NEAREST), last])
        torch.testing.assert_close(ak.from_torchvision(transform)(mask), transform(mask))
    with pytest.raises(ak.DataError, match=r"one bit.*NEAREST"):
        ak.from_torchvision(v2.Resize(37))(mask)


def test_an_array_with_many_bands_must_say_where_they_are():
    bands = np.random.default_rng(1).random((9, 11, 30), np.float32)
    transform = transforms.Compose([transforms.ToTensor(), transforms.RandomHorizontalFlip(1)])
    with pytest.raises(ak.DataError, match="channels first or last"):
        ak.from_torchvision(transform)(bands)
    last, first = (ak.Image("bands", shape=(None, None, count)) for count in (30, 9))
    assert torch.equal(ak.from_torchvision(transform, fields=last)(bands), transform(bands))
    assert torch.equal(ak.from_torchvision(transform, fields=first)(bands), torch.from_numpy(bands).flip(2))


@pytest.mark.parametrize(
    "given",
    [
        PLANES[0],
        torch.cat([PLANES, PLANES[:1]]),
        tv_tensors.Video(torch.stack([PLANES, 255 - PLANES])),
        tv_tensors.Mask(PLANES[0]),
        tv_tensors.Mask(torch.cat([PLANES, PLANES[:1]])),
    ],
    ids=["one plane", "four bands", "video", "mask", "four masks"],
)
def test_other_tensors_come_back_as_there(given):
    transform = v2.Compose([v2.CenterCrop(40), v2.RandomInvert(1)])
    ours, theirs = ak.from_torchvision(transform)(given), transform(given)
    assert type(ours) is type(theirs) and torch.equal(ours, theirs)


@pytest.mark.parametrize("mask", [PLANES[0], PLANES[:1], PLANES[:2]], ids=["flat", "one plane", "two"])
def test_a_mask_that_is_a_plain_tensor_has_its_channels_first(mask):
    crop = v2.CenterCrop(40)
    assert torch.equal(ak.from_torchvision(crop)({"image": PLANES, "mask": mask})["mask"], crop(mask))
    batch = {"image": torch.stack([PLANES] * 5), "mask": torch.stack([mask] * 5)}
    assert torch.equal(ak.from_torchvision(crop)(batch)["mask"], crop(batch["mask"]))
    assert torch.equal(ak.from_torchvision(crop, fields=[ak.Mask()])(mask.long()), crop(mask.long()))


def test_normalize_takes_any_floats():
    transform, floats = v2.Normalize([0.5], [0.25]), PLANES / 10 - 9
    torch.testing.assert_close(ak.from_torchvision(transform)(floats), transform(floats))
    decibels = PIXELS.astype(np.float32) / -3
    torch.testing.assert_close(ak.from_torchvision(TO_MODEL)(decibels), TO_MODEL(decibels))


def test_a_loader_reads_samples_in_the_same_way():
    pipeline, gray = ak.from_torchvision(TO_MODEL), PICTURE.convert("L")
    images, labels = next(iter(ak.Loader([(gray, 4)] * 2, pipeline, batch_size=2).to_torch()))
    torch.testing.assert_close(images, torch.stack([TO_MODEL(gray)] * 2))
    assert labels.tolist() == [4, 4]


def test_steps_after_to_tensor_are_fused_with_those_before():
    transform = transforms.Compose([transforms.CenterCrop(40), TO_MODEL, transforms.RandomErasing(1)])
    assert list(ak.from_torchvision(transform).steps) == [
        "center_crop",
        "normalize_any",
        "erasing",
        "channels_first",
    ]


def test_transforms_are_steps_anywhere():
    flip = {"_target_": "torchvision.transforms.RandomHorizontalFlip", "p": 1}
    steps = [A.one_of(steps=[flip]), transforms.ToTensor(), v2.Resize((30, 40)), v2.Normalize([0.5], [0.25])]
    ours = ak.Pipeline(steps)({"image": PIXELS, "boxes": np.float32([[0, 0, 20, 10]])})
    expected = v2.Compose([v2.RandomHorizontalFlip(1), *steps[1:]])(PICTURE)
    np.testing.assert_allclose(ours["image"], expected, atol=1e-4)
    assert ours["boxes"].tolist() == [[30, 0, 40, 5]]
    there_and_back = ak.Pipeline([transforms.ToTensor(), transforms.ToPILImage()])
    np.testing.assert_array_equal(there_and_back(PIXELS), PIXELS)


def test_a_hydra_config_of_transforms_is_a_pipeline():
    members = [
        {"_target_": "torchvision.transforms.Resize", "size": [30, 40]},
        {"_target_": "augkit.augmentations.invert"},
    ]
    config = {"_target_": "torchvision.transforms.Compose", "transforms": members}
    expected = ak.Pipeline([A.resize(size=(30, 40)), A.invert()])(PIXELS)
    for pipeline in (
        instantiate({"_target_": "augkit.Pipeline", "steps": [config]}),
        ak.from_torchvision(config),
    ):
        np.testing.assert_array_equal(pipeline(PIXELS), expected)


def test_v1_wrappers_of_plain_steps_still_get_the_sample():
    swap = transforms.Lambda(lambda sample: {**sample, "label": 1 - sample["label"]})
    pipeline = ak.Pipeline([swap, transforms.Compose([A.invert(), swap, swap])])
    result = pipeline({"image": PIXELS, "label": 0})
    assert result["label"] == 1 and np.array_equal(result["image"], 255 - PIXELS)


def test_mixing_without_a_label_is_refused():
    with pytest.raises(ak.AugkitError, match="need a label"):
        ak.from_torchvision(v2.MixUp(num_classes=3)).batch([{"image": PIXELS, "target": 1}] * 2)
