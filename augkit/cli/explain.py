"""`augkit explain`."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from itertools import groupby
from textwrap import indent
from typing import TYPE_CHECKING

from augkit.cli.arguments import Parser
from augkit.cli.jobs import make_jobs, with_headings
from augkit.graph.builtins.control import input_p, partner_p
from augkit.graph.graph import Graph
from augkit.graph.nodes import Node
from augkit.inspection.browsing import Browser
from augkit.inspection.jobs import Job
from augkit.terminal import format_table

if TYPE_CHECKING:
    from augkit.inspection.inspector import Fusion, Pass

PARTNERS = 3  # for mixing steps; a mosaic takes three


def add_arguments(parser: Parser) -> None:
    parser.add_overrides()
    parser.add_number("--index", 0, "the sample to follow", least=0)
    parser.add_epoch()


def run(arguments: Namespace) -> None:
    for job in with_headings(make_jobs(arguments)):
        print("\n\n".join(f"{title}\n{indent(text, '  ')}" for title, text in _sections(job, arguments)))


def _sections(job: Job, arguments: Namespace) -> Iterator[tuple[str, str]]:
    from augkit.inspection.trials import Trial  # numba is slow to import

    browser, index = Browser(job.source), arguments.index
    trial, entries = Trial(job.pipeline, browser), browser.at([index])
    if failures := trial.only(())(entries, 0).failures:
        raise failures[index]
    graph = trial.graph(entries[0].sample)
    yield "Graph", repr(graph)

    if any(node.primitive is partner_p for node in graph.nodes):
        entries += [entry for entry in browser.spread(PARTNERS + 1) if entry.source_index != index][:PARTNERS]
    outcome, which = trial.inspect(entries, arguments.epoch), f"sample {index} in epoch {arguments.epoch}"
    if outcome.inspection is None or index in outcome.failures:
        raise outcome.failures[index]
    yield f"What happens to {which}", repr(outcome.inspection.explanation(0))
    fusions = Counter(_fusion(one, graph) for one in outcome.inspection.fusions if one.row == 0)
    texts = (text if count == 1 else f"{count} times {text}" for text, count in fusions.items())
    yield f"What is fused for {which}", "\n".join(texts) or "no pixels are made"

    form, columns = trial.signature(entries[0].sample)
    rows = [
        (
            key,
            column.dtype,
            "×".join(["batch", *(str("?" if n is None else n) for n in column.shape)]),
            column.field or "",
        )
        for key, column in columns.items()
    ]
    yield f"Output signature ({form}; ? is padded to the batch's largest)", format_table((), rows, left=4)


def _fusion(fusion: "Fusion", graph: Graph) -> str:
    def step_of(node: Node) -> str:
        return graph.origins[node].step if node in graph.origins else ""

    source, ops = fusion.source, [node for node in fusion.ops if node.op != "take_objects"]
    name = type(source.type.field).__name__.lower()
    start = (
        source.attrs["key"]
        if source.primitive is input_p
        else f"{name} after {source.op} ({step_of(source)})"
    )
    passes = len(fusion.passes)
    lines = [f"{start}: {len(ops)} op{'s' * (len(ops) != 1)} in {passes} pass{'es' * (passes != 1)}"]
    lines += [f"    {step}: {', '.join(node.op for node in nodes)}" for step, nodes in groupby(ops, step_of)]
    return "\n".join(
        lines + [f"    pass {number}: {_pass(one)}" for number, one in enumerate(fusion.passes, 1)]
    )


def _pass(one: "Pass") -> str:
    reads = "{}×{}".format(*one.reads)
    if one.writes is None:
        return f"measure {one.sampler} of {reads}"
    then = f", then {', '.join(one.point_ops)}" * bool(one.point_ops)
    return f"{one.sampler} {reads} -> {'{}×{}'.format(*one.writes)}{then}"
