"""`make demo`, as a newcomer runs it."""

import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.cli.projects import ENVIRONMENT

DEMO = Path(__file__).resolve().parents[2] / "examples" / "demo.py"


@pytest.mark.slow
def test_it_draws_a_picture_and_tensorflow_says_nothing(tmp_path):
    environment = {name: value for name, value in ENVIRONMENT.items() if not name.startswith("TF_")}
    command = [sys.executable, DEMO, "samples=8", "pipeline.size=32"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert [line for line in done.stderr.splitlines() if not line.startswith("augkit: compiling")] == []
    assert "Throughput" in done.stdout and Image.open(tmp_path / "demo.png").width >= 6 * 32
