"""`${augkit.seed_of:lightning}`: the seed that a trainer has been given, as a value of a config."""

import os
import sys

from augkit.errors import ConfigError, check_choice

_TENSORFLOW_UNSEEDED = 87654321  # what it reports in place of a global seed


def seed_of(library: str) -> int:
    check_choice("augkit.seed_of's library", library, _SEEDS)
    read, call = _SEEDS[library]
    if (seed := read()) is None:
        raise ConfigError(f"{library} has no seed yet. Call {call} before the pipeline is instantiated.")
    return seed


def _lightning() -> int | None:
    seed = os.environ.get("PL_GLOBAL_SEED")
    return None if seed is None else int(seed)


def _keras() -> int | None:
    if (tf := sys.modules.get("tensorflow")) is None:
        return None
    seed, _ = tf.compat.v1.get_seed(1)
    return None if seed == _TENSORFLOW_UNSEEDED else seed


def _torch() -> int | None:
    """Unseeded, torch picks a larger one by itself, which differs from rank to rank."""
    torch = sys.modules.get("torch")
    return torch.initial_seed() if torch is not None and torch.initial_seed() < 2**32 else None


_SEEDS = {
    "lightning": (_lightning, "seed_everything(seed)"),
    "keras": (_keras, "keras.utils.set_random_seed(seed)"),
    "torch": (_torch, "torch.manual_seed(seed), with a seed below 2**32,"),
}
