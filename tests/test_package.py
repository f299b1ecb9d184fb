"""The package as users install and import it."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
APP = """
import hydra
import augkit as ak

@hydra.main(version_base="1.3", config_path=".", config_name="config")
def main(config):
    pipeline = hydra.utils.instantiate(config.pipeline)
    print(ak.__file__, list(pipeline.steps))
    image = pipeline(ak.sources.shapes()[0]["image"])
    print(image.dtype, image.shape)

main()
"""


def run(*command, **options):
    result = subprocess.run([sys.executable, *map(str, command)], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_importing_loads_nothing_heavy():
    loaded = run("-c", "import sys, augkit; print(*sys.modules)", cwd=ROOT).split()
    assert not {"numba", "tensorflow", "torch", "cupy", "ray", "fsspec", "pycocotools", "PIL"} & set(loaded)


def built_wheel(folder):
    run("-m", "build", "--wheel", "--no-isolation", "--outdir", folder, ROOT)
    (wheel,) = folder.glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {"augkit/py.typed", "augkit/configs/pipeline/imagenet.yaml"} <= set(names)
    assert any(name.endswith(".cu") for name in names)
    return wheel


def git_url(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("make", [built_wheel, git_url])
def test_an_installed_copy_serves_a_users_own_hydra_app(make, tmp_path):
    site = tmp_path / "site"
    run(
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--target",
        site,
        make(tmp_path),
    )
    (tmp_path / "train.py").write_text(APP)
    (tmp_path / "config.yaml").write_text("defaults:\n  - pipeline: imagenet\n  - _self_\n")
    overrides = ["aug@pipeline.steps.color=color_jitter", "pipeline.size=96"]
    output = run("train.py", *overrides, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(site)})
    assert str(site) in output and "'color'" in output and "float32 (96, 96, 3)" in output
