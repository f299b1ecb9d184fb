"""Run augkit and its peers on a folder of photos, check that their outputs are alike, and report times."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from benchmarks import report
from benchmarks.cases import CASES

LIBRARIES = ("augkit", "albumentations", "torchvision", "dali", "tf_data", "timm")
SUITES = ("jobs", "modes", "recipes", "singles")
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def measure(library: str, photos: str, names: list[str]) -> dict[str, Any]:
    """Each library has a process of its own, so that no other's idle threads count against it."""
    command = [sys.executable, "-m", "benchmarks.measure", library, photos, *names]
    environment = os.environ | ONE_THREAD | {"TF_CPP_MIN_LOG_LEVEL": "3", "CUDA_VISIBLE_DEVICES": ""}
    results = {}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        for result in map(json.loads, process.stdout or ()):
            print(f"{library:>15}  {result['case']:<24}{result['microseconds']:10.1f} µs", file=sys.stderr)
            results[result["case"]] = result
    if process.returncode:
        raise SystemExit(f"{library} failed; its error is above.")
    return results


def differences(ours: dict[str, Any], theirs: dict[str, Any]) -> list[str]:
    """Draws differ, so statistics can only be near: this catches a missing normalization or a blank image."""
    found = [key for key in ("count", "shape", "dtype") if ours[key] != theirs[key]]
    if abs(ours["mean"] - theirs["mean"]) > 0.6 * ours["std"] or not 0.6 < theirs["std"] / ours["std"] < 1.6:
        found += ["mean", "std"]
    return [f"{key} {theirs[key]} against our {ours[key]}" for key in found]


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
    results = {
        library: measure(library, arguments.photos, names) for library in ("augkit", *arguments.libraries)
    }
    times: report.Times = {name: {} for name in names}
    problems = []
    for library, cases in results.items():
        for name, result in cases.items():
            times[name][library] = result["microseconds"]
            found = differences(results["augkit"][name]["output"], result["output"])
            problems += [f"{library} on {name}: {difference}" for difference in found]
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
