"""Imports point one way. Those inside functions and under TYPE_CHECKING count too."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# A part of a package may import the parts that stand before it.
LAYERS = {
    "augkit": [
        *("errors", "limits", "terminal", "native"),
        *("fields", "plan", "storage"),
        *("graph", "codecs", "backends"),
        *("tracing", "engine", "sources"),
        *("ops", "random", "reference", "lowered"),
        *("steps", "parameters", "saving"),
        *("augmentations", "config"),
        *("pipeline", "loading", "translation", "loader", "drawing"),
        *("inspection", "export", "cli", "__main__"),
    ],
    "augkit.engine": [
        *("planning", "geometry", "fusing", "running", "inputs", "host"),
        *("collate", "bundling", "compiling", "warmup", "executor", "immediate", "clips"),
    ],
}
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for path in (ROOT / "augkit").rglob("*.py")
}


def imports_of(module):
    found = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            found |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            # The kernel cache follows only absolute imports, so a relative one would leave stale code in it.
            assert not node.level, f"{module} has a relative import"
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            found |= {name if name in MODULES else node.module for name in inner}
    if module.startswith(("augkit.augmentations.", "augkit.translation.")):
        found.discard("augkit")  # these are written as a user would write them
    return found & set(MODULES)


IMPORTS = {module: imports_of(module) for module in MODULES}


def part_of(package, module):
    return module.removeprefix(f"{package}.").partition(".")[0] if module.startswith(f"{package}.") else None


@pytest.mark.parametrize("package", LAYERS)
def test_a_layer_imports_only_earlier_ones(package):
    order = LAYERS[package]
    assert {part_of(package, module) for module in MODULES} - {None} == set(order)
    backwards = [
        f"{module} imports {imported}"
        for module, found in IMPORTS.items()
        for imported in found
        if (ours := part_of(package, module)) and (theirs := part_of(package, imported))
        if order.index(theirs) > order.index(ours)
    ]
    assert backwards == []


def test_no_module_is_in_a_circle():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) == len(MODULES)


def test_the_reference_shares_no_planner_or_kernel_with_the_backends():
    used = {name for module in MODULES if module.startswith("augkit.reference") for name in IMPORTS[module]}
    assert used and {part_of("augkit", name) for name in used}.isdisjoint({"engine", "backends", "native"})
