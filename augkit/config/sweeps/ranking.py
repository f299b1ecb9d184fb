"""Jobs grouped into policies, ranked, and compared seed by seed."""

import math
import re
import statistics
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from augkit.config.sweeps.records import UNREADABLE, Job, Sweep
from augkit.errors import ConfigError, check_choice, suggestion

DIRECTIONS = ("higher", "lower")
CONFIDENCE = 0.95
Repeat = frozenset[tuple[str, str]]  # such as seed=0


@dataclass
class Policy:
    """The jobs that differ only in their repeats."""

    setting: dict[str, str]
    repeats: dict[Repeat, list[Job]] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return " ".join(f"{key}={value}" for key, value in self.setting.items()) or "(defaults)"

    def scores(self, metric: str) -> dict[Repeat, float]:
        """Twins, such as a baseline's jobs at two strengths, are no independent runs: they count once."""
        finite = {
            repeat: [x for job in jobs if math.isfinite(x := job.results.get(metric, math.nan))]
            for repeat, jobs in self.repeats.items()
        }
        return {repeat: statistics.fmean(values) for repeat, values in finite.items() if values}

    def mean(self, metric: str) -> float | None:
        scores = self.scores(metric)
        return statistics.fmean(scores.values()) if scores else None


@dataclass
class Difference:
    pairs: int
    mean: float | None
    interval: tuple[float, float] | None
    verdict: str


@dataclass
class Ranking:
    sweep: Sweep
    jobs: Mapping[Path, Job]
    keys: list[str]  # the overrides that set policies apart
    metrics: list[str]
    metric: str
    better: str
    policies: list[Policy]  # the best first
    baseline: Policy

    def compare(self, policy: Policy, other: Policy) -> Difference:
        """Student's paired interval, over the repeats that both have finished."""
        ours, theirs = policy.scores(self.metric), other.scores(self.metric)
        differences = [score - theirs[repeat] for repeat, score in ours.items() if repeat in theirs]
        pairs = len(differences)
        mean = statistics.fmean(differences) if pairs else None
        if mean is None or pairs < 2:
            return Difference(pairs, mean, None, "cannot tell: too few pairs")
        if math.isclose(min(differences), max(differences)):  # chance, or a seed that the app never uses
            return Difference(pairs, mean, None, "cannot tell: no spread")
        if (quantile := student_quantile()) is None:
            return Difference(pairs, mean, None, "needs SciPy")
        error = statistics.stdev(differences) / math.sqrt(pairs)
        margin = float(quantile(pairs - 1, (1 + CONFIDENCE) / 2)) * error
        verdict = "better" if (mean > 0) == (self.better == "higher") else "worse"
        interval = (mean - margin, mean + margin)
        return Difference(pairs, mean, interval, verdict if abs(mean) > margin else "cannot tell")


def student_quantile() -> Callable[[int, float], float] | None:
    """None without SciPy, which the rest of the table does not need."""
    try:
        from scipy.special import stdtrit
    except ImportError:
        return None
    return stdtrit


def rank(sweep: Sweep, jobs: Mapping[Path, Job]) -> Ranking:
    readable = [job for job in jobs.values() if job.status != UNREADABLE]
    if not readable:
        raise ConfigError(f"no job's file can be read, such as that in {next(iter(jobs))}.")
    keys, policies = _group(readable, sweep)
    metrics = list(dict.fromkeys(name for job in readable for name in job.results))
    metric = sweep.metric or next(iter(metrics), "result")
    if metrics:
        check_choice("metric", metric, metrics)
    better = sweep.better or ("lower" if re.search("loss|error", metric.lower()) else "higher")
    check_choice("better", better, DIRECTIONS)
    baseline = _baseline(policies, sweep.baseline)

    def place(policy: Policy) -> float:
        mean = policy.mean(metric)
        return math.inf if mean is None else -mean if better == "higher" else mean

    return Ranking(sweep, jobs, keys, metrics, metric, better, sorted(policies, key=place), baseline)


def _group(jobs: Sequence[Job], sweep: Sweep) -> tuple[list[str], list[Policy]]:
    """A swept key names the policies, even while the jobs that have started agree on it."""
    settings = [dict(word.partition("=")[::2] for word in job.overrides) for job in jobs]
    every = dict.fromkeys(key for setting in settings for key in setting)
    repeated = [key for key in every if key.lstrip("+").rpartition(".")[2] in sweep.repeats]
    varied = [key for key in every if key in sweep.swept or len({one.get(key) for one in settings}) > 1]
    keys = [key for key in varied if key not in repeated]
    groups: dict[tuple[tuple[str, str], ...], dict[Repeat, list[Job]]] = defaultdict(dict)
    for job, setting in zip(jobs, settings, strict=True):
        policy = tuple((key, setting[key]) for key in keys if key in setting)
        repeat = frozenset((key, setting[key]) for key in repeated if key in setting)
        groups[policy].setdefault(repeat, []).append(job)
    return keys, [Policy(dict(policy), found) for policy, found in groups.items()]


def _baseline(policies: Sequence[Policy], wanted: str | None) -> Policy:
    """`wanted` has values or whole overrides, between spaces. By default, the most empty slots win."""
    if wanted is None:
        return max(policies, key=lambda policy: list(policy.setting.values()).count("none"))

    def fits(policy: Policy) -> bool:
        words = {*policy.setting.values(), *(f"{key}={value}" for key, value in policy.setting.items())}
        return wanted in words or words.issuperset(wanted.split())

    found = [one for one in policies if one.name == wanted] or [one for one in policies if fits(one)]
    if not found:
        hint = suggestion(wanted, (policy.name for policy in policies))
        raise ConfigError(f"baseline {wanted!r} is none of the policies. {hint}")
    if len(found) > 1:
        raise ConfigError(f"baseline {wanted!r} fits {len(found)} policies. Name one, as {found[0].name!r}.")
    return found[0]
