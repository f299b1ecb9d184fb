"""`augkit compile`."""

from argparse import Namespace
from importlib import import_module
from pkgutil import walk_packages
from typing import TYPE_CHECKING

from augkit.cli.arguments import Parser
from augkit.errors import ConfigError
from augkit.terminal import track

if TYPE_CHECKING:
    from augkit.native.jit import Compiled

_WITH_KERNELS = ("backends", "codecs", "engine", "ops", "sources")


def add_arguments(parser: Parser) -> None:
    """It has none: the environment says where the cache is, as it does for every other run."""


def run(arguments: Namespace) -> None:
    from augkit.backends.cpu import table  # numba is slow to import
    from augkit.codecs.jpeg import libjpeg
    from augkit.engine.host.shortcuts.choosing import load_shortcuts
    from augkit.engine.running.supplying import supply
    from augkit.native.cache import writable_folder

    if (folder := writable_folder()) is None:
        raise ConfigError("the kernel cache cannot be written. Set AUGKIT_CACHE_DIR to a writable folder.")
    functions = _functions()
    # Compiled code calls these by their addresses. Python calls the rest.
    libjpeg.decoder()
    load_shortcuts()
    _ = supply.address
    for entry in track(table.entries(), "compiling", "kernels"):
        table.provide(entry)
    for function in functions:
        # A kernel that is not in the table is for another kind of CPU.
        if not (function.is_loaded or _is_for_the_table(function)):
            _ = function.call
    print(f"All CPU kernels are in {folder}")


def _functions() -> "list[Compiled]":
    from augkit.native.jit import Compiled

    packages = [import_module(f"augkit.{name}") for name in _WITH_KERNELS]
    modules = [
        import_module(found.name)
        for package in packages
        for found in walk_packages(package.__path__, f"{package.__name__}.")
    ]
    return [value for module in modules for value in vars(module).values() if isinstance(value, Compiled)]


def _is_for_the_table(function: "Compiled") -> bool:
    return function._function.__module__.startswith("augkit.backends.cpu.kernels.")
