"""A loader's epochs as a `tf.data.Dataset`, and the Keras callback."""

from __future__ import annotations

import threading
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any

import numpy as np

from augkit.errors import AugkitError, ConfigError
from augkit.loader.adapters.selection import Keys, check_pair
from augkit.loader.adapters.tensorflow_layout import Layout, tf
from augkit.loader.state import Place

if TYPE_CHECKING:
    from augkit.loader.feed import Batches, Feed


def to_dataset(feed: Feed, x: Keys, y: Keys, sample_weight: Keys) -> Any:
    check_pair(x, y, sample_weight)
    settings = feed.settings
    size = settings.batch_size if settings.drop_last else None
    layout = Layout(*feed.signature(), (x, y, sample_weight), size)
    count = feed.count if feed.keeps_count else None
    passes = _Passes(feed, layout, count)
    dataset = passes.generated() if feed.streams or count is None else passes.addressed(count)
    if count is not None:
        # Keras takes the length of a first pass for that of all, unless the cardinality is known. A resumed
        # pass is short, which `assert_cardinality` refuses; `take` states a cardinality without checking it.
        if passes.may_resume:
            dataset = dataset.repeat().take(count)
        else:
            dataset = dataset.apply(tf.data.experimental.assert_cardinality(count))
    options = tf.data.Options()
    options.experimental_optimization.map_parallelization = False  # fetches must come in order
    options.experimental_optimization.inject_prefetch = False  # the loader's own is bounded, this one is not
    # The tuner's thread can miss its iterator's end, and then holds that up for as much as a minute.
    options.autotune.enabled = False
    policies = tf.data.experimental.AutoShardPolicy
    options.experimental_distribute.auto_shard_policy = policies.OFF if settings.shards > 1 else policies.DATA
    return dataset.with_options(options)


class _Passes:
    """The Python side of a dataset. A pass takes its epoch at its first pull: Keras opens idle iterators."""

    def __init__(self, feed: Feed, layout: Layout, count: int | None) -> None:
        self._feed, self._layout, self._count = feed, layout, count
        self.may_resume = feed.position.upcoming.batch > 0
        self._short_epoch: int | None = None  # the resumed one, while it runs
        self._ends_repeat = False
        self._begun_epoch: int | None = None  # from a pass's beginning to its first fetch
        self._lock = threading.Lock()
        # By the place each has come to. None stands for one that was closed to free its batches.
        self._cursors: dict[Place, Batches | None] = {}

    def generated(self) -> Any:
        dataset = tf.data.Dataset.from_generator(self._generate, output_signature=tuple(self._layout.specs))
        return dataset.map(self._layout.build)

    def addressed(self, count: int) -> Any:
        """Every batch is a function of (epoch, number), so an iterator can be saved in a checkpoint.

        A checkpoint names each stage, so they must stay as they are. `fetch` does all of a batch's work, and
        the stages after it only pick from its results, for which TensorFlow runs no function.
        """

        def call(function: Callable[..., Any], args: list[Any], dtypes: Any) -> Any:
            def alone(*values: np.ndarray) -> Any:
                try:
                    with self._lock:  # each iterator may be read by a prefetching thread of its own
                        return function(*values)
                except AugkitError as error:
                    failure = _without_history(error)
                raise failure

            return tf.numpy_function(alone, args, dtypes, stateful=False)

        def begin(token: Any) -> Any:
            # In a map of its own, with an input: elsewhere TensorFlow replays or folds the call.
            return tf.ensure_shape(call(self._begin_addressed, [token], tf.int64), [2])

        def fetch(start: Any) -> Any:
            steps = tf.data.Dataset.range(start[1], count + 1)  # the one past the end reports the end
            dtypes = [tf.bool, *(spec.dtype for spec in self._layout.specs)]
            return _map_inline(steps, lambda *place: call(self._fetch, list(place), dtypes), start[0])

        def is_batch(flag: Any, *parts: Any) -> Any:
            flag.set_shape([])
            return flag

        def build(flag: Any, *parts: Any) -> Any:
            return self._layout.build(*parts)

        begin, fetch, is_batch, build = map(
            tf.autograph.experimental.do_not_convert, (begin, fetch, is_batch, build)
        )
        return tf.data.Dataset.range(1).map(begin).flat_map(fetch).filter(is_batch).map(build)

    def _begin(self) -> Place | None:
        """Where this pass starts, or None for the empty pass that ends `repeat` after a short one."""
        if self._ends_repeat:
            self._ends_repeat = False
            return None
        position = self._feed.position
        if self._count and position.upcoming.batch >= self._count:
            position.set_epoch(position.upcoming.epoch + 1)
        if self._count is not None and position.upcoming.batch > 0:
            if not self.may_resume:
                raise ConfigError("the state was loaded after to_tf(). Load it first, then call to_tf().")
            self._short_epoch = position.upcoming.epoch
        return position.begin()

    def _finish(self, epoch: int) -> None:
        self._ends_repeat, self._short_epoch = epoch == self._short_epoch, None

    def _generate(self) -> Iterator[tuple[Any, ...]]:
        start = self._begin()
        if start is None:
            return
        try:
            with closing(self._feed.batches(start)) as batches:
                for batch in batches:
                    yield tuple(self._layout.flatten(batch))
        except AugkitError as error:
            failure = _without_history(error)
        else:
            self._finish(start.epoch)
            return
        raise failure

    def _begin_addressed(self, token: np.ndarray) -> np.ndarray:
        start = self._begin()
        if start is None:
            return np.array([0, np.iinfo(np.int32).max], np.int64)  # past any end
        # TensorFlow does not say when it leaves an iterator. One that is still in use starts again in place.
        for cursor in filter(None, self._cursors.values()):
            cursor.close()
        self._cursors = dict.fromkeys([*self._cursors, start])
        self._begun_epoch = start.epoch
        return np.array(start, np.int64)

    def _cursor(self, place: Place) -> Batches:
        if place not in self._cursors:  # restored from a checkpoint, so the epochs go on from there
            self._feed.position.take_up(place)
            if place.epoch == self._begun_epoch:
                warnings.warn(
                    "a symbolic checkpoint of tf.data lacks the epoch, so the loader goes on in "
                    f"epoch {place.epoch}. Leave experimental_symbolic_checkpoint off to resume exactly.",
                    stacklevel=1,
                )
        self._begun_epoch = None
        return self._cursors.pop(place, None) or self._feed.batches(place)

    def _fetch(self, epoch: np.ndarray, number: np.ndarray) -> list[Any]:
        """Whether there is such a batch, and its arrays."""
        place = Place(int(epoch), int(number))
        cursor = self._cursor(place)
        if place.batch == self._count:
            next(cursor, None)
            self._finish(place.epoch)
            return [np.False_, *(np.empty(0, spec.dtype.as_numpy_dtype) for spec in self._layout.specs)]
        batch = next(cursor)
        self._cursors[Place(place.epoch, place.batch + 1)] = cursor
        return [np.True_, *self._layout.flatten(batch)]


def _map_inline(numbers: Any, function: Callable[..., list[Any]], epoch: Any) -> Any:
    """A map of `function(epoch, number)` in the reading thread, where `Dataset.map` would wake another."""
    scalar = tf.TensorSpec([], tf.int64)
    traced = tf.function(lambda number, epoch: function(epoch, number), autograph=False)
    concrete = traced.get_concrete_function(scalar, scalar)
    specs = tuple(tf.TensorSpec(None, dtype) for dtype in concrete.output_dtypes)
    mapped = tf.raw_ops.MapDataset(
        input_dataset=tf.data.experimental.to_variant(numbers),
        other_arguments=[epoch],
        f=concrete,
        output_types=concrete.output_dtypes,
        output_shapes=[None] * len(specs),
        use_inter_op_parallelism=False,
        preserve_cardinality=True,
    )
    return tf.data.experimental.from_variant(mapped, specs)


def _without_history(error: AugkitError) -> AugkitError:
    """TensorFlow makes one message of the whole traceback and all causes, in which ours would be lost."""
    cause: BaseException = error
    while cause.__cause__ is not None:
        cause = cause.__cause__
    if cause is not error and (frames := traceback.extract_tb(cause.__traceback__)):
        error.add_note(f"The {type(cause).__name__} was raised at {frames[-1].filename}:{frames[-1].lineno}.")
    error.__cause__ = error.__context__ = None
    return error.with_traceback(None)


class EpochCallback(tf.keras.callbacks.Callback):
    """With `repeat` and `steps_per_epoch`, Keras's epochs are not the loader's, which must then run on."""

    def __init__(self, feed: Feed) -> None:
        super().__init__()
        self._feed, self._is_first = feed, True

    def on_train_begin(self, logs: Any = None) -> None:
        self._is_first = True

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        position, count = self._feed.position, self._feed.count
        steps = (self.params or {}).get("steps")
        if not self._is_first:
            position.propose(epoch, may_go_back=steps in (None, count))
            return
        self._is_first = False
        if count and steps and steps > count:
            epoch, batch = divmod(epoch * steps, count)
            is_restored = position.upcoming.epoch == epoch and position.upcoming.batch > 0
            if batch and not is_restored:
                epoch += 1  # the run before has had a part of that one
        position.restart(epoch)
