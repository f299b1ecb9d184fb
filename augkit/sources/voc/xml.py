"""One Pascal VOC annotation file."""

import re
from contextlib import suppress
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from augkit.errors import DataError
from augkit.sources.rotation import bounds, rotated_corners
from augkit.storage.files import read_file
from augkit.storage.text import TextFiles, at_line, clean_name, parse_flag, parse_number

_ENCODING = re.compile(rb"\s*<\?xml[^>]*encoding\s*=\s*[\"']([\w.-]+)")
_DECLARATION = re.compile(r"\A\s*<\?xml[^>]*\?>")
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


class VocObject(NamedTuple):
    name: str
    box: tuple[float, float, float, float]
    difficult: bool
    line: int


class VocFile:
    """Tags count in any letter case and namespace."""

    def __init__(self, path: str, text: TextFiles) -> None:
        self.path = path
        self._lines: dict[Element, int] = {}
        self._root = self._parse(read_file(path), text)
        if self._root.tag != "annotation":
            raise self._error(self._root, f"the top element is <{self._root.tag}>, not VOC's <annotation>.")

    @property
    def filename(self) -> str:
        return self._root.findtext("filename", "").strip().replace("\\", "/").rpartition("/")[2]

    @property
    def is_official(self) -> bool:
        return "VOC20" in self._root.findtext("source/database", "")

    def names(self) -> set[str]:
        return {clean_name(name.text or "") for name in self._root.iterfind(".//object/name")} - {""}

    def stated_size(self) -> tuple[tuple[int, int] | None, int]:
        """The image's size and the line that gives it. Tools that could not read the size write 0."""
        size = self._root.find("size")
        if size is None or not all(size.findtext(side, "").strip() for side in ("height", "width")):
            return None, 0
        height, width = round(self._number(size, "height")), round(self._number(size, "width"))
        return (height, width) if height and width else None, self._lines[size]

    def objects(self) -> list[VocObject]:
        found = []
        for element in self._root.iter("object"):
            if not (name := clean_name(self._child(element, "name").text or "")):
                raise self._error(element, "the object's <name> is empty. Give its class.")
            box = self._child(element, "bndbox")
            x0, y0, x1, y1 = (self._number(box, corner) for corner in _CORNERS)
            try:
                difficult = parse_flag(element.findtext("difficult"))
            except ValueError as error:
                raise self._error(self._child(element, "difficult"), f"<difficult>: {error}") from None
            corners = (min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1))
            if degrees := _rotation(element):
                corners = bounds(rotated_corners(corners, degrees))
            found.append(VocObject(name, corners, difficult, self._lines[element]))
        return found

    def _child(self, element: Element, tag: str) -> Element:
        children = element.findall(tag)
        if len(children) != 1:
            raise self._error(element, f"<{element.tag}> needs one <{tag}>, and has {len(children)}.")
        return children[0]

    def _number(self, element: Element, tag: str) -> float:
        child = self._child(element, tag)
        try:
            return parse_number((child.text or "").strip())
        except ValueError as error:
            raise self._error(child, f"<{tag}>: {error}") from None

    def _error(self, element: Element, cause: str) -> DataError:
        return at_line(self.path, self._lines[element], cause)

    def _parse(self, data: bytes, files: TextFiles) -> Element:
        # Editors save a file in another encoding and leave its declaration, so the bytes decide first.
        declared = _ENCODING.match(data)
        text = files.decode(data, self.path, declared[1].decode() if declared else None)
        text = _DECLARATION.sub(lambda match: "\n" * match[0].count("\n"), text)
        builder, parser = TreeBuilder(), expat.ParserCreate()

        def start(tag: str, attributes: dict[str, str]) -> None:
            self._lines[builder.start(tag.rpartition(":")[2].lower(), {})] = parser.CurrentLineNumber

        parser.StartElementHandler = start
        parser.EndElementHandler = builder.end
        parser.CharacterDataHandler = builder.data
        try:
            parser.Parse(text, True)
        except expat.ExpatError as error:
            cause = (
                f"this is not valid XML ({expat.ErrorString(error.code)}). Correct it, or export it again."
            )
            raise at_line(self.path, error.lineno, cause) from None
        finally:
            parser.StartElementHandler = None  # it refers to the parser, which would wait for the collector
        return builder.close()


def _rotation(element: Element) -> float:
    """CVAT's angle. An attribute of that name with words for values is the user's own."""
    for attribute in element.iterfind("attributes/attribute"):
        if attribute.findtext("name", "").strip() == "rotation":
            with suppress(ValueError):
                return parse_number(attribute.findtext("value", "").strip())
    return 0
