"""Masks over a grid of patches, for models that learn by filling them in. The pictures stay as they are."""

from collections.abc import Callable
from typing import Annotated, Any

import augkit as ak
from augkit.ops import regions
from augkit.parameters import Only, PositiveInt, Range, Share, Span
from augkit.steps import augmentation

__all__ = ["block_mask", "patch_mask"]

MOST_TRIES = 256  # a mask of half of 37×37 patches takes about 30


@augmentation
def patch_mask(sample: Any, *, patch_size: PositiveInt = 16, ratio: Share = 0.75, only: Only = None) -> Any:
    """Hide the share `ratio` of the patches, each as likely as any other, as MAE does.

    Each image gains a value `<name>_patch_mask`: rows × columns of patches, true where hidden. Put this after
    all that moves. Pixels beyond the last whole patch belong to none.
    """

    def draw(rows: Any, columns: Any, position: int) -> Any:
        kept = ak.ops.floor(rows * columns * (1 - ratio) + 1e-9)
        return (ak.random.permutation(ak.ops.arange(rows * columns)) >= kept).reshape(rows, columns)

    return _with_masks(sample, _images(sample, only), patch_size, draw)


@augmentation
def block_mask(
    sample: Any,
    *,
    patch_size: PositiveInt = 16,
    ratio: Span[Share] = (0.1, 0.5),
    min_patches: PositiveInt = 4,
    min_aspect: Annotated[float, Range(gt=0, le=1)] = 0.3,
    masked_share: Share = 1.0,
    only: Only = None,
) -> Any:
    """Hide blocks of patches until about a share drawn from `ratio` is hidden, as BEiT and DINOv2 do.

    The masks are as in `patch_mask`. Blocks have about `min_patches` or more, and an aspect from `min_aspect`
    to its inverse. Only `masked_share` of the images get any: with 0.5, one of two, or one in two samples.
    """
    images = _images(sample, only)
    start = ak.random.uniform()

    def draw(rows: Any, columns: Any, position: int) -> Any:
        is_masked = (start + position / len(images)) % 1 < masked_share
        count = ak.ops.where(is_masked, ak.ops.floor(rows * columns * ak.random.uniform(*ratio)), 0)
        draws = ak.random.uniform(shape=(MOST_TRIES, 4))
        return regions.block_mask(
            draws, size=(rows, columns), count=count, least=min_patches, aspect=min_aspect
        )

    return _with_masks(sample, images, patch_size, draw)


def _images(sample: Any, only: Only) -> dict[Any, Any]:
    ak.ops.map_images(sample, lambda image: image, only)  # it says what is wrong with `only`
    return {key: x for key, x in ak.ops.values(sample, ak.Image).items() if only is None or key in only}


def _with_masks(sample: Any, images: dict[Any, Any], patch_size: int, draw: Callable[..., Any]) -> Any:
    masks: dict[str | int, Any] = {}
    for position, (key, image) in enumerate(images.items()):
        name = "image_patch_mask" if key == 0 else f"{key}_patch_mask"
        if name in ak.ops.fields(sample):
            raise ak.ConfigError(f"the sample has a field called {name!r} already; rename or remove it.")
        rows, columns = (side // patch_size for side in ak.ops.size(image))
        ak.ops.require(rows * columns > 0, "the image holds no patch of {}; lower patch_size", patch_size)
        if image.ndim == 4:
            mask = ak.ops.stack([draw(rows, columns, position) for _ in range(image.shape[0])])
        else:
            mask = draw(rows, columns, position)
        masks[name] = ak.ops.declare(mask, ak.Value())
    return ak.ops.update(sample, masks)
