"""Give the pictures of one output their place in a padded batch."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from augkit.engine.fusing.fuser import Target
from augkit.engine.planning.survey import Links
from augkit.engine.planning.workspace import Workspace
from augkit.engine.running.blanks import Targets
from augkit.engine.running.masks import gather_patches
from augkit.graph.types import Type


class PictureWriter:
    """With `planar`, channels come first."""

    def __init__(self, kind: Type, planar: bool) -> None:
        self._dtype, self._padding, self._channels = np.dtype(kind.dtype), kind.padding, kind.channels
        self._planar, self._has_planes, self._is_stack = planar, kind.has_planes, kind.is_stack
        self._is_padded = self._has_planes or None in kind.size
        has_channels = len(kind.shape) > len(kind.leading) + 2
        self._pixel_shape = (kind.channels,) if has_channels and not planar else ()
        self._pixel_bytes = self._dtype.itemsize * (1 if planar else kind.channels)

    def __call__(self, workspace: Workspace, views: Sequence[Links], targets: Targets) -> Any:
        """A new batch. What is still to be written into it is added to `targets`."""
        ids, count, height, width, _ = views[0]
        for view in views[1:]:
            count, height, width = max(count, view.most), max(height, view.height), max(width, view.width)
        planes = count if self._has_planes else self._channels if self._planar else 1
        samples = (len(ids), len(views)) if self._is_stack else (len(ids),)
        picture = (planes, height, width) if self._has_planes or self._planar else (height, width)
        batch, address = workspace.backend.empty(samples + picture + self._pixel_shape, self._dtype)
        row = width * self._pixel_bytes
        size = planes * height * row
        targets.size += size * len(views) * len(ids)
        strides = (size * len(views), height * row, row, height * row if self._planar else 0)
        for place, view in enumerate(views if size else ()):
            target = Target(view.ids, address + place * size, *strides)
            if self._has_planes and not self._is_stack and gather_patches(workspace, view.ids):
                targets.add_patches(target)
                continue
            targets.append(target)
            is_largest = (view.height, view.width) == (height, width)
            is_largest &= view.most == count or not self._has_planes
            if not self._is_padded or (view.are_alike and is_largest):
                continue
            if self._padding == 0 and not workspace.backend.device:
                targets.add_margins(target, planes, self._pixel_bytes)
            else:
                self._pad(
                    workspace, batch[:, place] if self._is_stack else batch, view.ids, (planes, height, width)
                )
        return batch

    def _pad(self, workspace: Workspace, batch: Any, ids: np.ndarray, room: tuple[int, int, int]) -> None:
        if workspace.backend.device:
            # One launch, where each sample's margins would take their own. The jobs run after it.
            batch[...] = batch.dtype.type(self._padding)
            return
        counts = workspace.counts[ids] if self._has_planes else np.full(len(ids), room[0])
        sizes = np.stack([counts, workspace.heights[ids], workspace.widths[ids]], 1)
        for row, (count, height, width) in enumerate(sizes.tolist()):
            if (count, height, width) == room:
                continue
            planes = batch[row] if self._has_planes or self._planar else batch[row][None]
            planes[count:] = self._padding
            planes[:count, height:] = self._padding
            planes[:count, :height, width:] = self._padding


def links_of(workspace: Workspace, ids: Iterable[int]) -> list[Links]:
    """The views of one sample, for a batch of its own."""
    tables = workspace.counts, workspace.heights, workspace.widths
    return [Links(np.array([link], np.int64), *(table.item(link) for table in tables)) for link in ids]
