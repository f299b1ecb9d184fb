"""Python programs as real processes, none of which outlives its test."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]
PATIENCE = 400  # seconds; a cold kernel cache on a busy machine takes minutes, and a hang takes for ever


@contextmanager
def started(*arguments, **variables):
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    with subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env={**os.environ, "PYTHONPATH": path, **variables},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def output_of(process):
    out, errors = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, errors
    return out


def run(*arguments, **variables):
    with started(*arguments, **variables) as process:
        return output_of(process)


def run_together(arguments, variables_of_each):
    """What each process printed last, read as JSON."""
    with ExitStack() as stack:
        processes = [stack.enter_context(started(*arguments, **each)) for each in variables_of_each]
        return [json.loads(output_of(process).splitlines()[-1]) for process in processes]
