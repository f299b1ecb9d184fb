"""Composes configs as an app does, and leaves Hydra as it was."""

from hydra import compose, initialize
from hydra.utils import instantiate


def composed(*overrides):
    with initialize(version_base=None):
        return compose(overrides=list(overrides))


def recipe(name, *overrides):
    return instantiate(composed(f"+pipeline={name}", *overrides).pipeline)
