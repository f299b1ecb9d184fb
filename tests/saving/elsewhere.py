"""Run code in a fresh process, in an empty folder."""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = str(Path(__file__).parents[2])
LOAD = """
import pickle, sys
sys.modules.update(examples=None, tests=None)  # the steps' source cannot be imported
import augkit as ak
paths, samples, trust_code = pickle.load(sys.stdin.buffer)
pipelines = [ak.load(path, trust_code=trust_code) for path in paths]
pickle.dump([[one(x, index=i) for i, x in enumerate(samples)] for one in pipelines], sys.stdout.buffer)
"""


def python(*arguments, given=b""):
    """What the process prints."""
    with tempfile.TemporaryDirectory() as folder:
        command, environment = [sys.executable, *map(str, arguments)], os.environ | {"PYTHONPATH": ROOT}
        done = subprocess.run(command, input=given, capture_output=True, cwd=folder, env=environment)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout


def load_elsewhere(paths, samples, *, trust_code=False):
    """For each saved pipeline, its results for the samples, whose indices count from 0."""
    return pickle.loads(python("-c", LOAD, given=pickle.dumps((paths, samples, trust_code))))
