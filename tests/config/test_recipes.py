"""Each recipe, end to end, with what sets it apart."""

import numpy as np
import pytest
from PIL import Image

import augkit as ak
from augkit.config.groups import CONFIGS
from tests.config.composing import composed, recipe
from tests.pictures import scene

MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
OBJECTS = ["boxes", "masks", "keypoints"]
# The image's shape at the recipe's own size, and with pipeline.size=64, for a source of 120×160.
SHAPES = {
    "cifar": [(32, 32), (64, 64)],
    "cifar_eval": [(32, 32), (64, 64)],
    "deit": [(224, 224), (64, 64)],
    "deit_eval": [(224, 224), (64, 64)],
    "detr_eval": [(800, 1066), (64, 85)],
    "fixmatch": [(32, 32), (64, 64)],
    "fixmatch_shared": [(32, 32), (64, 64)],
    "imagenet": [(224, 224), (64, 64)],
    "imagenet_c": [(224, 224), (64, 64)],
    "imagenet_eval": [(224, 224), (64, 64)],
    "imagenet_v2": [(176, 176), (64, 64)],
    "imagenet_v2_eval": [(224, 224), (64, 64)],
    "lsj_copy_paste": [(1024, 1024), (64, 64)],
    "mae": [(224, 224), (64, 64)],
    "pose": [(256, 192), (64, 64)],
    "pose_eval": [(256, 192), (64, 64)],
    "segmentation": [(512, 512), (64, 64)],
    "segmentation_eval": [(512, 682), (64, 85)],
    "simclr": [(2, 224, 224), (2, 64, 64)],
    "simclr_eval": [(224, 224), (64, 64)],
    "ssd": [(300, 300), (64, 64)],
    "yolo": [(640, 640), (64, 64)],
    "yolo_eval": [(640, 640), (64, 64)],
}
NAMES = sorted(path.stem for path in CONFIGS.glob("pipeline/*.yaml"))
FOR_VIDEO = {"kinetics", "kinetics_eval", "videomae"}  # tests/clips has these


def shapes(annotations=OBJECTS, count=2, size=(120, 160)):
    source = ak.sources.shapes(count, size=size, annotations=annotations, num_keypoints=17)
    return [source[index] for index in range(count)]


def run(pipeline, samples, epoch=0):
    return pipeline.batch(samples, indices=range(len(samples)), epoch=epoch)


def flat(count, value=200, size=(40, 40)):
    return [{"image": np.full((*size, 3), value, np.uint8), "label": index % 2} for index in range(count)]


@pytest.mark.parametrize("name", NAMES)
def test_a_recipe_lists_every_argument_and_its_departures(name):
    arguments = {"steps", "fields", "seed", "size", "epochs", "before", "device", "mode"}
    assert set(composed(f"+pipeline={name}").pipeline) == {"_target_", *arguments}
    text = (CONFIGS / "pipeline" / f"{name}.yaml").read_text(encoding="utf-8")
    assert "# Source: " in text and "# Departures:" in text


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"detr", "dino", "dinov2", "raft"} - FOR_VIDEO))
@pytest.mark.sampled(3)
def test_a_recipe_follows_the_pipelines_size(name):
    source = shapes(["mask"] if name.startswith("segmentation") else OBJECTS)
    for overrides, expected in zip([[], ["pipeline.size=64"]], SHAPES[name], strict=True):
        (batch,) = ak.Loader(source, recipe(name, *overrides), batch_size=2, threads=0)
        assert (batch["image"].shape, batch["image"].dtype) == ((2, *expected, 3), np.float32)
        assert np.isfinite(batch["image"]).all() and batch["image"].std() > 0.01


@pytest.mark.parametrize(
    ("name", "side", "resample"),
    [
        ("imagenet_eval", 256, "BILINEAR"),
        ("imagenet_v2_eval", 232, "BILINEAR"),
        ("deit_eval", 256, "BICUBIC"),
    ],
)
def test_evaluation_is_pillows_resize_and_crop(name, side, resample):
    image = scene(300, 450)
    width = side * 3 // 2
    top, left = (side - 224) // 2, (width - 224) // 2
    resized = np.asarray(Image.fromarray(image).resize((width, side), Image.Resampling[resample]))
    levels = (recipe(name)(image) * STD + MEAN) * 255
    np.testing.assert_allclose(levels, resized[top : top + 224, left : left + 224], atol=1.3)


def test_imagenet_crops_and_flips():
    ramp = np.broadcast_to(np.arange(250, dtype=np.uint8)[None, :, None], (250, 250, 3))
    rows = (run(recipe("imagenet", "pipeline.size=8"), [ramp] * 400)[:, 0, :, 0] * STD[0] + MEAN[0]) * 255
    widths = (rows[:, 5] - rows[:, 2]) * 8 / 3 / 250
    assert (widths < 0).mean() == pytest.approx(0.5, abs=0.07)
    assert (0.08 * 3 / 4) ** 0.5 - 0.02 < abs(widths).min() < 0.32 and abs(widths).max() > 0.95


def test_cifar_pads_with_black_and_cuts_out_zeros():
    images = run(recipe("cifar"), flat(300, size=(32, 32)))["image"][..., 0]
    white, black = (200 - 125.3) / 63.0, -125.3 / 63.0
    np.testing.assert_allclose(np.unique(images), [black, 0, white], atol=1e-4)
    holes = (images == 0).sum(axis=(1, 2))
    assert 64 <= holes.min() < 100 and holes.max() == 256
    assert (images < 0).all(axis=2).sum(axis=1).max() == 4


@pytest.mark.parametrize(("name", "erased"), [("imagenet_v2", 0.1), ("deit", 0.25)])
def test_classification_mixes_smooths_and_erases(name, erased):
    pipeline = recipe(name, "pipeline.size=16", "pipeline.steps.mix.num_classes=4")
    labels = np.concatenate([run(pipeline, flat(2), epoch)["label"] for epoch in range(12)])
    np.testing.assert_allclose(labels.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(labels[:, 2:], 0.1 / 4, atol=1e-6)
    assert (labels[:, :2].min(axis=1) > 0.1).any()
    plain = recipe(name, "pipeline.size=16", "pipeline.steps.color=null", "pipeline.steps.mix=null")
    images = run(plain, flat(600))["image"][..., 0]
    assert (np.ptp(images, axis=(1, 2)) > 0.1).mean() == pytest.approx(erased, abs=0.05)
    assert (images == 0).any() == (name == "imagenet_v2")


def test_simclr_gives_two_independent_views():
    batch = run(recipe("simclr", "pipeline.size=16"), shapes(count=1, size=32) * 400)
    assert list(batch) == ["image", "label"]
    assert batch["image"].min() >= 0 and batch["image"].max() == 1
    gray = np.ptp(batch["image"], axis=-1).max(axis=(2, 3)) < 1e-6
    assert gray.mean(axis=0) == pytest.approx([0.2, 0.2], abs=0.06)
    assert gray.all(axis=1).mean() < 0.09


def test_dino_gives_global_and_local_views():
    batch = run(recipe("dino"), shapes(count=1))
    sizes = {"global_1": (1, 224, 224, 3), "global_2": (1, 224, 224, 3), "local": (1, 8, 96, 96, 3)}
    assert {key: value.shape for key, value in batch.items() if key != "label"} == sizes
    small = run(recipe("dino", "pipeline.size=28"), flat(200, 250))
    assert small["local"].shape == (200, 8, 12, 12, 3)
    dark = {key: (small[key][..., 0] * STD[0] + MEAN[0] < 0.5).mean() for key in sizes}
    assert dark == pytest.approx({"global_1": 0, "global_2": 0.2, "local": 0}, abs=0.07)


def test_dinov2_masks_one_of_the_two_global_views():
    batch = run(recipe("dinov2", "pipeline.size=28", "pipeline.steps.mask.patch_size=2"), flat(200))
    assert (batch["global_2"].shape, batch["local"].shape) == ((200, 28, 28, 3), (200, 8, 12, 12, 3))
    shares = np.array([batch[f"global_{n}_patch_mask"].mean(axis=(1, 2)) for n in (1, 2)])
    assert (shares.min(axis=0) == 0).all() and (shares[0] > 0).mean() == pytest.approx(0.5, abs=0.1)
    assert np.quantile(shares.max(axis=0), [0, 0.5, 1]) == pytest.approx([0.1, 0.3, 0.5], abs=0.03)


def test_mae_can_draw_its_mask():
    hidden = run(recipe("mae", "aug@pipeline.steps.mask=patch_mask"), flat(1))["image_patch_mask"]
    assert (hidden.shape, hidden.sum()) == ((1, 14, 14), 147)


@pytest.mark.parametrize("name", ["fixmatch", "fixmatch_shared"])
def test_fixmatch_keeps_a_mask_under_each_view(name):
    mask = np.random.default_rng(0).integers(2, size=(8, 8), dtype=np.uint8).repeat(4, 0).repeat(4, 1)
    samples = [{"image": np.dstack([mask * 160 + 20] * 3), "mask": mask}] * 300
    batch = run(recipe(name, "pipeline.steps.normalize=null"), samples)
    np.testing.assert_array_equal(batch["image"][..., 0] > 100, batch["mask"])
    assert (batch["strong"] == 127).all(axis=-1).sum(axis=(1, 2)).min() >= 64
    shared = (batch["strong_mask"] == batch["mask"]).all(axis=(1, 2)).mean()
    assert shared == 1 if name == "fixmatch_shared" else shared < 0.05
    for view, classes in zip(batch["strong"][..., 0], batch["strong_mask"], strict=True):
        clear = (view != 127) & (view != 0)
        assert max(len(np.unique(classes[clear & (view == level)])) for level in (20, 180)) <= 1
    # Each of two operations is skipped half the time, and few of the others change nothing.
    untouched = np.isin(batch["strong"], (20, 127, 180)).all(axis=(1, 2, 3)).mean()
    assert 0.25 < untouched < 0.6


def test_detr_varies_sizes_and_normalizes_boxes_to_their_own_image():
    assert composed("+pipeline=detr").pipeline.steps.crop.steps.whole.min_size == list(range(480, 801, 32))
    batch = run(recipe("detr", "pipeline.size=100"), shapes(count=24))
    assert set(batch["image_size"].min(axis=1)) <= set(range(60, 101, 4))
    assert len(set(batch["image_size"][:, 0])) > 5 and batch["image_size"].max() <= 167
    for boxes, masks, count, (height, width) in zip(
        *(batch[key] for key in ("boxes", "masks", "num_objects", "image_size")), strict=True
    ):
        for (x, y, across, down), mask in zip(
            boxes[:count] * [width, height, width, height], masks, strict=False
        ):
            rows, columns = np.nonzero(mask)
            assert (abs(columns + 0.5 - x) <= across / 2 + 1.5).all() and (
                abs(rows + 0.5 - y) <= down / 2 + 1.5
            ).all()


def test_ssd_zooms_out_on_its_fill_and_keeps_an_object():
    batch = run(recipe("ssd", "pipeline.size=32"), shapes(["boxes"], count=1, size=48) * 200)
    filled = (abs(batch["image"] * 255 - [123, 117, 104]) < 0.51).all(axis=-1).mean(axis=(1, 2)) > 0.05
    assert 0.3 < filled.mean() < 0.58
    assert batch["num_objects"].min() >= 1


def test_lsj_copy_paste_adds_objects_that_do_not_overlap():
    samples = shapes(["boxes", "masks"], count=16)
    with_pasting, without = (
        run(recipe("lsj_copy_paste", "pipeline.size=128", *drop), samples)
        for drop in ([], ["pipeline.steps.mix=null"])
    )
    assert with_pasting["num_objects"].sum() > without["num_objects"].sum()
    assert with_pasting["masks"].sum(axis=1).max() == 1
    assert (abs((without["image"][:, -1, -1] * STD + MEAN) * 255 - [123, 117, 104]) < 0.51).all(axis=1).any()


def test_yolo_closes_mosaic_for_the_last_ten_epochs():
    samples = [
        {**sample, "labels": np.full_like(sample["labels"], index)}
        for index, sample in enumerate(shapes(["boxes"], 8))
    ]
    pipeline = recipe("yolo", "pipeline.size=96", "pipeline.epochs=30")

    def has_others_objects(epoch):
        labels = run(pipeline, samples, epoch)["labels"]
        return ((labels != np.arange(8)[:, None]) & (labels != -1)).any()

    assert [has_others_objects(epoch) for epoch in (0, 19, 20, 29)] == [True, True, False, False]
    extras = recipe("yolo", "aug@pipeline.steps.extras=yolo_extras").steps["extras"].parameters["steps"]
    assert [step.parameters["p"] for step in extras.values()] == [0.01] * 4


def test_segmentation_pads_images_with_0_and_masks_with_255():
    samples = shapes(["mask"], count=16)
    batch = run(recipe("segmentation", "pipeline.size=64"), samples)
    padding = batch["mask"] == 255
    assert padding.any() and not padding[:, 0, 0].any()
    np.testing.assert_array_equal((batch["image"] == 0).all(axis=-1), padding)
    ade = run(
        recipe("segmentation_eval", "pipeline.size=120", "aug@pipeline.steps.labels=reduce_zero_label"),
        samples[:1],
    )
    np.testing.assert_array_equal(ade["mask"][0], samples[0]["mask"] - np.uint8(1))


def test_pose_keeps_one_person_with_left_and_right_in_place():
    sample = shapes(count=1)[0]
    batch = run(recipe("pose", "pipeline.size=[64,48]"), [sample] * 40)
    assert batch["keypoints"].shape == (40, 1, 17, 3)

    def handedness(points):
        left, right = points[..., 9, :2] - points[..., 0, :2], points[..., 10, :2] - points[..., 0, :2]
        return set(np.sign(left[..., 0] * right[..., 1] - left[..., 1] * right[..., 0]).ravel())

    assert handedness(batch["keypoints"]) == handedness(sample["keypoints"]) != {-1, 1}
    left, top, right, bottom = recipe("pose_eval")({key: sample[key] for key in ("image", "boxes")})["boxes"][
        0
    ]
    assert ((left + right) / 2, (top + bottom) / 2) == pytest.approx((96, 128), abs=0.01)
    assert max((right - left) / 192, (bottom - top) / 256) == pytest.approx(1 / 1.25, abs=0.001)
