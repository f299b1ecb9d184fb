import numpy as np
import pytest

import augkit as ak
from augkit import augmentations as A
from tests.tracing.modes import IMAGE, body

STEP = """\
s['u'] = uniform(2, 3)
if coin_flip():
    s = ak.ops.crop(s, top=integers(1, 5), left=0, size=4)
elif s['u'] > 2.7:
    raise ValueError('too large')"""


def test_it_tells_what_the_pipeline_does():
    pipeline, seen = ak.Pipeline({"mine": body(STEP)}, seed=0), set()
    for index in range(24):
        told = pipeline.explain({"image": IMAGE}, index=index, epoch=3)
        seen.add(taken := tuple(branch.value for branch in told.branches))
        if taken == (False, True):
            assert "too large" in told.error
            assert str(told).splitlines()[-1].startswith("fails:")
            continue
        result = pipeline({"image": IMAGE}, index=index, epoch=3)
        drawn = {draw.text: draw.value for draw in told.draws}
        assert (told.error, drawn["uniform(2, 3)"], drawn["coin_flip(0.5)"]) == (None, result["u"], taken[0])
        if top := drawn.get("integers(1, 5)"):
            assert [op.text for op in told.ops] == [f"crop(image, top={top}, left=0, height=4, width=4)"]
        np.testing.assert_array_equal(result["image"], IMAGE[top : top + 4, :4] if taken[0] else IMAGE)
    assert seen == {(True,), (False, False), (False, True)}


def test_it_prints_by_step_with_lines_and_augmentations():
    steps = {"mine": body("if uniform() >= 0: s = ak.ops.transpose(s)"), "flip": A.horizontal_flip(p=1)}
    told = ak.Pipeline(steps, seed=0).explain(IMAGE, index=0)
    lines = str(told).splitlines()
    assert [line.split()[0] for line in lines] == ["mine", "draw", "branch", "op", "flip", "op"]
    assert "if uniform() >= 0: s = ak.ops.transpose(s) -> True" in lines[2]
    assert (told.branches[0].line, told.ops[1].augmentation) == (2, "horizontal_flip")


def test_a_step_that_needs_a_batch_is_refused():
    with pytest.raises(ak.ConfigError, match="needs a batch"):
        ak.Pipeline([lambda sample: ak.partners(1)[0]]).explain(IMAGE, index=0)
