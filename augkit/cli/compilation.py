"""`augkit compile`."""

from argparse import Namespace
from importlib import import_module

from augkit.cli.arguments import Parser
from augkit.errors import ConfigError
from augkit.terminal import track

_WITH_KERNELS = ("augkit.backends", "augkit.codecs", "augkit.engine", "augkit.ops", "augkit.sources")


def add_arguments(parser: Parser) -> None:
    """It has none: the environment says where the cache is, as it does for every other run."""


def run(arguments: Namespace) -> None:
    from augkit.backends.cpu import table  # numba is slow to import
    from augkit.engine import compiling
    from augkit.native.cache import writable_folder

    if (folder := writable_folder()) is None:
        raise ConfigError("the kernel cache cannot be written. Set AUGKIT_CACHE_DIR to a writable folder.")
    functions = compiling.outside_the_table(*map(import_module, _WITH_KERNELS))
    for entry in track(table.entries(), "compiling", "kernels"):
        table.provide(entry)
    compiling.load(*functions)
    print(f"All CPU kernels are in {folder}")
