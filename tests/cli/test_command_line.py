import subprocess
import tempfile
from pathlib import Path

import pytest

from augkit.cli import COMMANDS, main
from augkit.errors import ConfigError
from augkit.steps import REGISTRY
from tests.cli.projects import COMMAND, ENVIRONMENT, SMALL

OWN = '''
import augkit as ak

@ak.augmentation
def darken(sample, *, factor: float = 0.5):
    """Make it darker."""
    return ak.ops.scale_colors(sample, scale=factor)
'''


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("previw", "Did you mean 'preview'?"),
        ("preview --sampels 3", "Did you mean '--samples'?"),
        ("preview --samples 0", "1 or more"),
        ("preview -o page.txt", ".html or .png"),
        ("preview -o pictrues/page.html", "pictures'?"),
        ("preview --indices 3,1000", "no sample 1000"),
        ("export -o out --format cocoo", "Did you mean 'coco'?"),
        ("export --format coco", "--out"),
        ("explain pipeline=yollo", "Did you mean 'yolo'?"),
        ("explain pipline=yolo", "Did you mean 'pipeline'?"),
        ("explain yolo", "key=value"),
        ("explain size=64", "Did you mean 'pipeline.size'?"),
        ("explain pipeline.steps.flp.p=1", "Did you mean 'pipeline.steps.flip.p'?"),
        (
            "explain pipeline.steps.color.magnitud=3 aug@pipeline.steps.color=rand_augment",
            "color.magnitude'?",
        ),
        ("explain aug@pipeline.steps.color=rand_augmnet", "Did you mean 'rand_augment'?"),
        ("explain aug@pipeline.steps.colr=invert", "Did you mean 'aug@pipeline.steps.color'?"),
        ("explain +agu@pipeline.steps.more=invert", "Did you mean 'aug'?"),
        ("explain pipeline.steps.color=invrt", "Did you mean 'invert'?"),
        ("explain pipeline.steps.flip.p=2", "pipeline.steps.flip.p"),
        ("explain pipeline.size=${nowhere}", "nowhere"),
        ("explain pipeline=yolo,ssd", "Add -m"),
        ("explain -m pipeline.size=interval(1,9)", "endless"),
        ("explain source=coco", "source.annotations=..."),
        ("explain source=image_folder source.root=pictrues", "pictures'?"),
        ("explain source=image_folder source.root=a{b", "Quote"),
        ("explain +source.colour=red", "colour"),
        ("explain --config-dir pictrues", "pictures'?"),
        ("explain -cd . -cn ap", "Did you mean 'app'?"),
        ("explain -cd . -cn app", "--pipeline-key"),
        ("explain -cd . -cn torn", "torn.yaml"),
        ("explain --import mien", "Did you mean 'mine'?"),
        ("explain --import mien.py", "mine.py'?"),
        ("explain --import broken", "broken.py:1: division by zero"),
        ("list colour_jitter", "Did you mean 'color_jitter'?"),
    ],
)
def test_a_mistake_gives_a_few_lines(augkit, line, expected):
    Path("pictures").mkdir()
    for name, text in {"mine.py": OWN, "broken.py": "1 / 0", "app.yaml": "a: 1", "torn.yaml": "a: ["}.items():
        Path(name).write_text(text)
    status, out, err = augkit(line)
    assert expected in err
    assert status == 2 and not out and len(err.splitlines()) <= 3 and len(err) < 500


def test_the_traceback_is_there_when_asked_for():
    with pytest.raises(ConfigError):
        main(["previw", "--traceback"])


def test_help_imports_nothing_heavy(tmp_path):
    command = [COMMAND[0], "-X", "importtime", *COMMAND[1:], "--help"]
    done = subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "augkit.cli" in imported and imported.isdisjoint({"numba", "PIL", "torch", "tensorflow"})
    assert all(name in done.stdout for name in COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert "--import" in capsys.readouterr().out


def test_no_command_litters(augkit, tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(elsewhere := tmp_path_factory.mktemp("elsewhere")))
    Path("mine.py").write_text(OWN)
    for command in ("explain", "check --compare 1", "bench --seconds 0", "preview --samples 1 --draws 1"):
        status, out, _ = augkit(f"{command} --import mine -m {SMALL} aug@pipeline.steps.color=darken")
        assert status == 0
    assert Path(out.strip()).is_file() and Path(out.strip()).is_relative_to(elsewhere)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.py"]


def test_own_recipes_and_augmentations(augkit):
    Path("conf/pipeline").mkdir(parents=True)
    Path("conf/mine.py").write_text(OWN)
    Path("conf/pipeline/dusk.yaml").write_text(
        "# At dusk.\ndefaults:\n  - /aug@steps.light: darken\n  - _self_\n_target_: augkit.Pipeline\n"
    )
    own = "--config-dir conf --import conf/mine.py"
    assert "0.25" in augkit(f"explain pipeline=dusk {own} pipeline.steps.light.factor=0.25").out
    listed = augkit(f"list {own}").out
    assert "darken(factor=0.5, p=1.0)\n      Make it darker." in listed and "dusk\n      At dusk." in listed


def test_an_apps_own_keys(augkit):
    Path("app.yaml").write_text("defaults:\n  - pipeline@train: cifar\n  - source@data: shapes\n")
    out = augkit("explain -cd . -cn app --pipeline-key train --source-key data data.annotations=[]").out
    assert "batch×32×32×3" in out and "boxes" not in out


def test_list_has_everything(augkit):
    listed = augkit("list").out
    assert all(f"\n  {name}(" in listed for name in REGISTRY)
    assert "\n  yolo\n" in listed and "simclr_jitter" in listed and "coco(annotations, images=None" in listed
    assert "padding: 4" in augkit("list cifar_crop").out
    assert {"pipeline=yolo", "source=yolo"} <= set(augkit("list yolo").out.splitlines())


@pytest.mark.parametrize(("recipe", "column"), [("pose", "×17×3"), ("segmentation", "Mask(")])
def test_the_default_source_fits_the_recipe(augkit, recipe, column):
    assert column in augkit(f"explain pipeline={recipe} pipeline.size=32").out.partition("signature")[2]
