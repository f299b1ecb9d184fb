"""The kernels' source: a header made from the plan's dtypes, enums and kernels, and then the .cu files."""

from collections.abc import Iterator
from enum import IntEnum
from importlib.resources import files

import numpy as np

from augkit.backends.cuda import layout
from augkit.plan import kernels, tables

FILES = (
    *("numbers", "pixels", "geometry", "bodies", "resampling"),
    *("linear", "rgb", "mean", "tones", "histograms", "noise", "overlays", "blur", "median"),
    *("remapping", "layers", "gathering"),
    *("dispatch", "passes", "bounds"),
)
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
_TYPES = {np.dtype(np.int64): "i64", np.dtype(np.float64): "Real", _STRUCTS["Rect"]: "Rect"}

# What `narrowing` makes of doubles, each in the double's own eight bytes.
_NARROW_TYPES = """
struct alignas(8) Wide {
    float high, low;
};
union Real {
    double exact;
    Wide wide;
    i64 bits;
    __device__ explicit operator double() const { return exact; }
    __device__ explicit operator Wide() const { return wide; }
    __device__ bool is_zero() const { return bits == 0; }
};
struct alignas(8) Number {
    float value;
    int whole;
    __device__ operator float() const { return value; }
};"""


def _header() -> Iterator[str]:
    yield "typedef long long i64;"
    yield _NARROW_TYPES
    for name, value in (vars(tables) | vars(kernels) | vars(layout)).items():
        if name.isupper() and name[0] != "_" and type(value) in (int, float):
            yield f"[[maybe_unused]] constexpr auto {name} = {value!r};"
        elif isinstance(value, type) and issubclass(value, IntEnum) and len(value):
            members = " ".join(
                f"[[maybe_unused]] constexpr int {member.name} = {member.value};" for member in value
            )
            yield f"namespace {name} {{ {members} }}"
    yield f"#define NORMAL_QUANTILE {', '.join(f'{x}f' for x in kernels.NORMAL_QUANTILE)}"
    for name, dtype in _STRUCTS.items():
        yield f"struct {name} {{"
        for field in dtype.names or ():
            yield f"    {_TYPES[dtype[field].base]} {field}{''.join(f'[{n}]' for n in dtype[field].shape)};"
        yield f'}};\nstatic_assert(sizeof({name}) == {dtype.itemsize}, "{name} differs from its dtype");'


def _kernels() -> Iterator[str]:
    """A struct of parameters for each kernel, by which its body is found, and a list of each sort."""
    for kernel in kernels.KERNELS.values():
        yield f"struct {kernel!r} {{"
        yield f"    static constexpr int CODE = {kernel.code};"
        yield from (f"    Number {name};" for name in kernel.numbers)
        for name in kernel.lists:
            yield f"    Number {name}_at;"
            start = f"(const Number*)this + {name}_at.whole"
            yield f"    __device__ const Number* {name}() const {{ return {start}; }}"
        yield "};"
    sorts = {
        "POINT_KERNELS": kernels.PointKernel,
        "FILTERS": kernels.Filter,
        "MEASUREMENTS": kernels.Measurement,
    }
    for macro, sort in sorts.items():
        members = (f"X({kernel!r})" for kernel in kernels.KERNELS.values() if isinstance(kernel, sort))
        yield f"#define {macro}(X) {' '.join(members)}"


def kernel_source() -> str:
    folder = files("augkit.backends.cuda") / "kernels"
    parts = (f'#line 1 "{name}.cu"\n{(folder / f"{name}.cu").read_text("utf-8")}' for name in FILES)
    return "\n".join([*_header(), *_kernels(), *parts])
