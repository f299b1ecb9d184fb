"""Jobs, threads and scratch memory."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from augkit.backends import cpu
from augkit.backends.cpu.driver import STREAM_BYTES, STREAM_FLOAT_BYTES
from augkit.plan import kernels
from augkit.plan.tables import Sampler, Slot
from tests.backends.plans import CANARY, Builder, picture


def flips(images, dtype="uint8"):
    """Each job flips its image into one scratch buffer, and upside down through another."""
    builder, targets = Builder(), []
    for image in images:
        height, width, _ = image.shape
        a, b = (builder.scratch(image.shape, "uint8", slot) for slot in (Slot.SCRATCH_A, Slot.SCRATCH_B))
        targets.append(builder.output(image.shape, dtype))
        builder.add(Sampler.MOVE, builder.source(image), a, matrix=[[-1, 0, width], [0, 1, 0], [0, 0, 1]])
        builder.add(Sampler.MOVE, a, b, matrix=[[1, 0, 0], [0, -1, height], [0, 0, 1]])
        builder.add(Sampler.NEAREST, b, targets[-1])
        builder.end_job()
    return builder, [builder.arrays[target] for target in targets]


def pictures(count, height, width):
    return np.random.default_rng(0).integers(0, 256, (count, height, width, 3), dtype=np.uint8)


def test_only_the_jobs_asked_for_run():
    images = pictures(3, 8, 8)
    builder, results = flips(images)
    builder.run(lambda plan: cpu.run(plan, 1, 2))
    np.testing.assert_array_equal(results[1], images[1, ::-1, ::-1])
    assert (results[0] == CANARY).all() and (results[2] == CANARY).all()


def test_threads_share_a_plan_and_grow_their_own_scratch():
    images = pictures(6, 500, 601)
    builder, results = flips(images, "float32")
    assert images.size * 4 > STREAM_BYTES
    with ThreadPoolExecutor(3) as pool:
        builder.run(lambda plan: list(pool.map(lambda job: cpu.run(plan, job, job + 1), range(6))))
    np.testing.assert_array_equal(results, images[:, ::-1, ::-1])


def test_an_empty_region_writes_nothing():
    builder = Builder()
    source, target = builder.source(pictures(1, 4, 4)[0]), builder.output((4, 4, 3), "uint8")
    builder.add(Sampler.RESIZE, source, target, region=(2, 1, 2, 3))
    builder.run()
    assert (builder.arrays[target] == CANARY).all()


@pytest.mark.parametrize("planar", [False, True])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_a_large_batch_is_scaled_as_it_is_streamed(channels, planar):
    """Rows of an odd width begin at every place in a cache line, and the narrow regions fill none."""
    rng = np.random.default_rng(channels)
    image = picture(rng, (1 + STREAM_FLOAT_BYTES // (4 * 3 * 301 * channels), 301, channels), "uint8")
    scales, shifts = rng.uniform(0.5, 2, channels), rng.uniform(-40, 40, channels)
    builder, results = Builder(), {}
    for width in (301, 290, 3):
        target = builder.output(image.shape, "float32", planar=planar)
        op = builder.op(kernels.LINEAR(scales=scales, shifts=shifts, low=5, high=300), colors=channels)
        builder.add(
            Sampler.NEAREST, builder.source(image), target, ops=[op], region=(0, 0, width, len(image))
        )
        builder.end_job()
        results[width] = builder.arrays[target]
    builder.run()
    expected = np.clip(image * scales + shifts, 5, 300)
    for width, result in results.items():
        assert np.abs(result[:, :width] - expected[:, :width]).max() < 1e-4
        assert np.isnan(result[:, width:]).all()
