"""Times as Markdown tables and a chart, and their places in the docs."""

import platform
import re
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

from benchmarks.cases import CASES

Times = dict[str, dict[str, float]]  # microseconds by case and library

NAMES = {
    "augkit": "augkit",
    "albumentations": "Albumentations",
    "torchvision": "torchvision",
    "dali": "DALI (CPU)",
    "tf_data": "tf.data",
    "timm": "timm",
    "turboloader": "TurboLoader",
    "ultralytics": "Ultralytics",
}
PACKAGES = (
    "albumentations",
    "opencv-python-headless",
    "torchvision",
    "nvidia-dali-cuda120",
    "tensorflow",
    "timm",
    "numba",
)


def ratio(row: dict[str, float]) -> float | None:
    peers = [time for library, time in row.items() if library != "augkit"]
    return min(peers) / row["augkit"] if peers else None


def _shown(time: float | None) -> str:
    return "" if time is None else f"{time:.1f}" if time < 100 else f"{time:.0f}"


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table whose first column names the rows, and whose others are figures."""
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _table(times: Times) -> str:
    libraries = [library for library in NAMES if any(library in row for row in times.values())]
    rows = []
    for name, row in times.items():
        speedup = f"**{gain:.2f}×**" if (gain := ratio(row)) else ""
        rows.append([name, *(_shown(row.get(library)) for library in libraries), speedup])
    return markdown(
        ["µs per image", *(NAMES[library] for library in libraries), "times the fastest peer"], rows
    )


def tables(times: Times) -> dict[str, str]:
    """A table for each suite. Single steps are in order, with the losses first."""
    suites: dict[str, Times] = {}
    for name, row in times.items():
        suites.setdefault(CASES[name].suite, {})[name] = row
    result = {suite: _table(rows) for suite, rows in suites.items()}
    singles = {name: speedup for name, row in suites.get("singles", {}).items() if (speedup := ratio(row))}
    if singles:
        order = sorted(singles, key=singles.__getitem__)
        slower = sum(speedup < 1 for speedup in singles.values())
        result["singles"] = (
            f"Geometric mean of {len(singles)} steps: **{geometric_mean(singles.values()):.2f}×**. "
            f"Steps slower than Albumentations': {slower}.\n\n"
        ) + _table({name: times[name] for name in order})
    return result


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
    print()


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    versions = ", ".join(f"{package} {version(package)}" for package in PACKAGES)
    processor = model[1] if model else platform.machine()
    return f"Measured on {processor} and Python {platform.python_version()}, with {versions}."


def replace_section(page: Path, name: str, text: str) -> None:
    """Put `text` between the page's `<!-- name -->` and `<!-- /name -->`."""
    before, rest = page.read_text(encoding="utf-8").split(f"<!-- {name} -->")
    after = rest.split(f"<!-- /{name} -->")[1]
    page.write_text(f"{before}<!-- {name} -->\n{text}\n<!-- /{name} -->{after}", encoding="utf-8")


def publish(root: Path, times: Times, texts: dict[str, str]) -> None:
    for name, text in {**texts, "machine": machine()}.items():
        replace_section(root / "docs" / "performance.md", name, text)
    jobs = {name: row for name, row in times.items() if CASES[name].suite == "jobs"}
    if jobs:
        _chart(jobs, root / "docs" / "images" / "benchmark.png")


def _chart(jobs: Times, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 4.2), layout="constrained")
    for axes, (name, row) in zip(figure.subplots(2, 2).flat, jobs.items(), strict=False):
        libraries = sorted(row, key=row.__getitem__, reverse=True)
        rates = [1e6 / row[library] for library in libraries]
        colors = ["#1f6fd0" if library == "augkit" else "#b4bcc6" for library in libraries]
        axes.bar_label(
            axes.barh([NAMES[library] for library in libraries], rates, color=colors),
            fmt="{:,.0f}",
            padding=3,
        )
        axes.set(xlim=(0, max(rates) * 1.2), xticks=[])
        axes.set_title(name, loc="left", fontweight="bold")
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.suptitle("Images a second on one CPU thread")
    path.parent.mkdir(exist_ok=True)
    figure.savefig(path, dpi=90)
