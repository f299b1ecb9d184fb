"""Where a loader is, and that place as plain JSON."""

import hashlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from augkit.errors import ConfigError
from augkit.loader.settings import Settings
from augkit.sources.arguments import whole_number

FORMAT = 2  # only a loader with a sampler needs it, and all others still write format 1

_AFRESH = "To start its epoch from the beginning instead, call loader.set_epoch(state['epoch'])."


class Place(NamedTuple):
    epoch: int
    batch: int  # how many of the epoch's batches lie behind


class Position:
    """`upcoming` is where the next iteration starts, and `reached` is where a resumed run would."""

    # Defaults of the class, which a pickle from an earlier release lacks.
    is_chosen = False  # the user has said where the next iteration starts
    _lead = 0  # how many epochs that choice is ahead of the trainer's count
    _proposed: int | None = None
    _was_left = False  # an iteration has begun while the one before was unfinished

    def __init__(self) -> None:
        self.move(Place(0, 0))

    def move(self, place: Place) -> None:
        self.upcoming = self.reached = place
        self._running: int | None = None  # the epoch whose batches count

    def set_epoch(self, epoch: int) -> None:
        # Training loops call this at the top of every epoch, the resumed one too.
        if epoch != self.upcoming.epoch:
            self.upcoming = Place(epoch, 0)
        self.reached = self.upcoming

    def follow(self, place: Place) -> None:
        """Go to a trainer's place. A user's choice wins, and later epochs count on from it."""
        if self.is_chosen:
            self._lead = self.upcoming.epoch - place.epoch
            if self.upcoming.batch > 0:
                return
        self.move(Place(max(place.epoch + self._lead, 0), place.batch))

    def restart(self, epoch: int) -> None:
        """`set_epoch` for a new run, to which earlier iterations do not matter."""
        self.set_epoch(epoch)
        self._running, self._proposed, self._was_left = None, None, False

    def propose(self, epoch: int, may_go_back: bool) -> None:
        """The next iteration's epoch, unless that would repeat one that an endless reader has had.

        Such a reader finishes every iteration. Where one was left, it was a peek, and its epoch is free.
        """
        if may_go_back or epoch >= self.upcoming.epoch:
            self._proposed = epoch

    def begin(self) -> Place:
        self._was_left |= self._running is not None
        if self._proposed is not None and (self._was_left or self._proposed >= self.upcoming.epoch):
            self.set_epoch(self._proposed)
        self._proposed, self.is_chosen = None, False
        place = self.upcoming
        self.take_up(place)
        return place

    def take_up(self, place: Place) -> None:
        self.reached, self.upcoming, self._running = place, Place(place.epoch + 1, 0), place.epoch

    def passed(self, place: Place) -> None:
        if place.epoch == self._running:
            self.reached = place

    def finish(self, epoch: int) -> None:
        if epoch == self._running:
            self.move(self.upcoming)


def fingerprint(
    settings: Settings, length: int | None, streams: bool, pipeline_seed: int | None
) -> dict[str, Any]:
    """What a place's meaning depends on. The rank is not part of it, so one state serves all ranks."""
    weights = settings.weights
    return {
        "length": length,
        "batch_size": settings.batch_size,
        "shuffle": settings.shuffle,
        "shuffle_buffer": settings.shuffle_buffer if streams and settings.shuffle else None,
        "drop_last": settings.drop_last,
        "shards": settings.shards,
        "even_shards": settings.even_shards,
        "weights": None
        if weights is None
        else hashlib.sha256(weights.astype("<f8").tobytes()).hexdigest()[:16],
        "pipeline_seed": pipeline_seed,
    }


def write_state(place: Place, seed: int, settings: dict[str, Any]) -> dict[str, Any]:
    version = FORMAT if "sampler" in settings else 1
    return {"format": version, "epoch": place.epoch, "batch": place.batch, "seed": seed, "settings": settings}


def read_state(state: Any, expected: dict[str, Any], seed: int | None, most: int | None) -> tuple[Place, int]:
    """The place and the order's seed. `seed` is the loader's where it must match; `most` bounds the batch."""
    if not isinstance(state, Mapping) or "format" not in state:
        raise ConfigError("this is not a loader's state. Pass the dict that loader.state_dict() returned.")
    if whole_number("the state's format", state["format"], 1) > FORMAT:
        raise ConfigError(
            f"the state has format {state['format']}, and this augkit reads formats up to {FORMAT}. "
            "Upgrade augkit."
        )
    epoch, batch, stored_seed = (
        whole_number(f"the state's {key}", state.get(key), 0) for key in (*Place._fields, "seed")
    )
    stored = state.get("settings")
    if isinstance(stored, Mapping) and ("sampler" in stored) != ("sampler" in expected):
        raise ConfigError(f"the state is from a different loader: only one of them has a sampler. {_AFRESH}")
    if not isinstance(stored, Mapping) or not expected.keys() <= stored.keys():
        raise ConfigError(f"the state's settings are incomplete. {_AFRESH}")
    pairs = {name: (stored[name], value) for name, value in expected.items()}
    if seed is not None:
        pairs["seed"] = (stored_seed, seed)
    if changes := [f"{name} was {old} and is {new}" for name, (old, new) in pairs.items() if old != new]:
        raise ConfigError(f"the state is from a different loader: {', '.join(changes)}. {_AFRESH}")
    if most is not None and batch > most:
        raise ConfigError(f"the state is at batch {batch}, but an epoch has only {most}. {_AFRESH}")
    return Place(epoch, batch), stored_seed
