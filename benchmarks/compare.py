"""Run augkit and its peers on a folder of photos, check that their outputs are alike, and report times."""

import argparse
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from benchmarks import report
from benchmarks.cases import CASES
from benchmarks.timing import EPOCHS, LEAST_SECONDS

LIBRARIES = ("augkit", "albumentations", "torchvision", "dali", "tf_data", "timm")
SUITES = ("jobs", "modes", "recipes", "singles")
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
# Where Albumentations' output is known to differ. docs/albumentations.md lists both.
KNOWN_DIFFERENCES = {
    "normalize_per_image": ("dtype",),  # it gives float64
    "pixel_distribution_adaptation": ("mean", "std"),  # it only darkens
}


def start(library: str, folder: str, module: str = "benchmarks.measure") -> subprocess.Popen[str]:
    """Each library has a process of its own, so that no other's idle threads count against it."""
    command = [sys.executable, "-m", module, library, folder]
    environment = os.environ | ONE_THREAD | {"TF_CPP_MIN_LOG_LEVEL": "3", "CUDA_VISIBLE_DEVICES": ""}
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment
    )


def ask(process: Any, command: str) -> Any:
    print(command, file=process.stdin, flush=True)
    if not (answer := process.stdout.readline()):
        raise SystemExit(f"{process.args[3]} failed; its error is above.")
    return json.loads(answer)


def compare(processes: dict[str, Any], name: str) -> tuple[dict[str, float], list[str]]:
    """The libraries take turns, epoch by epoch, so that a slow spell of the machine meets them all."""
    outputs = {library: ask(process, f"prepare {name}") for library, process in processes.items()}
    outputs = {library: output for library, output in outputs.items() if output}
    rounds, end = [], time.monotonic() + LEAST_SECONDS
    while len(rounds) < EPOCHS or time.monotonic() < end:
        rounds.append({library: ask(processes[library], "time") for library in outputs})
    times = {library: min(times[library] for times in rounds) for library in outputs}
    print(f"{name}:", ", ".join(f"{key} {least:.1f} µs" for key, least in times.items()), file=sys.stderr)
    return times, [
        f"{library} on {name}: {difference}"
        for library, output in outputs.items()
        for difference in differences(outputs["augkit"], output, KNOWN_DIFFERENCES.get(name, ()))
    ]


def differences(ours: dict[str, Any], theirs: dict[str, Any], known: tuple[str, ...]) -> list[str]:
    """Draws differ, so statistics can only be near: this catches a missing normalization or a blank image."""
    found = [key for key in ("count", "dtype") if ours[key] != theirs[key]]
    if any(
        None not in sides and sides[0] != sides[1]
        for sides in zip(ours["shape"], theirs["shape"], strict=True)
    ):
        found.append("shape")
    if abs(ours["mean"] - theirs["mean"]) > 0.6 * ours["std"] or not 0.6 < theirs["std"] / ours["std"] < 1.6:
        found += ["mean", "std"]
    return [f"{key} {theirs[key]} against our {ours[key]}" for key in found if key not in known]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", help="a folder of JPEG files")
    parser.add_argument(
        "--only", nargs="+", choices=[*SUITES, *CASES], default=SUITES, metavar="SUITE_OR_CASE"
    )
    parser.add_argument("--libraries", nargs="+", choices=LIBRARIES[1:], default=LIBRARIES[1:])
    parser.add_argument("--publish", action="store_true", help="write the tables and the chart into the docs")
    arguments = parser.parse_args()
    names = [name for name, case in CASES.items() if {name, case.suite} & set(arguments.only)]
    if "classify, cached" in names and "classify" not in names:
        names.insert(0, "classify")
    times: report.Times = {}
    problems = []
    with ExitStack() as stack:
        libraries = ("augkit", *arguments.libraries)
        processes = {library: stack.enter_context(start(library, arguments.photos)) for library in libraries}
        for name in names:
            times[name], found = compare(processes, name)
            problems += found
    if "classify, cached" in times:  # the peers read JPEG
        times["classify, cached"] = times["classify"] | times["classify, cached"]
    tables = report.tables(times)
    print(*tables.values(), sep="\n\n")
    if problems:
        raise SystemExit("\n".join(["The outputs are not alike, so the times say nothing:", *problems]))
    if arguments.publish:
        report.publish(Path(__file__).parents[1], times, tables)


if __name__ == "__main__":
    main()
