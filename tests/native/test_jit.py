"""The kernel cache, on a small package of kernels that the test writes."""

import os
import subprocess
import sys
from pathlib import Path

KERNEL = """
from numba import int64
from augkit.native.jit import compiled
from augkit.demo_helper import factor

@compiled(int64(int64))
def scaled(x):
    return factor() * x
"""
HELPER = "from augkit.native.jit import helper\n\n@helper\ndef factor():\n    return {}\n"
PROGRAM = """
import sys, augkit
augkit.__path__.append(sys.argv[1])
from augkit.demo_kernel import scaled
print(scaled.call(7))
"""


def test_many_processes_compile_once_outside_the_package_and_notice_a_changed_helper(tmp_path):
    (package := tmp_path / "package").mkdir()
    (package / "demo_kernel.py").write_text(KERNEL)
    (package / "demo_helper.py").write_text(HELPER.format(2))
    (tmp_path / "file").touch()
    environment = os.environ | {
        "PYTHONPATH": str(Path(__file__).parents[2]),
        "PYTHONDONTWRITEBYTECODE": "1",
        "AUGKIT_CACHE_DIR": str(tmp_path / "file" / "cannot be made"),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }

    def run(count):
        command = [sys.executable, "-c", PROGRAM, str(package)]
        options = {"env": environment, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        outputs = [
            process.communicate() for process in [subprocess.Popen(command, **options) for _ in range(count)]
        ]
        return {out.strip() for out, _ in outputs}, sum("compiling" in err for _, err in outputs)

    assert run(4) == ({"14"}, 1)
    assert sorted(path.name for path in package.iterdir()) == ["demo_helper.py", "demo_kernel.py"]
    assert list((tmp_path / "cache" / "augkit").rglob("*.nbc"))
    (package / "demo_helper.py").write_text(HELPER.format(3))
    assert run(1) == ({"21"}, 1)
