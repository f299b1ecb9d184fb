"""The kernels' source: a header made from the plan's own dtypes and enums, and then the .cu files."""

from collections.abc import Iterator
from enum import IntEnum
from importlib.resources import files

import numpy as np

from augkit.backends.cuda import layout
from augkit.plan import tables

FILES = ("pixels", "geometry", "filters", "measurements", "noise", "point_ops", "passes")
OPTIONS = ("--std=c++17",)

_STRUCTS = {
    "Rect": np.dtype(tables.RECT),
    "Buffer": tables.BUFFER,
    "Pass": tables.PASS,
    "Op": tables.OP,
    "Job": tables.JOB,
    "Work": layout.WORK,
}
# Every field is of eight-byte words, so C++ lays them out as NumPy does.
_TYPES = {np.dtype(np.int64): "i64", np.dtype(np.float64): "double", _STRUCTS["Rect"]: "Rect"}


def _header() -> Iterator[str]:
    yield "typedef long long i64;"
    for name, value in (vars(tables) | vars(layout)).items():
        if name.isupper() and name[0] != "_" and type(value) in (int, float):
            yield f"[[maybe_unused]] constexpr auto {name} = {value!r};"
        elif isinstance(value, type) and issubclass(value, IntEnum) and len(value):
            members = " ".join(
                f"[[maybe_unused]] constexpr int {member.name} = {member.value};" for member in value
            )
            yield f"namespace {name} {{ {members} }}"
    yield f"#define NORMAL_QUANTILE {', '.join(f'{x}f' for x in tables.NORMAL_QUANTILE)}"
    for name, dtype in _STRUCTS.items():
        yield f"struct {name} {{"
        for field in dtype.names or ():
            yield f"    {_TYPES[dtype[field].base]} {field}{''.join(f'[{n}]' for n in dtype[field].shape)};"
        yield f'}};\nstatic_assert(sizeof({name}) == {dtype.itemsize}, "{name} differs from its dtype");'


def kernel_source() -> str:
    folder = files("augkit.backends.cuda") / "kernels"
    parts = (f'#line 1 "{name}.cu"\n{(folder / f"{name}.cu").read_text("utf-8")}' for name in FILES)
    return "\n".join([*_header(), *parts])
