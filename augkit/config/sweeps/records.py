"""The files in a sweep's folder: one for the sweep, and one for each job."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any, SupportsFloat, TypeGuard

from augkit.errors import ConfigError

RESULT, SWEEP = "result.json", "sweep.json"
VERSION = 2  # version 1 had no sweep.json, and jobs without a status
DONE, CRASHED, UNFINISHED, NO_RESULT, UNREADABLE = "done", "crashed", "unfinished", "no result", "unreadable"


@dataclass
class Sweep:
    repeats: list[str] = field(default_factory=lambda: ["seed"])
    metric: str | None = None
    better: str | None = None
    baseline: str | None = None
    command: str = "python APP.py"  # with a job's overrides, it runs that job again
    planned: int | None = None
    swept: list[str] = field(default_factory=list)  # the keys that have several values
    earlier: list[str] = field(default_factory=list)  # digests of the jobs that another sweep left here


@dataclass
class Job:
    job: int | None
    overrides: list[str]
    results: dict[str, float] = field(default_factory=dict)
    status: str = DONE
    reason: str = ""
    written: str = ""  # the time, which sets a job apart from its twin in an earlier sweep


def write(path: Path, record: Sweep | Job) -> None:
    """In one step, since the table may be rebuilt while jobs run."""
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(json.dumps({"version": VERSION, **asdict(record)}), "utf-8")
    partial.replace(path)


def digests(folder: Path) -> dict[Path, str]:
    return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in sorted(folder.rglob(RESULT))}


def read(folder: Path) -> tuple[Sweep, dict[Path, Job]]:
    """The sweep, and its jobs by folder, in order."""
    sweep = Sweep()
    if (folder / SWEEP).exists():
        try:
            sweep = Sweep(**_contents(folder / SWEEP))
        except (json.JSONDecodeError, UnicodeError, TypeError) as error:
            raise ConfigError(f"{folder / SWEEP} is damaged ({error}). Move it away to go on.") from error
    elif inner := sorted(folder.glob("*/**/multirun.yaml")):
        raise ConfigError(f"{folder} is not one sweep's folder. Name one, such as {inner[-1].parent}.")
    paths = [path for path, digest in digests(folder).items() if digest not in sweep.earlier]
    # Deeper in a job's folder, a file of that name is the app's own.
    folders = {path.parent for path in paths} - {folder}
    jobs = {path.parent: _job(path) for path in paths if folders.isdisjoint(path.parent.parents)}
    return sweep, dict(sorted(jobs.items(), key=lambda item: (item[1].job is None, item[1].job or 0)))


def _contents(path: Path) -> dict[str, Any]:
    contents = dict[str, Any](**json.loads(path.read_bytes()))
    if (version := contents.pop("version", None)) > VERSION:
        raise ConfigError(f"{path} has version {version}, and this augkit reads up to {VERSION}. Upgrade it.")
    return contents


def _job(path: Path) -> Job:
    try:
        return Job(**_contents(path))
    except (json.JSONDecodeError, UnicodeError, TypeError):
        return Job(None, [], status=UNREADABLE, reason=f"{RESULT} is damaged, or is not augkit's")


def results_of(value: object) -> tuple[dict[str, float], str]:
    """The numbers in what a job returned, and a word on whatever was left out."""
    if isinstance(history := getattr(value, "history", None), Mapping):
        # Validation metrics come first, and the first result is the one that ranks by default.
        names = sorted(history, key=lambda name: (not name.startswith("val_"), name.endswith("loss")))
        value = {name: history[name][-1] for name in names if len(history[name])}
    named = value if isinstance(value, Mapping) else {"result": value}
    results = {str(name): float(x) for name, x in named.items() if _is_number(x)}
    if not results and not isinstance(value, Mapping):
        return {}, f"returned {_kind(value)}, not a number, a dict of numbers or a Keras History"
    others = [f"{name} is {_kind(x)}, not a number" for name, x in named.items() if str(name) not in results]
    return results, "; ".join(others) if named else "returned an empty dict"


def _is_number(value: object) -> TypeGuard[SupportsFloat]:
    """A framework's scalar tensor counts."""
    if isinstance(value, str | bytes):
        return False
    return isinstance(value, Real) or (getattr(value, "shape", None) == () and hasattr(value, "__float__"))


def _kind(value: object) -> str:
    return "None" if value is None else f"a value of type {type(value).__name__}"
