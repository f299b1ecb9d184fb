"""Values that steps rename, derive or reorder must still be moved as what they are."""

import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from augkit import ops

IMAGE = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
MODES = pytest.mark.parametrize("mode", ["graph", "eager"])
MIRROR = A.horizontal_flip(p=1)


@MODES
@pytest.mark.parametrize(
    ("field", "boxes_of"), [(ak.Value(), lambda raw: raw), (ak.PerObject(), lambda raw: raw[:, :4])]
)
def test_numbers_put_under_the_name_boxes_are_boxes(field, boxes_of, mode):
    steps = [lambda s: {"image": s["image"], "boxes": boxes_of(s["raw"])}, MIRROR]
    result = ak.Pipeline(steps, fields={"raw": field}, mode=mode)({"image": IMAGE, "raw": [[1, 1, 4, 4]]})
    assert result["boxes"].tolist() == [[12, 1, 15, 4]]


@MODES
def test_a_declaration_wins_over_the_name(mode):
    steps = [lambda s: {**s, "boxes": ops.declare(s["boxes"], ak.Value())}, MIRROR]
    assert ak.Pipeline(steps, mode=mode)({"image": IMAGE, "boxes": [[1, 1, 4, 4]]})["boxes"].tolist() == [
        [1, 1, 4, 4]
    ]


@MODES
def test_a_channel_put_under_the_name_mask_is_a_mask(mode):
    steps = [lambda x: {"mask": x[..., 2], "image": x}, A.invert(), A.resize(size=(4, 16))]
    assert np.array_equal(ak.Pipeline(steps, mode=mode)(IMAGE)["mask"], IMAGE[1::3, :, 2])


def test_a_map_that_a_step_derives_from_the_image_needs_a_field():
    steps = [lambda x: {"image": x, "edges": x.max(-1)}, MIRROR]
    with pytest.raises(ak.TraceError, match=r"'edges'.*ak.Mask"):
        ak.Pipeline(steps)(IMAGE)
    result = ak.Pipeline(steps, fields={"edges": ak.Mask()})(IMAGE)
    assert np.array_equal(result["edges"], IMAGE.max(-1)[:, ::-1])
