"""A graph as JSON, and back. Each node that is read goes through its op's type rule, as if traced."""

import inspect
from collections import namedtuple
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import PurePath
from typing import Any

from augkit.fields.forms import Key
from augkit.fields.nesting import Branch, Nesting, branch_of
from augkit.graph.builtins.control import const_p, input_p
from augkit.graph.builtins.custom import Operator
from augkit.graph.encoding import UnknownKind, check_shape, conforms, decode, encode
from augkit.graph.graph import Graph
from augkit.graph.nodes import Node, Origin, reachable
from augkit.graph.primitive import PRIMITIVES, Primitive
from augkit.graph.table import NodeTable

FORMS = ("dict", "list", "tuple", "bare")


class UnknownOp(ValueError):
    """The graph uses an op that this release does not have."""


def graph_to_json(graph: Graph) -> tuple[dict[str, Any], list[Operator]]:
    """Custom operators are code, so they come separately. A node refers to one by its place in the list."""
    nodes = graph.nodes
    numbers = {node: number for number, node in enumerate(nodes)}
    operators = list(
        dict.fromkeys(x for node in nodes for x in node.attrs.values() if isinstance(x, Operator))
    )
    origins: dict[Origin, int] = {}

    def entry(node: Node) -> dict[str, Any]:
        attrs = {
            name: operators.index(value) if isinstance(value, Operator) else encode(value)
            for name, value in node.attrs.items()
        }
        parts = {"op": node.op, "args": [numbers[arg] for arg in node.args], "attrs": attrs}
        origin = graph.origins.get(node)
        placed = {} if origin is None else {"origin": origins.setdefault(origin, len(origins))}
        return {name: part for name, part in parts.items() if part} | placed

    def sample(form: str, values: Mapping[Key, Node]) -> dict[str, Any]:
        stored = _branch_to_json(form.root) if isinstance(form, Nesting) else form
        return {"form": stored, "values": [[key, numbers[node]] for key, node in values.items()]}

    entries = [entry(node) for node in nodes]
    return {
        "inputs": sample(graph.input_form, graph.inputs),
        "outputs": sample(graph.output_form, graph.outputs),
        "check": numbers[graph.check],
        # Folders are left out: they mean nothing on another machine, and may be private.
        "origins": [[o.step, o.augmentation, PurePath(o.file).name, o.line] for o in origins],
        "nodes": entries,
    }, operators


def graph_from_json(stored: Mapping[str, Any], operators: Sequence[Operator]) -> Graph:
    """Raises an Exception of some kind unless `stored` is a graph that tracing could have made."""
    table = NodeTable()
    nodes: list[Node] = []
    origins: dict[Node, Origin] = {}
    places = [_origin(entry) for entry in stored["origins"]]
    for number, entry in enumerate(stored["nodes"]):
        if entry["op"] not in PRIMITIVES:
            raise UnknownOp(entry["op"])
        try:
            nodes.append(_node(table, entry, nodes, operators))
        except UnknownKind:
            raise
        except Exception as error:
            raise ValueError(f"node {number} ({entry['op']}): {error}") from error
        if "origin" in entry:
            origins.setdefault(nodes[-1], _at(places, entry["origin"]))

    input_form, inputs = _sample(stored["inputs"], nodes)
    output_form, outputs = _sample(stored["outputs"], nodes)
    check = _at(nodes, stored["check"])
    used = {node for node in reachable([check, *outputs.values()]) if node.primitive is input_p}
    if not used <= set(inputs.values()) or any(
        n.primitive is not input_p or n.attrs["key"] != k for k, n in inputs.items()
    ):
        raise ValueError("the inputs do not match the input nodes")
    return Graph(inputs, outputs, check, input_form, output_form, origins)


def _node(
    table: NodeTable, entry: Mapping[str, Any], nodes: list[Node], operators: Sequence[Operator]
) -> Node:
    op = PRIMITIVES[entry["op"]]
    args = [_at(nodes, number) for number in entry.get("args", ())]
    attrs = {name: decode(value) for name, value in entry.get("attrs", {}).items()}
    if "operator" in attrs:
        attrs["operator"] = _at(operators, attrs["operator"])
    signature = _signature(op)
    signature.bind(*args, **attrs)
    for name, value in attrs.items():
        parameter = signature.parameters.get(name)
        if (
            not parameter
            or parameter.kind != parameter.KEYWORD_ONLY
            or not conforms(value, parameter.annotation)
        ):
            raise ValueError(f"{name} cannot be {value!r}")
    node = table.constant(attrs["value"]) if op is const_p else table.make(op, *args, **attrs)
    check_shape(node.type.shape)
    return node


@cache
def _signature(op: Primitive) -> inspect.Signature:
    return inspect.signature(op.infer, eval_str=True)


def _at(items: Sequence[Any], number: object) -> Any:
    """Only what came earlier can be referred to, so a graph has no cycles."""
    if type(number) is not int or not 0 <= number < len(items):
        raise ValueError(f"{number!r} refers to nothing")
    return items[number]


def _origin(entry: list[Any]) -> Origin:
    if not conforms(tuple(entry), tuple[str, str, str, int]):
        raise ValueError(f"{entry!r} is no origin")
    return Origin(*entry)


def _sample(stored: Mapping[str, Any], nodes: list[Node]) -> tuple[str, dict[Key, Node]]:
    form, values = stored["form"], {key: _at(nodes, number) for key, number in stored["values"]}
    if isinstance(form, dict):
        form = Nesting(branch_of(_layout_from_json(form), lambda _, inner: inner is not None))
        if list(form.keys) != list(values):
            raise ValueError(f"a sample of the form {form} cannot have the keys {list(values)}")
        return form, dict(zip(form.keys, values.values(), strict=True))
    in_order = list(values) == list(range(1 if form == "bare" else len(values)))
    if form not in FORMS or not conforms(tuple(values), tuple[Key, ...]) or not (form == "dict" or in_order):
        raise ValueError(f"a sample of the form {form!r} cannot have the keys {list(values)}")
    return form, values


def _branch_to_json(branch: Branch) -> dict[str, Any]:
    inner = [
        _branch_to_json(child) if isinstance(child, Branch) else None for child in branch.children.values()
    ]
    if branch.kind is dict:
        return {"kind": "dict", "names": encode(tuple(branch.children)), "inner": inner}
    if hasattr(branch.kind, "_fields"):
        return {"kind": "named", "class": branch.kind.__name__, "names": branch.kind._fields, "inner": inner}
    return {"kind": "tuple" if branch.kind is tuple else "list", "inner": inner}


def _layout_from_json(stored: Mapping[str, Any]) -> Any:
    """Such a sample, with None for each value. A named tuple gets a new class: a file imports nothing."""
    inner = [None if child is None else _layout_from_json(child) for child in stored["inner"]]
    if stored["kind"] == "dict":
        return dict(zip(decode(stored["names"]), inner, strict=True))
    if stored["kind"] == "named":
        named: Any = namedtuple(stored["class"], stored["names"], rename=True)  # type: ignore[misc]
        return named(*inner)
    return {"list": list, "tuple": tuple}[stored["kind"]](inner)
