"""The kernel cache, on a small package of kernels that the test writes."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

KERNEL = """
from numba import int64
from augkit.native.jit import compiled
from augkit.demo_helper import factor

@compiled(int64(int64))
def scaled(x):
    return factor() * x

@compiled(int64(int64))
def shifted(x):
    return factor() + x
"""
HELPER = "from augkit.native.jit import helper\n\n@helper\ndef factor():\n    return {}\n"
PROGRAM = """
import os, sys, augkit
augkit.__path__.append(sys.argv[1])
from augkit import demo_kernel
from augkit.native import cache
cache._digest(demo_kernel.__name__)  # it reads the sources, which another user may not
if os.environ.get("UNPRIVILEGED") and os.getuid() == 0:  # permissions do not bind root
    import numba
    numba.njit(lambda x: 2 * x)(1)  # it imports what the other user may be unable to read
    os.setuid(65534)
print(*(getattr(demo_kernel, name).call(7) for name in sys.argv[2:]))
"""
posix = pytest.mark.skipif(os.name != "posix", reason="it needs users and permissions")


class Machine:
    """A package of kernels, a cache, a user's cache folder and a temporary folder."""

    def __init__(self, root):
        self.root = root
        self.package, self.cache, self.home, self.temporary = folders = [
            root / name for name in ("package", "cache", "home", "temporary")
        ]
        for folder in [root, *folders]:
            folder.mkdir(exist_ok=True)
            folder.chmod(0o777)
        (self.package / "demo_kernel.py").write_text(KERNEL)
        (self.package / "demo_helper.py").write_text(HELPER.format(2))
        self.environment = os.environ | {
            "PYTHONPATH": str(Path(__file__).parents[2]),
            "PYTHONDONTWRITEBYTECODE": "1",
            "AUGKIT_CACHE_DIR": str(self.cache),
            "XDG_CACHE_HOME": str(self.home),
            "TMPDIR": str(self.temporary),
        }

    def start(self, *kernels):
        command = [sys.executable, "-c", PROGRAM, str(self.package), *kernels]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, env=self.environment, text=True, umask=0o022, **pipes)

    def run(self, *kernels):
        return tuple(text.strip() for text in self.start(*kernels).communicate())

    def restrict(self, *folders):
        self.environment["UNPRIVILEGED"] = "1"
        for folder in folders:
            for path in [folder, *folder.rglob("*")]:
                path.chmod(0o555)

    def files(self):
        return sorted(self.root.rglob("*"))


@pytest.fixture
def machine():
    root = Path(tempfile.mkdtemp())  # other users cannot reach pytest's own folders
    yield Machine(root)
    for path in root.rglob("*"):
        path.chmod(0o700)
    shutil.rmtree(root)


def compiling_into(folder):
    return f"augkit: compiling kernels that are not in the cache yet; later runs load them from {folder}"


def test_many_processes_compile_once_outside_the_package_and_notice_a_changed_helper(machine):
    (machine.root / "file").touch()
    machine.environment["AUGKIT_CACHE_DIR"] = str(machine.root / "file" / "cannot be made")
    outputs = [process.communicate() for process in [machine.start("scaled") for _ in range(4)]]
    assert sorted(outputs) == [("14\n", "")] * 3 + [("14\n", compiling_into(machine.home / "augkit") + "\n")]
    assert sorted(path.name for path in machine.package.iterdir()) == ["demo_helper.py", "demo_kernel.py"]
    (machine.package / "demo_helper.py").write_text(HELPER.format(3))
    assert machine.run("scaled") == ("21", compiling_into(machine.home / "augkit"))


def test_a_damaged_file_is_compiled_again(machine):
    machine.run("scaled")
    (file,) = machine.cache.rglob("*.kernel")
    whole = file.read_bytes()
    code = whole.index(b"\x7fELF") + 100 if b"\x7fELF" in whole else len(whole) // 2
    for damaged in [b"", whole[:-9], whole[:code] + bytes([whole[code] ^ 1]) + whole[code + 1 :]]:
        file.write_bytes(damaged)
        assert machine.run("scaled") == ("14", compiling_into(machine.cache))
    assert machine.run("scaled") == ("14", "")


@posix
@pytest.mark.parametrize("root_mode", [0o555, 0o1777], ids=["read-only", "another user's"])
@pytest.mark.slow
def test_a_cache_that_cannot_be_written_is_used(machine, root_mode):
    machine.run("scaled")
    machine.restrict(machine.cache)
    machine.cache.chmod(root_mode)
    before = machine.files()
    assert machine.run("scaled") == ("14", "")
    assert machine.files() == before
    assert machine.run("scaled", "shifted") == ("14 9", compiling_into(machine.home / "augkit"))
    assert machine.run("scaled", "shifted") == ("14 9", "")


@posix
def test_where_nothing_can_be_kept_the_message_says_so_and_nothing_is_left(machine):
    machine.restrict(machine.cache, machine.home)
    before = machine.files()
    result, message = machine.run("scaled", "shifted")
    assert result == "14 9" and machine.files() == before
    assert message.count("compiling") == 1 and "cannot be kept" in message and "AUGKIT_CACHE_DIR" in message


def test_a_numba_whose_private_parts_differ_compiles_the_slow_way(machine):
    changed = "from augkit.native import compilers\ncompilers._Kernel._passes = None\n"
    (machine.package / "demo_helper.py").write_text(changed + HELPER.format(2))
    output, message = machine.run("scaled", "shifted")
    assert output == "14 9"
    assert message.count("fails augkit's self-test") == 1
    assert list(machine.cache.rglob("*.kernel")) == []
