"""The API reference has every public name, and the site builds with no broken link."""

import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path

import pytest

import augkit as ak
from tests.released import surface

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def test_the_api_pages_are_current():
    pytest.importorskip("ray.data")  # augkit.export.ray is among the names
    written = {page.name: page.read_text(encoding="utf-8") for page in (DOCS / "api").iterdir()}
    assert written == runpy.run_path(str(DOCS / "make_api.py"))["pages"](), "run `make reference`"


def test_every_augmentation_has_an_entry():
    entries = re.findall(r"^### (\w+)$", (DOCS / "reference.md").read_text("utf-8"), re.MULTILINE)
    assert sorted(entries) == sorted(surface.MODULES["augkit.augmentations"])


@pytest.mark.parametrize("path", sorted(surface.MODULES.keys() - {"augkit.augmentations"}))
def test_every_other_public_name_has_an_entry(path):
    """The modules are those whose names a release promises to keep."""
    text = "".join(page.read_text("utf-8") for page in (DOCS / "api").iterdir())
    entries = re.findall(r"^## \w+\n\n`(?:ak|augkit)(\.[\w.]+)", text, re.MULTILINE)
    documented = {f"augkit{entry}" for entry in entries} | surface.MODULES.keys()
    module = import_module(path)
    names = module.__all__ if module is ak.fields else surface.MODULES[path] or module.__all__
    for name in names:
        is_in_ak = getattr(ak, name, None) is getattr(module, name)
        assert f"{'augkit' if is_in_ak else path}.{name}" in documented


def test_every_page_is_in_the_navigation():
    listed = re.findall(r"[\w/-]+\.md", str(tomllib.loads((ROOT / "zensical.toml").read_text("utf-8"))))
    pages = [*ROOT.glob("*.md"), *DOCS.rglob("*.md")]
    assert sorted(listed) == sorted(page.relative_to(ROOT).as_posix() for page in pages)


@pytest.fixture
def checkout(tmp_path):
    """What `make docs` reads, with this Python's tools in place of a new environment's."""
    pytest.importorskip("zensical")
    for path in [*ROOT.glob("*.md"), ROOT / "Makefile", ROOT / "zensical.toml"]:
        shutil.copy(path, tmp_path)
    shutil.copytree(DOCS, tmp_path / "docs")
    return tmp_path


def make_docs(folder):
    command = ["make", "--old-file=.venv/has-docs", "docs", f"BIN={Path(sys.executable).parent}"]
    done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    return done.returncode, done.stdout


def test_the_site_builds(checkout):
    status, output = make_docs(checkout)
    assert status == 0, output
    assert "adjust_stains" in (checkout / "site" / "search.json").read_text("utf-8")


@pytest.mark.parametrize("target", ["nowhere.md", "install.md#nowhere", "#nowhere", "../Makefile"])
def test_a_broken_link_fails_the_build(checkout, target):
    for page in [*checkout.glob("*.md"), *(checkout / "docs").rglob("*.md")]:
        page.write_text("# Page\n")  # quick to build, and with no other link to blame
    (checkout / "docs" / "tutorial.md").write_text(f"# Page\n\n[text]({target})\n")
    status, output = make_docs(checkout)
    assert status != 0 and "does not exist" in output and "tutorial.md" in output
