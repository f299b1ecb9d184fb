"""Test and time the CUDA backend on this machine's GPU, and write a report. It takes at most eight minutes.

    python -m benchmarks.gpu_check --wheels FOLDER

It needs the checkout, cupy, numba, NumPy, Pillow and pytest, and no network or data. The other dependencies
are installed from FOLDER into a temporary one. To fill FOLDER, on a machine with a network:

    python -m benchmarks.gpu_check --wheels FOLDER --download-for 3.12
"""

# Only the standard library is imported here: the rest may not be installed yet.
import argparse
import os
import platform
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[1]
SECONDS = 470
BENCHMARK_SECONDS = 150  # that the tests must leave
PRESENT = ("numba", "llvmlite", "numpy", "pillow")  # large, and on the machine already
PARSER = "antlr4-python3-runtime"  # Hydra's, which is published only as source
INDIRECT = (PARSER, "packaging", "pytest-xdist", "execnet")
TESTS = ("tests/backends/cuda", "tests/reference")
PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check", "--quiet")

FIND_GPU = """
import cupy
runtime = cupy.cuda.runtime
gpu = runtime.getDeviceProperties(runtime.getDevice())
print(f"{gpu['name'].decode()}, sm_{gpu['major']}{gpu['minor']}, {gpu['totalGlobalMem'] / 2**30:.0f} GiB")
print(f"CUDA: driver {runtime.driverGetVersion()}, runtime {runtime.runtimeGetVersion()}")
"""
LIST_VERSIONS = """
import augkit.pipeline.batcher, cupy, pytest
from importlib.metadata import distributions
wanted = ("cupy", "numba", "llvmlite", "numpy", "pillow", "hydra-core", "torch", "nvidia-dali", "tensorflow")
found = {one.name.lower(): one.version for one in reversed(list(distributions()))}
print(", ".join(f"{name} {found[name]}" for name in sorted(found) if name.startswith(wanted)))
"""


class Outcome(NamedTuple):
    verdict: str
    output: str

    @property
    def passed(self) -> bool:
        return self.verdict == "passed"


def run(command: list[str], environment: dict[str, str], deadline: float) -> Outcome:
    """At the deadline it is ended with its children, and what it has printed is kept."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as log:
        process = subprocess.Popen(
            command, cwd=ROOT, env=environment, stdout=log, stderr=log, start_new_session=True
        )
        try:
            verdict = "FAILED" if process.wait(max(deadline - time.monotonic(), 0)) else "passed"
        except subprocess.TimeoutExpired:
            verdict = "RAN OUT OF TIME"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        log.seek(0)
        return Outcome(verdict, log.read().strip())


def download(wheels: Path, python: str) -> None:
    """For x86-64 Linux with that version of Python."""
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["dependencies"]
    needed = [line for line in declared if re.split(r"[^\w-]", line)[0] not in PRESENT]
    common = ["--no-deps", "--constraint", str(ROOT / "constraints.txt")]
    target = ["--only-binary=:all:", f"--python-version={python}", f"--find-links={wheels}"]
    target += [f"--platform=manylinux{tag}_x86_64" for tag in ("_2_28", "_2_17", "2014")]
    for command in (
        ["wheel", *common, f"--wheel-dir={wheels}", PARSER],
        ["download", *common, *target, f"--dest={wheels}", *needed, *INDIRECT],
    ):
        if subprocess.run([*PIP, *command]).returncode:
            raise SystemExit(f"pip could not fill {wheels}: see its message above.")
    print(f"{wheels} has the wheels for Python {python}.")


def require(outcome: Outcome, problem: str) -> str:
    if not outcome.passed:
        raise SystemExit(
            f"{problem}\n{outcome.output.splitlines()[-1] if outcome.output else outcome.verdict}"
        )
    return outcome.output


def install(wheels: Path, site: Path, deadline: float) -> None:
    files = sorted(map(str, wheels.resolve().glob("*.whl")))
    if not files:
        raise SystemExit(f"{wheels} has no wheels. Fill it with --download-for on a machine with a network.")
    command = [*PIP, "install", "--no-index", "--no-deps", "--no-cache-dir", f"--target={site}", *files]
    version = ".".join(platform.python_version_tuple()[:2])
    problem = f"The wheels did not install. Fill an empty folder with --download-for {version}."
    require(run(command, dict(os.environ), deadline), problem)


def check(given: argparse.Namespace, site: Path) -> bool:
    start, python = time.monotonic(), [sys.executable, "-u"]
    deadline = start + SECONDS
    paths = [str(ROOT), str(site), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(paths),
        "AUGKIT_TEST_GPU": str(int(not given.dry_run)),
    }
    gpu = "**NO GPU.** This is a dry run against a double for cupy, and its speeds mean nothing."
    if not given.dry_run:
        problem = (
            "cupy is missing, or finds no GPU that it can use. Nothing was run. Without one, try --dry-run."
        )
        gpu = require(run([*python, "-c", FIND_GPU], environment, deadline), problem)
    if given.wheels:
        install(given.wheels, site, deadline)
    problem = "A dependency is missing. Install it, or put its wheel in the folder that --wheels names."
    versions = require(run([*python, "-c", LIST_VERSIONS], environment, deadline), problem)
    cpus = len(os.sched_getaffinity(0))
    machine = f"{platform.platform()}, {cpus} CPUs, Python {platform.python_version()}"
    report = ["# augkit on a GPU", *gpu.splitlines(), machine, versions]

    tests = [*python, "-m", "pytest", "-q", "--tb=short", "-rfEs", "--maxfail=20", "-p", "no:cacheprovider"]
    if cpus > 2 and run([*python, "-c", "import xdist"], environment, deadline).passed:
        tests += ["-n", str(min(cpus // 2, 8))]
    benchmark = [*python, "-m", "benchmarks.cuda", "--seconds=1.5"]
    if given.dry_run:
        benchmark += ["--double", "--batch-size=8", "--seconds=0.1", "--threads=1"]
    passed = True
    for title, command, until in [
        ("Tests", [*tests, *shlex.split(given.tests)], deadline - BENCHMARK_SECONDS),
        ("Benchmark", benchmark, deadline),
    ]:
        print(f"{title} ...", flush=True)
        outcome = run(command, environment, until)
        passed &= outcome.passed
        heading = f"{title}: {outcome.verdict}, {time.monotonic() - start:.0f} s after the start"
        output = outcome.output.replace(str(ROOT), ".").replace(str(Path.home()), "~")
        report += [f"## {heading}", f"````text\n{output}\n````"]
        given.report.write_text("\n\n".join(report) + "\n", "utf-8")
        print(*output.splitlines()[-12:], heading, sep="\n", flush=True)
    print(f"The report is {given.report}.")
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--wheels", type=Path, metavar="FOLDER", help="not needed where augkit is installed")
    parser.add_argument(
        "--download-for", metavar="PYTHON", help="only fill FOLDER, for this version of Python"
    )
    parser.add_argument("--report", type=Path, default=Path("gpu-report.md"))
    parser.add_argument("--tests", default=" ".join(TESTS), help="pytest's arguments, in quotes")
    parser.add_argument("--dry-run", action="store_true", help="with a double for cupy, which needs g++")
    given = parser.parse_args()
    if given.download_for:
        if not given.wheels:
            parser.error("--download-for needs --wheels FOLDER")
        return download(given.wheels, given.download_for)
    if not os.access(given.report.parent, os.W_OK) or given.report.is_dir():
        parser.error(f"cannot write {given.report}. Give --report a file in a folder that exists")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # so that `run` ends its children
    with tempfile.TemporaryDirectory() as site:
        sys.exit(0 if check(given, Path(site)) else 1)


if __name__ == "__main__":
    main()
