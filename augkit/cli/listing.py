"""`augkit list`."""

import inspect
import textwrap
from argparse import Namespace
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from hydra.core.config_loader import ConfigLoader
from omegaconf import OmegaConf

from augkit import sources
from augkit.cli.arguments import Parser
from augkit.cli.composition import composed, config_groups
from augkit.config.groups import CONFIGS
from augkit.errors import ConfigError, suggestion
from augkit.steps import REGISTRY
from augkit.steps.decorator import REQUIRED

WIDTH = 110
SECTIONS = ("augmentations", "presets", "recipes", "sources")


def add_arguments(parser: Parser) -> None:
    text = f"{', '.join(SECTIONS)}, or the name of one of them, to see it in full"
    parser.add_argument("names", nargs="*", metavar="NAME", help=text)


def run(arguments: Namespace) -> None:
    with config_groups(arguments) as loader:
        catalogue = Catalogue(loader, arguments.config_dir)
        print("\n\n".join(text for name in arguments.names or SECTIONS for text in catalogue.entries(name)))


class Catalogue:
    def __init__(self, loader: ConfigLoader, folder: str | None) -> None:
        self._loader, self._folders = loader, [Path(one).expanduser() for one in (folder, CONFIGS) if one]
        self._options = {group: loader.get_group_options(group) for group in ("aug", "pipeline", "source")}

    def entries(self, name: str) -> Iterator[str]:
        """A name may be in several groups, as `yolo` is."""
        if name in SECTIONS:
            yield from getattr(self, name)()
            return
        groups = [group for group, options in self._options.items() if name in options]
        if not groups:
            known = [*SECTIONS, *(one for options in self._options.values() for one in options)]
            hint = suggestion(name, known)
            raise ConfigError(
                f"nothing is called {name!r}. {hint if hint.startswith('Did') else 'See `augkit list`.'}"
            )
        for group in groups:
            config = composed(None, (f"+{group}={name}",), self._loader)
            text = self._description(group, name)
            yield (
                f"{group}={name}\n\n"
                + f"{text}\n\n" * bool(text)
                + OmegaConf.to_yaml(config.get(group, config)).rstrip()
            )

    def augmentations(self) -> Iterator[str]:
        families = defaultdict(list)
        for name, augmentation in sorted(REGISTRY.items()):
            family = augmentation.__module__.removeprefix("augkit.augmentations.")
            families[family].append(self._brief("aug", name, augmentation.defaults))
        for family, entries in sorted(families.items()):
            yield "\n".join([f"Augmentations: {family}", *entries])

    def presets(self) -> Iterator[str]:
        names = ", ".join(name for name in self._options["aug"] if name not in REGISTRY)
        yield f"Presets (options of aug, like the augmentations)\n{_wrapped(names, 2, 2)}"

    def recipes(self) -> Iterator[str]:
        yield "\n".join(
            ["Recipes (pipeline=...)", *(self._brief("pipeline", one) for one in self._options["pipeline"])]
        )

    def sources(self) -> Iterator[str]:
        entries = []
        for name in self._options["source"]:
            parameters = (
                inspect.signature(getattr(sources, name)).parameters if name in sources.__all__ else {}
            )
            named = {
                f"**{key}" if one.kind is one.VAR_KEYWORD else key: one.default
                for key, one in parameters.items()
            }
            entries.append(self._brief("source", name, named or None))
        yield "\n".join(["Sources (source=...)", *entries])

    def _brief(self, group: str, name: str, defaults: Mapping[str, Any] | None = None) -> str:
        shown = (
            key if value is REQUIRED else f"{key}={value!r}".replace(" ", "")
            for key, value in (defaults or {}).items()
        )
        heading = _wrapped(name if defaults is None else f"{name}({', '.join(shown)})", 2, 8)
        summary = " ".join(
            self._description(group, name).partition("\n\n")[0].partition("\nSource:")[0].split()
        )
        return f"{heading}\n{_wrapped(summary, 6, 6)}".rstrip()

    def _description(self, group: str, name: str) -> str:
        """A file's opening comment, or a function's docstring."""
        for path in (folder / group / f"{name}.yaml" for folder in self._folders):
            if path.is_file():
                lines = path.read_text("utf-8", "replace").splitlines()
                count = next(
                    (place for place, line in enumerate(lines) if not line.startswith("#")), len(lines)
                )
                return "\n".join(line[2:] for line in lines[:count] if "@package" not in line)
        function = REGISTRY.get(name) if group == "aug" else getattr(sources, name, None)
        return inspect.cleandoc(function.__doc__ or "") if function else ""


def _wrapped(text: str, first: int, later: int) -> str:
    return textwrap.fill(
        text, WIDTH, initial_indent=" " * first, subsequent_indent=" " * later, break_long_words=False
    )
