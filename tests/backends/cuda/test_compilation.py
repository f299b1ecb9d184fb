"""With the real cupy and NVRTC, neither of which needs a driver."""

import inspect
import re
import sys
from functools import cache

import pytest

from augkit.backends.cuda.source import OPTIONS, kernel_source
from tests.backends.cuda import double

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the test extra has cupy only on Linux")


@cache
def compiled(architecture):
    """The PTX, and what ptxas says of each function."""
    from cupy_backends.cuda.libs import nvrtc

    program = nvrtc.createProgram(kernel_source(), "augkit.cu", [], [])
    options = [*OPTIONS, "-ftz=true", f"--gpu-architecture={architecture}"]  # as cupy has them
    try:
        # With its cache, NVRTC may skip ptxas, which then says nothing.
        uncached = ["--no-cache"] if nvrtc.getVersion() >= (12, 9) else []
        nvrtc.compileProgram(program, [*options, *uncached, "--ptxas-options=--verbose"])
        return nvrtc.getPTX(program).decode(), nvrtc.getProgramLog(program)
    except nvrtc.NVRTCError:
        pytest.fail(nvrtc.getProgramLog(program))
    finally:
        nvrtc.destroyProgram(program)


@pytest.mark.parametrize("architecture", ["sm_80", "sm_90"])
def test_every_kernel_compiles_with_no_warning_and_no_spill(architecture):
    log = compiled(architecture)[1]
    assert "warning" not in log, log
    pattern = r"properties for (\w+)\D+(\d+) bytes stack frame, (\d+) bytes spill stores, (\d+) bytes spill"
    local_bytes = {name: sum(map(int, sizes)) for name, *sizes in re.findall(pattern, log)}
    assert {"prepare", "finish", "exact", "bounds"} <= local_bytes.keys(), log
    assert not any(local_bytes.values()), log


def test_only_the_exact_kernel_has_doubles():
    names_and_bodies = re.split(r"\.(?:entry|func) +(?:\(.*?\) )?(\w+)", compiled("sm_90")[0])[1:]
    functions = list(zip(names_and_bodies[::2], names_and_bodies[1::2], strict=True))
    assert {"prepare", "finish", "bounds"} < {name for name, _ in functions}
    assert {name for name, body in functions if ".f64" in body} == {"exact"}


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
