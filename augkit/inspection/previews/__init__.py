"""Pictures of what a pipeline does, as a page, as one image, or in a notebook."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from augkit.errors import ConfigError
from augkit.pipeline import Pipeline
from augkit.sources.arguments import whole_number

if TYPE_CHECKING:
    from augkit.inspection.previews.gallery import Preview


def preview(
    source: Any,
    pipeline: Pipeline | Mapping[str, Pipeline],
    *,
    samples: int | Sequence[int] = 6,
    draws: int = 4,
    epoch: int = 0,
) -> "Preview":
    """Some samples, each beside several draws. It shows itself in a notebook, and has `save(path)`.

    Args:
        source: anything that a Loader takes.
        pipeline: one, or several by name, which are compared on the same samples.
        samples: how many to take from all over the source, or their indices.
        draws: for each sample. The first is the one that a Loader makes in `epoch`, partners aside.
    """
    from augkit.inspection.previews.gallery import Preview  # Pillow and numba are slow to import
    from augkit.inspection.previews.variants import Subject

    named = pipeline if isinstance(pipeline, Mapping) else {"": pipeline}
    if not named or not all(isinstance(one, Pipeline) for one in named.values()):
        raise ConfigError("preview takes a source, and then a Pipeline or a mapping from names to Pipelines.")
    subjects = [Subject(str(name), one, source) for name, one in named.items()]
    if isinstance(samples, Sequence) and len(samples):
        samples = list(dict.fromkeys(whole_number("an index in samples", index, 0) for index in samples))
    else:
        samples = whole_number("samples", samples, 1)
    return Preview(subjects, samples, whole_number("draws", draws, 1), whole_number("epoch", epoch, 0))
