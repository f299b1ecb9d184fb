"""A graph as text that reads like code, with its branches indented."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from augkit.graph.builtins.control import const_p, fail_p, input_p, then_p
from augkit.graph.builtins.draws import DRAWS
from augkit.graph.nodes import Node
from augkit.graph.printing.formulas import formula, is_compound, literal
from augkit.graph.printing.layout import Block, Branch, Layout, Printable, visible_args

MAX_FORMULA = 24  # operations; longer arithmetic is only counted
MAX_INDENT = 16


@dataclass(frozen=True, slots=True)
class Line:
    """`step` is the top-level step, and empty for the inputs and the outputs."""

    depth: int
    step: str
    text: str


def format_graph(graph: Printable) -> str:
    paragraphs = []
    for step, lines in groupby(graph_lines(graph), key=lambda line: line.step):
        heading = [f"# {step}"] if step else []
        paragraphs.append("\n".join(heading + ["    " * min(n.depth, MAX_INDENT) + n.text for n in lines]))
    return "\n\n".join(paragraphs)


def graph_lines(graph: Printable) -> list[Line]:
    """The lines of `format_graph`, for other ways to show them."""
    return _Printer(graph).lines


class _Printer:
    def __init__(self, graph: Printable) -> None:
        self.graph, self.layout = graph, Layout(graph)
        self.names: dict[Node, str] = {}
        self.stems: dict[Node, str] = {}
        self.taken: Counter[str] = Counter()
        self.counted: set[Node] = set()
        self.lines: list[Line] = []
        self.step = ""
        self._choose_formulas()

        for key, node in graph.inputs.items():
            stem = key if isinstance(key, str) and key.isidentifier() else _stem(node)
            self.stems[node] = stem
            self.names[node] = self._new_name(stem)
            self._add(0, f"{self.names[node]} = input({key!r})  # {node.type}")
        todo = [self._block(self.layout.root)]  # a stack of generators, as branches can nest deeply
        while todo:
            if inner := next(todo[-1], None):
                todo.append(self._block(inner))
            else:
                todo.pop()
        self.step = ""
        for key, node in graph.outputs.items():
            self._add(0, f"output({key!r}, {self._text(node)})  # {node.type}")

    def _choose_formulas(self) -> None:
        """Find the numbers that are `long`, and the `shared` ones, which get a line of their own."""
        layout = self.layout
        nodes = sorted(layout.blocks, key=lambda node: node.id)
        shown = set(self.graph.outputs.values())
        shown.update(arg for node in nodes if node not in layout.arithmetic for arg in visible_args(node))
        self.long: set[Node] = set()
        sizes: dict[Node, int] = {}
        for node in nodes:
            if node in layout.arithmetic and node.primitive is not const_p:
                size = 1 + sum(sizes.get(arg, 0) for arg in visible_args(node))
                if size > MAX_FORMULA:
                    self.long.add(node)
                sizes[node] = 1 if node in shown and node in self.long else min(size, MAX_FORMULA + 1)
        for node in reversed(nodes):
            if node in shown and node not in self.long:
                shown.update(visible_args(node))
        self.long &= shown
        brief = ("const", "dim", "epoch")
        self.shared = {node for node in shown if layout.uses[node] > 1 and node.op not in brief} | self.long

    def _block(self, block: Block) -> Iterator[Block]:
        """Add a block's lines. Yields each inner block at the point where its lines belong."""
        printed = [item for item in block.items if self._has_line(item)]
        for (is_long, step), items in groupby(
            printed, key=lambda item: (item in self.long, self._step_of(item))
        ):
            self.step = self.step if block.depth else step
            if is_long:
                self._abbreviate([item for item in items if isinstance(item, Node)], block.depth)
                continue
            for item in items:
                if isinstance(item, Branch):
                    yield from self._branch(item, block.depth)
                elif item.primitive is fail_p:
                    values = "".join(f", {self._text(arg)}" for arg in item.args)
                    self._add(block.depth, f"fail({literal(item.attrs['message'])}{values})")
                else:
                    self._add(block.depth, f"{self._name(item)} = {self._formula(item)}")

    def _has_line(self, item: Node | Branch) -> bool:
        if isinstance(item, Branch):
            return True
        if item in self.layout.arithmetic:
            return item in self.shared
        is_single_call = item.op == "custom" and not item.attrs["several"]  # its result's line shows it
        return item.primitive not in (input_p, then_p) and not is_single_call

    def _step_of(self, item: Node | Branch) -> str:
        origin = self.graph.origins.get(item.selects[0] if isinstance(item, Branch) else item)
        return origin.step if origin else ""

    def _branch(self, branch: Branch, depth: int) -> Iterator[Block]:
        values = [select for select in branch.selects if select not in self.layout.checks]
        is_if = branch.on.type.dtype == "bool" and len(branch.arms) == 2
        self._add(depth, f"{'if' if is_if else 'match'} {self._text(branch.on)}:")
        for key in (True, False) if is_if else branch.arms:
            block, place = branch.arms[key], 1 + list(branch.arms).index(key)
            if not (is_if and key):
                self._add(depth, "else:" if is_if else f"case {key}:")
            for select in values:  # what an arm makes for a select takes the select's name
                arm = select.args[place]
                if self.layout.blocks[arm] is block and arm not in self.names and self._has_line(arm):
                    self.names[arm] = self._name(select)
            count = len(self.lines)
            yield block
            passed = [(self._name(select), self._text(select.args[place])) for select in values]
            if passed := [(name, text) for name, text in passed if name != text]:
                self._add(depth + 1, " = ".join(", ".join(side) for side in zip(*passed, strict=True)))
            if len(self.lines) == count and is_if and not key:
                self.lines.pop()
            elif len(self.lines) == count:
                self._add(depth + 1, "pass")

    def _abbreviate(self, nodes: list[Node], depth: int) -> None:
        todo, operations, draws = list(nodes), 0, 0
        while todo:
            node = todo.pop()
            is_hidden = node in nodes or node not in self.names
            if (
                is_hidden
                and node in self.layout.arithmetic
                and node not in self.counted
                and node.primitive is not const_p
            ):
                self.counted.add(node)
                draws += node.primitive in DRAWS
                operations += node.primitive not in DRAWS
                todo += visible_args(node)
        counts = f"{operations} operations" + (f" on {draws} draws" if draws else "")
        self._add(depth, f"{', '.join(map(self._name, nodes))} = ...  # {counts}")

    def _text(self, node: Node) -> str:
        return self.names.get(node) or self._formula(node)

    def _formula(self, node: Node) -> str:
        visible = visible_args(node)
        args = [""] * (len(node.args) - len(visible)) + [self._text(arg) for arg in visible]
        bracketed = (is_compound(arg) and arg not in self.names for arg in node.args)
        return formula(
            node, args, [f"({text})" if b else text for text, b in zip(args, bracketed, strict=True)]
        )

    def _name(self, node: Node) -> str:
        if node not in self.names:
            self.names[node] = self._new_name(self._stem_of(node))
        return self.names[node]

    def _stem_of(self, node: Node) -> str:
        """A value is named after the input that it comes from, while it is the same kind of thing."""
        lineage = []
        while node not in self.stems:
            lineage.append(node)
            args = node.args[0].args if node.op == "result" else node.args
            alike = [arg for arg in args if node.type.field and type(arg.type.field) is type(node.type.field)]
            if alike:
                node = alike[0]
            else:
                self.stems[node] = _stem(node)
        self.stems.update(dict.fromkeys(lineage, self.stems[node]))
        return self.stems[node]

    def _new_name(self, stem: str) -> str:
        self.taken[stem] += 1
        count = self.taken[stem] - (len(stem) > 1)
        return f"{stem}{'_' * stem[-1].isdigit()}{count}" if count else stem

    def _add(self, depth: int, text: str) -> None:
        self.lines.append(Line(depth, self.step, text))


def _stem(node: Node) -> str:
    if node.type.field is not None:
        return type(node.type.field).__name__.lower()
    return "n" if node.type.is_scalar else "x"
