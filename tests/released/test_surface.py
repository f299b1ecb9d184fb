"""Every name, parameter, `_target_`, config key and flag of a release is still there, and means the same."""

import pickle
from pathlib import Path

import hydra
import pytest

import augkit as ak
from tests.released import surface

SURFACES = Path(__file__).parent.glob("*/surface.txt")
RELEASED = {line for path in SURFACES for line in path.read_text("utf-8").splitlines()}


def test_nothing_released_is_gone():
    pytest.importorskip("ray.data")  # augkit.export.ray is among the names
    assert surface.missing(RELEASED, surface.lines()) == []


def test_an_argument_may_become_optional_and_nothing_more():
    needed = {"parameter f(x) at 0", "required f(x)"}
    optional = {"parameter f(x = None) at 0", "required f()"}
    assert surface.missing(needed, optional) == []
    assert surface.missing(optional, needed) == sorted(optional)
    assert surface.missing(needed, {"parameter f(x = 1) at 1", "required f(x, y)"}) == sorted(needed)
    assert surface.missing(optional, {"parameter f(x = 1) at 0", "required f()"}) != []


def test_every_released_target_resolves():
    targets = {line.split()[-1] for line in RELEASED if line.startswith("target ")}
    targets |= {"augkit.load", "augkit.config.sweep_table.SweepTable", "augkit.config.registered.rotate"}
    assert [target for target in targets if not callable(hydra.utils.get_object(target))] == []


def test_a_pickle_names_public_functions_and_fields_by_their_public_modules():
    for value, module in [(ak.ops.flip, "ops"), (ak.random.uniform, "random"), (ak.Mask, "fields")]:
        assert value.__module__ == f"augkit.{module}" and pickle.loads(pickle.dumps(value)) is value
