"""The pipeline: steps, and all that decides what they do to a sample."""

import itertools
import os
import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from html import escape
from numbers import Integral
from typing import TYPE_CHECKING, Any

from augkit.backends.interface import resolve_device
from augkit.config import build_fields, pipeline_to_config
from augkit.errors import ConfigError, DataError, check_choice
from augkit.fields import Raster, declarations
from augkit.graph.graph import Graph
from augkit.pipeline import exports, tf_data
from augkit.pipeline.notebook import steps_table
from augkit.pipeline.recipe import Recipe
from augkit.pipeline.setup import Setup, TracedGraphs
from augkit.saving import file, pickles
from augkit.steps import build_steps, check_steps
from augkit.steps.building import with_stated_fields

if TYPE_CHECKING:
    from augkit.pipeline.batcher import Batcher
    from augkit.pipeline.explanation import Explanation

UNNUMBERED = 2**62  # calls without an index count up from here, past any sample's


class Pipeline:
    """Steps, traced into one graph and run by fused kernels.

    Args:
        steps: a list, or a mapping from names to steps. An item is a step, a `_target_` config,
            a registered name, or None, which is skipped. Draws are keyed by these names.
        fields: what the samples' values are, by name or path, or as a list for tuples. It may nest.
        seed: with it, draws are the same in every run.
        size: serves every step whose own `size` is unset.
        epochs: the length of training, from which schedules count back.
        before: `{"blur": "normalize"}` moves the step `blur` ahead of the step `normalize`.
        device: where pixels are made: "cpu", "cuda" (the GPU that is current now) or "cuda:1".
        mode: "eager" runs the steps op by op on real arrays, with the same draws, for debugging.
        verify: steps that are not built in are compared with eager mode on the first few samples.

    Each argument but `before` is also an attribute, which cannot be set. `steps` is then a dict by name,
    in the order in which they run.
    """

    def __init__(
        self,
        steps: Any,
        *,
        fields: Any = None,
        seed: int | None = None,
        size: int | Sequence[int] | None = None,
        epochs: int | None = None,
        before: Mapping[str, str] | None = None,
        device: str = "cpu",
        mode: str = "graph",
        verify: bool = True,
    ) -> None:
        placement = resolve_device(device)
        check_choice("mode", mode, ("graph", "eager"))
        if not isinstance(verify, bool):
            raise ConfigError(f"verify must be True or False, not {verify!r}.")
        self._seed = None if seed is None else _whole("seed", seed, least=-(2**63), most=2**64 - 1)
        key = secrets.randbits(63) if self._seed is None else self._seed % 2**63
        steps = build_steps(steps, before=before)
        self._fields, self._device = with_stated_fields(build_fields(fields), steps), device
        epochs = None if epochs is None else _whole("epochs", epochs, least=1)
        recipe = Recipe(steps, declarations(self._fields), _size(size), epochs)
        check_steps(recipe.steps, size=recipe.size, epochs=epochs)
        self._setup = Setup(TracedGraphs(recipe), key, placement, recipe, mode, verify)
        self._batchers: dict[str, Batcher] = {}
        self._calls = os.getpid(), itertools.count(UNNUMBERED)

    # Graphs are kept, so what they were traced from cannot change.
    steps = property(lambda self: dict(self._setup.recipe.steps))
    fields = property(lambda self: self._fields)
    seed = property(lambda self: self._seed)
    size = property(lambda self: self._setup.recipe.size)
    epochs = property(lambda self: self._setup.recipe.epochs)
    device = property(lambda self: self._device)
    mode = property(lambda self: self._setup.mode)
    verify = property(lambda self: self._setup.verify)

    autograph_info__ = None  # so that `dataset.map` calls it as it is, and converts none of augkit's source

    def __call__(
        self, sample: Any = None, *rest: Any, index: int | None = None, epoch: int = 0, **values: Any
    ) -> Any:
        """Augment one sample, or the dict that `values` make: `pipeline(image=..., mask=...)`.

        With an `index`, the draws are a function of the seed, the epoch and that index alone.
        Without one, every call draws afresh. `dataset.map(pipeline)` works on a `tf.data.Dataset`.
        """
        if (sample is None) == (not values):
            got = f"both a sample and {', '.join(values)}" if values else "neither"
            raise ConfigError(
                f"a pipeline takes one sample, or values by name as in pipeline(image=...), but it got {got}."
            )
        given = (sample, *rest) if rest else values or sample  # tf.data spreads a tuple over the arguments
        if tf_data.is_symbolic(given):
            return tf_data.mapped(given, index, epoch, self._setup.recipe.declared, self.trace, self)
        if rest:
            raise TypeError(
                "a pipeline takes one sample. Give several values as a tuple, and index= by name."
            )
        return self._run("single", [given], None if index is None else [index], epoch)

    def batch(self, samples: Sequence[Any], *, indices: Sequence[int] | None = None, epoch: int = 0) -> Any:
        """Augment samples into one batch, padding what varies in size. `indices` has each one's `index`."""
        if isinstance(samples, Mapping):
            raise ConfigError("batch takes a list of samples. For one sample, call the pipeline itself.")
        samples = list(samples)
        if not samples or (indices is not None and len(indices) != len(samples)):
            raise ConfigError("batch needs at least one sample, and as many indices as samples.")
        return self._run("pad", samples, indices, epoch)

    def trace(self, example: Any) -> Graph:
        """The graph for samples like `example`. It prints with its branches indented."""
        return self._batcher("pad").graph(example)

    def explain(self, sample: Any, *, index: int, epoch: int = 0) -> "Explanation":
        """What happens to this sample: what is drawn, which branches are taken, and which ops run."""
        from augkit.pipeline.explanation import explain  # numba is slow to import

        return explain(self._batcher("pad"), sample, _whole("index", index), _whole("epoch", epoch))

    def save(self, path: str | os.PathLike[str], *, example: Any) -> None:
        """Write the graph for samples like `example`. `ak.load` reads it without the steps' source."""
        file.write(path, file.Saved(self.trace(example), self._setup.key, self.seed, self.size, self.epochs))

    def to_tf_function(self, example: Any) -> Any:
        """A `tf.Module` of plain ops, for samples like `example`: `f(sample, index=None, epoch=0)`."""
        return exports.tf_function(self.trace(example), self._setup.key, example)

    def to_onnx(self, path: str | os.PathLike[str], *, example: Any) -> None:
        """Write a pipeline that draws nothing as an ONNX file, for decoded samples like `example`."""
        exports.write_onnx(self.trace(example), path)

    def __getstate__(self) -> bytes:
        """Steps may be lambdas, or come from `__main__`. A copy traces them again."""
        from augkit.steps import by_value

        setup = replace(self._setup, graphs=TracedGraphs(self._setup.recipe))
        return by_value.dumps({**vars(self), "_setup": setup, "_batchers": {}, "_calls": None})

    def __setstate__(self, state: bytes) -> None:
        values = pickles.loads(state)
        if "_setup" not in values:  # release 0.1.0 kept its parts as attributes
            key, placement, recipe, mode = map(values.pop, ("_key", "_placement", "_recipe", "_mode"))
            recipe = replace(recipe, declared={"depth": Raster(), **recipe.declared})  # its default then
            values["_setup"] = Setup(TracedGraphs(recipe), key, placement, recipe, mode)
        vars(self).update(values)
        self._count_apart()

    def to_config(self) -> dict[str, Any]:
        """A config from which `hydra.utils.instantiate` makes this pipeline again."""
        names = ("steps", "fields", "seed", "size", "epochs", "device", "mode")
        unusual = {} if self.verify else {"verify": False}
        return pipeline_to_config(**{name: getattr(self, name) for name in names}, **unusual)

    def __repr__(self) -> str:
        steps = "".join(f"    {name!r}: {step!r},\n" for name, step in self.steps.items())
        settings = (
            (name, getattr(self, name)) for name in ("fields", "seed", "size", "epochs", "device", "mode")
        )
        given = "".join(
            f", {name}={value!r}" for name, value in settings if value not in (None, "cpu", "graph")
        )
        given += "" if self.verify else ", verify=False"
        return f"Pipeline({{\n{steps}}}{given})"

    def _repr_html_(self) -> str:
        names = ("size", "seed", "epochs", "device", "mode", "fields")
        settings = {name: value for name in names if (value := getattr(self, name)) is not None}
        return steps_table(self.steps, settings) if self.steps else f"<pre>{escape(repr(self))}</pre>"

    def _run(self, collate: str, samples: list[Any], indices: Sequence[int] | None, epoch: int) -> Any:
        numbers = (
            self._fresh_indices(len(samples)) if indices is None else [_whole("index", i) for i in indices]
        )
        try:
            return self._batcher(collate)(samples, numbers, _whole("epoch", epoch))
        except DataError as error:
            if indices is None:
                error.index = None if collate == "single" else error.position
            raise

    def _fresh_indices(self, count: int) -> list[int]:
        """A copy in another process must not repeat this one's draws, nor those of the next epoch's copy."""
        if self._calls[0] != os.getpid():
            self._count_apart()
        return list(itertools.islice(self._calls[1], count))

    def _count_apart(self) -> None:
        """Number the calls without an index from a place that no other copy has."""
        self._calls = os.getpid(), itertools.count(UNNUMBERED + secrets.randbits(61))

    def _batcher(self, collate: str) -> "Batcher":
        if collate not in self._batchers:
            from augkit.pipeline.batcher import Batcher  # numba is slow to import

            self._batchers[collate] = Batcher(self._setup, collate=collate, like_input=True)
        return self._batchers[collate]


def setup_of(pipeline: Pipeline) -> Setup:
    """For augkit's own loaders and tools, which make their batchers themselves."""
    return pipeline._setup


def _whole(name: str, value: Any, least: int = 0, most: int = 2**63 - 1) -> int:
    if (type(value) is int or (isinstance(value, Integral) and not isinstance(value, bool))) and least <= int(
        value
    ) <= most:
        return int(value)
    raise ConfigError(f"{name} must be a whole number{f' from {least}' * (least >= 0)}, not {value!r}.")


def _size(size: Any) -> int | tuple[int, int] | None:
    if size is None or isinstance(size, str) or not hasattr(size, "__len__"):
        return None if size is None else _whole("size", size, least=1)
    if len(size) != 2:
        raise ConfigError(f"size must be one number or (height, width), not {size!r}.")
    return _whole("size", size[0], least=1), _whole("size", size[1], least=1)
