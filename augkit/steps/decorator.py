"""`@augmentation`, the steps that it configures, and the registry."""

import functools
import inspect
import sys
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Annotated, Any, get_type_hints, overload

from augkit import tracing
from augkit.errors import ConfigError, TraceError, suggestion
from augkit.fields import Field
from augkit.fields.forms import form_for_steps, form_of, in_form, items_in
from augkit.ops.draws import coin_flip
from augkit.ops.samples import adopted, step_form
from augkit.steps.nesting import one_step_deeper
from augkit.steps.plain import leaves, plain
from augkit.steps.schedules import Schedule, moments, replace_schedules
from augkit.steps.validation import Range, at_key, conform
from augkit.tracing.operators import Operators

Probability = Annotated[float, Range(0, 1)]
REQUIRED = inspect.Parameter.empty
REGISTRY: dict[str, "Augmentation"] = {}


class Augmentation:
    """Called with keywords alone it gives a `Step`. Called with a sample too, it applies at once."""

    __name__: str
    __qualname__: str

    def __init__(self, function: Callable[..., Any], p: float) -> None:
        functools.update_wrapper(self, function)
        self.function = function
        self.name = function.__name__
        self.rules: list[Callable[..., None]] = []
        parameters = list(inspect.signature(function).parameters.values())
        if not parameters or parameters[0].kind > inspect.Parameter.POSITIONAL_OR_KEYWORD:
            raise ConfigError(f"{self.name} must take the sample first: def {self.name}(sample, *, ...).")
        named = [one for one in parameters[1:] if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)]
        self.defaults = {one.name: one.default for one in named}
        self.takes_any_name = parameters[-1].kind is inspect.Parameter.VAR_KEYWORD
        self.handles_p = "p" in self.defaults
        self.defaults.setdefault("p", conform(p, Probability, f"{self.name}.p"))
        self.needs_size = self.defaults.get("size") is not None
        if self.defaults.get("size") is REQUIRED:
            self.defaults["size"] = None

    @functools.cached_property
    def annotations(self) -> dict[str, Any]:
        """Read at first use, when the names in postponed annotations exist."""
        try:
            hints = get_type_hints(self.function, include_extras=True)
        except NameError:
            hints = {
                name: hint for name, hint in self.function.__annotations__.items() if type(hint) is not str
            }
        if hints.get("p", float) is float:
            hints["p"] = Probability
        return {name: hints.get(name, Any) for name in self.defaults}

    def check(self, rule: Callable[..., None]) -> Callable[..., None]:
        """Add a rule across parameters. It takes those that it needs by name, and raises a ConfigError."""
        self.rules.append(rule)
        return rule

    def __call__(self, /, *sample: Any, **parameters: Any) -> Any:
        if len(sample) > 1 or (sample and _is_parameter(sample[0])):
            first = next(iter(self.defaults))
            raise ConfigError(f"{self.name} takes its parameters by name, as in {self.name}({first}=...).")
        step = self.configure(parameters, self.name)
        return step(*sample) if sample else step

    def configure(self, given: Mapping[str, Any], key: str) -> "Step":
        """A step with these parameters. Errors name them under the config key `key`."""
        for name in given:
            if name not in self.defaults and not self.takes_any_name:
                raise ConfigError(
                    f"{key}.{name} is no parameter of {self.name}. {suggestion(name, self.defaults)}"
                )
        parameters = {
            name: self._conform(name, value, key) for name, value in {**self.defaults, **given}.items()
        }
        self.apply_rules(parameters, key)
        return Step(self, parameters)

    def _conform(self, name: str, value: Any, key: str) -> Any:
        if value is REQUIRED:
            raise ConfigError(f"{key}.{name} is missing, and {self.name} has no default for it.")
        if value is None and (name == "size" or self.defaults.get(name, REQUIRED) is None):
            return None
        return conform(plain(value), self.annotations.get(name, Any), f"{key}.{name}")

    def apply_rules(self, parameters: Mapping[str, Any], key: str) -> None:
        """Rules see known values only: a schedule's values in turn, and nothing that is traced."""
        for rule in self.rules:
            wanted = {name: parameters[name] for name in inspect.signature(rule).parameters}
            awaits_size = self.needs_size and wanted.get("size", REQUIRED) is None
            if not awaits_size and not any(isinstance(leaf, Operators) for _, leaf in leaves(wanted, key)):
                with at_key(key):
                    for values in moments(wanted):
                        rule(**values)

    @property
    def is_importable(self) -> bool:
        """Whether another process finds it by its module and name."""
        found = getattr(sys.modules.get(self.__module__), self.__qualname__, None)
        return found is self and self.__module__ not in ("__main__", "__mp_main__")

    def __reduce__(self) -> Any:
        if self.is_importable:
            return self.__qualname__
        from augkit.steps import by_value  # only steps from a script, notebook or function need it

        return _restore, (by_value.dumps({**vars(self), "annotations": self.annotations}),)

    def __deepcopy__(self, memo: object) -> "Augmentation":
        return self

    def __repr__(self) -> str:
        return f"<augmentation {self.name}>"


def _restore(state: bytes) -> Augmentation:
    import cloudpickle

    restored = Augmentation.__new__(Augmentation)
    vars(restored).update(cloudpickle.loads(state))
    REGISTRY.setdefault(restored.name, restored)
    return restored


def _is_parameter(value: Any) -> bool:
    """Other libraries take sizes and lists of steps by position. No sample looks like those."""
    items = (
        list(value.values()) if type(value) is dict else value if type(value) in (list, tuple) else [value]
    )
    if any(callable(item) for item in items):
        return True
    return (
        tracing.current() is None
        and type(value) is not dict
        and all(isinstance(item, Real) for item in items)
    )


class Step:
    """An augmentation with its parameters, checked and complete: a callable from sample to sample.

    It has the `name` of its `augmentation`, and its `parameters` as a dict. They cannot be changed.
    """

    stated_fields: Mapping[str, Field] = {}  # what another library's transform said of the samples

    def __init__(self, augmentation: Augmentation, parameters: dict[str, Any]) -> None:
        self.augmentation = augmentation
        self.parameters = parameters

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self).get("parameters", ()):
            raise ConfigError(
                f"{self.name}.{name} cannot be set on a step that is made. Make a new step with "
                f"{self.name}({name}=...), or give it {name}=ak.schedule(...) to change it between epochs."
            )
        super().__setattr__(name, value)

    @property
    def name(self) -> str:
        return self.augmentation.name

    def __call__(self, sample: Any) -> Any:
        with one_step_deeper():
            return tracing.scoped(self.name, self._apply, sample)

    def _apply(self, sample: Any) -> Any:
        context = tracing.current()
        parameters = self.with_size(None if context is None else context.size, self.name)
        parameters = replace_schedules(parameters, Schedule.value)
        p = 1 if self.augmentation.handles_p else parameters.pop("p")

        def body(sample: Any) -> Any:
            return as_sample(self.augmentation.function(sample, **parameters), self.name)

        if isinstance(p, Operators) or 0 < p < 1:
            return tracing.cond(coin_flip(p), body, unchanged, sample)
        if p <= 0:
            return sample
        if context is not None:
            tracing.next_counter()  # the coin's, so that the step's own draws do not depend on p
        return tracing.scoped(self.name, body, sample)

    def with_size(self, size: Any, key: str) -> dict[str, Any]:
        """The parameters, with the Pipeline's `size` in place of an unset one."""
        parameters = dict(self.parameters)
        if parameters.get("size", REQUIRED) is not None:
            return parameters
        if size is not None:
            parameters["size"] = self._adopt(plain(size), key)
            self.augmentation.apply_rules(parameters, key)
        elif self.augmentation.needs_size:
            raise ConfigError(f"{key}.size is not set. Give {self.name} a size, or give the Pipeline one.")
        return parameters

    def _adopt(self, size: Any, key: str) -> Any:
        """One number and a square are the same size, so the step gets the form that it takes."""
        annotation = self.augmentation.annotations.get("size", Any)
        try:
            return conform(size, annotation, f"{key}.size, which is the Pipeline's,")
        except ConfigError:
            if isinstance(size, list | tuple) and len(set(size)) > 1:
                raise
            other = size[0] if isinstance(size, list | tuple) else (size, size)
            return conform(other, annotation, f"{key}.size, which is the Pipeline's,")

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{name}={value!r}' for name, value in self.parameters.items())})"


def as_sample(result: Any, name: str) -> Any:
    """What the step `name` returned, with a field on each new value.

    A branch that computed a value can then be joined at once with one that passed it through.
    """
    if result is None:
        raise TraceError(f"{name} returned None; end it with `return sample`")
    if tracing.current() is None or form_of(result) == "bare":
        return result
    form = step_form(result)
    return in_form(adopted(items_in(result, form)), form if form == "tuple" else form_for_steps(form))


def unchanged(sample: Any) -> Any:
    return sample


@overload
def augmentation(function: Callable[..., Any], /) -> Augmentation: ...
@overload
def augmentation(*, p: float) -> Callable[[Callable[..., Any]], Augmentation]: ...
def augmentation(function: Callable[..., Any] | None = None, /, *, p: float = 1.0) -> Any:
    """Make `function(sample, *, ...)` an augmentation, and an option of the Hydra group `aug`.

    It gains the parameter `p`, the chance that it applies, whose default is set here. A function with
    a `p` of its own gets the value and decides for itself. An unset `size` is the Pipeline's.
    Parameters are checked against their annotations; see `augkit.parameters`.
    """
    if function is None:
        return lambda function: _register(Augmentation(function, p))
    if not inspect.isfunction(function):
        raise ConfigError(
            f"@augmentation takes a function, not {function!r}. Other callables are steps as they are."
        )
    return _register(Augmentation(function, p))


def _register(new: Augmentation) -> Augmentation:
    if not new.name.isidentifier() or new.name == "none":
        raise ConfigError(
            f"an augmentation cannot be called {new.name!r}. Define it with def, under another name."
        )
    old = REGISTRY.get(new.name, new)
    # A script that is also imported by name defines everything twice, in two modules.
    same_file = inspect.unwrap(old).__code__.co_filename == inspect.unwrap(new).__code__.co_filename
    if old.__qualname__ != new.__qualname__ or not (old.__module__ == new.__module__ or same_file):
        raise ConfigError(
            f"two augmentations are called {new.name!r}: {old.__module__}.{old.__qualname__} "
            f"and {new.__module__}.{new.__qualname__}. Rename the second."
        )
    REGISTRY[new.name] = new
    return new
