"""NumPy's everyday forms give NumPy's numbers in both modes, and never leave a label behind silently."""

import numpy as np
import pytest

import augkit as ak
from tests.tracing.modes import IMAGE, agree, body

both_modes = pytest.mark.parametrize("mode", ["graph", "eager"])
SQUARE = IMAGE[:, :12]
MASK = SQUARE[..., 0] % 5
BOXES = np.float32([[1, 2, 5, 4], [0, 0, 3, 9]])
TABLE = np.uint8([7, 0, 3, 3, 1])

MOVES = [
    "np.fliplr(x)",
    "np.flipud(x)",
    "np.flip(x, (0, -x.ndim + 1))",
    "np.rot90(x)",
    "np.rot90(x, 2)",
    "np.rot90(x, k=-1)",
    "np.rot90(x, axes=(1, 0))",
    "x.swapaxes(0, 1)",
    "x.transpose(1, 0, *range(2, x.ndim))",
    "np.concatenate([x[:, 5:], x[:, :5]], axis=1)",
    "np.hstack([x, np.fliplr(x)])",
    "np.vstack((x, x))",
    "np.fliplr(x.astype('int32')).astype('uint8')",
]


def run(text, sample, mode):
    return ak.Pipeline([body(text, table=TABLE)], mode=mode)(sample)


def by_numpy(text, sample):
    return body(text, table=TABLE)({key: np.copy(value) for key, value in sample.items()})


def assert_as_numpy(text, sample, mode):
    out, expected = run(text, sample, mode), by_numpy(text, sample)
    assert out.keys() == expected.keys()
    for key in expected:
        np.testing.assert_array_equal(out[key], expected[key], err_msg=key)


@both_modes
@pytest.mark.parametrize("move", MOVES)
def test_a_mask_that_moves_like_its_image(move, mode):
    text = f"for key, x in list(s.items()): s[key] = {move}"
    assert_as_numpy(text, {"image": IMAGE, "mask": IMAGE[..., 0] % 5}, mode)


@both_modes
@pytest.mark.parametrize("left", [{"mask": MASK}, {"boxes": BOXES}], ids=["mask", "boxes"])
@pytest.mark.parametrize("move", [*MOVES, "x.astype('int32').swapaxes(0, 1).astype('uint8')"])
def test_a_label_that_is_left_behind(move, left, mode):
    with pytest.raises(ak.TraceError, match=f"field '{next(iter(left))}' no longer lies"):
        run(f"x = s['image']\ns['image'] = {move}", {"image": SQUARE, **left}, mode)


@both_modes
def test_unlike_turns_do_not_pass_for_one(mode):
    with pytest.raises(ak.TraceError, match="field 'mask'"):
        run(
            "s = {'image': np.rot90(s['image']), 'mask': np.rot90(s['mask'], 3)}",
            {"image": SQUARE, "mask": MASK},
            mode,
        )


@both_modes
@pytest.mark.parametrize(
    "text",
    [
        "s['image'] = s['image'].transpose(2, 0, 1)",
        "s['image'] = np.transpose(s['image'].transpose((2, 0, 1)), [1, 2, 0])",
        "s['image'] = np.flip(s['image'], -1)",
        "s['image'] = np.concatenate([s['image'], s['image'][..., :1]], axis=-1)",
        "s['mask'] = table[s['mask']]",
        "s['image'] = np.stack([table] * 3, 1)[s['mask']]",
        "s['image'] = table[s['image'] % 5]",
        "s['label'] = table[s['label']]",
        "s['label'] = np.eye(5)[s['label'], 1:].argmax()",
        "left, top, right, bottom = s['boxes'].T\ns['label'] = (right - left).argmax()",
        "s['boxes'] = np.concatenate([s['boxes'], np.float32([[1, 1, 2, 2]])])",
        "s['boxes'] = np.vstack([s['boxes'], s['boxes'][0]])",
    ],
)
def test_what_moves_no_pixel(text, mode):
    assert_as_numpy(text, {"image": SQUARE, "mask": MASK, "boxes": BOXES, "label": 2}, mode)


def test_a_drawn_number_of_turns():
    outs = agree(body("s['image'] = np.rot90(s['image'], integers(4))"), {"image": IMAGE}, count=20)
    assert {str(out["image"]) for out in outs} == {str(np.rot90(IMAGE, k).tolist()) for k in range(4)}
