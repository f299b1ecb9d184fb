"""The errors that augkit raises. Each message names the cause and says what to do about it."""

from collections.abc import Iterable
from difflib import get_close_matches


class AugkitError(Exception):
    """The base of every error that augkit raises."""


class ConfigError(AugkitError, ValueError):
    """A wrong name, parameter or value in a config or an argument. Names the config key."""


class TraceError(AugkitError):
    """A step does something that cannot become a graph. Names the file and the line."""


class DataError(AugkitError, ValueError):
    """One sample cannot be processed. Names the sample, its file and the field.

    Each layer fills in what it knows while the error travels up, and the message follows.
    `index` is the sample's index in its source, and `position` its place in the batch.
    """

    def __init__(
        self,
        reason: str,
        *,
        field: str | int | None = None,
        file: str | None = None,
        index: int | None = None,
        position: int | None = None,
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.field = field
        self.file = file
        self.index = index
        self.position = position

    def __str__(self) -> str:
        known = [
            None if self.index is None else f"sample {self.index}",
            self.file,
            None if self.field is None else f"field {self.field!r}",
        ]
        place = ", ".join(part for part in known if part)
        return f"{place}: {self.reason}" if place else self.reason


def suggestion(wrong: object, right: Iterable[str]) -> str:
    """A sentence with the nearest right spelling, or with all choices when none is near."""
    choices = sorted(right)
    if near := get_close_matches(str(wrong), choices, n=1):
        return f"Did you mean {near[0]!r}?"
    return f"Choose from: {', '.join(choices)}." if choices else ""


def check_choice(name: str, value: object, choices: Iterable[str]) -> None:
    """Raise a ConfigError unless the argument `name` is one of `choices`."""
    choices = tuple(choices)
    if not isinstance(value, str) or value not in choices:
        raise ConfigError(f"{name} cannot be {value!r}. {suggestion(value, choices)}")


FLOATS_OUT_OF_RANGE = (
    "a colour step met floats far outside 0 to 1, which is the range of a float image. Declare the range "
    "that they have, as in ak.Image(range=(-1, 1)) or ak.Image(range=(0, 255))"
)
