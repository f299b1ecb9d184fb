"""What has no translation is named, and runs as it is where that is safe."""

import random
import subprocess
import sys

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from torchvision import transforms as T
from torchvision import tv_tensors
from torchvision.transforms import v2

import augkit as ak

PIXELS = np.random.default_rng(0).integers(0, 256, (30, 40, 3), np.uint8)
PICTURE = Image.fromarray(PIXELS)


class Mirror(v2.Transform):
    def transform(self, value, params):
        return self._call_kernel(v2.functional.horizontal_flip, value)


class Darker(T.CenterCrop):
    def forward(self, image):
        return super().forward(image).point(lambda level: level // 2)


class Thumbnail(T.Resize):
    def __init__(self):
        super().__init__((8, 8))


def translated(transform, **arguments):
    with pytest.warns(UserWarning, match="runs as it is"):
        return ak.from_torchvision(transform, **arguments)


def with_an_unknown_argument():
    transform = T.CenterCrop(9)
    transform.jitter = 3
    return transform


@pytest.mark.parametrize(
    ("transform", "named"),
    [
        (with_an_unknown_argument(), "CenterCrop.*jitter=3"),
        (Darker(9), "Darker"),
    ],
)
def test_it_is_named_once_or_refused(transform, named):
    pipeline = T.Compose([T.RandomApply([transform], 1)])
    with pytest.warns(UserWarning, match=f"transform.transforms.0.transforms.0: {named}") as warned:
        np.testing.assert_array_equal(ak.from_torchvision(pipeline)(PICTURE), transform(PICTURE))
    assert len(warned) == 1
    with pytest.raises(ak.ConfigError, match=named):
        ak.from_torchvision(pipeline, strict=True)


def test_a_subclass_that_only_sets_arguments_is_translated():
    assert ak.from_torchvision(Thumbnail(), strict=True)(PIXELS).shape == (8, 8, 3)


@pytest.mark.parametrize(
    "members",
    [
        [T.Lambda(ImageOps.flip), T.ToTensor()],
        [lambda image: image.convert("L"), T.ToTensor(), T.Lambda(lambda x: x.repeat(3, 1, 1)), T.Pad(1)],
        [T.ToTensor(), T.Lambda(lambda x: 2 * x - 1)],
        [T.ToTensor(), T.Normalize([0.5], [0.5]), T.Lambda(torch.flatten)],
        [T.ToTensor(), T.Lambda(lambda x: x.permute(1, 2, 0))],
        [np.array, lambda x: torch.from_numpy(x).permute(2, 0, 1) / 255, T.Normalize([0.5], [0.5])],
        [T.FiveCrop(9), T.Lambda(lambda crops: torch.stack([T.ToTensor()(crop) for crop in crops]))],
        [T.ToTensor(), T.Normalize([0.5], [0.5]), T.ColorJitter(brightness=(2, 2))],
    ],
)
def test_it_gets_and_gives_what_it_would_in_torchvision(members):
    transform = T.Compose(members)
    ours, theirs = translated(transform)(PICTURE), transform(PICTURE).numpy()
    assert ours.shape == theirs.shape
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_its_draws_are_the_samples_and_leave_the_process_alone():
    def noisy(image):
        return image + torch.rand(()) + random.random() + np.random.rand()

    pipeline = translated(T.Compose([T.ToTensor(), noisy]), seed=0)
    before = torch.get_rng_state().tolist(), random.getstate()
    first, again, other = (pipeline(PICTURE, index=index) for index in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert before == (torch.get_rng_state().tolist(), random.getstate())


def test_it_repeats_in_eager_mode_on_threads_and_from_a_file(tmp_path):
    transform = T.Compose([T.ToTensor(), T.Lambda(lambda x: x * torch.rand(())), T.RandomCrop(20)])
    pipeline, samples = translated(transform, seed=0), [{"image": PIXELS}] * 8
    expected = pipeline.batch(samples, indices=range(8))["image"]
    pipeline.save(tmp_path / "saved.json", example=samples[0])
    loaded = ak.load(tmp_path / "saved.json", trust_code=True)
    for other in (translated(transform, seed=0, mode="eager"), loaded):
        np.testing.assert_allclose(other.batch(samples, indices=range(8))["image"], expected, atol=1e-6)
    batches = ak.Loader(samples, pipeline, batch_size=2, threads=2)
    np.testing.assert_array_equal(np.concatenate([batch["image"] for batch in batches]), expected)


def test_a_transform_of_v2_is_given_the_labels():
    mask = tv_tensors.Mask(PIXELS[..., 0])
    boxes = tv_tensors.BoundingBoxes([[1.0, 2, 9, 8]], format="XYWH", canvas_size=(30, 40))
    transform = v2.Compose([v2.Pad(2), Mirror(), v2.Pad([3, 0, 0, 0])])
    sample = PICTURE, {"boxes": boxes, "labels": torch.tensor([4]), "mask": mask, "name": "cat"}
    (image, ours), (expected, theirs) = translated(transform)(*sample), transform(*sample)
    np.testing.assert_array_equal(image, expected)
    for name in theirs:
        np.testing.assert_array_equal(ours[name], theirs[name])


@pytest.mark.parametrize(
    ("transform", "name", "value"),
    [
        (T.Lambda(ImageOps.mirror), "boxes", np.float32([[1, 2, 9, 8]])),
        (v2.Lambda(lambda x: x.flip(-1), tv_tensors.Image), "mask", PIXELS[..., 0]),
        (Mirror(), "keypoints", np.float32([[1, 2, 2]])),
    ],
)
def test_it_may_not_leave_labels_behind(transform, name, value):
    with pytest.raises(ak.TraceError, match=f"could move the picture, but it is not given '{name}'"):
        translated(transform)({"image": PIXELS, name: value})


def test_importing_augkit_imports_neither_library():
    code = (
        "import sys, augkit; assert not {'torch', 'torchvision', 'albumentations', 'timm'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
