"""Graph mode against eager mode. They part where a step depends on something that tracing cannot see.

Fusion changes pixels a little too. A later threshold or histogram can blow such a change up, so a step is
blamed only if it also differs on its own, given the same input in both modes.
"""

from collections.abc import Sequence

from augkit.errors import AugkitError, TraceError
from augkit.fields.forms import in_form
from augkit.graph.clips import takes_clips
from augkit.inspection.checks.findings import ERROR, WARNING, Findings, counted
from augkit.inspection.trials import Trial, output_fields, output_types
from augkit.loader.readers import Entry
from augkit.pipeline.differences import REMEDY, row_difference
from augkit.pipeline.verification import SAMPLES


def compare_modes(trial: Trial, entries: Sequence[Entry], epoch: int, findings: Findings) -> str:
    if not entries:
        return ""
    if takes_clips(trial.graph(entries[0].sample)):
        return _on_first_frames(trial, entries, epoch, findings)
    overall = _difference(trial, entries, epoch)
    if overall is None:
        return f"they agree on {counted(len(entries), 'sample')}"
    before, certain = trial.only(()), True
    for name, after in trial.prefixes():
        try:
            alone = _difference(*_on_its_own(name, trial, before, entries, epoch), epoch)
        except AugkitError:  # its input is nothing that a pipeline could be given
            alone, certain = None, False
        if alone is not None:
            findings.add(ERROR, "graph mode and eager mode disagree", f"step {name!r}: {alone}. {REMEDY}.")
            return f"they disagree at step {name!r}"
        before = after
    if not certain:
        findings.add(ERROR, "graph mode and eager mode disagree", f"{overall}. {REMEDY}.")
        return "they disagree"
    cause = "Each step agrees on its own, so a later one may magnify the rounding that fusion leaves out"
    findings.add(WARNING, "graph mode and eager mode drift apart", f"{overall}. {cause}.")
    return "they agree step by step, but not over the whole pipeline"


def _on_first_frames(trial: Trial, entries: Sequence[Entry], epoch: int, findings: Findings) -> str:
    """Eager mode takes no clips, but a pipeline's own check of its steps does."""
    entries = entries[:SAMPLES]
    try:
        trial.only(trial.pipeline.steps, verify=True)(entries, epoch)
    except TraceError as error:
        findings.add(ERROR, "graph mode and eager mode disagree", str(error))
        return "they disagree"
    return f"no step of your own differs on the first frames of {counted(len(entries), 'clip')}"


def _on_its_own(
    name: str, trial: Trial, before: Trial, entries: Sequence[Entry], epoch: int
) -> tuple[Trial, list[Entry]]:
    """A trial of that step, and the samples as the steps before leave them."""
    outcome = before(entries, epoch)
    for error in outcome.failures.values():
        raise error
    graph = before.graph(entries[0].sample)
    pairs = zip(outcome.entries, outcome.rows, strict=True)
    inputs = [entry._replace(sample=in_form(row, graph.output_form)) for entry, row in pairs]
    return trial.only([name], fields=output_fields(graph)), inputs


def _difference(trial: Trial, entries: Sequence[Entry], epoch: int) -> str | None:
    traced = trial(entries, epoch)
    if not traced.entries:
        raise next(iter(traced.failures.values()))
    try:
        eager = trial.only(trial.pipeline.steps, mode="eager")(traced.entries, epoch)
    except AugkitError as error:
        return f"only eager mode fails: {str(error).rstrip('.')}"
    for failure in eager.failures.values():
        return f"only eager mode fails: {str(failure).rstrip('.')}"
    types = output_types(trial.graph(traced.entries[0].sample))
    for entry, ours, theirs in zip(traced.entries, traced.rows, eager.rows, strict=True):
        if problem := row_difference(ours, theirs, types):
            return f"sample {entry.source_index}, {problem}"
    return None
