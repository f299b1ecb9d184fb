import numpy as np
import pytest
from hydra.errors import HydraException
from hydra.utils import instantiate
from omegaconf import OmegaConf

import augkit as ak
from augkit import augmentations as A
from augkit.config.groups import CONFIGS
from tests.config.composing import composed, recipe

IMAGE = np.random.default_rng(0).integers(256, size=(40, 50, 3), dtype=np.uint8)


def test_an_option_holds_every_default():
    assert composed("+aug=random_resized_crop").aug == {
        "_target_": "augkit.augmentations.random_resized_crop",
        "size": None,
        "scale": [0.08, 1.0],
        "ratio": [3 / 4, 4 / 3],
        "interpolation": "bilinear",
        "antialias": True,
        "p": 1.0,
    }


def test_tune():
    assert recipe("imagenet", "pipeline.steps.flip.p=0.1").steps["flip"].parameters["p"] == 0.1


def test_swap_keeps_the_order_and_leaves_no_stale_key():
    pipeline = recipe("deit", "aug@pipeline.steps.color=color_jitter", "pipeline.steps.color.hue=0.2")
    assert list(pipeline.steps)[:4] == ["crop", "flip", "color", "normalize"]
    assert pipeline.steps["color"].parameters == A.color_jitter(hue=0.2).parameters


def test_a_container_can_be_swapped_whole():
    assert recipe("detr", "aug@pipeline.steps.crop=resize").steps["crop"].name == "resize"


def test_swap_by_name():
    assert recipe("imagenet", "pipeline.steps.color=rand_augment").steps["color"].name == "rand_augment"


@pytest.mark.parametrize(
    "overrides",
    [
        ["pipeline.steps.flip=null"],
        ["~pipeline.steps.flip"],
        ["aug@pipeline.steps.flip=none"],
        ["aug@pipeline.steps.flip=none", "pipeline.steps.flip.p=0.3"],
    ],
)
def test_drop(overrides):
    assert list(recipe("imagenet", *overrides).steps) == ["crop", "normalize"]


def test_insert():
    insert = "+aug@pipeline.steps.blur=gaussian_blur"
    pipeline = recipe("imagenet", insert, "+pipeline.before.blur=normalize")
    assert list(pipeline.steps) == ["crop", "flip", "blur", "normalize"]
    with pytest.raises(ak.AugkitError, match="before"):
        recipe("imagenet", "+aug@pipeline.steps.gray=grayscale")(IMAGE)


def test_nested_slots():
    view = "pipeline.steps.views.views.image"
    overrides = [f"aug@{view}.steps.color=invert", f"{view}.steps.blur=null", f"{view}.count=3"]
    overrides += [f"+aug@{view}.steps.noise=gaussian_noise", f"+{view}.before.noise=color", "pipeline.size=8"]
    pipeline = recipe("simclr", *overrides)
    steps = pipeline.steps["views"].parameters["views"]["image"]["steps"]
    names = [step.name for step in steps.values() if step]
    assert names == ["random_resized_crop", "horizontal_flip", "gaussian_noise", "invert", "grayscale"]
    assert pipeline(IMAGE)["image"].shape == (3, 8, 8, 3)


def test_a_container_is_filled_from_the_command_line():
    slot = "pipeline.steps.color"
    overrides = [f"aug@{slot}=one_of", f"+aug@{slot}.steps.a=invert", f"+aug@{slot}.steps.b=equalize"]
    step = recipe("imagenet", *overrides, f"{slot}.weights=[1,3]").steps["color"]
    assert [inner.name for inner in step.parameters["steps"].values()] == ["invert", "equalize"]


def test_use_twice_each_with_its_own_size():
    config = composed("+pipeline@train=detr", "+pipeline@val=detr_eval", "train.size=400")
    assert instantiate(config.train).steps["crop"].parameters["steps"]["whole"].parameters["max_size"] == 666
    assert instantiate(config.val).steps["resize"].parameters["max_size"] == 1333


def test_fields_and_schedules_from_the_command_line():
    pipeline = recipe(
        "imagenet",
        "+pipeline.fields.boxes={_target_:augkit.Boxes,format:xywh}",
        "+pipeline.fields.ids=PerObject",
        "pipeline.steps.flip.p={epochs:[0,-1],values:[1,0]}",
        "pipeline.epochs=3",
    )
    assert pipeline.fields == {"boxes": ak.Boxes("xywh"), "ids": ak.PerObject()}
    assert pipeline.steps["flip"].parameters["p"] == ak.schedule(epochs=[0, -1], values=[1, 0])


@pytest.mark.parametrize(
    ("override", "parts"),
    [
        ("pipeline.steps.flip.p=2", ["pipeline.steps.flip", "p must be a number from 0 to 1, not 2"]),
        ("+pipeline.steps.crop.scal=1", ["pipeline.steps.crop", "Did you mean 'scale'?"]),
        ("pipeline.steps.crop.interpolation=cubic", ["pipeline.steps.crop", "Did you mean 'bicubic'?"]),
        ("pipeline.steps.color=rand_augmnt", ["steps.color", "Did you mean 'rand_augment'?"]),
        ("pipeline.size=null", ["steps.crop.size is not set"]),
        ("+pipeline.before.flip=crp", ["before.flip", "Did you mean 'crop'?"]),
        ("+pipeline.fields.ids=PerObjet", ["fields.ids", "Did you mean 'PerObject'?"]),
        ("aug@pipeline.steps.color=rand_augmnt", ["aug/rand_augmnt", "rand_augment"]),
    ],
)
def test_errors_stay_readable_through_hydra(override, parts):
    with pytest.raises((HydraException, ak.ConfigError)) as error:  # Hydra 1.4 no longer wraps ours
        recipe("imagenet", override)
    text = "".join([str(error.value), *getattr(error.value, "__notes__", [])])
    assert [part for part in parts if part not in text] == []


@pytest.mark.parametrize("convert", ["none", "partial", "object", "all"])
@pytest.mark.parametrize("partial", [False, True])
@pytest.mark.parametrize("recursive", [False, True])
def test_inline_configs(convert, partial, recursive):
    def target(name, **parameters):
        return {"_target_": f"augkit.augmentations.{name}", "_partial_": partial, **parameters}

    rising = {"_target_": "augkit.schedule", "epochs": [0, 2], "values": [0, 1]}
    choice = target("one_of", steps={"a": target("invert"), "b": "transpose"}, weights=[rising, 1])
    config = {
        "_target_": "augkit.Pipeline",
        "_convert_": convert,
        "_recursive_": recursive,
        "steps": [target("random_crop", size=[8, 8]), None, choice],
        "fields": {"image": {"_target_": "augkit.Image", "shape": [None, None, 3]}},
        "seed": 1,
    }
    weights = [ak.schedule(epochs=[0, 2], values=[0, 1]), 1]
    steps = [A.random_crop(size=8), A.one_of(steps={"a": A.invert(), "b": A.transpose()}, weights=weights)]
    expected = ak.Pipeline(steps, fields={"image": ak.Image(shape=(None, None, 3))}, seed=1)
    assert repr(instantiate(OmegaConf.create(config))) == repr(expected)


def test_a_users_augmentation_is_an_option(registry):
    @ak.augmentation
    def tint(sample, *, amount: float = 0.1, table=np.eye, pattern="${not_resolved}"):
        return sample

    config = composed("+pipeline=imagenet", "aug@pipeline.steps.color=tint", "pipeline.steps.color.amount=1")
    parameters = instantiate(config.pipeline).steps["color"].parameters
    assert (parameters["amount"], parameters["pattern"]) == (1, "${not_resolved}")
    assert parameters["table"](2).tolist() == [[1, 0], [0, 1]]


def test_an_augmentation_cannot_hide_a_preset(registry):
    @ak.augmentation
    def cifar_crop(sample):
        return sample

    with pytest.raises(ak.ConfigError, match="Rename yours"):
        composed("+pipeline=cifar")


def test_every_preset_is_used_or_mentioned_by_a_recipe():
    texts = {path: path.read_text() for path in CONFIGS.glob("*/*.yaml")}
    for preset in CONFIGS.glob("aug/*.yaml"):
        assert any(preset.stem in text for path, text in texts.items() if path != preset), preset.stem


@pytest.mark.parametrize("name", ak.sources.__all__)
def test_every_source_is_an_option(name):
    assert composed(f"+source={name}").source._target_ == f"augkit.sources.{name}"


def test_sources_instantiate_and_name_what_is_missing():
    source = instantiate(composed("+source=shapes", "source.count=3", "source.size=[20,30]").source)
    assert (len(source), source[0]["image"].shape) == (3, (20, 30, 3))
    with pytest.raises(Exception, match=r"Missing mandatory value: source\.root"):
        instantiate(composed("+source=image_folder").source)
