"""Writes reference.md and its pictures from the registry. Run it with `make reference`."""

import inspect
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import augkit as ak
from augkit import augmentations as A
from augkit.drawing import draw
from augkit.graph.graph import Graph
from augkit.lowered.dialects import ONNX, TENSORFLOW, rehearse
from augkit.lowered.interpreter import Dialect
from augkit.steps import REGISTRY, Augmentation
from augkit.steps.decorator import REQUIRED
from augkit.steps.validation import describe

DOCS = Path(__file__).parent
PICTURES = DOCS / "reference"
SHAPE, SIZE = (132, 172), 148  # of the sample, and the Pipeline's
TALLEST, GAP, TRIES = 240, 4, 8
FAMILIES = {
    "Size": ["resizing", "padding"],
    "Crops": ["crops", "guided_crops", "framing", "object_crops", "pairs"],
    "Flips and warps": ["flips", "warps", "distortions", "fitted_warps", "meshes", "cells"],
    "Colour": ["jitter", "color", "stains"],
    "Filters and noise": ["filters", "noise", "optics", "texture", "sensor"],
    "Weather and light": ["weather", "lighting", "corruptions"],
    "From a reference image": ["adaptation"],
    "Occlusion": ["occlusion", "dropouts", "pasting"],
    "Mixing": ["mixing"],
    "Clips": ["clips", "video_crops"],
    "Policies": ["policies"],
    "Containers": ["containers", "parts"],
    "Output": ["conversions", "targets", "whitening", "masking", "replay"],
}
UNMOVING = ("Colour", "Filters and noise", "Weather and light", "From a reference image", "Occlusion")
ANNOTATIONS = (["boxes"], ["boxes", "masks"], ["mask"], ["boxes", "polygons"], ["boxes", "keypoints"])
# Explained once, at the top of the page.
COMMON = ("p", "size", "only", "interpolation", "antialias", "fill", "border", "padding_mode")
# Containers have no default steps.
EXAMPLES: dict[str, Any] = {
    "steps": [A.horizontal_flip(p=1), A.grayscale()],
    "views": {"image": {"steps": [A.random_resized_crop(), A.color_jitter()], "count": 2}},
    "drop_annotations": True,
}
INTRODUCTION = """\
# Reference

<!-- Written by docs/make_reference.py. Change the docstrings, then run `make reference`. -->

Each augmentation is `augkit.augmentations.<name>`, and the option `<name>` of the Hydra group `aug`.
A picture shows a sample of `ak.sources.shapes` before and after, with `p=1`, `size=148` and otherwise the
defaults, at the strongest of eight draws. A container's steps there are a flip and `grayscale`.

These parameters mean the same wherever they appear:

| parameter | meaning |
|---|---|
| `p` | the chance that the step applies to a sample |
| `size` | `(height, width)`, or one number for a square; `None` takes the Pipeline's |
| `only` | the names of the images to change; `None` changes all |
| `interpolation` | `nearest`, `bilinear`, `bicubic`, `lanczos` or `area`; masks take the nearest pixel |
| `antialias` | whether to filter when shrinking |
| `fill` | a number, or one for each channel, in the image's own units; masks use their field's fill |
| `border`, `padding_mode` | `constant`, `edge`, `reflect`, `symmetric` or `wrap` |

A number may also be a [schedule](configs.md#schedules).

"Exports to" says where a step can go as [ops that need no Python](serving.md), with `p=1` and otherwise its
defaults. It comes from trying the export. Other parameters may change it: ONNX takes no step that draws.
"""


def by_family() -> dict[str, list[Augmentation]]:
    titles = {module: title for title, modules in FAMILIES.items() for module in modules}
    found: dict[str, list[Augmentation]] = {title: [] for title in FAMILIES}
    for _, augmentation in sorted(REGISTRY.items()):
        package, _, module = augmentation.__module__.rpartition(".")
        if package == A.__name__:
            found[titles[module]].append(augmentation)
    return found


def page() -> str:
    families = by_family()
    parts = [INTRODUCTION, "| family | augmentations |\n|---|---|"]
    for title, members in families.items():
        parts.append(f"| {title} | {', '.join(f'[`{one.name}`](#{one.name})' for one in members)} |")
    for title, members in families.items():
        parts += [f"\n## {title}", *map(entry, members)]
    return "\n".join(parts) + "\n"


def entry(augmentation: Augmentation) -> str:
    name, defaults = augmentation.name, augmentation.defaults
    signature = ", ".join(
        key if value is REQUIRED else f"{key}={shown(value)}" for key, value in defaults.items()
    )
    allowed = [
        f"- `{key}`: {describe(augmentation.annotations[key])}" for key in defaults if key not in COMMON
    ]
    picture = f"![Before and after {name}]({PICTURES.name}/{name}.webp)"
    parts = [
        f"\n### {name}",
        picture if takes_stills(augmentation) else None,
        f"`{name}({signature})`",
        inspect.getdoc(augmentation),
        "\n".join(allowed),
        f"Exports to: {', '.join(targets(augmentation)) or 'neither TensorFlow nor ONNX'}.",
    ]
    return "\n\n".join(filter(None, parts))


@cache
def example_pipeline(augmentation: Augmentation) -> ak.Pipeline:
    has_own_steps = augmentation.__module__.endswith(".parts")
    given = {
        key: value for key, value in EXAMPLES.items() if key in augmentation.defaults and not has_own_steps
    }
    size = SIZE * 2 // 3 if augmentation is A.paired_crop else SIZE  # it never pads
    return ak.Pipeline([augmentation(**given, p=1)], size=size, seed=0)


def traced(pipeline: ak.Pipeline, choices: Iterable[list[str]]) -> tuple[Graph | None, list[str]]:
    """With the first of these annotations that the step takes. A step for clips takes no still at all."""
    for annotations in choices:
        with suppress(ak.ConfigError, ak.TraceError):
            return pipeline.trace(examples(annotations, count=1)[0]), annotations
    if all(step.augmentation.__module__.endswith(".clips") for step in pipeline.steps.values()):
        return None, []
    raise SystemExit(f"No example suits {pipeline}.")


def takes_stills(augmentation: Augmentation) -> bool:
    return traced(example_pipeline(augmentation), [*ANNOTATIONS, []])[0] is not None


def exports_to(graph: Graph | None, dialect: Dialect) -> bool:
    if graph is None:
        return False
    try:
        rehearse(graph, dialect)
    except ak.ConfigError:
        return False
    return True


def targets(augmentation: Augmentation) -> Iterator[str]:
    pipeline = example_pipeline(augmentation)
    annotated, _ = traced(pipeline, [*ANNOTATIONS, []])
    annotated = annotated or pipeline.trace({"video": np.stack([one["image"] for one in examples([])])})
    for dialect in (TENSORFLOW, ONNX):
        if exports_to(annotated, dialect):
            yield dialect.name
        elif exports_to(traced(pipeline, [[], ["mask"], *ANNOTATIONS])[0], dialect):
            yield f"{dialect.name} (without boxes)"


def shown(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(shown, value))})"
    return f"{value:.4g}" if isinstance(value, float) and value != round(value, 4) else repr(value)


def examples(annotations: list[str], count: int = 4) -> list[dict[str, Any]]:
    source = ak.sources.shapes(size=SHAPE, annotations=annotations, max_objects=3, seed=3)
    # Neither black nor white, so that stretching the tones shows.
    return [{**source[i], "image": source[i]["image"] // 4 * 3 + 32} for i in range(count)]


def before_and_after(augmentation: Augmentation, family: str) -> Image.Image:
    pipeline = example_pipeline(augmentation)
    graph, annotations = traced(pipeline, [[], *ANNOTATIONS] if family in UNMOVING else [*ANNOTATIONS, []])
    assert graph is not None
    samples = examples(annotations)
    fields = {key: node.type.field for key, node in graph.outputs.items() if key != "label"}
    before = fitted(draw({key: value for key, value in samples[0].items() if key != "label"}))
    loader = ak.Loader(samples, pipeline, batch_size=len(samples), collate="ragged", threads=0)
    afters = [fitted(draw(first_row(loader, fields), fields)) for _ in range(TRIES)]
    return side_by_side(before, max(afters, key=lambda after: change(before, after)))


def first_row(loader: ak.Loader, keys: Iterable[Any]) -> dict[Any, Any]:
    """The first sample of the next epoch. Mixing steps need the others of its batch."""
    (batch,) = loader
    return {key: batch[key][0] for key in keys}


def fitted(picture: Image.Image) -> Image.Image:
    """Pictures keep their size, so that a change of size shows, unless they would be too tall."""
    if picture.height <= TALLEST:
        return picture
    return picture.resize((round(picture.width * TALLEST / picture.height), TALLEST))


def change(before: Image.Image, after: Image.Image) -> float:
    return float(np.abs(np.asarray(before, float) - np.asarray(after.resize(before.size))).mean())


def side_by_side(before: Image.Image, after: Image.Image) -> Image.Image:
    sheet = Image.new("RGB", (before.width + GAP + after.width, max(before.height, after.height)), "white")
    sheet.paste(before)
    sheet.paste(after, (before.width + GAP, 0))
    return sheet


def main() -> None:
    PICTURES.mkdir(exist_ok=True)
    for old in PICTURES.glob("*.webp"):
        old.unlink()
    for family, members in by_family().items():
        for augmentation in filter(takes_stills, members):
            before_and_after(augmentation, family).save(PICTURES / f"{augmentation.name}.webp", quality=70)
    (DOCS / "reference.md").write_text(page(), encoding="utf-8")


if __name__ == "__main__":
    main()
