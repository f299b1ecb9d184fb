"""torchvision's own values and transforms, given to augkit."""

import numpy as np
import pytest
from torchvision import tv_tensors
from torchvision.transforms import v2

import augkit as ak
from augkit import augmentations as A

IMAGE = np.zeros((100, 160, 3), np.uint8)
FLIP = [A.horizontal_flip(p=1)]


def boxes(format):
    return tv_tensors.BoundingBoxes([[30.0, 30, 50, 40]], format=format, canvas_size=IMAGE.shape[:2])


@pytest.mark.parametrize("format", ["XYXY", "XYWH", "CXCYWH"])
def test_boxes_are_read_in_their_own_format(format):
    expected, pipeline = v2.functional.horizontal_flip(boxes(format)).tolist(), ak.Pipeline(FLIP)
    sample = {"image": IMAGE, "bboxes": boxes(format)}
    assert pipeline(sample)["bboxes"].tolist() == pipeline((IMAGE, boxes(format)))[1].tolist() == expected
    for source in ([sample], lambda: iter([sample])):
        assert next(iter(ak.Loader(source, pipeline, batch_size=1)))["bboxes"].tolist() == [expected]


def test_plain_boxes_after_them_are_in_the_default_format():
    pipeline = ak.Pipeline(FLIP)
    pipeline({"image": IMAGE, "boxes": boxes("XYWH")})
    assert pipeline({"image": IMAGE, "boxes": boxes("XYWH").numpy()})["boxes"].tolist() == [
        [110, 30, 130, 40]
    ]


def test_boxes_that_contradict_their_field_or_their_batch_are_refused():
    samples = [{"image": IMAGE, "boxes": boxes(format)} for format in ("XYXY", "XYWH")]
    with pytest.raises(ak.DataError, match=r"sample 1.*say that they are xywh"):
        ak.Pipeline(FLIP).batch(samples)
    with pytest.raises(ak.DataError, match=r"Declare ak.Boxes\('xywh'\)"):
        ak.Pipeline(FLIP, fields={"boxes": ak.Boxes()})(samples[1])
