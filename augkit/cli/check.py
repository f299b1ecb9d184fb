"""`augkit check`."""

from argparse import Namespace
from textwrap import indent

from augkit.cli.arguments import Parser
from augkit.cli.jobs import make_jobs, with_headings
from augkit.inspection.browsing import Browser
from augkit.inspection.checks.findings import WARNING, Findings
from augkit.inspection.jobs import Job

FOUND_ERRORS = 1


def add_arguments(parser: Parser) -> None:
    parser.add_overrides()
    parser.add_number("--limit", None, "read only this many samples, from all over the source (default: all)")
    parser.add_number("--measure", 128, "samples on which each step is measured", least=0)
    parser.add_number("--compare", 8, "samples on which graph mode is compared with eager mode", least=0)
    parser.add_number("--batch-size", 16, "samples in a batch; give training's, to see its padding")
    parser.add_number("--show", 5, "examples of each finding", least=0)
    parser.add_argument("--strict", action="store_true", help="exit with 1 on warnings too")
    parser.add_epoch()


def run(arguments: Namespace) -> int:
    failed = False
    for job in with_headings(make_jobs(arguments)):
        findings = _check(job, arguments)
        print(findings)
        failed |= bool(findings.errors or (arguments.strict and findings.warnings))
    return FOUND_ERRORS if failed else 0


def _check(job: Job, arguments: Namespace) -> Findings:
    from augkit.inspection.checks.comparison import compare_modes  # numba is slow to import
    from augkit.inspection.checks.scan import Scan
    from augkit.inspection.checks.steps import measure_steps
    from augkit.inspection.trials import Trial

    browser, findings = Browser(job.source), Findings(arguments.show)
    trial, epoch, size = Trial(job.pipeline, browser), arguments.epoch, arguments.batch_size
    scan = Scan(trial, browser, findings, keep=max(arguments.measure, arguments.compare))
    scan.run(arguments.limit, size, epoch)
    _section("Source", _source_line(job))
    for line in getattr(job.source, "left_out", ()):
        findings.add(WARNING, "the reader left something out", line)
    _section("Data", scan.summary())
    _section("Branches", scan.branches.summary(findings))
    if trial.pipeline.steps:
        _section("Steps", measure_steps(trial, scan.kept(arguments.measure), size, epoch, findings))
        _section("Graph and eager mode", compare_modes(trial, scan.kept(arguments.compare), epoch, findings))
    return findings


def _source_line(job: Job) -> str:
    if "source" not in job.config:
        return "synthetic shapes, not your data. Name yours, as in source=image_folder source.root=PATH"
    settings = {key: value for key, value in job.config["source"].items() if value is not None}
    name = str(settings.pop("_target_")).removeprefix("augkit.sources.")
    return f"{name}({', '.join(f'{key}={value!r:.80}' for key, value in settings.items())})"


def _section(title: str, text: str) -> None:
    if text:
        print(f"{title}\n{indent(text, '  ')}\n", flush=True)
