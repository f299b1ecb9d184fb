"""A Hydra callback that ends a sweep with a table of its results and their spread over seeds."""

import json
import math
import statistics
from collections import defaultdict
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

from hydra.core.utils import JobReturn, JobStatus
from hydra.experimental.callback import Callback
from omegaconf import DictConfig

from augkit.terminal import format_table

RESULT, TABLE, VERSION = "result.json", "results.txt", 1


class SweepTable(Callback):
    """Jobs return a number, or a mapping of numbers. Results travel as files, so any launcher will do.

    Jobs are repeats of each other if they differ only in keys whose last part is one of `repeats`.
    """

    def __init__(self, repeats: Sequence[str] = ("seed",)) -> None:
        self._repeats = list(repeats)
        self._earlier: dict[Path, int] = {}

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        self._earlier = _result_files(config)

    def on_job_end(self, config: DictConfig, job_return: JobReturn, **kwargs: Any) -> None:
        value = job_return.return_value if job_return.status is JobStatus.COMPLETED else None
        named = value if isinstance(value, Mapping) else {"result": value}
        record = {
            "version": VERSION,
            "job": int(job_return.hydra_cfg.hydra.job.get("num", 0)) if job_return.hydra_cfg else 0,
            "overrides": list(job_return.overrides or ()),
            "results": {str(name): float(x) for name, x in named.items() if isinstance(x, Real)},
        }
        (Path(config.hydra.runtime.output_dir) / RESULT).write_text(json.dumps(record), "utf-8")

    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        fresh = (path for path, time in _result_files(config).items() if self._earlier.get(path) != time)
        records = sorted((json.loads(path.read_text("utf-8")) for path in fresh), key=lambda one: one["job"])
        if records:
            table = summarize(records, self._repeats)
            (Path(config.hydra.sweep.dir) / TABLE).write_text(f"{table}\n", "utf-8")
            print(f"\n{table}")


def _result_files(config: DictConfig) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in Path(config.hydra.sweep.dir).rglob(RESULT)}


def summarize(records: Sequence[Mapping[str, Any]], repeats: Sequence[str]) -> str:
    """A row for each setting and result, in the order of the jobs. Only overrides that vary are shown."""
    settings = [dict(override.partition("=")[::2] for override in one["overrides"]) for one in records]
    keys = [
        key
        for key in dict.fromkeys(key for setting in settings for key in setting)
        if key.lstrip("+").rpartition(".")[2] not in repeats
        and len({setting.get(key) for setting in settings}) > 1
    ]
    names = list(dict.fromkeys(name for one in records for name in one["results"])) or ["result"]
    groups: dict[tuple[str, ...], list[Mapping[str, float]]] = defaultdict(list)
    for setting, record in zip(settings, records, strict=True):
        groups[tuple(setting.get(key, "") for key in keys)].append(record["results"])
    named = len(names) > 1
    rows = [
        [*values, *[name] * named, *_spread([one.get(name, math.nan) for one in results])]
        for values, results in groups.items()
        for name in names
    ]
    header = [*keys, *["result"] * named, "runs", "mean", "std", "min", "max"]
    return format_table(header, rows, left=len(keys) + named)


def _spread(results: list[float]) -> list[str]:
    """A run that failed or diverged is left out, and the count says so."""
    finite = [result for result in results if math.isfinite(result)]
    runs = str(len(results)) if len(finite) == len(results) else f"{len(finite)} of {len(results)}"
    if not finite:
        return [runs, "-", "-", "-", "-"]
    deviation = f"{statistics.stdev(finite):#.2g}" if len(finite) > 1 else "-"
    return [runs, f"{statistics.fmean(finite):#.4g}", deviation, f"{min(finite):#.4g}", f"{max(finite):#.4g}"]
