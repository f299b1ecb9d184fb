import subprocess
import sys
from pathlib import Path


def test_importing_the_sources_loads_no_heavy_library():
    code = "import sys, augkit.sources; print(*sys.modules)"
    root = Path(__file__).parents[2]
    run = subprocess.run([sys.executable, "-c", code], cwd=root, capture_output=True, text=True, check=True)
    assert {"PIL", "numba", "fsspec", "pycocotools", "tqdm", "torch"}.isdisjoint(run.stdout.split())
