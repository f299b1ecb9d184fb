"""`augkit bench`."""

import time
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from augkit.cli import profiling
from augkit.cli.arguments import Parser
from augkit.cli.jobs import make_jobs, with_headings
from augkit.errors import DataError
from augkit.fields.forms import items_of
from augkit.inspection.jobs import Job
from augkit.loader import Loader
from augkit.terminal import format_table


def add_arguments(parser: Parser) -> None:
    parser.add_overrides()
    parser.add_number("--batch-size", 64, "samples in a batch")
    parser.add_number("--threads", None, "the loader's threads (default: one for each CPU)", least=0)
    parser.add_number("--seconds", 5, "how long each of the two measurements runs", least=0, kind=float)


def run(arguments: Namespace) -> None:
    jobs, rates = make_jobs(arguments), []
    for job in with_headings(jobs):
        rates.append((job.name, f"{_throughput(job, arguments):,.0f}"))
        if profiling.AVAILABLE:
            print(f"\n{_breakdown(job, arguments)}")
    if len(jobs) > 1:
        print(f"\n{format_table(('variant', 'samples/s'), rates)}")


def _throughput(job: Job, arguments: Namespace) -> float:
    loader = Loader(
        job.source, job.pipeline, batch_size=arguments.batch_size, shuffle=True, threads=arguments.threads
    )
    start, sizes = time.perf_counter(), _batch_sizes(loader)
    next(sizes)
    first = time.perf_counter() - start
    _consume(sizes, arguments.seconds / 5)  # rare branches compile, and the batches made ahead are used up
    count, seconds = _consume(sizes, arguments.seconds)
    sizes.close()
    print(f"{count / seconds:,.0f} samples/s with threads={loader.threads}, batch_size={loader.batch_size}")
    print(
        f"measured on {count:,} samples; the first batch took {first:.2f} s, tracing and compiling included"
    )
    return count / seconds


def _breakdown(job: Job, arguments: Namespace) -> str:
    sizes = _batch_sizes(
        Loader(job.source, job.pipeline, batch_size=arguments.batch_size, shuffle=True, threads=0)
    )
    next(sizes)
    with profiling.sampled() as ticks:
        count, seconds = _consume(sizes, arguments.seconds)
    sizes.close()
    shares = {part: ticks[part] / max(ticks.total(), 1) for part in profiling.PARTS}
    rows = [
        (part, profiling.PARTS[part], f"{share:.0%}", f"{share * seconds / count * 1e6:,.1f}")
        for part, share in shares.items()
    ]
    total = ("total", "", "", f"{seconds / count * 1e6:,.1f}")
    return format_table(("on one thread", "", "share", "µs/sample"), [*rows, total], left=2)


def _batch_sizes(loader: Loader) -> Any:
    """Epoch after epoch. Each counts as the first, so that no schedule moves on while it is measured."""
    while True:
        loader.set_epoch(0)
        batch = None
        for batch in loader:
            yield len(next(iter(items_of(batch).values())))
        if batch is None:
            raise DataError("the source has no samples.")


def _consume(sizes: Iterator[int], seconds: float) -> tuple[int, float]:
    start, count = time.perf_counter(), next(sizes)
    while time.perf_counter() - start < seconds:
        count += next(sizes)
    return count, time.perf_counter() - start
