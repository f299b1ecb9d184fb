"""What the planner relies on in the colour, filter and noise kernels."""

from dataclasses import replace

import numpy as np
import pytest

from tests.backends.effects import FIXED, assert_as_defined, cases, colors_of, run_case
from tests.pictures import as_dtype

NAMES = list(cases(np.zeros((1, 1, 3), np.uint8)))


def pictures(name, height, width):
    """With 1 to 13 channels, for those that the case takes."""
    rng = np.random.default_rng(0)
    for channels in (1, 2, 3, 4, 13):
        image = rng.integers(10, 240, (height, width, channels), np.uint8)
        if case := cases(image).get(name):
            yield case, image


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float32"])
def test_a_kernel_computes_what_the_reference_defines(name, dtype):
    for _, image in pictures(name, 23, 37):
        image = as_dtype(image, dtype)
        assert_as_defined(run_case(case := cases(image)[name], image), case, image)


@pytest.mark.parametrize("name", NAMES)
def test_a_region_is_that_part_of_the_whole(name):
    for case, image in pictures(name, 41, 150):
        whole = run_case(case, image)
        assert np.isfinite(whole).all() and not np.array_equal(whole, image)
        for left, top, right, bottom in [(5, 3, 141, 38), (0, 40, 1, 41), (147, 0, 150, 9)]:
            part = run_case(case, image, (left, top, right, bottom))
            np.testing.assert_allclose(part[top:bottom, left:right], whole[top:bottom, left:right], atol=1e-3)
            assert np.isnan(part).sum() == image.size - (right - left) * (bottom - top) * image.shape[2]


@pytest.mark.parametrize("name", [name for name in NAMES if name != "blend"])
def test_alpha_stays(name):
    for case, image in pictures(name, 19, 37):
        colors = colors_of(image)
        np.testing.assert_array_equal(run_case(case, image)[..., colors:], image[..., colors:])


@pytest.mark.parametrize("name", NAMES)
def test_no_number_takes_a_kernel_outside_its_buffers(name):
    """`run_case` checks the guard zones. A read outside would crash, or change the next result."""
    image = np.random.default_rng(0).random((3, 5, 3), np.float32)
    case = cases(image)[name]
    before = run_case(case, image)
    for wild in (np.nan, np.inf, -np.inf, 1e30, -1e12, 0, 0.5):
        for parameter, value in case.parameters.items():
            if parameter not in FIXED:
                parameters = case.parameters | {parameter: np.full(np.shape(value), wild)[()]}
                run_case(replace(case, parameters=parameters), image)
        spoiled = image.copy()
        spoiled[1, 1:4] = wild
        run_case(case, spoiled)
    np.testing.assert_array_equal(run_case(case, image), before)
