"""Time the recipes from files, and sample how much of augkit's time holds the GIL."""

import argparse
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

from benchmarks import report
from benchmarks.compare import ask, compare, start
from benchmarks.files.layout import lay_out
from benchmarks.files.side import PEERS

SPY_RATE, SPY_SECONDS = 500, 30
LONGER = 10  # the GIL's share is that of a running loader, and the timed epochs are as short as six batches


def share_under_gil(process: subprocess.Popen[str], folder: Path) -> float:
    """The samples that found the GIL held, over the samples that were due."""
    output, spy = folder / "stacks.txt", Path(sys.executable).with_name("py-spy")
    options = (
        f"--gil --nonblocking --format raw --rate {SPY_RATE} --duration {SPY_SECONDS} --pid {process.pid}"
    )
    with subprocess.Popen(
        [spy, "record", *options.split(), "--output", output], stdout=subprocess.DEVNULL
    ) as run:
        while run.poll() is None:
            ask(process, "time")
    if run.returncode:
        raise SystemExit("py-spy could not sample the process. On Linux it needs the right to ptrace.")
    counts = [int(line.rpartition(" ")[2]) for line in output.read_text(encoding="utf-8").splitlines()]
    return sum(counts) / (SPY_RATE * SPY_SECONDS)


def measure(name: str, folder: Path, longer: Path) -> list[str]:
    with ExitStack() as stack:
        processes = {
            library: stack.enter_context(start(library, str(folder), "benchmarks.files.side"))
            for library in ("augkit", *PEERS[name])
        }
        times, problems = compare(processes, name)
    with start("augkit", str(longer), "benchmarks.files.side") as process:
        ask(process, f"prepare {name}")
        ask(process, "time")
        share = share_under_gil(process, longer)
    if problems:
        raise SystemExit("\n".join(["The outputs are not alike, so the times say nothing:", *problems]))
    ours, fastest = times.pop("augkit"), min(times, key=times.__getitem__)
    peer = f"{report.NAMES[fastest]}: {times[fastest]:,.0f}"
    return [name, f"{ours:,.0f}", peer, f"**{times[fastest] / ours:.1f}×**", f"{share:.1%}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", help="a folder of JPEG files")
    parser.add_argument("annotations", help="a COCO file of instances")
    parser.add_argument("images", help="the folder of its images")
    parser.add_argument("--only", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--publish", action="store_true", help="write the table into the docs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, longer = Path(scratch, "timed"), Path(scratch, "sampled")
        for place, times in ((folder, 1), (longer, LONGER)):
            lay_out(place, arguments.photos, arguments.annotations, arguments.images, times)
        rows = [measure(name, folder, longer) for name in arguments.only]
    header = ["µs per image", "augkit", "fastest peer", "times that peer", "under the GIL"]
    table = report.markdown(header, rows)
    print(table)
    if arguments.publish:
        for page in ("README.md", "docs/performance.md"):
            report.replace_section(Path(__file__).parents[2] / page, "files", table)


if __name__ == "__main__":
    main()
