"""What a step can know beyond its own sample: the epoch, and other samples of the batch."""

import hashlib
from typing import Any

from augkit.errors import ConfigError
from augkit.fields.forms import form_of, in_form, items_of
from augkit.graph.builtins.control import (
    NEEDS_BATCH,
    alone_p,
    epoch_p,
    partner_p,
    partner_row,
    sample_index_p,
)
from augkit.graph.builtins.draws import uniform_p
from augkit.ops.dispatch import apply
from augkit.tracing import EagerContext, current


def epoch() -> Any:
    """The epoch, counted from 0. Outside a pipeline it is 0."""
    context = current()
    if context is None:
        return 0
    return context.run.draws.epoch if isinstance(context, EagerContext) else apply(epoch_p)


def sample_index() -> Any:
    """The index on which the sample's draws depend. Outside a pipeline it is 0."""
    context = current()
    if context is None:
        return 0
    if isinstance(context, EagerContext):
        return int(context.run.draws.indices[context.run.draws.row])
    return apply(sample_index_p)


def is_alone() -> Any:
    """Whether the sample is all of its batch, and so its own partner."""
    context = current()
    return len(context.run.batch or ()) == 1 if isinstance(context, EagerContext) else apply(alone_p)


def partners(n: int) -> list[Any]:
    """`n` samples of the batch, as they stood when the current top-level step began.

    They are other samples where the batch allows, and repeats otherwise. Within one step, every call
    gives the same ones.
    """
    context = current()
    if context is None or (isinstance(context, EagerContext) and context.run.batch is None):
        raise ConfigError(NEEDS_BATCH)
    counter = int.from_bytes(hashlib.sha256(f"partners of {context.step}".encode()).digest()[:6])
    choice = apply(uniform_p, counter, 0.0, 1.0, per="batch")
    form = form_of(context.step_input)
    if isinstance(context, EagerContext):
        batch = context.run.batch
        rows = (partner_row(context.run.position, len(batch), choice, rank) for rank in range(n))
        return [in_form(dict(batch[row]), form) for row in rows]
    items = items_of(context.step_input).items()
    return [in_form({key: apply(partner_p, x, choice, rank=k) for key, x in items}, form) for k in range(n)]
