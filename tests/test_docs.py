"""The code in the README and the manual runs, and their links lead somewhere."""

import linecache
import re
import sys
import types
from pathlib import Path

import pytest
from hydra.core.global_hydra import GlobalHydra

from augkit.steps import REGISTRY

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run -->\n+)?^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def blocks(page):
    return [code for skipped, code in BLOCK.findall(page.read_text(encoding="utf-8")) if not skipped]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = types.ModuleType(f"{page.stem}_page")  # torch.md must not stand in for torch
    monkeypatch.setitem(sys.modules, module.__name__, module)
    registered = dict(REGISTRY)
    try:
        for number, code in enumerate(blocks(page), 1):
            name = f"<{page.name}, block {number}>"
            linecache.cache[name] = (len(code), None, code.splitlines(True), name)
            exec(compile(code, name, "exec"), vars(module))
    finally:
        REGISTRY.clear()
        REGISTRY.update(registered)
        GlobalHydra.instance().clear()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
