"""Compare an export with the CPU backend, sample by sample."""

import numpy as np
import onnxruntime

from augkit.fields.forms import items_in


def onnx_function(pipeline, example, path):
    """The file, run by onnxruntime, as a function of a flat sample."""
    pipeline.to_onnx(path, example=example)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session, keys = onnxruntime.InferenceSession(path, options), list(pipeline.trace(example).outputs)

    def run(sample, index=None, epoch=0):
        feed = {one.name: np.asarray(sample[one.name]) for one in session.get_inputs()}
        return dict(zip(keys, session.run(None, feed), strict=True))

    return run


def differences(pipeline, function, samples, indices=None, epoch=0):
    """For each output, its type and how far each of its numbers is off. Images count in levels of 255."""
    graph = pipeline.trace(samples[0])
    found = {key: [] for key in graph.outputs}
    for index, sample in zip(indices or range(len(samples)), samples, strict=True):
        expected, got = (
            items_in(run(sample, index=index, epoch=epoch), graph.output_form) for run in (pipeline, function)
        )
        assert list(got) == list(expected)
        for key, node in graph.outputs.items():
            kind, ours, theirs = node.type, np.asarray(got[key]), np.asarray(expected[key])
            assert (ours.shape, ours.dtype) == (theirs.shape, kind.dtype), (key, index)
            apart = np.where(np.isnan(theirs) & np.isnan(ours), 0, abs(ours - theirs.astype(np.float64)))
            levels = 255 * 0.224 if kind.standardized else 255 / kind.peak if kind.is_image else 1
            found[key].append(apart.ravel() * levels)
    return {key: (graph.outputs[key].type, np.concatenate(parts)) for key, parts in found.items()}


def assert_alike(pipeline, function, samples, indices=None, epoch=0, beyond=0.0):
    """Masks are equal, coordinates within 0.001, and pixels within a level but for the share `beyond`."""
    for key, (kind, apart) in differences(pipeline, function, samples, indices, epoch).items():
        most = 1.001 if kind.is_image else 1e-3 if kind.is_points or kind.dtype == "float32" else 1e-9
        share = np.mean(~(apart <= most)) if apart.size else 0
        assert share <= beyond * kind.is_image, f"{key} differs by {apart.max()}, in {share:.3%}"
