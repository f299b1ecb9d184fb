import sys
from typing import NamedTuple

import pytest

from augkit.cli import main
from augkit.steps import REGISTRY


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def augkit(tmp_path, monkeypatch, capsys):
    """Runs a command line in `tmp_path`, and undoes what `--import` did to the process."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    registered = dict(REGISTRY)

    def run(line, *more):
        status, (out, err) = main([*line.split(), *map(str, more)]), capsys.readouterr()
        return Result(status, out, "".join(x for x in err.splitlines(True) if "compiling" not in x))

    yield run
    REGISTRY.clear()
    REGISTRY.update(registered)
    for name, module in list(sys.modules.items()):
        if (vars(module).get("__file__") or "").startswith(str(tmp_path)):
            del sys.modules[name]
