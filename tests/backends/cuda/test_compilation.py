"""With the real cupy and NVRTC, neither of which needs a driver."""

import inspect
import sys

import pytest

from augkit.backends.cuda.source import OPTIONS, kernel_source
from tests.backends.cuda import double

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the test extra has cupy only on Linux")


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
def test_nvrtc_compiles_every_kernel(architecture):
    from cupy_backends.cuda.libs import nvrtc

    program = nvrtc.createProgram(kernel_source(), "augkit.cu", [], [])
    try:
        nvrtc.compileProgram(
            program, [*OPTIONS, "-ftz=true", f"--gpu-architecture={architecture}"]
        )  # as cupy does
        cubin = nvrtc.getCUBIN(program)
    finally:
        log = nvrtc.getProgramLog(program)
        nvrtc.destroyProgram(program)
        assert not log.strip(), log
    assert b".text.prepare" in cubin and b".text.finish" in cubin


def parameters_of(function):
    try:
        return list(inspect.signature(function).parameters)
    except ValueError:  # Cython puts the signature, with C types, in the first line of the docstring
        declared = function.__doc__.partition("(")[2].partition(")")[0].split(",")
        return [parameter.partition("=")[0].split()[-1] for parameter in declared]


@pytest.mark.parametrize(
    "name",
    [
        "empty",
        "asarray",
        "ascontiguousarray",
        "ndarray.astype",
        "cuda.alloc_pinned_memory",
        "cuda.Stream.record",
        "cuda.Stream.wait_event",
        "cuda.MemoryPointer.copy_from_host_async",
        "cuda.MemoryPointer.memset_async",
    ],
)
def test_the_double_has_cupys_parameters(name):
    import cupy

    real, fake = cupy, double
    for word in name.split("."):
        real, fake = getattr(real, word), getattr(fake, word, None) or getattr(double, word)
    ours = list(inspect.signature(fake).parameters)
    assert parameters_of(real)[: len(ours)] == ours
