"""The code in the README and the manual runs.

A page's Python blocks run in order, but for those after `<!-- not run -->`. A block whose first line is a
comment with a file's name is written to that file instead, for the commands after `<!-- run -->`.
`<!-- run with epochs=1 -->` adds those words to each command, to keep it short.
"""

import linecache
import os
import re
import shlex
import subprocess
import sys
import types
from pathlib import Path

import pytest
from hydra.core.global_hydra import GlobalHydra

from augkit.steps import REGISTRY

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:<!-- (run[^>]*|not run) -->\n+)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
FILE = re.compile(r"# ([\w/]+\.(?:py|yaml))\n")


def blocks(page):
    found = BLOCK.findall(page.read_text(encoding="utf-8"))
    return [
        (mark, language, code)
        for mark, language, code in found
        if mark.startswith("run") or (not mark and (language == "python" or FILE.match(code)))
    ]


def run_commands(text, added):
    starts = {"python": [sys.executable], "augkit": [sys.executable, "-m", "augkit"]}
    environment = os.environ | {"PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1"}
    for line in text.splitlines():
        program, *words = shlex.split(line.removeprefix("$ "), comments=True)
        done = subprocess.run(
            [*starts[program], *words, *added], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{line}\n{done.stderr}"


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    module = types.ModuleType(f"{page.stem}_page")  # torch.md must not stand in for torch
    monkeypatch.setitem(sys.modules, module.__name__, module)
    registered = dict(REGISTRY)
    try:
        for number, (mark, language, code) in enumerate(blocks(page), 1):
            if file := FILE.match(code):
                Path(file[1]).parent.mkdir(exist_ok=True)
                Path(file[1]).write_text(code, encoding="utf-8")
            elif language == "console":
                run_commands(code, mark.split()[2:])
            else:
                name = f"<{page.name}, block {number}>"
                linecache.cache[name] = (len(code), None, code.splitlines(True), name)
                exec(compile(code, name, "exec"), vars(module))
    finally:
        REGISTRY.clear()
        REGISTRY.update(registered)
        GlobalHydra.instance().clear()
