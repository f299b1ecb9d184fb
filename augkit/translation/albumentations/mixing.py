"""Transforms that take other pictures, or texts, from the sample's metadata."""

from augkit import augmentations as A
from augkit.steps import Step
from augkit.translation.albumentations.adapters.metadata import overlay_elements, with_reference, write_texts
from augkit.translation.albumentations.adapters.mosaics import grid_mosaic
from augkit.translation.albumentations.arguments import color, moving, resampling, span, translates
from augkit.translation.kinds import KeypointRows, Metadata
from augkit.translation.reading import Transform

REFERENCE = "reference picture"  # its name while a step adapts to it


def _metadata(t: Transform) -> str:
    t.fields[t["metadata_key"]] = Metadata()
    return t["metadata_key"]


def _adapting(t: Transform, step: Step) -> Step:
    listed, reader = t["reference_images"], t["read_fn"]
    is_default = getattr(reader, "__name__", "") == "read_rgb_image"
    return with_reference(
        steps=[step],
        name=REFERENCE,
        metadata=_metadata(t),
        references=None if listed is None else list(listed),
        read=None if is_default or listed is None else reader,
    )


@translates("FDA")
def _(t: Transform) -> Step:
    return _adapting(t, A.fourier_adaptation(reference=REFERENCE, beta_limit=span(t, "beta_limit", 0)))


@translates("HistogramMatching")
def _(t: Transform) -> Step:
    return _adapting(t, A.histogram_matching(reference=REFERENCE, blend_ratio=t["blend_ratio"]))


@translates("PixelDistributionAdaptation")
def _(t: Transform) -> Step:
    options = t.take("blend_ratio", "transform_type")
    return _adapting(t, A.pixel_distribution_adaptation(reference=REFERENCE, **options))


@translates("OverlayElements")
def _(t: Transform) -> Step:
    return overlay_elements(metadata=_metadata(t))


@translates("TextImage")
def _(t: Transform) -> Step:
    return write_texts(
        metadata=_metadata(t),
        font_path=str(t["font_path"]),
        edits=[edit or "none" for edit in t["augmentations"] or [None]],
        font_color=color(t["font_color"]),
        **t.take("stopwords", "fraction_range", "font_size_fraction_range", "clear_bg"),
    )


@translates("Mosaic")
def _(t: Transform) -> list[Step]:
    points = t.fields.get("keypoints")
    step = grid_mosaic(
        metadata=_metadata(t),
        fill=color(t["fill"]),
        interpolation=resampling(t)["interpolation"],
        keypoints=(points.format, points.degrees) if isinstance(points, KeypointRows) else None,
        keypoint_labels=t.notes.get("labels", {}).get("keypoint_labels", ()),
        **t.take("grid_yx", "target_size", "cell_shape", "center_range", "fit_mode"),
    )
    return moving(t, step)
