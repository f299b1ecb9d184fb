"""Geometry against torchvision v2: pixels at fixed parameters, and the distributions of what is drawn."""

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.stats import ks_2samp
from torchvision import tv_tensors
from torchvision.transforms import InterpolationMode, v2
from torchvision.transforms.v2 import functional as F

import augkit as ak
from augkit import augmentations as A

BILINEAR = InterpolationMode.BILINEAR
DRAWS = 2000
HEIGHT, WIDTH = 150, 240
BOXES = np.array([[20, 30, 130, 110], [150, 20, 200, 60]], np.float32)
CORNERS = np.array([[0, 0], [WIDTH, 0], [WIDTH, HEIGHT], [0, HEIGHT]], float)


@pytest.fixture
def photos(data):
    paths = sorted((data / "coco" / "val2017").glob("*.jpg"))[:4]
    return [np.array(Image.open(path).convert("RGB")) for path in paths]


def differences(photos, step, reference):
    for photo in photos:
        ours = ak.Pipeline([step], seed=0)(photo)
        theirs = reference(torch.from_numpy(photo).permute(2, 0, 1)).permute(1, 2, 0).numpy()
        assert ours.shape == theirs.shape
        yield abs(ours.astype(int) - theirs)


@pytest.mark.parametrize(
    ("step", "reference", "most"),
    [
        (A.resize(size=(200, 333)), v2.Resize((200, 333)), 1),
        (A.resize(size=(200, 333), antialias=False), v2.Resize((200, 333), antialias=False), 1),
        (A.shortest_side(size=256), v2.Resize(256), 1),
        (A.center_crop(size=(225, 701)), v2.CenterCrop((225, 701)), 0),
        (A.pad(padding=(1, 2, 3, 4), fill=(5, 6, 7)), v2.Pad((1, 2, 3, 4), fill=(5, 6, 7)), 0),
        (A.pad(padding=(9, 4), padding_mode="symmetric"), v2.Pad((9, 4), padding_mode="symmetric"), 0),
        (A.horizontal_flip(p=1), F.horizontal_flip, 0),
        (A.vertical_flip(p=1), F.vertical_flip, 0),
        (A.rotate(degrees=(20, 20)), lambda x: F.rotate(x, 20, BILINEAR), 1),
        (A.rotate(degrees=(20, 20), expand=True), lambda x: F.rotate(x, 20, BILINEAR, expand=True), 1),
        (
            A.rotate(degrees=(-9, -9), center=(40, 70)),
            lambda x: F.rotate(x, -9, BILINEAR, center=[40, 70]),
            1,
        ),
        (
            A.affine(degrees=(20, 20), scale=1.3, shear=(10, 10, -5, -5)),
            lambda x: F.affine(x, -20, [0, 0], 1.3, [10, -5], BILINEAR),  # its angle runs clockwise
            1,
        ),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_pixels(photos, step, reference, most):
    is_warp = step.name in ("rotate", "affine")
    for difference in differences(photos, step, reference):
        # The one-pixel seam between a warped picture and its fill is blended a little differently.
        assert (difference > most).mean() <= (0.004 if is_warp else 0)


def our_draws(step):
    """Where the source's corners land, the output's height and width, and how many boxes stay."""
    sample = {"image": np.zeros((HEIGHT, WIDTH), np.uint8), "keypoints": CORNERS, "boxes": BOXES}
    pipeline = ak.Pipeline([step], seed=0)
    outputs = (pipeline(sample, index=index) for index in range(DRAWS))
    return np.array([[*out["keypoints"].ravel(), *out["image"].shape, len(out["boxes"])] for out in outputs])


def their_draws(transform):
    torch.manual_seed(0)
    image = tv_tensors.Image(torch.zeros(1, HEIGHT, WIDTH, dtype=torch.uint8))
    boxes = tv_tensors.BoundingBoxes(BOXES, format="XYXY", canvas_size=(HEIGHT, WIDTH))
    return [transform.make_params([image, boxes]) for _ in range(DRAWS)]


def assert_alike(ours, theirs):
    for column, (first, second) in enumerate(zip(ours, np.transpose(theirs), strict=True)):
        assert ks_2samp(np.round(first, 4), np.round(second, 4), method="asymp").statistic < 0.06, (
            f"column {column}"
        )


@pytest.mark.parametrize(
    "options", [{}, {"scale": (0.7, 1), "ratio": (0.9, 1.2)}], ids=["default", "often misses"]
)
def test_random_resized_crop(options):
    ours = our_draws(A.random_resized_crop(size=16, **options))
    width, height = 16 * WIDTH / (ours[:, 4] - ours[:, 0]), 16 * HEIGHT / (ours[:, 5] - ours[:, 1])
    theirs = [
        [p[k] for k in ("left", "top", "width", "height")]
        for p in their_draws(v2.RandomResizedCrop(16, **options))
    ]
    assert_alike([-ours[:, 0] * width / 16, -ours[:, 1] * height / 16, width, height], theirs)


def test_random_crop():
    ours = our_draws(A.random_crop(size=(180, 100), padding=4))
    draws = their_draws(v2.RandomCrop((180, 100), padding=4, pad_if_needed=True))
    assert_alike(ours[:, :2].T, [[p["padding"][0] - p["left"], p["padding"][1] - p["top"]] for p in draws])


def test_iou_crop():
    ours, whole = our_draws(A.iou_crop()), {"left": 0, "top": 0, "height": HEIGHT, "width": WIDTH}
    draws = [p or whole | {"is_within_crop_area": BOXES[:, 0] > 0} for p in their_draws(v2.RandomIoUCrop())]
    theirs = [
        [-p["left"], -p["top"], p["height"], p["width"], int(p["is_within_crop_area"].sum())] for p in draws
    ]
    assert_alike(ours[:, [0, 1, 8, 9, 10]].T, theirs)


def test_zoom_out():
    theirs = [p["padding"] for p in their_draws(v2.RandomZoomOut(p=1))]
    ours = our_draws(A.zoom_out())
    assert_alike([ours[:, 0], ours[:, 1], ours[:, 9] - ours[:, 4], ours[:, 8] - ours[:, 5]], theirs)


@pytest.mark.parametrize(
    ("step", "transform"),
    [
        (A.scale_jitter(size=128), v2.ScaleJitter((128, 128))),
        (
            A.random_shortest_size(min_size=(60, 90, 120), max_size=160),
            v2.RandomShortestSize([60, 90, 120], 160),
        ),
    ],
    ids=["scale_jitter", "random_shortest_size"],
)
def test_drawn_sizes(step, transform):
    assert_alike(our_draws(step)[:, 8:10].T, [p["size"] for p in their_draws(transform)])


def test_affine():
    options = {"degrees": 30, "translate": (0.1, 0.3), "scale": (0.6, 1.4), "shear": (-5, 10, 0, 20)}
    theirs = []
    for p in their_draws(v2.RandomAffine(**options)):
        points = tv_tensors.KeyPoints(CORNERS, canvas_size=(HEIGHT, WIDTH))
        theirs.append(F.affine(points, p["angle"], p["translate"], p["scale"], p["shear"]).numpy().ravel())
    assert_alike(our_draws(A.affine(**options))[:, :8].T, theirs)


def test_perspective():
    torch.manual_seed(0)
    theirs = [np.ravel(v2.RandomPerspective.get_params(WIDTH, HEIGHT, 0.5)[1]) + 0.5 for _ in range(DRAWS)]
    assert_alike(our_draws(A.perspective())[:, :8].T, theirs)


def test_elastic_offsets_are_as_large_and_as_steep():
    torch.manual_seed(0)
    theirs = (
        v2.ElasticTransform().make_params([torch.zeros(1, 600, 600)])["displacement"][0, ..., 0].numpy() * 300
    )
    ramp = np.tile(np.arange(600, dtype=np.float32), (600, 1))
    ours = ak.Pipeline([A.elastic(border="edge")], seed=0)(ramp, index=0) - ramp
    for measure in (np.std, lambda offsets: np.diff(offsets).std()):
        assert measure(ours[20:-20, 20:-20]) == pytest.approx(measure(theirs[20:-20, 20:-20]), rel=0.1)


@pytest.mark.parametrize(
    ("ours", "theirs"), [(A.mixup, v2.MixUp), (A.cutmix, v2.CutMix)], ids=["mixup", "cutmix"]
)
def test_mixed_shares(ours, theirs):
    torch.manual_seed(0)
    transform, batch = theirs(alpha=0.6, num_classes=2), (torch.zeros(2, 1, 24, 32), torch.arange(2))
    samples = [{"image": np.zeros((24, 32), np.uint8), "label": label} for label in range(2)]
    pipeline = ak.Pipeline([ours(alpha=0.6, num_classes=2)], seed=0)
    shares = [pipeline.batch(samples, indices=[0, 1], epoch=epoch)["label"][0, 0] for epoch in range(DRAWS)]
    assert_alike([shares], [[float(transform(*batch)[1][0, 0])] for _ in range(DRAWS)])
