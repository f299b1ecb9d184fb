"""A Hydra callback that ends a sweep with its policies, ranked."""

import argparse
import atexit
import math
import shlex
import sys
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.core.utils import JobReturn, JobStatus
from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf

from augkit.config import baselines
from augkit.config.sweeps import records, tables
from augkit.config.sweeps.ranking import DIRECTIONS, rank, student_quantile
from augkit.config.sweeps.records import Job, Sweep
from augkit.errors import ConfigError, check_choice

TABLE, POLICIES, JOBS = "results.txt", "results.csv", "jobs.csv"
_OF_THE_SWEEP = ("hydra/launcher", "hydra/sweeper", "hydra.launcher", "hydra.sweep", "hydra.mode")


class SweepTable(Callback):
    """Jobs return a number, a mapping of numbers or a Keras History.

    Results travel as files, so any launcher will do. Jobs are repeats of each other if they differ only in
    keys whose last part is one of `repeats`. Policies are ranked by `metric`, of which "higher" or "lower"
    is `better`, and compared with the one that `baseline` names.
    """

    def __init__(
        self,
        repeats: Sequence[str] = ("seed",),
        metric: str | None = None,
        better: str | None = None,
        baseline: str | float | None = None,
    ) -> None:
        if better is not None:
            check_choice("better", better, DIRECTIONS)
        names = [repeats] if isinstance(repeats, str) else list(repeats)
        self._sweep = Sweep(names, metric, better, None if baseline is None else str(baseline))
        self._folder: Path | None = None

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        self._folder = folder = Path(config.hydra.sweep.dir).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        overrides = _swept(config)
        baselines.lend_parameters(overrides)
        sweep = replace(
            self._sweep,
            better=self._sweep.better or _sweepers_direction(config),
            command=_command(config),
            planned=_planned(config, overrides),
            swept=[one.get_key_element() for one in overrides if one.is_sweep_override()],
            earlier=list(records.digests(folder).values()),
        )
        records.write(folder / records.SWEEP, sweep)
        student_quantile()  # not every module can be imported while Python exits
        atexit.register(self._report)  # Hydra 1.3 does not end a sweep in which a job has crashed

    def on_job_start(self, config: DictConfig, *, task_function: Any, **kwargs: Any) -> None:
        self._store(config, records.UNFINISHED, "it is still running, or has exited or been killed", {})

    def on_job_end(self, config: DictConfig, job_return: JobReturn, **kwargs: Any) -> None:
        if job_return.status is JobStatus.COMPLETED:
            results, reason = records.results_of(job_return.return_value)
            self._store(config, records.DONE if results else records.NO_RESULT, reason, results)
            return
        error = job_return._return_value  # the property prints the error and raises it
        status = records.UNFINISHED if isinstance(error, KeyboardInterrupt) else records.CRASHED
        reason = " ".join(f"{type(error).__name__}: {error}".split()).removesuffix(":")
        self._store(config, status, reason[:300], {})

    def on_multirun_end(self, config: DictConfig, **kwargs: Any) -> None:
        atexit.unregister(self._report)
        baselines.lend_parameters([])
        self._folder = self._folder or Path(config.hydra.sweep.dir)
        self._report()

    def _store(self, config: DictConfig, status: str, reason: str, results: dict[str, float]) -> None:
        overrides = [one for one in _words(config, "task") if baselines.has_effect(one, config)]
        number = int(config.hydra.job.get("num", 0))
        job = Job(number, overrides, results, status, reason, datetime.now(UTC).isoformat())
        records.write(Path(config.hydra.runtime.output_dir) / records.RESULT, job)

    def _report(self) -> None:
        if self._folder is None:
            return
        sweep, jobs = records.read(self._folder)
        if not jobs:
            return
        try:
            ranking, note = rank(sweep, jobs), ""
        except ConfigError as error:  # a misspelt name should not cost the table
            if sweep.metric and not any(sweep.metric in job.results for job in jobs.values()):
                sweep = replace(sweep, metric=None, better=None)
            ranking = rank(replace(sweep, baseline=None), jobs)
            remedy = f"Choose again with `augkit sweep {shlex.quote(str(self._folder))}`"
            note = f"\nThis table falls back on defaults, because {error} {remedy}."
        text = tables.as_text(ranking) + note
        (self._folder / TABLE).write_text(f"{text}\n", "utf-8", "backslashreplace")
        tables.write_policies(ranking, self._folder / POLICIES)
        tables.write_jobs(ranking, self._folder / JOBS)
        print(f"\n{text}")


def _words(config: DictConfig, kind: str) -> list[str]:
    """Unresolved, as they were typed."""
    return [str(word) for word in OmegaConf.to_container(config.hydra.overrides[kind]) or ()]


def _swept(config: DictConfig) -> list[Override]:
    """The sweeper's own parameters, and the command line's, which win."""
    params = config.hydra.sweeper.get("params") or {}
    words = [*(f"{key}={value}" for key, value in params.items()), *_words(config, "task")]
    overrides = OverridesParser.create(GlobalHydra.instance().config_loader()).parse_overrides(words)
    return list({one.get_key_element(): one for one in overrides}.values())


def _planned(config: DictConfig, overrides: Sequence[Override]) -> int | None:
    if not config.hydra.sweeper._target_.endswith(".BasicSweeper"):
        return None
    return math.prod(len(list(one.sweep_string_iterator())) for one in overrides if one.is_discrete_sweep())


def _sweepers_direction(config: DictConfig) -> str | None:
    direction = str(config.hydra.sweeper.get("direction")).rpartition(".")[2]
    return {"maximize": "higher", "minimize": "lower"}.get(direction)


def _command(config: DictConfig) -> str:
    """This program's command line, without what makes it a sweep."""
    module = sys.modules["__main__"].__spec__
    words = [sys.orig_argv[0], *(["-m", module.name] if module else sys.argv[:1])]
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name in ("path", "name", "dir"):
        parser.add_argument(f"--config-{name}", f"-c{name[0]}", dest=name)
    given = vars(parser.parse_known_args(sys.argv[1:])[0])
    words += [f"--config-{name}={value}" for name, value in given.items() if value]
    words += [word for word in _words(config, "hydra") if not word.lstrip("+~").startswith(_OF_THE_SWEEP)]
    if config.hydra.sweeper.get("params"):  # such a config often makes every run a sweep
        words.append("hydra.mode=RUN")
    return shlex.join(words)
