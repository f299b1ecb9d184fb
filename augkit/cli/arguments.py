"""The options that the commands share, and their mistakes as short errors."""

import argparse
import math
from collections.abc import Callable, Iterable
from typing import Any, NoReturn

from augkit.errors import ConfigError, suggestion


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str) -> None:
        super().__init__(f"augkit {command}", description=description, allow_abbrev=False)
        self.config_options = group = self.add_argument_group("configuration")
        group.add_argument("-cd", "--config-dir", metavar="DIR", help="a folder with configs of your own")
        group.add_argument(
            "--import",
            dest="imports",
            action="append",
            default=[],
            metavar="MODULE",
            help="a module or a .py file with augmentations of your own; may be repeated",
        )
        self.add_argument("--traceback", action="store_true", help="show where an error was raised")

    def add_overrides(self) -> None:
        group = self.config_options
        group.add_argument(
            "overrides",
            nargs="*",
            metavar="OVERRIDE",
            help="as in Hydra: pipeline=yolo pipeline.size=320 source=coco",
        )
        group.add_argument(
            "-m", "--multirun", action="store_true", help="take a,b,c in overrides as variants"
        )
        group.add_argument("-cn", "--config-name", metavar="NAME", help="your app's config, in --config-dir")
        for part in ("pipeline", "source"):
            group.add_argument(
                f"--{part}-key", default=part, metavar="KEY", help=f"where that config has its {part}"
            )

    def add_number(self, flag: str, default: Any, text: str, least: float = 1, kind: type = int) -> None:
        shown = "" if default is None else f" (default: {default})"
        self.add_argument(flag, type=number(least, kind), default=default, metavar="N", help=text + shown)

    def add_epoch(self) -> None:
        self.add_number("--epoch", 0, "the epoch, for draws and schedules", least=0)

    def add_choice(self, flag: str, choices: Iterable[str], text: str, **options: Any) -> None:
        def chosen(word: str) -> str:
            if word not in choices:
                raise argparse.ArgumentTypeError(f"cannot be {word!r}. {suggestion(word, choices)}")
            return word

        self.add_argument(flag, type=chosen, metavar="|".join(choices), help=text, **options)

    def parse(self, words: list[str]) -> argparse.Namespace:
        known = self._option_string_actions
        for word in words:  # first, since a misspelt option would be reported as a missing one
            if (flag := word.partition("=")[0]).startswith("--") and flag not in known:
                raise ConfigError(f"{self.prog} has no option {flag}. {suggestion(flag, known)}")
        return self.parse_intermixed_args(words)

    def error(self, message: str) -> NoReturn:
        raise ConfigError(f"{message}\n`{self.prog} --help` lists the options.")


def number(least: float, kind: type = int) -> Callable[[str], Any]:
    def parse(word: str) -> Any:
        try:
            value = kind(word)
        except ValueError:
            value = math.nan
        if not least <= value < 2**53:
            noun = "a whole number" if kind is int else "a number"
            raise argparse.ArgumentTypeError(f"must be {noun}, {least} or more, not {word!r}.")
        return value

    return parse
