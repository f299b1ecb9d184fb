"""`augkit bench`."""

import time
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from augkit.cli import advice, profiling
from augkit.cli.arguments import Parser
from augkit.cli.jobs import make_jobs, with_headings
from augkit.errors import AugkitError, DataError
from augkit.fields.forms import items_of
from augkit.inspection.jobs import Job
from augkit.loader import Loader
from augkit.loader.cluster import local_share
from augkit.loader.readers import length_of
from augkit.terminal import format_table


def add_arguments(parser: Parser) -> None:
    parser.add_overrides()
    parser.add_number("--batch-size", 64, "samples in a batch")
    parser.add_number("--threads", None, "the loader's threads (default: one for each CPU)", least=0)
    parser.add_argument(
        "--workers", choices=["threads", "processes"], default="threads", help="the loader's kind of workers"
    )
    parser.add_number("--seconds", 5, "how long each main measurement runs", least=0, kind=float)


def run(arguments: Namespace) -> None:
    jobs, rates = make_jobs(arguments), []
    for job in with_headings(jobs):
        chosen, rate = _throughput(job, arguments)
        rates.append((job.name, f"{rate:,.0f}"))
        print(f"decoder: {advice.decoders(_loader(job, arguments, advice.Workers('threads', 0)))}")
        if profiling.AVAILABLE:
            print(f"\n{_breakdown(job, arguments)}")
        print(f"\n{_scaling(job, arguments, chosen, rate)}")
    if len(jobs) > 1:
        print(f"\n{format_table(('variant', 'samples/s'), rates)}")


def _loader(job: Job, arguments: Namespace, workers: advice.Workers) -> Loader:
    return Loader(
        job.source,
        job.pipeline,
        batch_size=arguments.batch_size,
        shuffle=True,
        workers=workers.kind,
        threads=workers.count,
    )


def _throughput(job: Job, arguments: Namespace) -> tuple[advice.Workers, float]:
    count = local_share()[0] if arguments.threads is None else arguments.threads
    workers = advice.Workers(arguments.workers, count)
    first, samples, seconds = _measure(_loader(job, arguments, workers), arguments.seconds)
    kind = ", workers=processes" if workers.kind == "processes" else ""
    print(f"{samples / seconds:,.0f} samples/s with threads={count}, batch_size={arguments.batch_size}{kind}")
    print(
        f"measured on {samples:,} samples; the first batch took {first:.2f} s, tracing and compiling included"
    )
    return workers, samples / seconds


def _measure(loader: Loader, seconds: float) -> tuple[float, int, float]:
    """The seconds to the first batch, and later ones' samples and seconds."""
    start, sizes = time.perf_counter(), _batch_sizes(loader)
    next(sizes)
    first = time.perf_counter() - start
    for _ in range(2 * loader.threads):  # every worker has started
        next(sizes)
    _consume(sizes, seconds / 5)  # rare branches compile, and the batches made ahead are used up
    measured = _consume(sizes, seconds)
    sizes.close()
    return first, *measured


def _scaling(job: Job, arguments: Namespace, chosen: advice.Workers, rate: float) -> str:
    """Other workers are tried, each for half the time. Processes only where threads leave CPUs idle."""
    cpus, rates, notes = local_share()[0], {chosen: rate}, []

    def measure(workers: advice.Workers) -> None:
        if workers not in rates:
            _, samples, seconds = _measure(_loader(job, arguments, workers), arguments.seconds / 2)
            rates[workers] = samples / seconds

    if arguments.seconds == 0:
        return "give --seconds above 0 to learn whether more workers would help"
    for count in (1, cpus):
        measure(advice.Workers("threads", count))
    if cpus == 1 or not advice.scales(rates, cpus):
        measure(advice.Workers("threads", 2 * cpus))  # helps where workers wait for a disk or a network
    if cpus > 1 and not advice.scales(rates, cpus):
        try:
            measure(advice.Workers("processes", cpus))
        except AugkitError as error:
            notes.append(f"processes were not measured: {error}")
    if short := advice.short_epoch(rates, length_of(_loader(job, arguments, chosen)), cpus):
        notes.append(short)
    rows = [
        (workers.kind, workers.count, f"{rates[workers]:,.0f}")
        for workers in sorted(rates, key=lambda one: (one.kind != "threads", one.count))
    ]
    table = format_table(("workers", "threads", "samples/s"), rows)
    return "\n".join([table, *notes, advice.verdict(rates, chosen, cpus)])


def _breakdown(job: Job, arguments: Namespace) -> str:
    from augkit.engine.running.decoding import apart_from_kernels  # numba is slow to import

    sizes = _batch_sizes(_loader(job, arguments, advice.Workers("threads", 0)))
    next(sizes)
    with apart_from_kernels(), profiling.sampled() as ticks:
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
