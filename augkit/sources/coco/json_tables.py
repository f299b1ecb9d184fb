"""Read the lists of a large JSON object one item at a time, each with its line.

`json.load` would hold every number as a Python object: eight times the file's size for COCO.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from augkit.storage.text import TextFiles, at_line
from augkit.terminal import Progress

_SPACE = re.compile(r"[ \t\r\n]*")


def read_tables(path: str, text: TextFiles) -> Iterator[tuple[str, Any, int]]:
    """For each item of each list in the file's top object: the list's key, the item and its first line.

    Any other value that is not empty counts as a list of one.
    """
    reader = _Reader(text.read(path))
    try:
        if reader.peek() != "{":
            start = reader.text[reader.at : reader.at + 20]
            known = {"": "is empty", "[": "is a list, like a file of results"}
            found = known.get(start[:1], f"begins with {start!r}")
            raise at_line(path, reader.line(), f"this must be a JSON object in braces, but {found}.")
        with Progress("Reading annotations", len(reader.text), "bytes") as progress:
            done, seen = 0, set()
            for _ in reader.members("{", "}"):
                if not isinstance(key := reader.value(), str):
                    raise reader.error("Expecting a key in double quotes")
                if key in seen:
                    raise at_line(path, reader.line(), f"{key!r} is given twice. Merge the two.")
                seen.add(key)
                reader.expect(":")
                if reader.peek() != "[":
                    line = reader.line()
                    if value := reader.value():
                        yield key, value, line
                    continue
                for _ in reader.members("[", "]"):
                    line = reader.line()
                    yield key, reader.value(), line
                    progress.advance(reader.at - done)
                    done = reader.at
        if reader.peek():
            raise reader.error("Extra data")
    except json.JSONDecodeError as error:
        cause = f"this is not valid JSON (column {error.colno}: {error.msg}). Correct it, or export it again."
        raise at_line(path, error.lineno, cause) from None


class _Reader:
    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0
        self._decode = json.JSONDecoder().raw_decode
        self._line, self._counted = 1, 0

    def peek(self) -> str:
        """The next character that is not white space; empty at the end."""
        space = _SPACE.match(self.text, self.at)
        self.at = space.end() if space else self.at
        return self.text[self.at : self.at + 1]

    def expect(self, character: str) -> None:
        if self.peek() != character:
            raise self.error(f"Expecting {character!r}")
        self.at += 1

    def value(self) -> Any:
        self.peek()
        value, self.at = self._decode(self.text, self.at)
        return value

    def members(self, opening: str, closing: str) -> Iterator[None]:
        """Stops before each member, which the caller must read."""
        self.expect(opening)
        while self.peek() != closing:
            yield
            if self.peek() != closing:
                self.expect(",")
        self.at += 1

    def line(self) -> int:
        self._line += self.text.count("\n", self._counted, self.at)
        self._counted = self.at
        return self._line

    def error(self, cause: str) -> json.JSONDecodeError:
        return json.JSONDecodeError(cause, self.text, self.at)
