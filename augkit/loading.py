"""A pipeline that runs a saved graph, and needs none of the steps that were traced to make it."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NoReturn

from augkit.errors import ConfigError
from augkit.fields import Field, Frames, Value
from augkit.graph.builtins.clips import frame_type, is_clip
from augkit.graph.types import Type
from augkit.pipeline import Pipeline
from augkit.pipeline.setup import SavedGraph
from augkit.saving import file


def load(path: str | os.PathLike[str], *, trust_code: bool = False, device: str = "cpu") -> Pipeline:
    """Read what `pipeline.save` wrote. It takes samples like the example that it was saved with.

    Custom operators are code, and load only with `trust_code=True`. Without that, no file can make
    augkit import or run anything.
    """
    if not isinstance(trust_code, bool):
        raise ConfigError(f"trust_code must be True or False, not {trust_code!r}.")
    return _pipeline(file.read(path, trust_code=trust_code), device)


class LoadedPipeline(Pipeline):
    def __init__(self, saved: file.Saved, device: str) -> None:
        self._saved = saved
        declared: Any = {key: _declaration(node.type) for key, node in saved.graph.inputs.items()}
        fields = list(declared.values()) if saved.graph.input_form in ("list", "tuple", "bare") else declared
        super().__init__(
            [], fields=fields, seed=saved.seed, size=saved.size, epochs=saved.epochs, device=device
        )
        self._setup = replace(self._setup, graphs=SavedGraph(saved.graph), key=saved.key)
        if saved.seed is None:
            self._count_apart()

    def to_config(self) -> NoReturn:
        raise ConfigError(
            "a loaded pipeline has no steps. In a config, use `_target_: augkit.load` and `path`."
        )

    def __repr__(self) -> str:
        steps = dict.fromkeys(origin.step for origin in self._saved.graph.origins.values())
        return f"<loaded pipeline: {', '.join(step for step in steps if not step.startswith('('))}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (file.to_bytes(self._saved), self.device)


# The class for each library's conventions. The translations enter theirs.
CONVENTIONS: dict[str, Callable[[], type[LoadedPipeline]]] = {}


def _pipeline(saved: file.Saved, device: str) -> LoadedPipeline:
    if not saved.conventions:
        return LoadedPipeline(saved, device)
    if (library := saved.conventions[0]) not in CONVENTIONS:
        raise ConfigError(
            f"the pipeline takes samples of {library!r}, which this release lacks. Upgrade augkit."
        )
    return CONVENTIONS[library]()(saved, device)


def _unpickle(data: bytes, device: str) -> LoadedPipeline:
    pipeline = _pipeline(file.from_bytes(data, "the pickled pipeline", trust_code=True), device)
    pipeline._count_apart()
    return pipeline


def _declaration(kind: Type) -> Field:
    """Values are converted to the example's dtypes, or refused, by the rules for any declared field."""
    if is_clip(kind):
        return Frames(_declaration(frame_type(kind)))
    field = kind.field or Value()
    return field if kind.dtype == "object" else field.replace(dtype=kind.dtype, shape=kind.shape)
