"""A library's table of translations, and the walk that applies it to a pipeline."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from augkit import augmentations as A
from augkit.errors import ConfigError
from augkit.fields import Field
from augkit.loading import LoadedPipeline
from augkit.pipeline import Pipeline
from augkit.steps import Augmentation, Step
from augkit.steps.plain import plain
from augkit.translation.reading import Description, Transform, UntranslatableError

Translation = Callable[[Transform], Step | list[Step]]  # an empty list is for what does nothing
T = TypeVar("T", bound=Translation)

WITHOUT_STRICT = "Without strict, it runs as it is, in a custom operator."


class Table(dict[str, Translation]):
    """Translations by the name of the class."""

    def translates(self, *names: str) -> Callable[[T], T]:
        def register(translation: T) -> T:
            assert self.keys().isdisjoint(names), f"{names} is translated twice"
            self.update(dict.fromkeys(names, translation))
            return translation

        return register


@dataclass(frozen=True)
class Library:
    """All that is particular to one library. Its package has it as `LIBRARY`.

    Args:
        read: describes an object, a saved dict or a `_target_` config. It also gets the key, for errors.
        fall_back: the step that runs a transform as it is.
        around: is given each transform with its steps, for what all have in common, such as `p`.
        finish: is given a whole pipeline's steps, and the notes that its translations have left.
        pipeline, loaded: the classes that take the library's samples, with steps and with a saved graph.
        is_step: whether an object or a config from the library's modules is translated when given as a step.
    """

    name: str
    table: Table
    read: Callable[[Any, str], Description]
    fall_back: Callable[[Transform], Step]
    around: Callable[[Transform, list[Step]], list[Step]] = lambda transform, steps: steps
    finish: Callable[[list[Step], dict[str, Any]], list[Step]] = lambda steps, notes: steps
    pipeline: type[Pipeline] = Pipeline
    loaded: type[LoadedPipeline] = LoadedPipeline
    is_step: Callable[[Any], bool] = lambda item: True


class _StrictError(ConfigError):
    """It passes through the containers around the transform, which must not fall back in their turn."""


@dataclass
class Translator:
    """One walk over one pipeline."""

    library: Library
    strict: bool
    fields: dict[str, Field] = field(default_factory=dict)
    notes: dict[str, Any] = field(default_factory=dict)
    _warnings: list[str] = field(default_factory=list)

    def run(self, item: Any, key: str) -> list[Step]:
        try:
            steps = self._steps(plain(item), key)
        except _StrictError as error:
            raise ConfigError(str(error)) from error.__cause__
        for message in self._warnings:
            warnings.warn(message, stacklevel=5)
        return self.library.finish(steps, self.notes)

    def _steps(self, item: Any, key: str) -> list[Step]:
        if isinstance(item, Step):
            return [item]
        try:
            description = self.library.read(item, key)
        except ConfigError as error:
            raise _StrictError(str(error)) from error
        transform = Transform(description, key, self._steps, self.fields, self.notes, self._lacks)
        warned, notes = len(self._warnings), dict(self.notes)
        try:
            return self._translated(transform)
        except _StrictError:
            raise
        except (UntranslatableError, ConfigError) as error:  # the latter from a step's check of its values
            problem = f"{key}: {transform.name} has no translation, since {str(error).rstrip('.')}."
        if self.strict:
            raise _StrictError(f"{problem} {WITHOUT_STRICT}")
        del self._warnings[warned:]
        self.notes.clear()
        self.notes.update(notes)
        self._warnings.append(f"{problem} It runs as it is, in a custom operator, which is slower.")
        try:
            return [self.library.fall_back(transform)]
        except (UntranslatableError, ImportError) as error:
            raise _StrictError(f"{problem} Nor can it run as it is, since {error}.") from error

    def _lacks(self, message: str) -> None:
        if self.strict:
            raise _StrictError(message)
        self._warnings.append(message)

    def _translated(self, transform: Transform) -> list[Step]:
        translation = self.library.table.get(transform.name) if transform.description.known else None
        if translation is None:
            raise UntranslatableError(
                f"it is none of the transforms that augkit knows of {self.library.name}"
            )
        made = translation(transform)
        steps = self.library.around(transform, [made] if isinstance(made, Step) else made)
        transform.check_all_read()
        return steps


def adapter(function: Callable[..., Any]) -> Augmentation:
    """Like `@augmentation`, for a step that only translations need. It stays out of the catalogue.

    It belongs in a module or package called `adapters`, which is traced as the catalogue is. Converted
    configs name it by its module, so it must keep its place and its parameters.
    """
    return Augmentation(function, 1.0)


def in_order(parts: Iterable[list[Step]]) -> list[Step]:
    return [step for steps in parts for step in steps]


def as_one(steps: list[Step]) -> Step:
    return steps[0] if len(steps) == 1 else A.sequence(steps=steps)


def by_chance(steps: list[Step], p: float) -> list[Step]:
    """All of `steps` with the chance `p`, or else none."""
    if p >= 1 or not steps:
        return steps
    if len(steps) > 1 or steps[0].augmentation.handles_p or steps[0].parameters["p"] != 1:
        return [A.sequence(steps=steps, p=p)]
    return [steps[0].augmentation.configure({**steps[0].parameters, "p": p}, steps[0].name)]
