"""Some kernels follow the CPU's features. This runs their tests again as code for the plainest CPU."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parent
CHOSEN = "tabulated or hue or mix or blur or erased or zooms or warp or resized_bytes or separated"


@pytest.mark.slow
def test_kernels_are_right_without_wide_registers(tmp_path):
    environment = os.environ | {"NUMBA_CPU_NAME": "generic", "AUGKIT_CACHE_DIR": str(tmp_path)}
    files = [TESTS / name for name in ("test_values.py", "test_geometry.py", "test_separated.py")]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", CHOSEN, *files]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout[-4000:]
