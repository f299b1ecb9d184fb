"""A preview as one picture."""

from collections.abc import Sequence

from PIL import Image, ImageDraw

from augkit.drawing import GAP, PAPER, WHITE, contact_sheet, font_of_size, printable
from augkit.inspection.previews.variants import Shot, Variant

CELL = (384, 256)
HEADING = 30


def make_sheet(variants: Sequence[Variant]) -> Image.Image:
    """A row for each sample, with the original first. Variants follow each other, under their names."""
    sheets = [
        contact_sheet(
            (
                _cell(shot)
                for strip in variant.strips
                for shot in (strip.original, *(d.shot for d in strip.draws))
            ),
            columns=1 + len(variant.strips[0].draws),
        )
        for variant in variants
    ]
    if len(sheets) == 1:
        return sheets[0]
    size = max(sheet.width for sheet in sheets), sum(HEADING + sheet.height for sheet in sheets)
    whole, top = Image.new("RGB", size, PAPER), 0
    for variant, sheet in zip(variants, sheets, strict=True):
        _write(whole, variant.name, top + GAP)
        whole.paste(sheet, (0, top + HEADING))
        top += HEADING + sheet.height
    return whole


def _cell(shot: Shot) -> Image.Image:
    if shot.picture is None:
        return _write(Image.new("RGB", (128, HEADING), PAPER), "failed", GAP)
    picture = shot.picture.copy()
    picture.thumbnail(CELL, Image.Resampling.LANCZOS)
    return picture


def _write(picture: Image.Image, text: str, top: int) -> Image.Image:
    font = font_of_size(16)
    ImageDraw.Draw(picture).text((GAP, top), printable(text, font), WHITE, font)
    return picture
