"""Compile functions ahead of their use, each in the form in which it will be called."""

from functools import cache
from importlib import import_module
from pkgutil import walk_packages
from types import ModuleType

from augkit.backends.cpu import kernels
from augkit.engine.host import shortcuts
from augkit.engine.host.rendering import render
from augkit.engine.running.supplying import supply
from augkit.native.jit import Compiled


@cache
def called_by_address() -> set[Compiled]:
    """What compiled code calls, besides the kernel table. Python calls the rest."""
    from augkit.codecs.jpeg import huffman  # only JPEGs need it

    return {supply, render, *functions_in(huffman, shortcuts)}


def load(*functions: Compiled) -> None:
    """For functions outside the kernel table, which loads its own."""
    for function in functions:
        _ = function.address if function in called_by_address() else function.call


def outside_the_table(*packages: ModuleType) -> set[Compiled]:
    """Only the table knows which of the kernels this kind of CPU can run."""
    return functions_in(*packages) - functions_in(kernels)


def functions_in(*roots: ModuleType) -> set[Compiled]:
    """The compiled functions that these modules hold, and the modules inside those that are packages."""
    inner = [
        import_module(found.name)
        for root in roots
        for found in walk_packages(getattr(root, "__path__", []), f"{root.__name__}.")
    ]
    values = [value for module in (*roots, *inner) for value in vars(module).values()]
    return {value for value in values if isinstance(value, Compiled)}
