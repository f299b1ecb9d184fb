"""The public surface as lines of text: names, signatures, `_target_`s, config keys and flags.

A line states one fact that a program can depend on, so adding an optional argument only adds lines.
"""

import inspect
import pkgutil
import re
from importlib import import_module

import hydra
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf

import augkit as ak
from augkit import cli
from augkit.cli.arguments import Parser
from augkit.graph.primitive import PRIMITIVES
from augkit.steps import REGISTRY, Augmentation

# A module's public names, or None where its `__all__` has them.
MODULES = {
    "augkit": None,
    "augkit.augmentations": [name for name, one in REGISTRY.items() if one.__module__.startswith("augkit.")],
    "augkit.limits": None,
    "augkit.ops": None,
    "augkit.parameters": None,
    "augkit.random": None,
    "augkit.sources": None,
    "augkit.cli": ["main"],
    "augkit.config": ["none", "registered"],
    "augkit.config.sweep_table": ["SweepTable"],
    "augkit.drawing": ["contact_sheet", "draw"],
    "augkit.errors": ["AugkitError", "ConfigError", "DataError", "TraceError"],
    "augkit.export.ray": ["augment"],
    "augkit.fields": None,
    "augkit.loader": ["Loader"],
    "augkit.pipeline": ["Pipeline"],
}
GROUPS = ("aug", "pipeline", "source")


def missing(released, present):
    """The released lines that no longer hold. An argument that was required may have become optional."""
    relaxed = {re.sub(r"^(parameter [^(]+\(\w+) = .*\)", r"\1)", line) for line in present}
    required = dict(_required(line) for line in present if line.startswith("required "))

    def asks_no_more(line):
        path, names = _required(line)
        return path in required and required[path] <= names

    gone = released - present - relaxed
    return sorted(line for line in gone if not (line.startswith("required ") and asks_no_more(line)))


def _required(line):
    path, _, names = line.partition("(")
    return path, set(re.findall(r"\w+", names))


def lines():
    return {*names(), *configs(), *flags(), *adapters(), *primitives()}


def names():
    for path, listed in MODULES.items():
        module = import_module(path)
        for name in listed or module.__all__:
            yield from describe(f"{path}.{name}", getattr(module, name))
    for path, value in returned_objects().items():
        yield from (f"name {path}.{name}" for name in dir(value) if not name.startswith("_"))


def adapters():
    """Converted configs name them."""
    package = import_module("augkit.translation")
    for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
        for name, value in vars(import_module(found.name)).items():
            if isinstance(value, Augmentation) and value.__module__ == found.name and name[0] != "_":
                yield from describe(f"{found.name}.{name}", value)


def primitives():
    """Saved pipelines name them, and their attributes."""
    for name, primitive in PRIMITIVES.items():
        yield f"primitive {name}"
        taken = inspect.signature(primitive.infer).parameters.values()
        yield from (f"attribute {name}.{one.name}" for one in taken if one.kind == one.KEYWORD_ONLY)


def returned_objects():
    """Of classes that users get, but do not name."""
    pipeline, sample = ak.Pipeline([ak.augmentations.horizontal_flip()]), ak.sources.shapes()[0]
    explanation = pipeline.explain(sample, index=0)
    return {
        "<graph>": pipeline.trace(sample),
        "<explanation>": explanation,
        "<event>": explanation.events[0],
        "<step>": ak.augmentations.horizontal_flip(),
        "<custom operator>": ak.custom_op(abs),
    }


def describe(path, value):
    yield f"name {path}"
    if inspect.isclass(value) and not issubclass(value, Exception):
        for name, member in inspect.getmembers(value):
            if not name.startswith("_") or name in ("__call__", "__iter__", "__len__"):
                is_defined = inspect.isfunction(member) or isinstance(member, property)
                yield from describe(f"{path}.{name}", member) if is_defined else ()
    if callable(value) and type(value).__module__ != "typing":
        yield from parameters(path, value)


def parameters(path, function):
    try:
        signature = inspect.signature(function)
    except ValueError:  # an exception that takes what Python's own do
        return
    required = []
    for position, parameter in enumerate(signature.parameters.values()):
        place = "" if parameter.kind >= parameter.KEYWORD_ONLY else f" at {position}"
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        yield f"parameter {path}({parameter.name}{default}){place}"
        if not default and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            required.append(parameter.name)
    yield f"required {path}({', '.join(required)})"


def configs():
    yield from (
        f"resolver {name}" for name in ["augkit.scaled", "augkit.seed_of"] if OmegaConf.has_resolver(name)
    )
    users = {name for name, one in REGISTRY.items() if not one.__module__.startswith("augkit.")}
    GlobalHydra.instance().clear()
    with hydra.initialize(version_base="1.3"):
        loader = GlobalHydra.instance().config_loader()
        yield from (f"option hydra/callbacks={name}" for name in loader.get_group_options("hydra/callbacks"))
        for group in GROUPS:
            for option in set(loader.get_group_options(group)) - users:
                yield f"option {group}={option}"
                config = hydra.compose(overrides=[f"+{group}@chosen={option}"]).chosen
                yield from keys(f"{group}={option}", OmegaConf.to_container(config))


def keys(path, config):
    for key, value in config.items() if isinstance(config, dict) else ():
        yield f"target {path} {value}" if key == "_target_" else f"key {path}.{key}"
        yield from keys(f"{path}.{key}", value)


def flags():
    for command, (module, text) in cli.COMMANDS.items():
        parser = Parser(command, text)
        import_module(f"augkit.cli.{module}").add_arguments(parser)
        for action in parser._actions:
            for flag in action.option_strings or [action.dest]:
                yield f"flag {command} {flag} = {action.default!r}"
                choices = action.metavar.split("|") if "|" in str(action.metavar) else ()
                yield from (f"flag {command} {flag} {choice}" for choice in choices)
