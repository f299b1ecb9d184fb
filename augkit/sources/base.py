"""What the built-in sources have in common."""

from collections.abc import Mapping, Sequence

from augkit.fields import Field


class Source:
    """Samples, and what they are.

    A source with random access has `__len__` and `__getitem__`, which several threads may call at once.
    Any other has `__iter__`, and `__len__` if it knows its length. Sources pickle.
    """

    fields: Mapping[str, Field] | None = None  # a pipeline's own fields win over these
    classes: Sequence[str] | None = None  # `classes[label]` is that label's name

    def describe(self, index: int) -> str | None:
        """Where a sample is stored, for messages: a path, or a file and a place in it."""
        return None
