"""A pipeline with the data to try it on."""

from typing import Any, NamedTuple

from augkit.pipeline.pipeline import Pipeline


class Job(NamedTuple):
    """`config` has the configs that the two were made from."""

    name: str
    pipeline: Pipeline
    source: Any
    config: dict[str, Any]
