"""The pipelines and sources that a command line describes."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any

import hydra.utils
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from augkit import sources
from augkit.cli.composition import compose_variants
from augkit.cli.imports import users_code
from augkit.errors import AugkitError, ConfigError, suggestion
from augkit.inspection.browsing import Browser
from augkit.inspection.jobs import Job
from augkit.pipeline import Pipeline
from augkit.steps.building import cause_of
from augkit.steps.plain import leaves

# With no source named, the first of these that the pipelines can take is used.
_SHAPES: tuple[dict[str, Any], ...] = (
    {},
    {"annotations": ["boxes", "keypoints"], "num_keypoints": 17},
    {"annotations": ["mask"]},
    {"annotations": []},
)


def make_jobs(arguments: Namespace) -> list[Job]:
    """One for each variant. Those with equal source configs share the source."""
    opened: dict[str, Any] = {}
    chosen = any(word.lstrip("+~").startswith("source") for word in arguments.overrides)
    jobs = []
    for name, config in compose_variants(arguments):
        parts = {"pipeline": _part(config, arguments.pipeline_key, "--pipeline-key")}
        pipeline, source = _pipeline(parts["pipeline"], arguments.pipeline_key), None
        if chosen or arguments.source_key != "source" or (arguments.config_name and "source" in config):
            parts["source"] = described = _part(config, arguments.source_key, "--source-key")
            if repr(described) not in opened:
                opened[repr(described)] = _instantiate(described, arguments.source_key, _convert_="all")
            source = opened[repr(described)]
        jobs.append(Job(name, pipeline, source, parts))
    if jobs[0].source is not None:
        return jobs
    shared = _fitting_shapes(jobs)
    return [job._replace(source=shared or _fitting_shapes([job]) or sources.shapes()) for job in jobs]


def with_headings(jobs: Sequence[Job]) -> Iterator[Job]:
    for number, job in enumerate(jobs):
        if len(jobs) > 1:
            print("\n" * bool(number) + f"=== {job.name} ===\n")
        yield job


def _part(config: DictConfig, key: str, option: str) -> dict[str, Any]:
    try:
        part = OmegaConf.select(config, key)
        if part is None:
            raise ConfigError(
                f"the config has no {key!r}; name its key with {option}. {suggestion(key, map(str, config))}"
            )
        if not isinstance(part, DictConfig) or "_target_" not in part:
            raise ConfigError(f"{key} must be a config with a _target_, not {part!r:.60}.")
        if missing := sorted(OmegaConf.missing_keys(part)):
            raise ConfigError(f"a value is missing. Add {' '.join(f'{name}=...' for name in missing)}")
        return OmegaConf.to_container(part, resolve=True)  # type: ignore[return-value]
    except OmegaConfBaseException as error:
        raise ConfigError(f"{error.full_key or key}: {str(error).splitlines()[0]}") from error


def _pipeline(config: dict[str, Any], key: str) -> Pipeline:
    # A Pipeline builds its steps itself, and then its errors have their whole keys.
    options = {"_recursive_": False} if config["_target_"] == "augkit.Pipeline" else {}
    pipeline = _instantiate(config, key, **options)
    if not isinstance(pipeline, Pipeline):
        raise ConfigError(f"{key} makes a {type(pipeline).__name__}, not an augkit.Pipeline.")
    return pipeline


def _instantiate(config: dict[str, Any], key: str, **options: Any) -> Any:
    try:
        with users_code(), _trusting_augkit(config):
            return hydra.utils.instantiate(config, **options)
    except Exception as error:
        cause = cause_of(error)
        text = str(cause) if isinstance(cause, AugkitError) else f"{type(cause).__name__}: {cause}"
        names_key = (
            isinstance(cause, ConfigError) and text.split(maxsplit=1)[0].split(".")[0].strip(":") in config
        )
        raise ConfigError(f"{key}{'.' if names_key else ': '}{text}") from cause


def _trusting_augkit(config: dict[str, Any]) -> AbstractContextManager[object]:
    """Hydra 1.4 warns of each target that no caller vouches for. Users' own targets keep that warning."""
    targets = [str(value) for key, value in leaves(config, "") if key.endswith("._target_")]
    if hasattr(hydra.utils, "execution_whitelist") and all(name.startswith("augkit.") for name in targets):
        return hydra.utils.execution_whitelist("augkit.*")
    return nullcontext()


def _fitting_shapes(jobs: Sequence[Job]) -> Any:
    from augkit.inspection.trials import Trial  # numba is slow to import

    for options in _SHAPES:
        browser = Browser(source := sources.shapes(**options))
        with suppress(AugkitError):
            if all(Trial(job.pipeline, browser)(browser.at([0]), 0).rows for job in jobs):
                return source
    return None
