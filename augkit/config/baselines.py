"""A baseline beside strengths: `aug@steps.color=none,rand_augment` with `steps.color.magnitude=5,9`.

Hydra gives every job every key, and `none` has no magnitude. It may pass over a key only where the sweep
puts a real step in the same slot, since that step then refuses a misspelt one.
"""

from collections.abc import Sequence

from hydra.core.override_parser.types import Override
from hydra.core.singleton import Singleton
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

EMPTY = "augkit.config.none"


class LentParameters(metaclass=Singleton):
    """What the option `none` takes during this sweep. Launchers carry Hydra's singletons to their workers."""

    def __init__(self) -> None:
        self.names: list[str] = []


def strengths(overrides: Sequence[Override]) -> dict[str, str]:
    """The keys that are set in a slot which the sweep both empties and fills, each with that slot."""
    slots = [one.package for one in overrides if one.key_or_group == "aug" and _empties_and_fills(one)]
    return {
        key: slot
        for key in (one.get_key_element() for one in overrides)
        if (slot := key.rpartition(".")[0]) in slots and key != f"{slot}.p"  # `none` has a p of its own
    }


def _empties_and_fills(override: Override) -> bool:
    options = set(override.sweep_string_iterator()) if override.is_discrete_sweep() else set()
    return "none" in options and len(options) > 1


def lend_parameters(overrides: Sequence[Override]) -> None:
    """All empty slots share one option, so a name is withheld if a neighbour could hide a mistake with it."""
    found = strengths(overrides)
    others = [one.get_key_element().split(".") for one in overrides if one.get_key_element() not in found]
    withheld = {(*parts[:-2], parts[-1]) for parts in others}
    keys = [key.split(".") for key in found]
    LentParameters().names = [parts[-1] for parts in keys if (*parts[:-2], parts[-1]) not in withheld]


def has_effect(word: str, config: DictConfig) -> bool:
    """Whether an override does more than set a parameter of an empty slot."""
    slot, _, name = word.partition("=")[0].lstrip("+").rpartition(".")
    if not slot or "@" in slot or slot.startswith("~") or name == "_target_":
        return True
    try:
        return OmegaConf.select(config, f"{slot}._target_") != EMPTY
    except (OmegaConfBaseException, TypeError):  # a list, or a plain value
        return True
