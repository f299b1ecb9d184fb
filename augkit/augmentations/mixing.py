"""Augmentations that make one sample out of several of its batch.

Each returns a `Label` as float32 weights over `num_classes`, by each sample's share of the picture, and does
so for the samples that it leaves alone too. A label that is weights already keeps its length. Objects are
merged, and a `Value` stays the sample's own. An annotation that cannot be merged is refused.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, Any, Literal

import augkit as ak
from augkit.augmentations.covering import (
    covered,
    is_solid,
    on_canvas,
    pasted,
    rectangle,
    trimmed,
    without_empty_masks,
)
from augkit.augmentations.draws import draw_weighted
from augkit.augmentations.finding import fill_or_grey, first_of, mask_fill
from augkit.augmentations.resizing import longest_side
from augkit.fields import Field, Grid, Points
from augkit.fields.base import Mixing
from augkit.ops.batch import is_alone
from augkit.parameters import Fill, Interpolation, NonNegative, NonNegativeInt, Positive, Span
from augkit.steps import augmentation
from augkit.steps.building import PositiveInt, Size
from augkit.steps.decorator import Probability
from augkit.steps.validation import Range

__all__ = ["copy_paste", "cutmix", "mixup", "mixup_or_cutmix", "mosaic", "transplant"]

Per = Literal["batch", "sample"]
Mixed = tuple[Any, Sequence[Any], Sequence[Any]]  # the new sample, the partners in it, and their shares


@augmentation
def mixup(
    sample: Any,
    *,
    alpha: Positive = 1.0,
    num_classes: PositiveInt = 1000,
    per: Per = "batch",
    p: Probability = 1.0,
) -> Any:
    """Blend with another sample, which is resized to match. The sample's own share is drawn from Beta(α, α).

    The objects of both stay. `per` says whether the share and `p` are drawn once a batch, or for each sample.
    Semantic masks and rasters cannot be blended.
    """
    return _mix(sample, partial(_blend, alpha=alpha, per=per), num_classes, p, per)


@augmentation
def cutmix(
    sample: Any,
    *,
    alpha: Positive = 1.0,
    num_classes: PositiveInt = 1000,
    per: Per = "batch",
    p: Probability = 1.0,
) -> Any:
    """Replace a rectangle with that of another sample, which is resized to match.

    The rectangle's share of the area is drawn from Beta(α, α); it is centred anywhere, and clipped. Masks and
    rasters are cut with the image. Objects lose what is covered, and those in the rectangle are added.
    """
    return _mix(sample, partial(_cut, alpha=alpha, per=per), num_classes, p, per)


@augmentation
def mixup_or_cutmix(
    sample: Any,
    *,
    mixup_alpha: Positive = 0.8,
    cutmix_alpha: Positive = 1.0,
    cutmix_p: Probability = 0.5,
    num_classes: PositiveInt = 1000,
    per: Per = "batch",
    p: Probability = 1.0,
) -> Any:
    """`cutmix` with the chance `cutmix_p`, and otherwise `mixup`. By default, a batch shares the choice."""
    shared = {"num_classes": num_classes, "per": per, "p": p}
    cut, blend = cutmix(alpha=cutmix_alpha, **shared), mixup(alpha=mixup_alpha, **shared)
    return ak.cond(ak.random.coin_flip(cutmix_p, per=per), cut, blend, sample)


@augmentation
def mosaic(
    sample: Any,
    *,
    size: Size,
    center_range: Span[Annotated[float, Range(gt=0, lt=1)]] = (0.25, 0.75),
    fill: Fill | None = None,
    interpolation: Interpolation = "bilinear",
    num_classes: PositiveInt = 1000,
    p: Probability = 1.0,
) -> Any:
    """Lay four samples, each scaled to fit `size`, around one point on a canvas of twice `size`.

    That point's coordinates are shares of the canvas drawn from `center_range`. What sticks out is cut off.
    The default `fill` is the grey that is 114 in uint8. YOLO follows this with `affine_crop`.
    """

    def combine(sample: Any) -> Mixed:
        _refuse(sample, "tile", "mosaic")
        canvas, partners = (2 * size[0], 2 * size[1]), ak.partners(3)
        centre = [ak.ops.clip(round(side * ak.random.uniform(*center_range)), 1, side - 1) for side in canvas]
        fit, grey = longest_side(size=size, interpolation=interpolation), fill_or_grey(fill)
        tiles = [_tile(fit(one), divmod(n, 2), centre, canvas) for n, one in enumerate([sample, *partners])]
        result, *others = (on_canvas(*tile, canvas, grey) for tile in tiles)
        for tile, top, left in tiles[1:]:
            result = pasted(result, tile, top=top, left=left)
        areas = [height * width for height, width in (ak.ops.size(tile) for tile, _, _ in tiles)]
        return ak.ops.join_objects(result, others), partners, [area / sum(areas) for area in areas[1:]]

    return _mix(sample, combine, num_classes, p, "sample")


@augmentation
def copy_paste(
    sample: Any,
    *,
    max_objects: PositiveInt = 99,
    min_mask_area: NonNegative = 300.0,
    box_tolerance: NonNegative = 10.0,
    num_classes: PositiveInt = 1000,
    p: Probability = 1.0,
) -> Any:
    """Paste from none to `max_objects` of another sample's objects in place, by their masks and unblended.

    The other sample is resized to match. Old masks lose what is covered, and their boxes are fitted anew. An
    old object stays if its mask still has over `min_mask_area` pixels, or no edge of it moved by more than
    `box_tolerance` pixels.
    """

    def combine(sample: Any) -> Mixed:
        _refuse(sample, "cover", "copy_paste")
        before = ak.ops.mask_corners(first_of(sample := ak.ops.fit_boxes(sample), ak.Masks, "copy_paste"))
        donor = without_empty_masks(ak.ops.fit_boxes(_resized_like(ak.partners(1)[0], sample)))
        masks = first_of(donor, ak.Masks, "copy_paste")
        count = ak.random.integers(ak.ops.minimum(masks.shape[0], max_objects) + 1)
        donor = ak.ops.take_objects(donor, keep=ak.random.permutation(masks)[:count])
        hidden = first_of(donor, ak.Masks, "copy_paste").any(axis=0)
        sample, after = covered(pasted(sample, donor, mask=hidden), hidden)
        areas = (first_of(sample, ak.Masks, "copy_paste") != 0).sum(axis=(1, 2))
        stays = (areas > min_mask_area) | (abs(after - before) <= box_tolerance).all(axis=1)
        sample = ak.ops.take_objects(sample, keep=stays & is_solid(after))
        return ak.ops.join_objects(sample, [donor]), [donor], [hidden.mean()]

    return _mix(sample, combine, num_classes, p, "sample")


@augmentation
def transplant(
    sample: Any,
    *,
    excluded_labels: tuple[NonNegativeInt, ...] = (0, 255),
    num_classes: PositiveInt = 1000,
    p: Probability = 1.0,
) -> Any:
    """Paste all pixels of one class of another sample's semantic mask, in place and with their annotations.

    The other sample is resized to match. Each class in its mask is as likely, except `excluded_labels` and a
    fill other than 0. Objects need masks: the old ones lose what is covered, and the pasted parts of the
    other's are added.
    """

    def combine(sample: Any) -> Mixed:
        _refuse(sample, "cover", "transplant")
        donor = _resized_like(ak.partners(1)[0], sample := ak.ops.fit_boxes(sample))
        hidden = _one_class(first_of(donor, ak.Mask, "transplant"), excluded_labels)
        sample = pasted(sample, donor, mask=hidden)
        if ak.ops.values(sample, ak.Masks):
            parts = [covered(sample, hidden), covered(ak.ops.fit_boxes(donor), ~hidden)]
            old, new = (ak.ops.take_objects(part, keep=is_solid(corners)) for part, corners in parts)
            sample = ak.ops.join_objects(old, [new])
        elif keys := [key for key, field in ak.ops.fields(sample).items() if field.per_object]:
            raise ak.ConfigError(
                f"transplant needs Masks to tell what it covers of {keys[0]!r}; add or remove it."
            )
        return sample, [donor], [hidden.mean()]

    return _mix(sample, combine, num_classes, p, "sample")


def _one_class(mask: Any, excluded: tuple[int, ...]) -> Any:
    """Where the mask has a class that is drawn from those it holds. With none to draw, that is nowhere."""
    fill = mask_fill(mask)
    mask = mask[..., 0] if mask.shape[2:] == (1,) else mask
    if mask.ndim != 2 or mask.dtype.kind == "f":
        raise ak.ConfigError("transplant needs a mask that holds each pixel's class as one integer.")
    classes = ak.ops.arange(mask.max() + 1)
    present = classes < 0
    present[ak.ops.maximum(mask.astype("int64"), 0)] = True
    for label in (*excluded, fill) if fill else excluded:
        present = present & (classes != label)
    return (mask == draw_weighted(present)) & present.any()


def _mix(sample: Any, combine: Callable[[Any], Mixed], num_classes: int, p: Any, per: Per) -> Any:
    """Apply `combine` with the chance `p`. Both branches must end with the labels as weights."""

    def weighed(result: Any, partners: Sequence[Any] = (), shares: Sequence[Any] = ()) -> Any:
        theirs, changes = [ak.ops.values(partner, ak.Label) for partner in partners], {}
        for key, label in ak.ops.values(result, ak.Label).items():
            labels = [label, *(values[key] for values in theirs)]
            changes[key] = ak.ops.mix_labels(labels, [1 - sum(shares), *shares], num_classes=num_classes)
        return ak.ops.update(result, changes)

    _refuse_loose_labels(sample)
    drawn = ak.random.coin_flip(p, per=per)
    is_certain = isinstance(p, int | float) and p in (0, 1)
    return ak.cond(p == 1 if is_certain else drawn, lambda sample: weighed(*combine(sample)), weighed, sample)


def _blend(sample: Any, *, alpha: Any, per: Per) -> Mixed:
    _refuse(sample, "blend", "mixup")
    share, other = 1 - ak.random.beta(alpha, alpha, per=per), _resized_like(ak.partners(1)[0], sample)
    sample = ak.ops.fit_boxes(sample)
    if not _mixes_own_objects(sample):
        sample = ak.ops.join_objects(sample, [ak.ops.fit_boxes(other)])
    return ak.ops.blend(sample, other, weight=share), [other], [share]


def _cut(sample: Any, *, alpha: Any, per: Per) -> Mixed:
    _refuse(sample, "cover", "cutmix")
    frame, other = ak.ops.size(sample), _resized_like(ak.partners(1)[0], sample)
    reach = ak.ops.sqrt(1 - ak.random.beta(alpha, alpha, per=per)) / 2
    (top, rows), (left, columns) = (_clipped_span(side, reach, per) for side in frame)
    if rows * columns > 0:
        patch = ak.ops.crop(other, top=top, left=left, size=(rows, columns))
        sample = pasted(ak.ops.fit_boxes(sample), patch, top=top, left=left)
        if not _mixes_own_objects(sample):
            sample = _with_patch_objects(sample, patch, top, left)
    return sample, [other], [rows * columns / (frame[0] * frame[1])]


def _mixes_own_objects(sample: Any) -> Any:
    """Alone in its batch, a sample is mixed with itself, and must not get its objects twice."""
    return is_alone() if any(field.per_object for field in ak.ops.fields(sample).values()) else False


def _clipped_span(side: Any, reach: Any, per: Per) -> tuple[Any, Any]:
    centre, half = ak.ops.floor(side * ak.random.uniform(per=per)), ak.ops.floor(side * reach)
    start = ak.ops.maximum(centre - half, 0)
    return start, ak.ops.minimum(centre + half, side) - start


def _with_patch_objects(sample: Any, patch: Any, top: Any, left: Any) -> Any:
    frame, (rows, columns) = ak.ops.size(sample), ak.ops.size(patch)
    corners = None
    if ak.ops.values(sample, ak.Masks, ak.Keypoints):
        sample, corners = covered(sample, rectangle(frame, top, left, (rows, columns)))
    if corners is None and ak.ops.values(sample, ak.Boxes):
        sample, corners = trimmed(sample, (left, top, left + columns, top + rows))
    if corners is not None:
        sample = ak.ops.take_objects(sample, keep=is_solid(corners))
    return ak.ops.join_objects(sample, [on_canvas(without_empty_masks(patch), top, left, frame, 0)])


def _tile(
    sample: Any, quadrant: tuple[int, int], centre: list[Any], canvas: tuple[int, int]
) -> tuple[Any, Any, Any]:
    """The part of the sample that shows in its quadrant, and that part's top and left on the canvas."""
    spans = []
    for is_after, side, middle, end in zip(quadrant, ak.ops.size(sample), centre, canvas, strict=True):
        length = ak.ops.minimum(side, end - middle if is_after else middle)
        spans.append((0, length, middle) if is_after else (side - length, length, middle - length))
    (top, rows, canvas_top), (left, columns, canvas_left) = spans
    return ak.ops.crop(sample, top=top, left=left, size=(rows, columns)), canvas_top, canvas_left


def _resized_like(other: Any, sample: Any) -> Any:
    size, present = ak.ops.size(sample), ak.ops.size(other)
    is_known_to_fit = all(isinstance(side, int) for side in (*size, *present)) and size == present
    return other if is_known_to_fit else ak.ops.resize(other, size=size)


def _refuse_loose_labels(sample: Any) -> None:
    """Where an integer is all that annotates the image, it is most likely its class."""
    if ak.ops.values(sample, ak.Label, Grid, Points).keys() - ak.ops.values(sample, ak.Image).keys():
        return
    for key, value in ak.ops.values(sample, ak.Value).items():
        if "int" in str(getattr(value, "dtype", type(value).__name__)) and not getattr(value, "shape", ()):
            raise ak.ConfigError(
                f"the sample has no Label to mix, and {key!r} would stay as it is. "
                "Declare it as ak.Label() if it is the class, or else remove it first."
            )


def _refuse(sample: Any, way: Mixing, step: str) -> None:
    """Each field says in which ways it can be mixed."""
    fields = ak.ops.fields(sample)
    for key, value in ak.ops.values(sample, Field).items():
        field, ways = fields[key], fields[key].mixes(getattr(value, "ndim", 0))
        if way in ways:
            continue
        if isinstance(field, Points) and not field.leading_axes(value.ndim):
            raise ak.ConfigError(
                f"{step} cannot merge {key!r}, as its points belong to no object; make it N×K×…."
            )
        remedy = "use mosaic, or remove that field" if "tile" in ways else "remove that field"
        if isinstance(field, ak.Polygons):
            remedy = "put masks_from_polygons first"
        raise ak.ConfigError(f"{step} cannot merge the {type(field).__name__} field {key!r}; {remedy}.")
