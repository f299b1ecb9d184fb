"""Hand-built plans on the device, against the CPU backend."""

import numpy as np
import pytest

from augkit.backends import cpu
from augkit.backends.interface import open_backend, resolve_device
from augkit.plan import kernels
from augkit.plan.tables import Border, Fault, Interpolation, Sampler, Slot
from tests.backends import effects, plans
from tests.backends.plans import CANARY, Builder

SOURCE, TARGET = (23, 31), (19, 41)
MATRICES = [
    [[-1, 0, 35], [0, 1, -2], [0, 0, 1]],
    [[0, 1.5, -2.1], [-0.4, 0, 19.1], [0, 0, 1]],
    [[0.83, 0.31, -6], [-0.29, 0.91, 9], [0, 0, 1]],
    [[0.9, 0.1, -4.01], [0.05, 1.1, -3.01], [0.004, -0.003, 1]],
]


def on_device(builder, plan):
    """Run a plan whose buffers are the builder's arrays, with its outputs on the device meanwhile."""
    backend, copies = open_backend(resolve_device("cuda")), {}
    for index in np.flatnonzero(plan.buffers["slot"] == Slot.OUTPUT):
        array = builder.arrays[index]
        array = array.transpose(2, 0, 1) if plan.buffers["plane_stride"][index] else array
        copy, plan.buffers["address"][index] = backend.empty(array.shape, array.dtype)
        copy[...] = backend.put([array])[0]
        copies[index] = array, copy
    backend.run(plan, 0, len(plan.jobs))
    for index in np.flatnonzero(plan.buffers["slot"] == Slot.SOURCE):  # the host is free to reuse them
        builder.arrays[index].view(np.uint8).fill(CANARY)
    for array, copy in copies.values():
        array[...] = copy.get()


@pytest.fixture
def agree(cupy, monkeypatch):
    """Every builder that runs does so on both backends. Returns a function that compares their outputs."""
    run, pairs = Builder.run, []

    def run_twice(builder, backend=None):
        plan = run(builder, cpu.run)
        outputs = [builder.arrays[i] for i in np.flatnonzero(plan.buffers["slot"] == Slot.OUTPUT)]
        expected = [output.copy() for output in outputs]
        for output in outputs:
            output[...] = np.frombuffer(bytes([CANARY] * 8), output.dtype)[0]
        plan = run(builder, lambda plan: on_device(builder, plan))
        pairs.extend(zip(outputs, expected, strict=True))
        return plan

    def compare(tolerance=0, name=""):
        assert pairs
        for result, expected in pairs:
            np.testing.assert_allclose(result, expected, rtol=0, atol=tolerance, err_msg=name)
        pairs.clear()

    monkeypatch.setattr(Builder, "run", run_twice)
    return compare


def picture(dtype, channels):
    return plans.picture(np.random.default_rng(0), (*SOURCE, channels), dtype)


def add_job(builder, sampler, image, dtype, size=TARGET, planar=False, needed=None, **fields):
    source, target = builder.source(image, needed), builder.output((*size, image.shape[2]), dtype, planar)
    if "operand" in fields:
        fields["operand"] = builder.source(fields["operand"])
    builder.add(sampler, source, target, **fields)
    builder.end_job()


@pytest.mark.parametrize(("dtype", "channels"), [("uint8", 1), ("uint8", 3), ("int64", 3)])
def test_move(agree, dtype, channels):
    builder, image = Builder(), picture(dtype, channels)
    for matrix in MATRICES:
        for border in Border:
            add_job(builder, Sampler.MOVE, image, dtype, matrix=matrix, border=border)
        edges = [*plans.frame_edges(matrix, *SOURCE), (1, 1, -9)]
        add_job(builder, Sampler.MOVE, image, dtype, matrix=matrix, edges=edges, fill=7)
        mask = (picture("uint8", 1) > 100).astype(np.uint8)
        add_job(
            builder,
            Sampler.MOVE,
            image,
            dtype,
            matrix=matrix,
            edges=edges,
            pasted=1,
            operand=mask,
            region=(3, 2, 38, 15),
        )
    builder.run()
    agree()


@pytest.mark.parametrize(
    ("dtype", "channels", "interpolation"),
    [
        ("uint8", 3, Interpolation.BILINEAR),
        ("uint8", 3, Interpolation.BICUBIC),
        ("float32", 1, Interpolation.LANCZOS),
        ("uint16", 6, Interpolation.BILINEAR),
        ("uint8", 3, Interpolation.AREA),
        ("float16", 3, Interpolation.NEAREST),
    ],
)
def test_resampling(agree, dtype, channels, interpolation):
    builder, image, rng = Builder(), picture(dtype, channels), np.random.default_rng(1)
    nearest, window = interpolation == Interpolation.NEAREST, (2, 3, 29, 20)
    for border in Border:
        common = {"interpolation": interpolation, "border": border, "fill": 40}
        if not nearest:
            matrix, edges = [[-1.7, 0, 40], [0, 0.6, 1], [0, 0, 1]], [(1, 0, -2.25), (0, -1, 17)]
            fields = {"matrix": matrix, "stretch_x": 1.7, "edges": edges, "window": window, "needed": window}
            add_job(builder, Sampler.RESIZE, image, "float32", planar=True, **fields, **common)
        if interpolation == Interpolation.AREA:
            continue
        for matrix in MATRICES:
            edges = plans.frame_edges(matrix, *SOURCE) if border == Border.EDGE else []
            sampler = Sampler.NEAREST if nearest else Sampler.WARP
            add_job(builder, sampler, image, "float32", matrix=matrix, edges=edges, **common)
        fields = {
            "operand": rng.normal(0, 3, (4, 5, 2)).astype(np.float32),
            "fades": border == Border.EDGE,
        }
        add_job(builder, Sampler.DISPLACE, image, dtype if nearest else "float32", SOURCE, **fields, **common)
    builder.run()
    agree(2e-3)


def test_loads_and_stores(agree):
    halves = np.arange(65536, dtype=np.uint16).view(np.float16).reshape(256, 256, 1)
    finite = np.arange(0, 0x7C00, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = (finite[1:] + finite[:-1]) / 2
    floats = np.resize(np.float32([np.nan, np.inf, -np.inf, 65520, 1e30, *ties, *-ties]), halves.shape)
    builder = Builder()
    add_job(builder, Sampler.NEAREST, halves, "float32", (256, 256))
    for dtype in ("uint8", "uint16", "float16"):
        add_job(builder, Sampler.NEAREST, floats, dtype, (256, 256))
    builder.run()
    agree()


@pytest.mark.parametrize(("dtype", "channels"), [("uint8", 3), ("uint16", 4), ("float32", 1), ("float32", 6)])
def test_every_effect(agree, dtype, channels):
    peak = effects.PEAKS.get(dtype, 1.0)
    image = (np.random.default_rng(2).beta(2, 3, (40, 45, channels)) * peak).astype(dtype)
    for name, case in effects.cases(image).items():
        for region in (None, (3, 2, 40, 33)):
            effects.run_case(case, image, region)
        agree(peak * 1e-4, name)


@pytest.mark.parametrize(("dtype", "channels"), [("uint8", 3), ("uint16", 4), ("float32", 1), ("float32", 6)])
def test_a_kernel_computes_what_the_reference_defines(cupy, monkeypatch, dtype, channels):
    image = (np.random.default_rng(2).beta(2, 3, (40, 45, channels)) * effects.PEAKS.get(dtype, 1)).astype(
        dtype
    )
    run = Builder.run
    monkeypatch.setattr(
        Builder, "run", lambda builder, _: run(builder, lambda plan: on_device(builder, plan))
    )
    for case in effects.cases(image).values():
        effects.assert_as_defined(effects.run_case(case, image), case, image)


def test_no_kernel_is_left_out_of_these_tests():
    tested = {case.kernel for case in effects.cases(picture("uint8", 3)).values()}
    tested |= {getattr(kernel, "measure", None) or kernel for kernel in tested}
    assert tested | {kernels.ROUND, kernels.CHECK_RANGE} == set(kernels.KERNELS.values())


def test_point_ops_through_scratch_and_faults(agree):
    builder = Builder()
    for limit in (300, 200, 300):
        image, needed = picture("uint8", 5), (2, 1, 30, 22)
        scratch = builder.scratch(image.shape, "float32", needed=needed)
        linear = builder.op(
            kernels.LINEAR(
                low=3, high=240, scales=np.linspace(0.53, 1.51, 5), shifts=np.linspace(-9.001, 9, 5)
            )
        )
        builder.add(
            Sampler.NEAREST, builder.source(image), scratch, ops=[linear, builder.op(kernels.ROUND())]
        )
        target = builder.output(image.shape, "float32")
        check = builder.op(kernels.CHECK_RANGE(low=-limit, high=limit))
        builder.add(Sampler.NEAREST, scratch, target, ops=[check], region=needed)
        builder.end_job()
    assert list(builder.run().jobs["fault"]) == [Fault.NONE, Fault.OUT_OF_RANGE, Fault.NONE]
    agree()


@pytest.mark.parametrize("wild", [np.nan, np.inf, -1e300, 1e18])
def test_wild_matrices_read_only_what_is_needed(agree, wild):
    builder, image = Builder(), np.full((30, 30, 3), 100, np.uint8)
    for sampler in (Sampler.MOVE, Sampler.RESIZE, Sampler.WARP):
        for entry, border in np.ndindex(9, len(Border)):
            matrix = np.eye(3)
            matrix.flat[entry] = wild
            add_job(
                builder, sampler, image, "uint8", (5, 9), needed=(5, 6, 20, 21), matrix=matrix, border=border
            )
    builder.run()
    agree()
