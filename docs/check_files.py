"""Fails if a page links to a file that the site lacks. Zensical checks only pages, anchors and pictures."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path


def missing(folder: Path) -> Iterator[str]:
    for page in sorted(folder.rglob("*.md")):
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", prose):
            path = (page.parent / target).resolve()
            if not (path.is_file() and path.is_relative_to(folder)):
                yield f"{page.relative_to(folder)}: {target} does not exist on the site"


if __name__ == "__main__":
    sys.exit("\n".join(missing(Path(sys.argv[1]).resolve())) or None)
