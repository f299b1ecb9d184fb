"""Where a Lightning trainer is, when it pulls from a loader.

Lightning tells a loader too little. It does not hand back the state of a finished epoch, a reloaded loader
has none, and the epoch that it gives to samplers runs one ahead after some resumes. So the trainer is found
on the call stack, and asked. Nothing here imports Lightning.
"""

from __future__ import annotations

import math
import sys
import warnings
from collections.abc import Iterator
from types import FrameType
from typing import Any, Protocol

from augkit.loader.sampling import SampledOrder
from augkit.loader.settings import Settings
from augkit.loader.state import Place, Position

_PACKAGES = ("lightning.pytorch.", "pytorch_lightning.")


class Feed(Protocol):
    position: Position
    settings: Settings
    sampled: SampledOrder | None

    @property
    def count(self) -> int | None: ...

    @property
    def keeps_count(self) -> bool: ...


def is_lightning_calling() -> bool:
    return any(_frames())


def follow_trainer(feed: Feed) -> bool:
    """If `Trainer.fit` is starting an iteration over this loader, have it start where the trainer is.

    False means that the iteration must be empty: the trainer has resumed inside an epoch with no batch left.
    """
    name, trainer = _fetching_loop() or (None, None)
    if trainer is None or trainer.state.fn != "fit":
        return True
    if name == "evaluation_loop":
        if _is_among(feed, trainer.fit_loop.epoch_loop.val_loop):
            feed.position.follow(Place(trainer.current_epoch, 0))
    elif _is_among(feed, trainer.fit_loop):
        _warn_of_equal_ranks(feed, trainer)
        looks_ahead = name == "fit_loop"
        if (progress := _progress_ahead(trainer.fit_loop) if looks_ahead else _progress(trainer)) is None:
            return False
        _count_epoch_as_started(trainer.fit_loop)
        _follow_training(feed, progress, math.inf if looks_ahead else trainer.num_training_batches)
    return True


def _follow_training(feed: Feed, progress: Place, steps: float) -> None:
    """`steps` is the length of the trainer's epochs. Where that is unknown, it fetches one batch ahead."""
    position, count, (epoch, done) = feed.position, feed.count, progress
    if count and feed.keeps_count:
        # Beside a longer loader, this one is cycled, and each of its passes needs an epoch of its own.
        passes = math.ceil(steps / count) if math.isfinite(steps) else 1
        position.follow(Place(epoch * passes + done // count, done % count))
    elif done == 0:
        position.follow(progress)
    elif math.isinf(steps) and position.upcoming.batch > 0:
        # Only the loader's own state tells the place, and it counts the batch that was fetched ahead.
        position.move(Place(position.upcoming.epoch, position.upcoming.batch - 1))


def _progress(trainer: Any) -> Place | None:
    """The trainer's epoch, and how many of its batches lie behind. None if all do."""
    done = trainer.fit_loop.epoch_loop.batch_progress.current.ready
    return Place(trainer.current_epoch, done) if done < trainer.num_training_batches else None


def _progress_ahead(fit_loop: Any) -> Place | None:
    """The same while loaders are set up, when the counts may still be as a checkpoint had them."""
    epochs, batches = fit_loop.epoch_progress.current, fit_loop.epoch_loop.batch_progress
    if not fit_loop.is_resuming:
        return Place(epochs.completed, 0)
    if not fit_loop.restarting:
        return Place(epochs.processed, 0)
    if not batches.is_last_batch:
        return Place(epochs.completed, batches.current.processed)
    if batches.total.completed == batches.total.processed:
        return None
    # Saved within the epoch's last step. The trainer goes on to the next epoch, or has just done so.
    return Place(epochs.completed if fit_loop.restarted_mid_epoch else epochs.completed + 1, 0)


def _count_epoch_as_started(fit_loop: Any) -> None:
    """Resumed from an epoch's last step, Lightning runs the next epoch without counting its start.

    Every later checkpoint would then repeat or lose an epoch when it is resumed.
    """
    epochs = fit_loop.epoch_progress
    if fit_loop.restarted_mid_epoch and epochs.current.started == epochs.current.processed:
        epochs.increment_ready()
        epochs.increment_started()


def _warn_of_equal_ranks(feed: Feed, trainer: Any) -> None:
    ranks = (trainer.distributed_sampler_kwargs or {}).get("num_replicas", 1)
    if ranks > 1 and feed.settings.shards == 1 and feed.sampled is None:
        warnings.warn(
            f"the trainer has {ranks} ranks, but this loader is not sharded, and Lightning cannot shard it. "
            "Unless each rank has a source of its own, all train on the same samples. Build the loader in "
            "train_dataloader(), with shard='auto'.",
            stacklevel=1,
        )


def _is_among(feed: Feed, loop: Any) -> bool:
    """Not if a user's own iterable is in between, whose batches need not be the loader's."""
    return any(getattr(loader, "_feed", None) is feed for loader in loop._combined_loader.flattened)


def _fetching_loop() -> tuple[str, Any] | None:
    """The module of the loop whose fetcher has called, and its trainer. A hook may iterate as it likes."""
    is_fetching = False
    for module, frame in _frames():
        if module == "loops.fetchers":
            is_fetching = True
        elif module in ("loops.fit_loop", "loops.training_epoch_loop", "loops.evaluation_loop"):
            return (module.removeprefix("loops."), frame.f_locals["self"].trainer) if is_fetching else None
    return None


def _frames() -> Iterator[tuple[str, FrameType]]:
    """Lightning's calls, from the innermost on, with their modules' names within the package."""
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        module = str(frame.f_globals.get("__name__"))
        for package in _PACKAGES:
            if module.startswith(package):
                yield module.removeprefix(package), frame
        frame = frame.f_back
