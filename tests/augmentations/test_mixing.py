"""Mixed samples: every label and object must still describe the picture."""

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from tests.augmentations.markers import bounds

COUNT = 4
MIXERS = [A.mixup, A.cutmix, A.mixup_or_cutmix, A.mosaic, A.copy_paste]


def sample_of(label, *extra, size=(32, 48)):
    """The image is white in the label's channel. Its one object is marked in the last channel but one."""
    image = np.zeros((*size, COUNT + 1), np.float32)
    image[..., label] = 1
    left, top = 4 + 6 * label, 3 + 3 * label
    mask = np.zeros(size, np.uint8)
    mask[top : top + 12, left : left + 14] = 1
    image[..., COUNT] = mask
    annotations = {
        "boxes": np.array([[left, top, left + 14, top + 12]], np.float32),
        "masks": mask[None],
        "keypoints": np.array([[[left + 2.5, top + 2.5, 2], [left + 11.5, top + 9.5, 2]]], np.float32),
        "labels": np.array([label], np.int32),
        "num_objects": 1,
        "mask": np.full(size, label + 1, np.uint8),
        "depth": np.full(size, label + 1, np.float32),
        "polygons": [[np.array([[1, 1], [9, 1], [9, 9]], np.float32)]],
    }
    return {"image": image, "label": label, "name": f"n{label}"} | {key: annotations[key] for key in extra}


def batch_of(step, *extra, mode="graph", seed=0, sizes=((32, 48),) * COUNT):
    samples = [sample_of(label, *extra, size=size) for label, size in enumerate(sizes)]
    pipeline = ak.Pipeline([step], seed=seed, size=(32, 48), mode=mode)
    return pipeline.batch(samples, indices=range(COUNT))


@pytest.mark.parametrize("p", [0, 0.5, 1])
@pytest.mark.parametrize("mixer", MIXERS, ids=lambda mixer: mixer.name)
def test_weights_are_the_shares_of_the_picture(mixer, p):
    step = mixer(num_classes=COUNT, p=p, **({"fill": 0} if mixer is A.mosaic else {}))
    objects = ("masks", "labels") if mixer is A.copy_paste else ()
    batches = [batch_of(step, *objects, seed=seed) for seed in range(3)]
    for batch in batches:
        shown = batch["image"][..., :COUNT].sum(axis=(1, 2))
        assert batch["label"].dtype == np.float32
        np.testing.assert_allclose(batch["label"], shown / shown.sum(axis=1, keepdims=True), atol=1e-4)
        assert batch["name"].tolist() == ["n0", "n1", "n2", "n3"]
    if p != 0.5:
        assert any((batch["label"].max(axis=1) < 0.999).any() for batch in batches) == bool(p)
    eager = batch_of(step, *objects, mode="eager")
    for name in ("image", "label"):
        np.testing.assert_allclose(eager[name], batches[0][name], atol=1e-5)


@pytest.mark.parametrize("mixer", MIXERS, ids=lambda mixer: mixer.name)
def test_partners_come_as_earlier_steps_left_them(mixer):
    steps = [A.random_resized_crop(), A.horizontal_flip(), mixer(num_classes=COUNT)]
    samples = [sample_of(label, "masks") for label in range(COUNT)]
    graph, eager = (
        ak.Pipeline(steps, size=24, seed=1, mode=mode).batch(samples, indices=range(COUNT))
        for mode in ("graph", "eager")
    )
    for name in ("image", "label", "masks"):
        np.testing.assert_allclose(graph[name], eager[name], atol=1e-5)


def test_draws_are_per_batch_unless_asked():
    def own_shares(**options):
        return np.diag(batch_of(A.mixup(num_classes=COUNT, **options))["label"])

    assert np.ptp(own_shares()) == 0
    assert len(set(own_shares(per="sample"))) == COUNT


def test_a_batch_is_all_mixup_or_all_cutmix():
    pipeline = ak.Pipeline([A.mixup_or_cutmix(num_classes=COUNT)], seed=0)
    samples, kinds = [sample_of(label) for label in range(COUNT)], set()
    for epoch in range(12):
        images = pipeline.batch(samples, indices=range(COUNT), epoch=epoch)["image"]
        kinds.add(tuple((images % 1 != 0).any(axis=(1, 2, 3))))
    assert kinds == {(True,) * COUNT, (False,) * COUNT}


@pytest.mark.parametrize("mode", ["graph", "eager"])
@pytest.mark.parametrize("mixer", [A.cutmix, A.mosaic, A.copy_paste], ids=lambda mixer: mixer.name)
@pytest.mark.parametrize("outlines", [("boxes", "masks"), ("masks",), ("boxes",)], ids="+".join)
def test_objects_are_exactly_those_that_show(mixer, outlines, mode):
    if mixer is A.copy_paste and "masks" not in outlines:
        with pytest.raises(ak.ConfigError, match="Masks"):
            batch_of(mixer(), *outlines, mode=mode)
        return
    options = {A.mosaic: {"fill": 0}, A.copy_paste: {"min_mask_area": 0}, A.cutmix: {"per": "sample"}}[mixer]
    extra = (*outlines, "keypoints", "labels", "num_objects", "mask", "depth")
    for seed in range(3 if mode == "graph" else 1):
        batch = batch_of(mixer(**options), *extra, seed=seed, mode=mode)
        for row, image in enumerate(batch["image"]):
            owners = (image[..., :COUNT] * np.arange(1, COUNT + 1)).sum(axis=2)
            np.testing.assert_array_equal(batch["mask"][row], owners)
            np.testing.assert_array_equal(batch["depth"][row], owners)
            labels = batch["labels"][row, : batch["num_objects"][row]]
            showing = {label: (owners == label + 1) & (image[..., COUNT] == 1) for label in labels}
            if "boxes" in outlines or mixer is not A.mosaic:
                assert sorted(labels + 1) == np.unique(owners[image[..., COUNT] == 1]).tolist()
            for index, label in enumerate(labels):
                if "masks" in outlines:
                    np.testing.assert_array_equal(batch["masks"][row, index], showing[label])
                if "boxes" in outlines:
                    np.testing.assert_array_equal(batch["boxes"][row, index], bounds(showing[label]))
                for x, y, visibility in batch["keypoints"][row, index]:
                    in_frame = 0 <= y < image.shape[0] and 0 <= x < image.shape[1]
                    assert bool(visibility) == (in_frame and showing[label][int(y), int(x)])


def test_mixup_keeps_the_objects_of_both_at_its_own_size():
    sizes = ((32, 48), (64, 48), (32, 96), (32, 48))
    batch = batch_of(A.mixup(num_classes=COUNT), "boxes", "labels", "polygons", sizes=sizes)
    for row, (own, other) in enumerate(batch["labels"]):
        assert own == row
        assert np.flatnonzero(batch["label"][row]).tolist() == sorted([own, other])
        scale = np.tile(np.divide(sizes[own], sizes[other])[::-1], 2)
        np.testing.assert_allclose(batch["boxes"][row, 1], sample_of(other, "boxes")["boxes"][0] * scale)


@pytest.mark.parametrize("mixer", MIXERS, ids=lambda mixer: mixer.name)
def test_tuples_with_two_images_normalized_boxes_and_no_objects(mixer):
    def as_tuple(label):
        sample = sample_of(label, "boxes", "masks")
        rows = slice(label % 2)
        boxes = sample["boxes"][rows] / np.float32([48, 32, 48, 32])
        return label, boxes, sample["image"], sample["masks"][rows], sample["image"], len(boxes)

    fields = [ak.Label(), ak.Boxes(normalized=True), ak.Image(), ak.Masks(), ak.Image(), ak.Count()]
    pipeline = ak.Pipeline([mixer(num_classes=COUNT)], fields=fields, size=(32, 48), seed=1)
    weights, boxes, first, masks, second, counts = pipeline.batch([as_tuple(n) for n in range(COUNT)])
    np.testing.assert_allclose(weights.sum(axis=1), 1, atol=1e-6)
    np.testing.assert_array_equal(first, second)
    assert counts.tolist() == masks.any(axis=(2, 3)).sum(axis=1).tolist()
    pixels = boxes * np.tile(first.shape[2:0:-1], 2)
    for box, mask in zip(pixels[masks.any(axis=(2, 3))], masks[masks.any(axis=(2, 3))], strict=True):
        np.testing.assert_allclose(box, bounds(mask), atol=1e-4)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float32"])
def test_copy_paste_adds_no_object_without_pixels(dtype):
    samples = [sample_of(label, "boxes", "masks", "labels") for label in range(2)]
    samples = [sample | {"masks": (sample["masks"] * sample["label"]).astype(dtype)} for sample in samples]
    pipeline = ak.Pipeline([A.copy_paste()], seed=0)
    for epoch in range(6):
        batch = pipeline.batch(samples, indices=[0, 1], epoch=epoch)
        assert (batch["num_objects"][1], batch["labels"][1, 0], batch["masks"].dtype) == (1, 1, dtype)


def test_copy_paste_drops_what_it_mostly_covers():
    def sample(width):
        masks = np.zeros((1, 10, 40), np.uint8)
        masks[..., :width] = 1
        return {"image": np.zeros((10, 40, 3), np.uint8), "masks": masks, "labels": [width]}

    def outcomes(**options):
        pipeline = ak.Pipeline([A.copy_paste(**options)], seed=0)
        batches = (
            pipeline.batch([sample(30), sample(20)], indices=[0, 1], epoch=epoch) for epoch in range(8)
        )
        return {tuple(batch["labels"][0, : batch["num_objects"][0]]) for batch in batches}

    assert outcomes() == {(30,), (20,)}
    assert outcomes(min_mask_area=99) == outcomes(box_tolerance=20) == {(30,), (30, 20)}


@pytest.mark.parametrize(
    ("mixer", "field"),
    [(A.mixup, "mask"), (A.mixup, "depth"), (A.cutmix, "polygons"), (A.copy_paste, "polygons")],
)
def test_what_cannot_be_merged_is_refused(mixer, field):
    with pytest.raises(ak.ConfigError, match=f"cannot merge .*'{field}'"):
        batch_of(mixer(), "masks", field)


def test_a_label_beyond_num_classes_is_an_error():
    with pytest.raises(ak.DataError, match="num_classes"):
        batch_of(A.mixup(num_classes=3))


@pytest.mark.parametrize("mixer", [A.mixup, A.cutmix], ids=lambda mixer: mixer.name)
def test_partners_that_missed_a_nested_normalize_are_refused(mixer):
    with pytest.raises(ak.TraceError, match="normalized"):
        batch_of(A.sequence(steps=[A.normalize(mean=0.5, std=0.5), mixer()]))


def test_mixing_needs_a_batch():
    with pytest.raises(ak.ConfigError, match="batch"):
        ak.Pipeline([A.mixup()])(sample_of(0))


@pytest.mark.parametrize("mode", ["graph", "eager"])
def test_a_class_is_never_left_unmixed(mode):
    pipeline = ak.Pipeline([A.mixup(num_classes=COUNT)], seed=0, mode=mode)
    images = [sample_of(label)["image"] for label in range(2)]
    _, labels = pipeline.batch([(image, np.array(label)) for label, image in enumerate(images)])
    assert labels.shape == (2, COUNT)
    with pytest.raises(ak.ConfigError, match=r"'target'.*ak.Label"):
        pipeline.batch([{"image": image, "target": label} for label, image in enumerate(images)])


@pytest.mark.parametrize("mode", ["graph", "eager"])
@pytest.mark.parametrize("mixer", [A.mixup, A.cutmix])
def test_a_sample_alone_in_its_batch_keeps_its_objects_once(mixer, mode):
    sample = sample_of(1, "boxes", "masks", "labels")
    pipeline = ak.Pipeline([mixer(num_classes=COUNT)], seed=0, mode=mode)
    for index in range(8):
        batch = pipeline.batch([sample], indices=[index])
        for key in ("boxes", "masks", "labels"):
            np.testing.assert_array_equal(batch[key][0], sample[key])


def test_samples_that_share_an_index_are_not_alone():
    samples = [sample_of(label, "boxes", "labels") for label in range(2)]
    batch = ak.Pipeline([A.mixup(num_classes=COUNT)], seed=0).batch(samples, indices=[7, 7])
    assert batch["labels"].tolist() == [[0, 1], [1, 0]]


@pytest.mark.parametrize(("clips", "objects"), [(1, 1), (2, 2)])
def test_a_clips_frames_are_not_its_partners(clips, objects):
    sample = {"video": np.zeros((3, 8, 8, 3), np.uint8), "boxes": np.float32([[[1, 1, 5, 5]]] * 3)}
    batch = ak.Pipeline([A.mixup()], fields={"boxes": ak.Frames(ak.Boxes())}).batch([sample] * clips)
    assert batch["boxes"].shape == (clips, 3, objects, 4)
