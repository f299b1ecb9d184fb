"""Every primitive and every kernel has all its parts. Nothing falls back to a default."""

import inspect
import re
from importlib.resources import files

import pytest

from augkit import reference
from augkit.backends.cpu.task import IMPLEMENTED
from augkit.backends.cuda.source import FILES
from augkit.engine.planning.program import Program
from augkit.graph.builtins.clips import CLIP_PRIMITIVES
from augkit.graph.graph import Graph
from augkit.graph.primitive import PRIMITIVES, Primitive
from augkit.graph.table import NodeTable
from augkit.graph.types import INT
from augkit.plan.kernels import KERNELS
from augkit.reference.kernels.base import BODIES


# Those about time are taken out of a graph before it is lowered. tests/clips compares them with NumPy.
@pytest.mark.parametrize("primitive", [p for p in PRIMITIVES.values() if p not in CLIP_PRIMITIVES], ids=repr)
def test_a_primitive_has_a_lowering_and_a_meaning(primitive):
    assert primitive.lowering or primitive.effects or primitive.compute
    assert reference.has_meaning(primitive)


def test_a_primitive_with_neither_is_refused():
    forgotten = Primitive("forgotten", lambda: INT)
    del PRIMITIVES["forgotten"]
    table = NodeTable()
    graph = Graph({}, {"x": table.make(forgotten)}, table.constant(True))
    assert not reference.has_meaning(forgotten)
    with pytest.raises(NotImplementedError, match="forgotten> has no lowering"):
        Program(graph)
    with pytest.raises(NotImplementedError, match="forgotten> has no meaning"):
        reference.run(graph, [{}], seed=0, indices=[0])


@pytest.mark.parametrize("kernel", KERNELS.values(), ids=repr)
def test_a_kernel_has_three_bodies_in_files_of_one_name(kernel):
    stem = inspect.getmodule(BODIES[kernel]).__name__.rpartition(".")[2]
    assert IMPLEMENTED[kernel.code]._function.__module__ == f"augkit.backends.cpu.kernels.{stem}"
    source = (files("augkit.backends.cuda") / "kernels" / f"{stem}.cu").read_text("utf-8")
    assert stem in FILES and re.search(
        rf"(apply|map_color|filtered|measure_share)\(const {kernel!r}&", source
    )


def test_a_kernel_takes_its_own_parameters_and_no_others():
    for kernel in KERNELS.values():
        with pytest.raises(TypeError, match=f"{kernel.name} takes"):
            kernel(misspelt=1)
