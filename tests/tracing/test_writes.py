"""Writing into an array, against NumPy and between the modes."""

import numpy as np
import pytest

import augkit as ak
from tests.tracing.modes import agree, body, trace
from tests.tracing.test_errors import both_ways
from tests.tracing.test_numpy_idioms import BOXES, MASK, SQUARE, assert_as_numpy, both_modes, run

SAMPLE = {"image": SQUARE, "mask": MASK, "boxes": BOXES}


@both_modes
@pytest.mark.parametrize(
    "text",
    [
        "s['image'][2:8, 5:9] = 0",
        "image = s['image']\nimage[-3:, ::2] = (1, 2, 3)",
        "s['image'][4:4] = 9",
        "s['image'][s['mask'] == 2] = [255, 0, 0]",
        "s['image'][s['image'] > 128] = 255",
        "s['image'][..., 0] = s['image'][..., 2]",
        "s['image'][2:5, 1:] //= 2",
        "s['image'][1:3, 2:4] = np.arange(12).reshape(2, 2, 3)",
        "s['mask'][s['mask'] == 4] = 0",
        "s['boxes'][:, [2, 3]] += 1",
        "old = s['image'].copy()\ns['image'][:] = 3\ns['image'][:2] = old[:2]",
        "import copy\nother = copy.deepcopy(s)\nother['image'][0] = 0",
        "def erase(x): x[3] = 7\nerase(s['image'])",
        "rows = s['image'][[0, 1]]\nrows[0] = 0",
    ],
)
def test_as_numpy(text, mode):
    given = {key: value.copy() for key, value in SAMPLE.items()}
    assert_as_numpy(text, given, mode)
    assert all(np.array_equal(given[key], SAMPLE[key]) for key in SAMPLE)


@both_modes
@pytest.mark.parametrize(
    "move",
    [
        "x[:] = x[:, ::-1]",
        "x[:4] = x[4:8].copy()",
        "x[...] = ak.ops.flip(x, horizontal=True)",
        "x[:4] = x[4:8].astype('int32')",
    ],
)
def test_a_write_that_moves_pixels(move, mode):
    with pytest.raises(ak.TraceError, match="field 'boxes' no longer lies"):
        run(f"x = s['image']\n{move}", {"image": SQUARE, "boxes": BOXES}, mode)


@both_modes
def test_a_mask_that_is_written_like_its_image(mode):
    assert_as_numpy("for x in s.values(): x[:4] = x[4:8]", {"image": SQUARE, "mask": MASK}, mode)


@both_ways
@pytest.mark.parametrize(
    "text",
    [
        "top = integers(8)\ns['image'][top : top + 3] = integers(256)",
        "if coin_flip(): s['image'][0] = 0\nif coin_flip(): s['image'][:, 0] = 1\nelse: s['mask'][2] = 1",
        "if coin_flip(): s = ak.ops.flip(s, horizontal=True)\nif coin_flip(): s['image'][:, 0] = 0",
        "x = s['image']\nif coin_flip(): x = s['image'] = x // 2\nx[0] = 0",
        "x = s['image'] // 2\nif coin_flip(): x[1] = 5\nx[2] = 6\ns['image'] = x",
        "if coin_flip():\n    x = s['image'].copy()\n    x[1] = 5\n    s['image'] = x",
        "for row in range(integers(3)): s['image'][row] = row",
        "if coin_flip():\n    s['image'][0] = 0\n    if coin_flip(): raise OSError",
    ],
)
def test_in_branches(text, has_source):
    outs = agree(body(text, has_source=has_source), SAMPLE, count=10)
    assert len(set(map(str, outs))) > 1


@pytest.mark.parametrize("write", ["s['image'][0] = 0\ns['image'] = s['image'] // 2 + x // 2", "x[0] = 0"])
def test_an_array_that_is_another_for_some_samples(write):
    branch = "\nif coin_flip(): s['image'] = s['image'] // 2\n"
    with pytest.raises(ak.TraceError, match=r"for some samples.*\.copy\(\)"):
        trace(body("x = s['image']" + branch + write), SAMPLE)
    agree(body("x = s['image'].copy()" + branch + write), SAMPLE, count=6)


@both_modes
@pytest.mark.parametrize("view", ["x[2:5]", "x[0]", "x.reshape(-1)", "x.swapaxes(0, 1)", "np.fliplr(x)"])
def test_a_view_is_refused(view, mode):
    with pytest.raises(ak.TraceError, match=r"view of another.*\.copy\(\)"):
        run(f"x = s['image']\n{view}[0] = 0", SAMPLE, mode)
    assert_as_numpy(f"x = s['image']\n{view}.copy()[0] = 0", SAMPLE, mode)


@both_modes
def test_partners_are_as_the_step_got_them(mode):
    step = body("s['image'][:] = 0\ns['image'] = ak.partners(1)[0]['image']")
    batch = ak.Pipeline([step], mode=mode).batch([{"image": SQUARE}] * 2)
    np.testing.assert_array_equal(batch["image"], [SQUARE] * 2)
