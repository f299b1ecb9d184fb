"""What from_albumentations reads, and what it says of the rest. tests/parity compares the results."""

import copy
import inspect
import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hydra.utils import instantiate
from omegaconf import OmegaConf

import augkit as ak
from augkit.translation.albumentations.signatures import IMAGE_ONLY, NEEDED, SIGNATURES
from augkit.translation.reading import as_data
from tests.translation import albumentations_cases as cases
from tests.translation.albumentations_cases import BOXES, IMAGE, LABELS, MASK, alb

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

UNSAVED = ("FDA", "HistogramMatching", "PixelDistributionAdaptation", "Lambda")  # to_dict() refuses them


def test_the_signatures_are_the_librarys():
    containers = [
        name for name, x in inspect.getmembers(alb, inspect.isclass) if issubclass(x, alb.BaseCompose)
    ]
    assert {*cases.TRANSFORMS, *containers, "BboxParams", "KeypointParams"} - {"BaseCompose"} == set(
        SIGNATURES
    )
    for name, signature in SIGNATURES.items():
        kind = getattr(alb, name)
        _, *parameters = inspect.signature(kind.__init__).parameters.values()
        theirs = {
            one.name: NEEDED if one.default is one.empty else None if callable(one.default) else one.default
            for one in parameters
        }
        assert list(signature.items()) == list(theirs.items()), name
        assert (name in IMAGE_ONLY) == issubclass(kind, alb.ImageOnlyTransform)


@pytest.mark.parametrize(("name", "arguments"), cases.CASES)
def test_an_object_its_file_and_its_config_translate_alike(name, arguments):
    transform = cases.made(name, arguments, p=0.7)
    config = {"_target_": f"albumentations.{name}", **cases.NEEDED.get(name, {}), **arguments, "p": 0.7}
    forms = [transform, as_data(config)] + (
        [] if name in UNSAVED else [json.loads(json.dumps(transform.to_dict()))]
    )
    first, *others = (ak.from_albumentations(form, strict=True) for form in forms)
    for other in others:
        if name == "ColorJitter":  # a config may keep one number for a range
            assert np.array_equal(*(x(image=IMAGE, index=1)["image"] for x in map(reseeded, (first, other))))
        else:
            assert as_data(other.to_config()) == as_data(first.to_config())


def reseeded(pipeline):
    return ak.Pipeline(pipeline.steps, seed=0)


@pytest.mark.parametrize(("name", "arguments"), cases.CASES)
@pytest.mark.sampled(2)
def test_each_runs_on_a_sample_with_labels(name, arguments):
    compose = cases.with_boxes(cases.made(name, arguments), seed=0)
    ours = ak.from_albumentations(compose, strict=True)(**cases.sample_for(name))
    image = np.asarray(ours["image"])
    size = image.shape[1:] if name == "ToTensorV2" else image.shape[:2]
    assert ours["mask"].shape == size and np.isfinite(image).all()
    assert len(ours["bboxes"]) == len(ours["labels"])
    assert ours.keys() == cases.sample_for(name).keys()


def test_the_public_pipelines(data):
    paths = sorted((data / "pipelines").glob("*.json"))
    assert paths
    image = np.tile(IMAGE, (5, 4, 1))
    for path in paths:
        (compose := alb.load(path)).set_random_seed(0)
        labels = {"bboxes": BOXES, "labels": LABELS} if "pascal_voc" in path.read_text() else {}
        ours, theirs = (
            x(image=image, **labels)["image"]
            for x in (ak.from_albumentations(path, strict=True, seed=0), compose)
        )
        assert (type(ours), ours.dtype) == (type(theirs), theirs.dtype), path.name
        assert sorted(ours.shape) == sorted(theirs.shape), path.name  # each may have drawn a quarter turn


def detection():
    steps = [alb.RandomCrop(50, 60), alb.OneOf([alb.HorizontalFlip(p=0.9), alb.Rotate(p=0.1)], p=1)]
    boxes, points = alb.BboxParams("coco", ["names"], min_area=20), alb.KeypointParams("xya", ["parts"])
    return alb.Compose(steps, boxes, points, seed=3)


SAMPLE = {
    "image": IMAGE,
    "bboxes": [(12, 10, 28, 20, 5), (50, 40, 34, 22, 6)],
    "names": ["cat", "dog"],
    "keypoints": [(45, 30, 10), (1, 1, 0)],
    "parts": ["nose", "tail"],
}


def assert_same(first, second):
    np.testing.assert_equal(first(**SAMPLE, index=2), second(**SAMPLE, index=2))


@pytest.mark.parametrize("format", ["json", "yaml"])
def test_a_saved_file(tmp_path, format):
    alb.save(detection(), path := tmp_path / f"saved.{format}", format)
    for given in (path, str(path)):
        assert_same(ak.from_albumentations(given, strict=True, seed=3), ak.from_albumentations(detection()))


def test_a_file_needs_no_albumentations(tmp_path):
    alb.save(detection(), path := tmp_path / "saved.json")
    code = "import sys, augkit; augkit.from_albumentations(sys.argv[1], strict=True); print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", code, path], check=True, capture_output=True
    ).stdout.split()
    assert not {b"albumentations", b"cv2", b"torch"} & set(modules)


def test_it_survives_a_pickle_and_a_config():
    pipeline = ak.from_albumentations(detection())
    assert_same(pickle.loads(pickle.dumps(pipeline)), pipeline)
    assert_same(instantiate(OmegaConf.create(pipeline.to_config())), pipeline)


def test_the_seed_of_a_compose_holds_unless_one_is_given():
    assert ak.from_albumentations(detection()).seed == 3
    assert ak.from_albumentations(detection(), seed=4).seed == 4


HYDRA = """
_target_: augkit.Pipeline
steps:
  theirs:
    _target_: albumentations.Compose
    bbox_params: {_target_: albumentations.BboxParams, format: pascal_voc, label_fields: [labels]}
    transforms:
      - {_target_: albumentations.Crop, _args_: [0, 0, 48, 36]}
      - {_target_: albumentations.augmentations.geometric.flip.HorizontalFlip, always_apply: true}
  ours: {_target_: augkit.augmentations.pad, padding: 2, _partial_: true}
"""


@pytest.mark.parametrize("recursive", [False, True])
def test_as_a_step_in_a_hydra_config(recursive):
    config = OmegaConf.create(HYDRA.replace("always_apply: true", "p: 1") if recursive else HYDRA)
    out = instantiate(config, _recursive_=recursive)(image=IMAGE, bboxes=BOXES, labels=LABELS)
    assert out["bboxes"].tolist() == [[10, 12, 38, 32]] and out["labels"].tolist() == [1]
    assert np.array_equal(out["image"][2:-2, 2:-2], IMAGE[:36, 47::-1])


def test_as_a_step_it_keeps_augkits_own_objects_together():
    step = alb.Compose([alb.Crop(0, 0, 48, 36)], alb.BboxParams("coco", ["labels"]))
    masks = np.stack([MASK == 2, MASK == 1])
    out = ak.Pipeline([step])(
        image=IMAGE, boxes=np.float32(BOXES[::-1]), masks=masks, labels=np.array([2, 1])
    )
    assert out["labels"].tolist() == [1] and np.array_equal(out["masks"], masks[1:, :36, :48])


def saved(name, **arguments):
    return {"transform": {"__class_fullname__": name, **arguments}}


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (saved("Rotate", border_mode=5), "Rotate.*border_mode=5 cannot be honoured"),
        (alb.Compose([alb.OneOf([alb.Equalize(mask=abs)])]), "transforms.0.transforms.0: Equalize.*mask="),
        (saved("ElasticTransform", alpha_affine=50), "alpha_affine=50 cannot be honoured"),
        (alb.ReplayCompose([alb.Blur()]), "ReplayCompose.*no record of the draws"),
        (alb.Compose([], save_applied_params=True), "save_applied_params.*no record of the draws"),
        (alb.Compose([alb.Normalize(), alb.CLAHE()]), "CLAHE.*Put it ahead of Normalize"),
        (saved("Resize", height=10), "width is not set"),
        (saved("Normalize", mean=[0.1, 0.2], std=[0.1, 0.2, 0.3]), "mean has 2 values and std has 3"),
        (saved("Blur", p="half"), "p must be a number"),
        (saved("GausianBlur"), "no 2-D transform.*GaussianBlur"),
        (saved("Rotate", crop_border="false"), "crop_border must be true or false"),
        (saved("CLAHE", tile_grid_size=8), "CLAHE.*wrong form.*tile_grid_size"),
        (saved("Compose", transforms=[], bbox_params={"format": "voc"}), "format.*pascal_voc"),
        (
            saved("Compose", transforms=[], bbox_params={"format": "coco", "min_aera": 1}),
            "min_aera.*min_area",
        ),
        (saved("mine.Blur"), "Blur has no translation"),
        (alb.HorizontalFlip, "the class HorizontalFlip; call it"),
        ("nowhere.json", "nowhere.json cannot be read"),
    ],
)
def test_what_cannot_be_honoured_is_named(given, words):
    with pytest.raises(ak.ConfigError, match=words):
        ak.from_albumentations(given, strict=True)


def test_names_of_earlier_versions_that_mean_the_same():
    old = saved("albumentations.augmentations.transforms.PadIfNeeded", min_height=80, min_width=1, value=9)
    old["transform"] |= {"mask_value": 4, "always_apply": True, "p": 0.1}
    out = ak.from_albumentations(old, strict=True)(image=IMAGE, mask=MASK)
    assert (out["image"][:4] == 9).all() and (out["mask"][:4] == 4).all()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"quality_lower": 60, "compression_type": 1}, alb.ImageCompression("webp", (60, 100))),
        ({"max_holes": 3, "min_holes": 2, "max_width": 5}, alb.CoarseDropout((2, 3), (8, 8), (5, 5))),
        ({"var_limit": 51**2, "mean": 0}, alb.GaussNoise((0, 0.2))),
        ({"mode": 0, "cval": 7, "cval_mask": 2, "order": None}, alb.Affine(fill=7, fill_mask=2)),
        (
            {"interpolation": {"_target_": "hydra.utils.get_object", "path": "cv2.INTER_CUBIC"}},
            alb.Rotate(interpolation=2),
        ),
    ],
)
def test_a_config_in_other_words_is_the_same_pipeline(old, new):
    config = {"_target_": f"albumentations.{type(new).__name__}", **old}
    assert ak.from_albumentations(config, strict=True).to_config() == ak.from_albumentations(new).to_config()


def test_boxes_need_their_parameters():
    with pytest.raises(ak.DataError, match="bbox_params"):
        ak.from_albumentations(alb.HorizontalFlip())(image=IMAGE, bboxes=BOXES)


def test_a_replay_compose_translates_with_a_warning():
    with pytest.warns(UserWarning, match="no record of the draws"):
        pipeline = ak.from_albumentations(alb.ReplayCompose([alb.HorizontalFlip(p=1)]))
    assert np.array_equal(pipeline(image=IMAGE)["image"], IMAGE[:, ::-1])


COLORED = {"image": IMAGE, "mask": np.dstack([MASK] * 3)}
BRIGHTER = alb.RandomBrightnessContrast((0.2, 0.2), (-0.4, -0.4), p=1)


@pytest.mark.parametrize(
    ("compose", "sample", "most"),
    [
        (alb.Compose([alb.Pad(4, fill_mask=(0, 9, 200))]), COLORED, 0),
        (
            alb.Compose([alb.GridDropout(0.5, False, holes_number_xy=(2, 2), fill_mask=(7, 0, 1), p=1)]),
            COLORED,
            0,
        ),
        (alb.Compose([alb.Equalize("pil", mask=MASK, p=1), alb.Equalize(mask=MASK // 2, p=1)]), COLORED, 0),
        (alb.Compose([alb.MedianBlur((21, 21), p=1)]), {"image": np.dstack([IMAGE, IMAGE])}, 0),
        (
            alb.Compose([alb.Resize(72, 96)], is_check_shapes=False),
            {"image": IMAGE, "mask": MASK[::2, ::2]},
            0,
        ),
        (
            alb.Compose([alb.CenterCrop(9, 8)]),
            {"images": np.stack([IMAGE, ~IMAGE]), "masks": [MASK, MASK + 1]},
            0,
        ),
        (alb.Compose([alb.Normalize()]), {"image": IMAGE[..., 0].copy()}, 1e-5),
        (
            alb.Compose([alb.HorizontalFlip(p=1), alb.Normalize(), alb.ToTensorV2()]),
            {"images": np.stack([IMAGE, ~IMAGE, IMAGE // 2]), "masks": np.stack([MASK] * 3)},
            1e-5,
        ),
        (alb.Compose([alb.Normalize(), alb.ToGray(p=1), BRIGHTER]), COLORED, 1e-3),
        (alb.Compose([alb.Compose([alb.Normalize(0, 1)]), alb.OneOf([BRIGHTER], p=1)]), COLORED, 1e-5),
    ],
)
def test_rarer_arguments_and_samples(compose, sample, most):
    ours, theirs = ak.from_albumentations(compose, strict=True)(**sample), compose(**copy.deepcopy(sample))
    for key in sample:
        np.testing.assert_allclose(ours[key], theirs[key], atol=most, rtol=0, strict=True)


def test_images_keep_their_frames_first_in_a_loader():
    compose = alb.Compose([alb.CenterCrop(9, 8), alb.ToTensorV2()])
    sample = {"images": np.stack([IMAGE, ~IMAGE])}
    (batch,) = ak.Loader([sample] * 2, ak.from_albumentations(compose), batch_size=2).to_torch()
    np.testing.assert_array_equal(batch["images"][1], compose(**sample)["images"], strict=True)


def test_additional_images_get_the_same_sensor_noise():
    compose = alb.Compose([alb.ISONoise(p=1)], additional_targets={"other": "image"})
    out = ak.from_albumentations(compose)(image=IMAGE, other=IMAGE.copy())
    assert np.array_equal(out["image"], out["other"]) and not np.array_equal(out["image"], IMAGE)


def test_a_transform_that_clips_normalized_values_runs_as_it_is():
    compose = alb.Compose([alb.Normalize(), alb.Posterize(p=1)])
    with pytest.warns(UserWarning, match="Put it ahead of Normalize"):
        pipeline = ak.from_albumentations(compose)
    assert abs(pipeline(image=IMAGE)["image"] - compose(image=IMAGE)["image"]).mean() < 1e-3


class Darker(alb.ImageOnlyTransform):
    def get_params(self):
        return {"by": self.py_random.randint(2, 200)}

    def apply(self, image, by, **params):
        return image // by


class Mirror(alb.HorizontalFlip):
    pass


class Rolled(alb.DualTransform):
    def apply(self, image, **params):
        return np.roll(image, 9, axis=1)


def as_it_is(transform, **sample):
    compose = alb.Compose(
        [transform], alb.BboxParams("coco", ["names"]), alb.KeypointParams("xya", ["parts"])
    )
    with pytest.warns(UserWarning, match="runs as it is") as caught:
        pipeline = ak.from_albumentations(compose, seed=0)
    assert len(caught) == 1 and type(transform).__name__ in str(caught[0].message)
    return pipeline, compose


def test_a_users_transform_runs_as_it_is_with_draws_that_follow_the_index():
    pipeline, _ = as_it_is(Darker(p=1))
    first, again, other = (pipeline(**SAMPLE, index=index) for index in (0, 0, 1))
    assert np.array_equal(first["image"], again["image"]) and not np.array_equal(
        first["image"], other["image"]
    )
    assert any(np.array_equal(first["image"], IMAGE // by) for by in range(2, 201))
    np.testing.assert_allclose(first["bboxes"], SAMPLE["bboxes"])


def test_a_users_transform_moves_the_labels_that_it_takes():
    pipeline, compose = as_it_is(Mirror(p=1))
    ours, theirs = (x(**SAMPLE, mask=MASK) for x in (pipeline, compose))
    assert (ours["names"], ours["parts"]) == (theirs["names"], theirs["parts"])
    for key in ("image", "mask", "bboxes", "keypoints"):
        np.testing.assert_allclose(ours[key], theirs[key], atol=1e-3)


def mirrored(image, **params):
    return image[:, ::-1]


def halved(image, **params):
    return image / 2


@pytest.mark.parametrize(
    "transform", [Rolled(p=1), alb.Lambda(image=mirrored), alb.Lambda(mirrored, mirrored)]
)
def test_it_must_not_move_labels_that_it_is_not_given(transform):
    pipeline, _ = as_it_is(transform)
    with pytest.raises(ak.TraceError, match=r"not given .*'bboxes'"):
        pipeline(**SAMPLE)


def test_a_lambda_that_changes_only_colours():
    pipeline, _ = as_it_is(alb.Lambda(image=halved))
    out = pipeline(**SAMPLE, mask=MASK)
    assert np.array_equal(out["image"], IMAGE / 2) and np.array_equal(out["mask"], MASK)
    with pytest.raises(ak.ConfigError, match="Lambda has no translation"):
        ak.from_albumentations(alb.Lambda(image=halved), strict=True)


def planar(pixels, **params):
    return pixels.transpose(2, 0, 1).astype(np.float32)


def test_a_lambda_that_puts_the_channels_first():
    compose = alb.Compose([alb.HorizontalFlip(p=1), alb.Lambda(halved), alb.Lambda(planar, planar)])
    sample = {"image": IMAGE, "mask": np.dstack([MASK, MASK]) / 2}
    ours, theirs = ak.from_albumentations(compose)(**sample), compose(**sample)
    for key in sample:
        np.testing.assert_array_equal(ours[key], theirs[key], strict=True)
