"""A preview as a web page that needs no other file.

Everything that users have named reaches the page as JSON, and its script sets it as text, never as markup.
"""

import base64
import html
import io
import json
from collections.abc import Sequence
from importlib.resources import files
from pathlib import PurePath
from typing import Any

from augkit.graph.printing.formulas import literal
from augkit.graph.printing.text import graph_lines
from augkit.inspection.previews.variants import Draw, Shot, Variant
from augkit.pipeline.explanation import Event

LOSSLESS_UP_TO = 160 * 160  # pixels; small pictures are shown enlarged, where JPEG's artefacts would show
FRAME_TIME = 125  # milliseconds
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'"


def make_page(variants: Sequence[Variant], epoch: int) -> str:
    pictures: dict[str, int] = {}  # a step that did nothing repeats a picture, which is stored once
    described = [_variant(variant, pictures) for variant in variants]
    data = json.dumps({"epoch": epoch, "variants": described, "pictures": list(pictures)})
    data = data.replace("<", "\\u003c")
    style, script = ((files(__package__) / name).read_text("utf-8") for name in ("page.css", "page.js"))
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">
<title>augkit preview</title>
<style>{style}</style>
</head>
<body>
<noscript>This page needs JavaScript. For a plain picture, save the preview as .png.</noscript>
<script type="application/json" id="data">{data}</script>
<script>{script}</script>
</body>
</html>
"""


def framed(page: str) -> str:
    """For a notebook, whose own styles and scripts must not meet the page's."""
    style = "width:100%;height:720px;border:1px solid #8884;border-radius:8px;resize:vertical"
    attributes = f'title="augkit preview" sandbox="allow-scripts" style="{style}"'
    return f'<iframe {attributes} srcdoc="{html.escape(page)}"></iframe>'


def _variant(variant: Variant, pictures: dict[str, int]) -> dict[str, Any]:
    return {
        "name": variant.name,
        "graph": [[line.depth, line.step, line.text] for line in graph_lines(variant.graph)],
        "strips": [
            {
                "index": strip.index,
                "file": strip.file,
                "original": _shot(strip.original, pictures),
                "draws": [_draw(draw, pictures) for draw in strip.draws],
            }
            for strip in variant.strips
        ],
    }


def _draw(draw: Draw, pictures: dict[str, int]) -> dict[str, Any]:
    stages = [
        {
            "step": stage.step,
            "events": [_event(event) for event in stage.events],
            **_shot(stage.shot, pictures),
        }
        for stage in draw.stages
    ]
    return {"index": draw.index, "stages": stages, **_shot(draw.shot, pictures)}


def _event(event: Event) -> dict[str, str]:
    return {
        "kind": event.kind,
        "text": event.text,
        "value": "" if event.value is None else literal(event.value),
        "augmentation": event.augmentation,
        "place": event.file and f"{PurePath(event.file).name}:{event.line}",
    }


def _shot(shot: Shot, pictures: dict[str, int]) -> dict[str, Any]:
    if shot.picture is None:
        return {"picture": None, "note": shot.note}
    kind = "png" if shot.picture.width * shot.picture.height <= LOSSLESS_UP_TO else "jpeg"
    file = io.BytesIO()
    if shot.later:  # browsers play an animated WebP by themselves
        kind = "webp"
        shot.picture.save(
            file, kind, save_all=True, append_images=shot.later, duration=FRAME_TIME, quality=70
        )
    else:
        shot.picture.save(file, kind, **({"quality": 85, "subsampling": 0} if kind == "jpeg" else {}))
    address = f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
    return {"picture": pictures.setdefault(address, len(pictures)), "note": shot.note}
