"""The Loader's public face."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike

from augkit.errors import ConfigError, check_choice
from augkit.loader.adapters.selection import Keys
from augkit.loader.cache import MemoryCache
from augkit.loader.cluster import local_share, resolve_shard
from augkit.loader.feed import Feed
from augkit.loader.readers import IndexedReader, open_reader
from augkit.loader.sampling import SampledOrder
from augkit.loader.settings import Settings, checked_weights, order_seed
from augkit.loader.tensors import warn_of_own_order
from augkit.pipeline import Pipeline
from augkit.sources.arguments import check_flags, whole_number
from augkit.sources.stream import Stream

GPU_THREADS = 16  # the most by default, since each has a batch in the GPU's memory


class Loader:
    """Batches of a source's samples, augmented by a pipeline on threads. Each iteration is the next epoch.

    Args:
        source: A sequence or an iterable of samples, a function that returns an iterator, a
            `tf.data.Dataset`, a torch dataset, or one of `augkit.sources`.
        pipeline: What is done to each sample.
        batch_size: Samples in a batch, on this rank.
        shuffle: A new order each epoch. A stream is shuffled within `shuffle_buffer` samples.
        seed: Orders the samples; by default the pipeline's. The draws depend on the pipeline's alone.
        drop_last: Leave out a last batch that is not full.
        shard: `(rank, count)`, or "auto" to take them from torch.distributed or `TF_CONFIG`.
        even_shards: Pad so that every rank has the same number of batches. False gives each sample once.
        weights: One number for each sample. An epoch then draws `len(source)` of them, with replacement.
        sampler: An iterable of indices, such as a torch sampler, that gives each epoch's order.
        threads: How many workers. By default this rank's share of the CPUs. With 0, the caller does the work.
        workers: "threads", or "processes" for sources and operators that hold the GIL.
        prefetch: Batches made ahead, beyond one for each worker. While you wait for small ones from JPEG
            files, a bundle of up to 16 counts as one. With 0, there are no bundles.
        collate: "pad" stacks what varies in shape, and "ragged" gives it as lists. Or a function that makes a
            batch from a list of augmented samples.
        cache: "memory" keeps decoded samples, and "disk" decoded pictures, up to `cache_bytes`. "device" is
            "memory" with a copy of the pixels on the pipeline's GPU.
        cache_dir: The disk cache's folder, which ranks and jobs may share.
        on_error: "raise", or "skip" to warn and list the sample's index in `skipped`.
    """

    def __init__(
        self,
        source: Any,
        pipeline: Pipeline,
        *,
        batch_size: int,
        shuffle: bool = False,
        seed: int | None = None,
        drop_last: bool = False,
        shard: Sequence[int] | str | None = None,
        even_shards: bool = True,
        weights: ArrayLike | None = None,
        sampler: Iterable[int] | None = None,
        threads: int | None = None,
        workers: str = "threads",
        prefetch: int = 2,
        collate: str | Callable[[list[Any]], Any] = "pad",
        cache: str | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        on_error: str = "raise",
        shuffle_buffer: int = 1024,
        cache_bytes: int = 4 * 2**30,
    ) -> None:
        if not isinstance(pipeline, Pipeline):
            raise ConfigError(
                f"pipeline must be an ak.Pipeline, not a {type(pipeline).__name__}. Wrap steps in "
                "ak.Pipeline(steps), or build a config with hydra.utils.instantiate."
            )
        check_flags(shuffle=shuffle, drop_last=drop_last, even_shards=even_shards)
        if not callable(collate):
            check_choice("collate", collate, ("pad", "ragged"))
        check_choice("workers", workers, ("threads", "processes"))
        if workers == "processes":
            from augkit.loader.workers.processes import check_platform

            check_platform(pipeline.device)
        check_choice("on_error", on_error, ("raise", "skip"))
        if cache is not None:
            check_choice("cache", cache, ("memory", "disk", "device"))
        reader = open_reader(source)
        by_index = None if cache == "disk" else cache
        for name, value in (("weights", weights), ("sampler", sampler), ("cache", by_index)):
            if value is not None and not isinstance(reader, IndexedReader):
                raise ConfigError(
                    f"{name} needs a source with random access, and this one is a stream. "
                    "If its samples fit in memory, pass list(source)."
                )
        rank, shards = resolve_shard(shard)
        if shards > 1:
            warn_of_own_order(source._origin if isinstance(source, Stream) else source)
        settings = Settings(
            batch_size=whole_number("batch_size", batch_size, 1),
            shuffle=shuffle,
            shuffle_buffer=whole_number("shuffle_buffer", shuffle_buffer, 1),
            seed=pipeline.seed if seed is None else whole_number("seed", seed, 0),
            drop_last=drop_last,
            rank=rank,
            shards=shards,
            even_shards=even_shards,
            weights=None if weights is None else checked_weights(weights, len(source)),
            skips=on_error == "skip",
        )
        budget = whole_number("cache_bytes", cache_bytes, 1)
        disk_cache, memory_cache = None, None
        if cache == "memory":
            memory_cache = MemoryCache(reader, pipeline.fields, budget)
        elif cache == "device":
            from augkit.loader.device_cache import DeviceCache

            memory_cache = DeviceCache(reader, pipeline, budget)
        if cache == "disk":
            from augkit.loader.disk_cache import DiskCache, cache_folder

            disk_cache = DiskCache(reader, pipeline.fields, cache_folder(cache_dir), budget)
        elif cache_dir is not None:
            raise ConfigError(
                f"cache_dir is for cache='disk', but cache is {cache!r}. Set that, or leave it out."
            )
        prefetch = whole_number("prefetch", prefetch, 0)
        bundles = prefetch > 0
        if threads is None:
            threads, ranks = local_share()
            prefetch //= ranks  # so the host's batches in flight do not grow with its ranks
            if pipeline.device != "cpu":
                threads = min(threads, GPU_THREADS)
        self.source, self.pipeline, self.batch_size = source, pipeline, settings.batch_size
        self._feed = Feed(
            reader,
            memory_cache,
            pipeline,
            settings,
            seed=order_seed(settings),
            collate=collate,
            threads=whole_number("threads", threads, 0),
            prefetch=prefetch,
            disk_cache=disk_cache,
            sampled=None if sampler is None else SampledOrder(sampler, len(source), settings),
            workers=workers,
            bundles=bundles,
        )

    def __iter__(self) -> Iterator[Any]:
        return self._feed.next_epoch()

    def __len__(self) -> int:
        """The number of batches in an epoch, on this rank."""
        return self._feed.length()

    def __bool__(self) -> bool:
        return self._feed.count != 0

    @property
    def threads(self) -> int:
        return self._feed.threads

    @property
    def skipped(self) -> list[int]:
        """The indices of the samples that `on_error="skip"` has left out so far, each once."""
        return list(self._feed.skipped)

    def set_epoch(self, epoch: int) -> None:
        """Choose the epoch of the next iteration. A state that was loaded for this epoch still applies."""
        self._feed.set_epoch(epoch)

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch that was delivered, as plain JSON."""
        return self._feed.state()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next iteration give the batches that were left when `state` was taken."""
        self._feed.restore(state)

    def to_tf(self, x: Keys = None, y: Keys = None, sample_weight: Keys = None) -> Any:
        """A finite `tf.data.Dataset`, each pass of which is the next epoch. With `x` and `y`, of tuples.

        Each names a field, a list of fields, or a mapping from new names to fields.
        """
        from augkit.loader.adapters.tensorflow import to_dataset

        return to_dataset(self._feed, x, y, sample_weight)

    def tf_tensors(self, x: Keys = None, y: Keys = None) -> Iterator[Any]:
        """The next epoch as TensorFlow tensors. Unlike those of `to_tf`, CUDA batches stay on the GPU."""
        from augkit.loader.adapters.device import tensorflow_batches

        return tensorflow_batches(self._feed, x, y)

    def to_torch(
        self, x: Keys = None, y: Keys = None, *, model: str | None = None, pin_memory: bool = False
    ) -> Any:
        """A sized iterable of tensors, images channels first. With `x` and `y`, of pairs.

        After `A.detection_targets`, the same `model` gives that model's arguments: `(images, targets)` for
        "torchvision", and keywords for "detr". `pin_memory` copies batches into page-locked memory.
        """
        from augkit.loader.adapters.torch import TorchBatches

        return TorchBatches(self._feed, x, y, model, pin_memory)

    def keras_callback(self) -> Any:
        """A callback for `model.fit` that keeps the loader's epochs in step with Keras's."""
        from augkit.loader.adapters.tensorflow import EpochCallback

        return EpochCallback(self._feed)
