"""The step for a transform that runs as it is."""

from collections.abc import Callable
from typing import Any, Literal

import augkit as ak
from augkit.fields.forms import form_of, items_of
from augkit.ops.arguments import Sample
from augkit.ops.dispatch import type_of
from augkit.translation.fallback import run_as_it_is
from augkit.translation.library import adapter
from augkit.translation.torchvision.calling import Caller, can_be_given


@adapter
def untranslated(
    sample: Sample,
    *,
    transform: Callable[..., Any],
    name: str,
    form: Literal["pil", "tensor"],
    with_labels: bool,
    moves: bool,
) -> Sample:
    """Call `transform` on the image in the `form` that it likely takes, or `with_labels` on the sample."""
    fields, items = ak.ops.fields(sample), items_of(sample)
    images = list(ak.ops.values(sample, ak.Image))
    keys = images
    if with_labels and moves:
        keys = [key for key, field in fields.items() if can_be_given(field, type_of(items[key]))]
    caller = Caller(transform, form, form_of(sample), tuple(items), with_labels and moves)

    def channels_first(was_so: bool) -> bool:
        """Steps keep the channels last between ToTensor and the end, so a tensor it was given has no say."""
        return caller.gave_planes and (was_so or form != "tensor")

    return run_as_it_is(sample, name, caller, keys, moves=moves, channels_first=channels_first)
