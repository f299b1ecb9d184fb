"""The process that compiles kernels while the planner is being compiled."""

import os
import subprocess
import sys

import pytest

from augkit.native.cpus import usable_cpus

pytestmark = pytest.mark.skipif(
    not hasattr(os, "sched_getaffinity") or usable_cpus() < 2, reason="it needs two cores"
)

START = "from augkit.engine import warmup; process = warmup.start()\n"


def run(program, cache):
    environment = os.environ | {"AUGKIT_CACHE_DIR": str(cache)}
    return subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, text=True, check=True
    )


@pytest.mark.slow
def test_it_fills_the_cache_once(tmp_path):
    assert run(START + "print(process.wait())", tmp_path).stdout == "0\n"
    later = run(START + "print(process); warmup.compile_usual()", tmp_path)
    assert later.stdout == "None\n" and "compiling" not in later.stderr


def test_it_ends_with_its_parent(tmp_path):
    child = int(run(START + "print(process.pid)", tmp_path).stdout)
    with pytest.raises(ProcessLookupError):
        os.kill(child, 0)


@pytest.mark.parametrize(
    "cause",
    [
        "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])",
        "sys.frozen = True",
        "sys.executable = '/bin/true'",
        "sys.executable = '/nowhere/python'",
    ],
)
@pytest.mark.slow
def test_there_is_none_without_a_core_or_a_python(cause, tmp_path):
    assert run(f"import os, sys; {cause}\n{START}print(process)", tmp_path).stdout == "None\n"
