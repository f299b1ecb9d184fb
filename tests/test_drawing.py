import io

import numpy as np
import pytest
from PIL import Image, ImageFont

from augkit import drawing
from augkit import fields as F
from augkit.drawing import contact_sheet, draw
from augkit.errors import ConfigError, DataError

PHOTO = np.random.default_rng(0).integers(0, 256, (130, 160, 3), np.uint8)
BLACK = np.zeros((130, 160, 3), np.uint8)
STANDARDIZED = ((PHOTO / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).astype(np.float32)


def marked(annotations, fields=None):
    """The box around everything that is drawn on a black image."""
    return draw({"image": BLACK, **annotations}, fields).getbbox()


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "png")
    return file.getvalue()


@pytest.mark.parametrize(
    "image",
    [
        PHOTO,
        PHOTO.astype(np.uint16) * 257,
        PHOTO / 255,
        PHOTO.astype(np.float16),
        STANDARDIZED,
        STANDARDIZED.transpose(2, 0, 1),
        np.dstack([PHOTO, PHOTO[..., :1]]),
        np.dstack([PHOTO] * 4).transpose(2, 0, 1),
        pytest.param(png(PHOTO), id="png"),
        Image.fromarray(PHOTO),
    ],
)
def test_every_form_of_an_image_looks_the_same(image):
    assert np.array_equal(draw(image), PHOTO)


def test_gray_bgr_and_small_images():
    assert np.array_equal(draw(PHOTO[..., 0]), PHOTO[..., [0, 0, 0]])
    assert np.array_equal(draw((PHOTO[..., ::-1],), [F.Image("bgr")]), PHOTO)
    assert np.array_equal(draw(PHOTO[:32, :32]), PHOTO[:32, :32].repeat(4, 0).repeat(4, 1))


@pytest.mark.parametrize(
    ("box", "field"),
    [
        ([40, 26, 120, 65], F.Boxes()),
        ([26, 40, 65, 120], F.Boxes("yxyx")),
        ([40, 26, 80, 39], F.Boxes("xywh")),
        ([0.5, 0.35, 0.5, 0.3], F.Boxes("cxcywh", normalized=True)),
    ],
)
def test_boxes_in_any_format(box, field):
    assert marked({"found": [box]}, {"found": field}) == (40, 26, 120, 65)


def test_each_annotation_is_drawn_where_it_is():
    mask = np.zeros((130, 160), np.uint8)
    mask[20:50, 30:90] = 1
    ring = np.array([(30, 20), (89, 20), (60, 49)], np.float32)
    for annotations in ({"mask": mask * 7}, {"masks": mask[None]}, {"polygons": [[ring]]}):
        assert marked(annotations) == (30, 20, 90, 50)
    assert marked({"keypoints": [[(60.5, 40.5, 2), (10, 10, 0)]]}) == (58, 38, 63, 43)
    assert marked({"mask": mask * 255}, {"mask": F.Mask(fill=255)}) is None


def test_a_rotated_box_turns_counter_clockwise():
    picture = np.array(draw({"image": BLACK, "rotated_boxes": [[80, 65, 100, 4, 45]]}))
    assert picture[:50, 95:].any() and not picture[80:, 95:].any()


def test_padding_and_no_objects_draw_nothing():
    box = [[10, 10, 50, 50]]
    assert marked({"boxes": box, "labels": [-1], "keypoints": [[(5, 5)]]}) is None
    assert marked({"boxes": box, "num_objects": 0}) is None
    assert marked({"boxes": [], "labels": [], "masks": [], "keypoints": [], "polygons": []}) is None


@pytest.mark.parametrize("system_fonts", [True, False])
@pytest.mark.parametrize("annotations", [{"label": 0}, {"label": [0.6, 0.4]}, {"labels": [0]}])
def test_names_keep_their_accents(annotations, system_fonts, monkeypatch):
    if not system_fonts:
        monkeypatch.setattr(drawing, "font_of_size", lambda size: ImageFont.load_default_imagefont())
    sample = {"image": BLACK, "boxes": [[10, 40, 150, 90]], **annotations}
    names = ["cafe", "café", "cafè", "Łódź"]
    assert len({draw(sample, None, [name, "other"]).tobytes() for name in names}) == len(names)


def test_views_stand_side_by_side():
    picture = np.array(draw({"views": np.stack([PHOTO, 255 - PHOTO])}, {"views": F.Image()}))
    assert np.array_equal(picture[:, :160], PHOTO) and np.array_equal(picture[:, -160:], 255 - PHOTO)


def test_a_contact_sheet_holds_each_picture_in_order():
    sheet = np.array(
        contact_sheet([Image.new("RGB", (10 + n, 20), (200, n, 0)) for n in range(5)], columns=3)
    )
    places = [np.argwhere((sheet == (200, n, 0)).all(axis=2)) for n in range(5)]
    assert [len(place) for place in places] == [20 * (10 + n) for n in range(5)]
    assert [tuple(place[0]) for place in places] == sorted(tuple(place[0]) for place in places)
    assert len({place[0, 0] for place in places}) == 2


def test_nothing_to_draw():
    with pytest.raises(DataError, match="no image"):
        draw({"boxes": []})
    with pytest.raises(ConfigError, match="needs pictures"):
        contact_sheet([], 3)
