"""Write the tables of docs/names.md from the translations: `python docs/make_names.py`."""

import ast
import inspect
import textwrap
from pathlib import Path

from augkit import augmentations
from augkit.steps import Augmentation
from augkit.translation import library_named

PAGE = Path(__file__).with_name("names.md")
MARK = "<!-- The rest of this page is written by docs/make_names.py. -->\n"
HEADINGS = {"torchvision": "torchvision and timm", "albumentations": "Albumentations"}


def steps_named_by(function, seen):
    """Those that its source names, and the source of the functions that it names in its own package."""
    seen.add(function)
    names = function.__globals__ | inspect.getclosurevars(function).nonlocals
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function)))):
        value = resolved(node, names)
        if isinstance(value, Augmentation):
            yield value
        elif inspect.isfunction(value) and value not in seen and is_in_a_library(value):
            yield from steps_named_by(value, seen)


def resolved(node, names):
    if isinstance(node, ast.Attribute) and inspect.ismodule(module := resolved(node.value, names)):
        return getattr(module, node.attr, None)
    return names.get(node.id) if isinstance(node, ast.Name) else None


def is_in_a_library(function):
    return function.__module__.startswith(tuple(f"augkit.translation.{package}." for package in HEADINGS))


def cell(translation):
    steps = dict.fromkeys(steps_named_by(inspect.unwrap(translation), set()))
    own = sorted(f"`{step.name}`" for step in steps if getattr(augmentations, step.name, None) is step)
    adapters = sorted(
        f"*{step.name}*" for step in steps if getattr(augmentations, step.name, None) is not step
    )
    return ", ".join(own + adapters) or "–"


def page():
    parts = [PAGE.read_text(encoding="utf-8").partition(MARK)[0] + MARK]
    for package, heading in HEADINGS.items():
        table = library_named(package).table
        names = sorted(table, key=lambda name: ("." in name, name.lower()))
        rows = "".join(f"| `{name}` | {cell(table[name])} |\n" for name in names)
        parts.append(f"## {heading}\n\n| there | in augkit |\n|---|---|\n{rows}")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
