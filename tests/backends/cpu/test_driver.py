"""Jobs, threads and scratch memory."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from augkit.backends import cpu
from augkit.backends.cpu.driver import STREAM_BYTES
from augkit.plan.tables import Sampler, Slot
from tests.backends.plans import CANARY, Builder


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
