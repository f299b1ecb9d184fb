"""A ranking as text and as CSV."""

import csv
import math
import re
import shlex
import statistics
from collections.abc import Sequence
from pathlib import Path

from augkit.config.sweeps.ranking import CONFIDENCE, Policy, Ranking, student_quantile
from augkit.config.sweeps.records import DONE, NO_RESULT, UNREADABLE, Job
from augkit.terminal import format_table

Cell = str | int | float | None

_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?")
_FORMULA = re.compile(r"\s*[-+=@]")
_LIKE_A_NUMBER = re.compile(r"\d[-\d/:.,% ]*")


def as_text(ranking: Ranking) -> str:
    heading = f"Ranked by {ranking.metric}; {ranking.better} is better. Baseline: {ranking.baseline.name}"
    others = [name for name in ranking.metrics if name != ranking.metric]
    header = ["rank", *ranking.keys, "runs", "mean", "std", "min", "max", *others]
    header += ["difference", f"{CONFIDENCE:.0%} interval", "verdict", "jobs"]
    rows = []
    for place, policy in enumerate(ranking.policies, 1):
        runs, mean, deviation, least, most = _spread(policy, ranking.metric)
        _, difference, low, high, verdict = _against_baseline(ranking, policy)
        row = [place if runs else "-", *(policy.setting.get(key, "-") for key in ranking.keys)]
        row += [runs if runs == len(policy.repeats) else f"{runs} of {len(policy.repeats)}"]
        row += [_shown(mean), _shown(deviation, "#.2g"), _shown(least), _shown(most)]
        row += [_shown(policy.mean(name)) for name in others]
        interval = "-" if low is None else f"{low:+#.3g} to {high:+#.3g}"
        rows.append([*row, _shown(difference, "+#.3g"), interval, verdict, _job_numbers(policy)])
    policies = format_table(header, rows, left=1 + len(ranking.keys))
    parts = [_jobs_text(ranking), heading, policies, "\n".join(_conclusions(ranking))]
    return "\n\n".join(part for part in parts if part)


def _jobs_text(ranking: Ranking) -> str:
    rows, reasons = [], []
    for folder, job in ranking.jobs.items():
        status, reason = _status(job, ranking.metric)
        number, score = _shown(job.job, "d"), _shown(job.results.get(ranking.metric))
        rows.append([number, status, score, folder, _rerun(ranking, job)])
        if reason:
            reasons.append(f"job {number}, {status}: {reason}")
    return "\n".join([format_table(["job", "status", ranking.metric, "folder", "rerun"], rows, 5), *reasons])


def _conclusions(ranking: Ranking) -> list[str]:
    lines = []
    scored = [policy for policy in ranking.policies if policy.scores(ranking.metric)]
    if len(scored) > 1 and student_quantile() is None:
        lines.append("Intervals need the extra `sweeps`: pip install scipy, then run `augkit sweep FOLDER`.")
    elif len(scored) > 1:
        best, *rest = scored
        close = [one.name for one in rest if ranking.compare(best, one).verdict != "better"]
        named = "; ".join(close[:3]) + (f"; and {len(close) - 3} more" if len(close) > 3 else "")
        outcome = f"These runs cannot tell it from: {named}." if close else "It beats every other policy."
        lines.append(f"Best mean: {best.name}. {outcome}")
    if lacking := sum(_status(job, ranking.metric)[0] != DONE for job in ranking.jobs.values()):
        lines.append(f"Left out, for the reasons above: {lacking} of {len(ranking.jobs)} jobs.")
    if (waiting := (ranking.sweep.planned or 0) - len(ranking.jobs)) > 0:
        lines.append(f"Not started: {waiting} of the sweep's {ranking.sweep.planned} jobs.")
    return lines


def write_policies(ranking: Ranking, path: Path) -> None:
    rows: list[list[Cell]] = [["rank", *ranking.keys, "metric", "runs", "mean", "std", "min", "max"]]
    rows[0] += ["pairs", "difference", "low", "high", "verdict", "jobs"]
    for place, policy in enumerate(ranking.policies, 1):
        spread = _spread(policy, ranking.metric)
        row = [place if spread[0] else None, *map(policy.setting.get, ranking.keys), ranking.metric, *spread]
        rows.append([*row, *_against_baseline(ranking, policy), _job_numbers(policy)])
    _write_csv(rows, path)


def write_jobs(ranking: Ranking, path: Path) -> None:
    rows: list[list[Cell]] = [["job", "status", "reason", *ranking.metrics, "overrides", "folder", "rerun"]]
    for folder, job in ranking.jobs.items():
        row = [job.job, *_status(job, ranking.metric), *map(job.results.get, ranking.metrics)]
        rows.append([*row, " ".join(job.overrides), str(folder), _rerun(ranking, job)])
    _write_csv(rows, path)


def _write_csv(rows: Sequence[Sequence[Cell]], path: Path) -> None:
    # Excel takes a file without a byte order mark for the system's own encoding.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        csv.writer(file).writerows([_inert(cell) for cell in row] for row in rows)


def _inert(cell: Cell) -> Cell:
    """A spreadsheet would run such text as a formula, or make a date or another number of it."""
    if not isinstance(cell, str) or _PLAIN_NUMBER.fullmatch(cell):
        return cell
    return f"'{cell}" if _FORMULA.match(cell) or _LIKE_A_NUMBER.fullmatch(cell) else cell


def _spread(
    policy: Policy, metric: str
) -> tuple[int, float | None, float | None, float | None, float | None]:
    scores = list(policy.scores(metric).values())
    deviation = statistics.stdev(scores) if len(scores) > 1 else None
    return len(scores), policy.mean(metric), deviation, min(scores, default=None), max(scores, default=None)


def _against_baseline(
    ranking: Ranking, policy: Policy
) -> tuple[int | None, float | None, float | None, float | None, str]:
    if policy is ranking.baseline:
        return None, None, None, None, "baseline"
    difference = ranking.compare(policy, ranking.baseline)
    low, high = difference.interval or (None, None)
    return difference.pairs, difference.mean, low, high, difference.verdict


def _status(job: Job, metric: str) -> tuple[str, str]:
    if job.status != DONE:
        return job.status, job.reason
    if metric not in job.results:
        return NO_RESULT, job.reason or f"returned no {metric}"
    if not math.isfinite(job.results[metric]):
        return "diverged", f"{metric} is {job.results[metric]}"
    return DONE, job.reason


def _rerun(ranking: Ranking, job: Job) -> str:
    return "" if job.status == UNREADABLE else f"{ranking.sweep.command} {shlex.join(job.overrides)}".strip()


def _job_numbers(policy: Policy) -> str:
    numbers = sorted(job.job or 0 for jobs in policy.repeats.values() for job in jobs)
    return " ".join(f"#{number}" for number in numbers)


def _shown(number: float | None, form: str = "#.4g") -> str:
    return "-" if number is None else format(number, form).removesuffix(".")
