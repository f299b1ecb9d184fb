"""What users may hand in, and what they are told when it cannot be right."""

import numpy as np
import PIL.Image
import pytest

import augkit as ak
from augkit import augmentations as A
from augkit import ops

IMAGE = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
BOX = np.array([[2, 3, 10, 12]], np.float32)
MODES = pytest.mark.parametrize("mode", ["graph", "eager"])


def mirror(**arguments):
    return ak.Pipeline([A.horizontal_flip(p=1)], **arguments)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "awkward",
    [
        np.asfortranarray(IMAGE),
        IMAGE[::-1, ::-1].copy()[::-1, ::-1],
        np.repeat(IMAGE, 2, 1)[:, ::2],
        read_only(IMAGE),
        IMAGE.astype(">u2"),
        np.frombuffer(b"\0" + IMAGE.astype(np.float32).tobytes(), np.float32, offset=1).reshape(IMAGE.shape),
        np.ma.asarray(IMAGE),
    ],
)
def test_memory_layout_does_not_matter(awkward):
    pipeline = mirror()
    pipeline(np.array(awkward, awkward.dtype.name, order="C"))  # so that the quick check meets it first
    assert np.array_equal(pipeline(awkward), IMAGE[:, ::-1])


@MODES
def test_samples_come_back_in_their_form(mode):
    fields = [ak.Image(), ak.Boxes(), None]
    for form in (list, tuple):
        result = mirror(fields=fields, mode=mode)(form([IMAGE, BOX, "name"]))
        assert type(result) is form
        assert result[1].tolist() == [[20, 3, 28, 12]] and result[2] == "name"
    assert mirror(mode=mode)((IMAGE, 7))[1] == 7
    assert mirror(mode=mode)({"id": 2**63 - 1, "note": None}) == {"id": 2**63 - 1, "note": None}


@MODES
def test_outputs_share_nothing_with_inputs_or_later_calls(mode):
    sample = {"image": IMAGE, "boxes": BOX, "labels": np.array([4]), "extra": np.arange(3)}
    pipeline = ak.Pipeline([], fields={"extra": ak.Value()}, mode=mode)
    first = pipeline(sample)
    pipeline({**sample, "image": 255 - IMAGE})
    assert not any(np.shares_memory(first[key], sample[key]) for key in sample)
    assert all(np.array_equal(first[key], sample[key]) for key in sample)


def test_one_pipeline_serves_samples_of_different_kinds():
    pipeline = mirror()
    for image in (IMAGE, IMAGE[..., 0], IMAGE.astype(np.uint16), IMAGE[..., :2], IMAGE):
        result = pipeline({"image": image})["image"]
        assert result.dtype == image.dtype and np.array_equal(result, image[:, ::-1])


@MODES
@pytest.mark.parametrize("nothing", [[], np.zeros(0), np.zeros((0, 4))])
def test_no_objects(nothing, mode):
    empty = {"image": IMAGE, "boxes": nothing, "labels": [], "masks": []}
    full = {"image": IMAGE, "boxes": BOX, "labels": np.array([4], np.int32), "masks": IMAGE[None, ..., 0]}
    pipeline = ak.Pipeline([A.resize(size=(8, 9)), A.rotate()], seed=0, mode=mode)
    alone = pipeline(empty)
    assert [alone[key].shape for key in ("boxes", "labels", "masks")] == [(0, 4), (0,), (0, 8, 9)]
    batch = pipeline.batch([empty, full])
    assert batch["labels"].tolist() == [[-1], [4]] and batch["labels"].dtype == np.int32
    assert batch["num_objects"].tolist() == [0, 1] and not batch["masks"][0].any()


@MODES
@pytest.mark.parametrize(
    ("changes", "fields", "message"),
    [
        ({"bboxes": BOX}, {}, r"field 'bboxes'.*ak.Boxes\(\).*ak.Value"),
        ({"target": {"bbox": BOX}}, {}, "field 'target/bbox'.*no declaration"),
        ({"image": IMAGE.transpose(2, 0, 1)}, {}, "channels first"),
        ({"image": IMAGE.astype(np.int64)}, {}, "int64.*uint8"),
        ({"image": IMAGE[:0]}, {}, "no pixels"),
        ({"image": "photo.jpg"}, {}, "pathlib.Path"),
        ({"image": b"not an image"}, {}, "field 'image'"),
        ({}, {"image": ak.Image(shape=(8, 8, 3))}, "declared as"),
        ({"boxes": [[0, 0, np.nan, 4]]}, {}, "field 'boxes'.*not finite"),
        ({"boxes": [[9, 9, 4, 4]]}, {}, "ends before it starts"),
        ({"boxes": [[1, 2, 3, 4, 0]]}, {}, "N×4"),
        ({"boxes": BOX}, {"boxes": ak.Boxes(normalized=True)}, "in pixels"),
        ({"boxes": BOX / 30}, {}, "looks normalized"),
        ({"boxes": BOX, "labels": [1, 2]}, {}, "'labels' has 2 rows.*'boxes' has 1"),
        ({"boxes": BOX, "num_objects": 3}, {}, "'num_objects' is 3"),
        ({"mask": np.zeros((5, 5), np.uint8)}, {}, "field 'mask'.*5×5.*20×30"),
        ({"masks": np.zeros((1, 5, 5), np.uint8)}, {}, "field 'masks'.*5×5.*20×30"),
        ({"keypoints": [[1, 2, 1]]}, {"keypoints": ak.Keypoints([(0, 1)])}, "flip_pairs"),
        ({"polygons": [[1, 2, 3]]}, {}, "M×2"),
    ],
)
def test_bad_samples(changes, fields, message, mode):
    with pytest.raises(ak.DataError, match=f"sample 5.*{message}"):
        mirror(fields=fields, mode=mode)({"image": IMAGE, **changes}, index=5)


def test_the_bad_sample_of_a_batch_is_named(tmp_path):
    (path := tmp_path / "cut.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    good = {"image": IMAGE, "label": 1}
    for bad, message in [
        ({"image": IMAGE[..., 0], "label": 1}, "earlier samples"),
        ({"image": IMAGE}, "same fields"),
        ({"image": path, "label": 1}, "cut.png"),
    ]:
        with pytest.raises(ak.DataError, match=f"sample 12.*{message}"):
            mirror().batch([good, good, bad], indices=[10, 11, 12])


@MODES
@pytest.mark.parametrize(
    "step",
    [
        lambda s: {**s, "image": ops.flip(s["image"], horizontal=True)},
        lambda s: {**s, "image": ops.resize(s["image"], size=(9, 9))},
        lambda s: {**s, "image": s["image"][:, ::-1]},
        lambda s: {**s, "boxes": ops.flip(s["boxes"], vertical=True)},
    ],
)
def test_an_annotation_left_behind_is_an_error(step, mode):
    with pytest.raises(ak.TraceError, match=r"'boxes'.*'image'"):
        ak.Pipeline([step], mode=mode)({"image": IMAGE, "boxes": BOX})


@MODES
def test_values_may_move_one_by_one_in_any_order(mode):
    def step(s):
        image = ops.resize(ops.flip(s["image"], horizontal=True), size=(40, 30))
        return {"image": image, "boxes": ops.flip(ops.resize(s["boxes"], size=(40, 30)), horizontal=True)}

    assert ak.Pipeline([step], mode=mode)({"image": IMAGE, "boxes": BOX})["boxes"].tolist() == [
        [20, 6, 28, 24]
    ]


@MODES
def test_images_of_two_sizes_are_fine_until_they_move_together(mode):
    def copy(s):
        return {**s, "small": ops.resize(s["image"], size=(4, 4))}

    assert ak.Pipeline([copy], mode=mode)({"image": IMAGE, "boxes": BOX})["small"].shape == (4, 4, 3)
    with pytest.raises(ak.TraceError, match=r"'small'.*'image'"):
        ak.Pipeline([copy, A.resize(size=(8, 8))], mode=mode)({"image": IMAGE})


@MODES
@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda x: ops.resize(x, size=(10**6, 10**6)), "past the limit"),
        (lambda x: ops.pad(x, left=10**9), "past the limit"),
        (lambda x: ops.resize(x, size=(x.shape[0] - 20, 4)), "size"),
        (lambda x: ops.crop(x, top=15, left=0, size=8), "does not lie in the frame.*pad_if_needed"),
        (lambda x: ops.pad(x, left=-1), "negative"),
        (lambda x: ops.warp(x, matrix=[[1, 2, 0], [2, 4, 0]]), "invertible"),
        (lambda x: ops.warp(x, matrix=[[1, 0, float("nan")], [0, 1, 0]]), "finite"),
        (lambda x: ops.warp(x, matrix=[[1, 0, 0], [0, 1, 0], [-0.1, 0, 1]]), "horizon"),
        (lambda x: ops.displace(x, offsets=np.full((2, 2, 2), np.nan)), "finite"),
        (lambda x: ops.blend(x, ops.pad(x, top=1), weight=0.5), "one size"),
        (lambda x: ops.paste(x, x, mask=np.ones((2, 2), bool)), "one size"),
    ],
)
def test_impossible_geometry_never_reaches_a_kernel(step, message, mode):
    with pytest.raises(ak.AugkitError, match=message):
        ak.Pipeline([step], mode=mode)(IMAGE)


@MODES
@pytest.mark.parametrize("steps", [[], [A.invert()]])
def test_a_mask_of_the_wrong_size_is_blamed_on_the_sample(steps, mode):
    with pytest.raises(ak.DataError) as caught:
        ak.Pipeline(steps, mode=mode)({"image": IMAGE, "mask": IMAGE[:4, :5, 0]}, index=3)
    assert str(caught.value) == (
        "sample 3, field 'mask': it is 4×5, but field 'image' is 20×30. "
        "What moves together must have one size."
    )


@MODES
@pytest.mark.parametrize("key", ["masks", "polygons"])
def test_an_object_whose_shape_is_turned_out_of_the_frame_leaves(key, mode):
    masks = np.zeros((2, 20, 30), np.uint8)
    masks[0, :2, :2] = 1
    shapes = {"masks": masks, "polygons": [[[[0, 0], [2, 0], [2, 2]]], []]}[key]
    sample = {"image": IMAGE, "boxes": [[0, 0, 14, 12]] * 2, "labels": [7, 8], key: shapes}
    steps = [lambda s: ops.warp(s, matrix=[[0.7, 0.7, -9], [-0.7, 0.7, 6]]), A.horizontal_flip(p=1)]
    assert ak.Pipeline(steps, mode=mode)(sample)["labels"].tolist() == [8]  # it never had a shape


@MODES
def test_numbers_come_back_as_they_were(mode):
    sample = {"label": 3, "weight": 0.5, "hard": True, "hash": 2**63 + 1, "huge": 2**70, "id": np.int64(4)}
    pipeline = ak.Pipeline([], mode=mode)
    for result in (pipeline(sample), pipeline(sample)):
        assert result == sample and list(map(type, result.values())) == list(map(type, sample.values()))


@MODES
def test_large_ids_in_a_batch_are_not_rounded(mode):
    pipeline, ids = ak.Pipeline([], mode=mode), [3, 2**63 + 1]
    assert pipeline.batch([{"id": number} for number in ids])["id"].tolist() == ids
    with pytest.raises(ak.DataError, match=r"sample 2.*negative"):
        pipeline.batch([{"id": number} for number in [*ids, -1]])


def test_numbers_among_strings_stay_numbers():
    assert ak.Pipeline([], fields={"meta": ak.Value()})({"meta": ["a", 1]})["meta"].tolist() == ["a", 1]


@MODES
def test_masks_of_no_objects_need_no_image(mode):
    assert mirror(mode=mode)({"masks": np.zeros((0, 5, 6), bool)})["masks"].shape == (0, 5, 6)
    assert mirror(mode=mode)({"masks": [], "mask": IMAGE[..., 0]})["masks"].shape == (0, 20, 30)


def test_a_dtype_too_wide_to_fill_is_refused():
    if np.dtype(np.longdouble).itemsize > 8:
        with pytest.raises(ak.DataError, match="not supported"):
            mirror()({"mask": np.ones((2, 2), np.longdouble)})


@MODES
def test_slices_line_up_by_the_pixels_that_they_take(mode):
    def sliced(shift):
        def step(s):
            top = ak.random.integers(1, 5)
            return {"image": s["image"][top : top + 4, :99], "mask": s["mask"][top + shift : top + shift + 4]}

        return ak.Pipeline([step], mode=mode)({"image": IMAGE, "mask": IMAGE[..., 0]})

    result = sliced(0)
    assert np.array_equal(result["image"][..., 0], result["mask"])
    with pytest.raises(ak.TraceError, match=r"'mask'.*'image'"):
        sliced(1)


@MODES
def test_channels_that_are_picked_stay_colours(mode):
    two = ak.Pipeline([lambda x: x[..., :2], A.invert()], mode=mode)(IMAGE)
    assert np.array_equal(two, 255 - IMAGE[..., :2])
    steps = [A.channels_first(), lambda x: x[::-1], A.horizontal_flip(p=1)]
    assert np.array_equal(ak.Pipeline(steps, mode=mode)(IMAGE), IMAGE[:, ::-1, ::-1].transpose(2, 0, 1))


def test_an_array_that_a_step_adds_beside_objects_needs_a_field():
    steps = [lambda s: {**s, "width": s["boxes"][:, 2] - s["boxes"][:, 0]}, A.center_crop(size=4)]
    sample = {"image": IMAGE, "boxes": [[0, 0, 2, 2], [10, 5, 20, 15]]}
    with pytest.raises(ak.TraceError, match=r"'width'.*PerObject"):
        ak.Pipeline(steps)(sample)
    assert ak.Pipeline(steps, fields={"width": ak.PerObject()})(sample)["width"].tolist() == [10]


@MODES
def test_a_list_of_images_becomes_a_stack(mode):
    result = ak.Pipeline([lambda x: {"views": [x, 255 - x]}, A.horizontal_flip(p=1)], mode=mode)(IMAGE)
    assert np.array_equal(result["views"], np.stack([IMAGE, 255 - IMAGE])[:, :, ::-1])


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        ({"image": IMAGE, "bboxes": BOX}, "'bboxes' has no field"),
        ((IMAGE, BOX), "has no field"),
        (PIL.Image.fromarray(IMAGE), "NumPy arrays"),
        ({"image": b"\xff\xd8"}, "NumPy arrays"),
    ],
)
def test_outside_a_pipeline_nothing_silently_stays_put(sample, message):
    with pytest.raises(ak.TraceError, match=message):
        ops.flip(sample, horizontal=True)


class Untransferable:
    def __array__(self, dtype=None, copy=None):
        raise RuntimeError("detach it first")


@pytest.mark.parametrize(
    ("image", "message"), [({"bytes": b""}, "it is a dict"), (Untransferable(), "detach")]
)
def test_an_image_that_is_no_array(image, message):
    with pytest.raises(ak.DataError, match=f"'image'.*{message}"):
        mirror()({"image": image})


@pytest.mark.parametrize(("tags", "padded"), [([2**60 + 1], 0), (["cat"], "")])
def test_an_empty_list_takes_the_dtype_of_its_batch(tags, padded):
    batch = ak.Pipeline([], fields={"tags": ak.Value()}).batch([{"tags": []}, {"tags": tags}])
    assert batch["tags"].tolist() == [[padded], tags]
