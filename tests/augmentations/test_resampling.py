"""Moved pixels against Pillow, OpenCV and NumPy, on real photos."""

import cv2
import numpy as np
import pytest
from PIL import Image

import augkit as ak
from augkit import augmentations as A

PILLOW = {
    "bilinear": Image.BILINEAR,
    "bicubic": Image.BICUBIC,
    "lanczos": Image.LANCZOS,
}
OPENCV_BORDERS = {
    "edge": cv2.BORDER_REPLICATE,
    "reflect": cv2.BORDER_REFLECT_101,
    "symmetric": cv2.BORDER_REFLECT,
    "wrap": cv2.BORDER_WRAP,
}


@pytest.fixture
def photos(data):
    paths = sorted((data / "coco" / "val2017").glob("*.jpg"))[:3]
    return [np.asarray(Image.open(path).convert("RGB")) for path in paths]


def run(steps, image, mode="graph"):
    return ak.Pipeline(steps, seed=0, mode=mode)(image, index=0)


def difference(ours, theirs):
    assert ours.shape == np.shape(theirs)
    return abs(ours.astype(np.float32) - np.asarray(theirs, np.float32))


def float_resize(photo, size, interpolation):
    """Pillow rounds and clips uint8 between its two passes. In floats it is exact."""
    planes = (Image.fromarray(plane.astype(np.float32)) for plane in photo.transpose(2, 0, 1))
    return np.dstack([plane.resize(size[::-1], PILLOW[interpolation]) for plane in planes]).clip(0, 255)


@pytest.mark.parametrize("size", [(224, 224), (61, 97), (701, 811), (150, 900)], ids=str)
@pytest.mark.parametrize("interpolation", PILLOW)
def test_resize_is_pillows(photos, interpolation, size):
    for photo in photos[:2]:
        ours = run([A.resize(size=size, interpolation=interpolation)], photo)
        theirs = Image.fromarray(photo).resize(size[::-1], PILLOW[interpolation])
        assert difference(ours, float_resize(photo, size, interpolation)).max() <= 0.51
        if interpolation in ("bicubic", "lanczos"):
            assert (difference(ours, theirs) > 1).mean() < 0.002
        else:
            assert difference(ours, theirs).max() <= 1


def test_nearest_takes_the_pixel_under_each_centre_as_pillow_does(photos):
    height, width = photos[0].shape[:2]
    rows, columns = ((2 * np.arange(new) + 1) * old for old, new in ((height, 150), (width, 900)))
    ours = run([A.resize(size=(150, 900), interpolation="nearest")], photos[0])
    np.testing.assert_array_equal(ours, photos[0][rows // 300][:, columns // 1800])
    # A centre that falls exactly between two pixels goes either way in Pillow.
    clear = np.ix_(rows % 300 != 0, columns % 1800 != 0)
    theirs = np.asarray(Image.fromarray(photos[0]).resize((900, 150), Image.NEAREST))
    np.testing.assert_array_equal(ours[clear], theirs[clear])


def test_area_shrinks_as_opencv_does_and_enlarges_as_bilinear(photos):
    small = run([A.resize(size=(61, 97), interpolation="area")], photos[0])
    assert difference(small, cv2.resize(photos[0], (97, 61), interpolation=cv2.INTER_AREA)).max() <= 1
    large = run([A.resize(size=(200, 211), interpolation="area")], small)
    assert difference(large, Image.fromarray(small).resize((211, 200), Image.BILINEAR)).max() <= 1


def test_resize_without_antialiasing_is_opencvs(photos):
    ours = run([A.resize(size=(100, 150), antialias=False)], photos[0])
    assert difference(ours, cv2.resize(photos[0], (150, 100), interpolation=cv2.INTER_LINEAR)).max() <= 1


def test_a_fused_crop_resize_and_mirror_is_pillows(photos):
    def crop(image):
        return ak.ops.crop(image, top=31, left=50, size=(300, 211))

    ours = run([crop, A.resize(size=(224, 224)), A.horizontal_flip(p=1)], photos[1])
    theirs = Image.fromarray(photos[1]).crop((50, 31, 261, 331)).resize((224, 224), Image.BILINEAR)
    assert difference(ours, np.asarray(theirs)[:, ::-1]).max() <= 1


def opencv_rotation(photo, degrees, flags, border):
    height, width = photo.shape[:2]
    inverse = cv2.getRotationMatrix2D((width / 2 - 0.5, height / 2 - 0.5), -degrees, 1)
    points = (
        np.dstack([*np.meshgrid(np.arange(width), np.arange(height)), np.ones((height, width))]) @ inverse.T
    )
    return cv2.remap(
        photo, points.astype(np.float32), None, flags, borderMode=border, borderValue=(9, 99, 199)
    )


@pytest.mark.parametrize("border", ["constant", *OPENCV_BORDERS])
def test_a_bilinear_rotation_and_its_borders_are_opencvs(photos, border):
    ours = run([A.rotate(degrees=(33, 33), border=border, fill=(9, 99, 199))], photos[0])
    theirs = opencv_rotation(photos[0], 33, cv2.INTER_LINEAR, OPENCV_BORDERS.get(border, cv2.BORDER_CONSTANT))
    assert difference(ours, theirs).mean() < 0.2
    assert difference(ours, theirs).max() <= 5  # OpenCV may round positions to 1/32 of a pixel


@pytest.mark.parametrize(
    ("interpolation", "flags", "mean"),
    [
        ("nearest", cv2.INTER_NEAREST, 0.01),
        ("area", cv2.INTER_LINEAR, 0.2),
        ("bicubic", cv2.INTER_CUBIC, 1),  # OpenCV's cubic is sharper than Pillow's, which is ours
        ("lanczos", cv2.INTER_LANCZOS4, 0.7),  # and its Lanczos has four lobes to our three
    ],
)
def test_other_interpolations_rotate_as_opencvs(photos, interpolation, flags, mean):
    ours = run([A.rotate(degrees=(-21, -21), interpolation=interpolation, border="reflect")], photos[2])
    assert difference(ours, opencv_rotation(photos[2], -21, flags, cv2.BORDER_REFLECT_101)).mean() < mean


def test_an_expanded_rotation_is_pillows(photos):
    ours = run([A.rotate(degrees=(25, 25), expand=True, interpolation="nearest", fill=(1, 2, 3))], photos[0])
    theirs = Image.fromarray(photos[0]).rotate(25, expand=True, fillcolor=(1, 2, 3))
    assert (difference(ours, theirs) > 0).mean() < 0.01  # Pillow steps in fixed point


@pytest.mark.parametrize("mode", ["constant", *OPENCV_BORDERS])
def test_padding_is_numpys(mode):
    image = np.random.default_rng(0).integers(0, 256, (4, 5, 3), np.uint8)
    ours = run([A.pad(padding=(1, 2, 13, 9), padding_mode=mode)], image)
    np.testing.assert_array_equal(ours, np.pad(image, ((2, 9), (1, 13), (0, 0)), mode))


def test_lens_distortion_is_opencvs_camera_model(photos):
    photo = cv2.GaussianBlur(photos[0], None, 1.5)
    height, width = photo.shape[:2]
    camera = np.array([[width, 0, width / 2 - 0.5], [0, height, height / 2 - 0.5], [0, 0, 1]])
    maps = cv2.initUndistortRectifyMap(
        camera, np.array([-0.3, -0.3, 0, 0]), None, None, (width, height), cv2.CV_32FC1
    )
    ours = run([A.lens_distortion(distort_limit=(-0.3, -0.3))], photo)
    assert difference(ours, cv2.remap(photo, *maps, cv2.INTER_LINEAR)).mean() < 0.3


CHAINS = {
    "crop, mirror, turn": [
        A.random_resized_crop(size=160),
        A.horizontal_flip(p=1),
        A.rotate(degrees=(10, 30)),
    ],
    "scale, crop or pad": [A.random_scale(scale_limit=(-0.6, -0.5)), A.random_crop(size=300, fill=77)],
    "pad, crop, resize": [
        A.pad(padding=40, padding_mode="reflect"),
        A.random_crop(size=400),
        A.resize(size=(99, 99)),
    ],
    "two turns": [A.rotate(degrees=(20, 20), fill=255), A.rotate(degrees=(15, 15), fill=(0, 0, 255))],
    "turn, letterbox": [
        A.rotate(degrees=(40, 40), expand=True),
        A.letterbox(size=(200, 300)),
        A.rotate90(turns=1),
    ],
    "zoom out, warp": [A.zoom_out(side_range=1.5, fill=200), A.perspective(), A.center_crop(size=500)],
    "bend between": [
        A.longest_side(size=200),
        A.elastic(border="reflect"),
        A.transpose(),
        A.affine(border="edge"),
    ],
}


@pytest.mark.parametrize("name", CHAINS)
def test_fusion_changes_only_rounding_and_repeated_blur(photos, name):
    photo = cv2.GaussianBlur(photos[1], None, 2)
    apart = difference(run(CHAINS[name], photo), run(CHAINS[name], photo, "eager"))
    assert apart.mean() < 0.6
    assert cv2.blur(apart, (5, 5)).max() < 25  # a fill's edge is softer after two resamplings than after one
