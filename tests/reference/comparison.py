"""Compare what a pipeline gives with what the reference says that its graph means."""

from dataclasses import replace

import numpy as np

from augkit import reference
from augkit.backends.memory import to_host
from augkit.fields.forms import items_of
from augkit.pipeline import setup_of
from augkit.pipeline.batcher import Batcher


def differences(pipeline, samples, epoch=0):
    """For each output, its type and how far each of its numbers is off. Images count in levels of 255."""
    graph, indices = pipeline.trace(samples[0]), range(3, 3 + len(samples))
    setup = replace(setup_of(pipeline), verify=False)  # eager mode has no part in this
    batch = items_of(Batcher(setup, collate="ragged")(samples, indices, epoch))
    rows = map(items_of, reference.run(graph, samples, seed=setup.key, indices=indices, epoch=epoch))
    found = {key: [] for key in graph.outputs}
    for place, row in enumerate(rows):
        for key, node in graph.outputs.items():
            kind, ours = node.type, np.asarray(to_host(to_host(batch[key])[place]))
            theirs = np.asarray(kind.field.dense(row[key]) if kind.field else row[key])
            assert ours.shape == theirs.shape and (ours.dtype == theirs.dtype or not kind.shape), key
            apart = np.where(np.isnan(theirs) & np.isnan(ours), 0, abs(ours - theirs.astype(np.float64)))
            black, white = kind.black_and_white
            levels = 255 * 0.224 if kind.standardized else 255 / (white - black) if kind.is_image else 1
            found[key].append(apart.ravel() * levels)
    return {key: (graph.outputs[key].type, np.concatenate(parts)) for key, parts in found.items()}


def assert_as_defined(pipeline, samples, epoch=0, levels=1.001):
    """Images are within `levels`, coordinates and rasters within a thousandth, and masks are equal."""
    for key, (kind, apart) in differences(pipeline, samples, epoch).items():
        most = levels if kind.is_image else 1e-3 if kind.is_points or kind.dtype == "float32" else 1e-9
        assert apart.max(initial=0) <= most, f"{key} differs by {apart.max()} in {np.mean(apart > most):.2%}"
