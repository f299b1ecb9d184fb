"""`augkit compile`. Compiling everything takes minutes, so these tests note what it asks for."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import augkit as ak
from augkit import augmentations as A
from augkit.backends.cpu import kernels, table
from augkit.cli import main
from augkit.engine.compiling import functions_in
from augkit.native import cache
from augkit.native.jit import Compiled


def test_it_knows_every_kernel_that_plans_have_asked_for():
    steps = [A.random_resized_crop(size=20), A.rotate(), A.horizontal_flip(p=1), A.gaussian_blur()]
    ak.Pipeline(steps, seed=0)(ak.sources.shapes(count=1)[0])
    assert set() < set(table.ADDRESSES.nonzero()[0].tolist()) <= set(table.entries())


@pytest.fixture
def asked(monkeypatch):
    """The functions outside the table that the command loads, each with the form that it asks for."""
    forms = {}
    with monkeypatch.context() as patch:
        patch.setattr(table, "provide", lambda entry: None)
        for form in ("call", "address"):
            patch.setattr(Compiled, form, property(lambda self, form=form: forms.update({self: form})))
        assert main(["compile"]) == 0
    return forms


def test_it_loads_functions_in_the_form_that_runs_use(asked, tmp_path):
    sample = ak.sources.shapes(count=1, size=48)[0]
    Image.fromarray(sample["image"]).save(tmp_path / "photo.jpg")
    pipeline = ak.Pipeline([A.random_resized_crop(size=20)], seed=0)
    pipeline.batch([sample])
    list(ak.Loader([{"image": tmp_path / "photo.jpg"}] * 6, pipeline, batch_size=2, threads=1))
    used = {function: form for function in asked for form in ("call", "address") if form in vars(function)}
    assert set(used.values()) == {"call", "address"}
    assert [one._function for one, form in used.items() if asked[one] != form and not one.both_ways] == []


def test_it_finds_every_compiled_function(asked):
    package = Path(ak.__file__).parent
    declared = {
        (".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"), name)
        for path in package.rglob("*.py")
        for name in re.findall(
            r"^@compiled\(.*?^def (\w+)", path.read_text("utf-8"), re.MULTILINE | re.DOTALL
        )
    }
    found = {(one._function.__module__, one._function.__name__) for one in {*asked, *functions_in(kernels)}}
    assert set() < declared <= found


def test_a_cache_that_cannot_be_written_is_an_error(monkeypatch, capsys, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setattr(cache, "_roots", lambda: [tmp_path / "file" / "cache"])
    monkeypatch.setattr(table, "provide", lambda entry: pytest.fail("it compiled for nothing"))
    assert main(["compile"]) == 2
    assert "AUGKIT_CACHE_DIR" in capsys.readouterr().err


@pytest.mark.slow
def test_afterwards_nothing_is_compiled(tmp_path):
    def run(*words):
        command, environment = [sys.executable, "-m", "augkit", *words], {"AUGKIT_CACHE_DIR": str(tmp_path)}
        return subprocess.run(
            command, env=os.environ | environment, capture_output=True, text=True, check=True
        )

    assert "compiling" in run("compile").stderr
    assert "compiling" not in run("check", "-m", "pipeline=imagenet,ssd,simclr,lsj_copy_paste").stderr
