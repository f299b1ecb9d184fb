"""Flow, depth, normals and intrinsics stay true to the picture, or refuse the step."""

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import augkit as ak
from augkit import augmentations as A
from tests.reference.comparison import assert_as_defined
from tests.scene.samples import CAMERA, chain, scene

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
MODES = ["graph", "eager"]


def steady(key, vector, size=(40, 56)):
    return {"image": np.zeros((*size, 3), np.uint8), key: np.tile(np.float32(vector), (*size, 1))}


def warped_back_error(sample):
    """At each pixel, the difference between the first frame and the second, read where the flow points."""
    rows, columns = np.indices(sample["flow"].shape[:2], np.float32)
    x, y = columns + sample["flow"][..., 0], rows + sample["flow"][..., 1]
    x, y = np.nan_to_num(x, nan=-9), np.nan_to_num(y, nan=-9)
    real = cv2.erode(np.uint8(sample["real"][0]), np.ones((3, 3)), borderValue=0)  # not fill, nor beside it
    seen = real & cv2.remap(real, x, y, cv2.INTER_NEAREST)
    back = cv2.remap(sample["image2"], x, y, cv2.INTER_LINEAR)
    return np.where(seen, abs(np.float32(back) - sample["image"]).mean(axis=2), np.nan)


@pytest.fixture
def kitti(data):
    names = {"image": "frame1.png", "image2": "frame2.png", "flow": "flow_gt.png"}
    files = {key: data / "flow" / "kitti" / name for key, name in names.items()}
    return ak.Pipeline([], fields={"image2": ak.Image()})(files)


@pytest.mark.parametrize("mode", MODES)
def test_flow_mirrored_and_doubled(mode):
    steps = [A.horizontal_flip(p=1), A.resize(size=(80, 112))]
    flow = ak.Pipeline(steps, mode=mode)(steady("flow", (3, 0)))["flow"]
    assert_allclose(flow, np.tile([-6, 0], (80, 112, 1)), atol=1e-5)


@pytest.mark.filterwarnings("ignore:a mirrored border")
def test_the_second_frame_warps_back_onto_the_first(kitti):
    fields = {"image2": ak.Image(), "before": ak.Depth(np.nan), "real": ak.Masks()}
    kitti["real"] = np.ones((1, *kitti["flow"].shape[:2]), np.uint8)
    sample = kitti | {"before": warped_back_error(kitti)}  # so that the same pixels are compared
    for seed in range(6):
        result = ak.Pipeline(chain(seed), fields=fields, seed=seed)(sample)
        right, short = (warped_back_error(result | {"flow": result["flow"] * k}) for k in (1, 0.5))
        seen = np.isfinite(right + short + result["before"])
        assert seen.sum() > 1000
        assert right[seen].mean() < 1.05 * result["before"][seen].mean(), seed
        assert right[seen].mean() < 0.8 * short[seen].mean(), seed


@pytest.mark.parametrize("mode", MODES)
def test_a_point_projects_onto_its_keypoint(mode):
    def projected(camera):
        rays = np.float32([[0.1, -0.2, 2], [-0.4, 0.3, 5], [0.2, 0.1, 1], [0, 0, 3]]) @ camera.T
        return rays[:, :2] / rays[:, 2:]

    sample = {"image": scene()["image"], "intrinsics": CAMERA.astype(int), "keypoints": projected(CAMERA)}
    for seed in range(6):
        result = ak.Pipeline(chain(seed), seed=seed, mode=mode)(sample)
        assert_allclose(projected(result["intrinsics"]), result["keypoints"], atol=1e-3)


def test_normals_turn_and_mirror_but_do_not_stretch():
    sample = steady("normals", (0.6, 0, 0.8))
    for step, expected in [
        (A.horizontal_flip(p=1), (-0.6, 0, 0.8)),
        (A.rotate90(turns=(1, 1)), (0, -0.6, 0.8)),
        (A.rotate(degrees=(30, 30)), (0.6 * 0.75**0.5, -0.3, 0.8)),
        (A.resize(size=(90, 30)), (0.6, 0, 0.8)),
    ]:
        assert_allclose(ak.Pipeline([step])(sample)["normals"][20, 20], expected, atol=1e-5)


@pytest.mark.parametrize(
    ("field", "dtype"),
    [(ak.Depth(), "float32"), (ak.Depth(), "uint16"), (ak.Depth(-1), "int16"), (ak.Depth(np.nan), "float32")],
)
def test_a_hole_is_never_blended_and_keeps_its_place(field, dtype):
    holes = np.random.default_rng(0).random((40, 56)) < 0.5
    depth = np.where(holes, field.invalid, 1000).astype(dtype)
    sample = {"image": scene()["image"], "depth": depth, "mask": np.uint8(~holes)}
    for step in (A.resize(size=(17, 99)), A.rotate(degrees=50), A.elastic(), A.perspective(p=1)):
        result = ak.Pipeline([step], fields={"depth": field}, seed=0)(sample)
        assert result["depth"].dtype == dtype
        assert_allclose(result["depth"], np.where(result["mask"], 1000, field.invalid), rtol=1e-5)


def test_depth_without_holes_is_resized_as_a_raster():
    sample = {"image": scene()["image"], "depth": np.random.default_rng(0).uniform(1, 9, (40, 56))}
    steps = [A.resize(size=(25, 70))]
    expected = ak.Pipeline(steps, fields={"depth": ak.Raster()})(sample)["depth"]
    assert_allclose(ak.Pipeline(steps)(sample)["depth"], expected, rtol=1e-5)


@pytest.mark.parametrize("unknown", [np.nan, 1.6e9])
def test_unknown_flow_does_not_spread_and_padding_is_unknown(unknown):
    sample = steady("flow", (3, 1))
    sample["flow"][7, 9] = unknown
    steps = [A.resize(size=(80, 112)), A.pad(padding=2, padding_mode="reflect")]
    expected = np.tile([6.0, 2], (80, 112, 1))
    expected[14:16, 18:20] = np.nan
    expected = np.pad(expected, [(2, 2), (2, 2), (0, 0)], constant_values=np.nan)
    assert_allclose(ak.Pipeline(steps)(sample)["flow"], expected, rtol=1e-5)
    batch = ak.Pipeline([]).batch([steady("flow", (3, 1), (4, 6)), steady("flow", (3, 1), (6, 6))])
    assert np.isnan(batch["flow"][0, 4:]).all()


def test_undo():
    sample = steady("flow", (3, 1)) | steady("normals", (0.6, 0, 0.8)) | {"intrinsics": CAMERA}
    sample["depth"] = np.full((40, 56), 7, np.float32)
    steps = [A.resize(size=(70, 40)), A.rotate(degrees=(35, 35)), A.transpose(), A.resize(size=(90, 50))]
    result = ak.Pipeline([*steps, A.record_transform()])(sample)
    back = ak.undo({key: result[key] for key in sample if key != "image"}, result["transform"])
    assert_allclose(back["intrinsics"], CAMERA, atol=1e-4)
    seen = back["depth"] > 0
    assert 0.5 < seen.mean() < 1 and np.isnan(back["flow"][~seen]).all()
    for key in ("flow", "normals", "depth"):
        assert_allclose(back[key][seen], sample[key][seen], atol=1e-4)


def test_as_the_reference_defines_them(device):
    steps = [A.resize(size=(33, 71)), A.horizontal_flip(), A.rotate(degrees=30), A.random_crop(size=36)]
    assert_as_defined(ak.Pipeline(steps, seed=0, device=device), [scene(0), scene(1)])


REFUSED = [A.perspective(p=1), A.elastic(), A.grid_shuffle(), A.mixup()]


@pytest.mark.parametrize(
    ("key", "step"),
    [(key, step) for key in ("flow", "normals", "intrinsics") for step in REFUSED]
    + [(key, step) for key in ("flow", "intrinsics") for step in (A.cutmix(), A.mosaic(size=32))],
    ids=lambda one: str(one)[:12],
)
def test_a_step_that_they_cannot_follow_names_them(key, step):
    sample = {"image": scene()["image"], key: scene()[key]}
    with pytest.raises(ak.AugkitError, match=f"(?i){key}"):
        ak.Pipeline([step], seed=0).batch([sample] * 4)


def test_the_names_still_serve_for_other_things(tmp_path):
    notes = {"flow": "left", "normals": 3, "intrinsics": tmp_path / "calib.txt"}
    pipeline = ak.Pipeline([A.horizontal_flip(p=1)])
    assert pipeline({"image": scene()["image"], **notes}).items() >= notes.items()
    added = ak.Pipeline([lambda x: x | {"intrinsics": np.float32([1, 2, 3, 4])}, A.horizontal_flip(p=1)])
    assert added({"image": scene()["image"]})["intrinsics"].tolist() == [1, 2, 3, 4]
    source = ak.sources.arrays(image=np.zeros((2, 4, 4, 3), np.uint8), flow=["a", "b"], normals=np.arange(2))
    assert pipeline(source[1]).items() >= {"flow": "b", "normals": 1}.items()
    fields = {"flow": ak.Raster(), "intrinsics": ak.Value()}
    result = ak.Pipeline(pipeline.steps, fields=fields)(steady("flow", (3, 0)) | {"intrinsics": CAMERA})
    assert result["flow"][0, 0].tolist() == [3, 0]
    assert_array_equal(result["intrinsics"], CAMERA)


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("flow", np.zeros((2, 40, 56), np.float32), "height × width × 2 floats"),
        ("normals", np.full((40, 56, 3), 128, np.float32), "unit vectors"),
        ("intrinsics", CAMERA.T, "last row"),
        ("intrinsics", np.eye(4), "3×3"),
        ("intrinsics", {"fx": 50.0, "cx": 30.0}, "Give an array"),
    ],
)
def test_mistaken_values(key, value, message):
    with pytest.raises(ak.DataError, match=message):
        ak.Pipeline([A.horizontal_flip()])({"image": scene()["image"], key: value})


def test_a_strong_view_has_its_own_camera():
    sample = {
        "image": np.zeros((40, 60), np.uint8),
        "intrinsics": np.float32([[50, 0, 20], [0, 50, 20], [0, 0, 1]]),
    }
    result = ak.Pipeline([A.weak_and_strong(strong=[A.resize(size=(80, 120))])])(sample)
    np.testing.assert_array_equal(result["intrinsics"], sample["intrinsics"])
    np.testing.assert_allclose(result["strong_intrinsics"], [[100, 0, 40], [0, 100, 40], [0, 0, 1]])
