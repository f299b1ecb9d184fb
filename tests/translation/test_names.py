"""The tables of names are what the translations give now."""

import runpy
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_page_is_current():
    page = runpy.run_path(str(DOCS / "make_names.py"))["page"]()
    assert (DOCS / "names.md").read_text(encoding="utf-8") == page, "run `make reference`"
    assert "| `RandomResizedCrop` | `random_resized_crop` |" in page
