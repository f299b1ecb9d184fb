"""`augkit export --format saved_model|onnx`: the pipeline itself, as ops that need no Python."""

from argparse import Namespace
from pathlib import Path

from augkit.cli.jobs import make_jobs
from augkit.errors import ConfigError, DataError, suggestion
from augkit.export.datasets.staging import MANIFEST, check_target, staged
from augkit.fields.carrying import like
from augkit.graph.graph import Graph
from augkit.inspection.browsing import Browser
from augkit.pipeline import setup_of
from augkit.saving import file


def run(arguments: Namespace, target: Path) -> None:
    if arguments.multirun:
        raise ConfigError(f"--format {arguments.format} writes one pipeline, so it takes no -m.")
    if arguments.format == "onnx":
        _write_onnx(arguments, target)
    else:
        _write_saved_model(arguments, target)


def _write_onnx(arguments: Namespace, target: Path) -> None:
    if target.suffix != ".onnx" or target.is_dir():
        raise ConfigError(f"--out must name a file that ends in .onnx, not {target}.")
    if target.exists() and not arguments.overwrite:
        raise ConfigError(f"--out: {target} exists. Add --overwrite to replace it.")
    from augkit.lowered.onnx_file import write  # onnx is an extra

    graph, _ = _graph(arguments)
    write(graph, target)
    print(f"Wrote {target}, which takes {_inputs(graph, [])}.")


def _write_saved_model(arguments: Namespace, target: Path) -> None:
    check_target(target, arguments.overwrite)
    from augkit.lowered.tensorflow_function import TensorFlowFunction, save  # TensorFlow is an extra

    graph, key = _graph(arguments)
    encoded = [name for name, node in graph.inputs.items() if node.type.is_image and not arguments.decoded]
    function = TensorFlowFunction(graph, key, encoded)
    with staged(target, arguments.overwrite) as folder:
        save(function, folder)
        (folder / MANIFEST).write_text("format: saved_model\n", encoding="utf-8")
    print(f"Wrote {target}, which takes {_inputs(graph, encoded)}.")


def _graph(arguments: Namespace) -> tuple[Graph, int]:
    """And the key of its draws."""
    if arguments.load:
        if arguments.overrides or arguments.config_name or arguments.fields:
            raise ConfigError(
                "a saved pipeline has its steps and fields, so --load takes no config or --fields."
            )
        saved = file.read(arguments.load, trust_code=arguments.trust_code)
        return saved.graph, saved.key
    (job,) = make_jobs(arguments)
    example = Browser(job.source).at([0])[0].sample
    if isinstance(example, DataError):
        raise example
    if isinstance(example, dict):
        for name in (names := arguments.fields or ["image"]):
            if name not in example:
                raise ConfigError(f"--fields: the source has no {name!r}. {suggestion(name, example)}")
        example = like(example, {name: example[name] for name in names})
    elif arguments.fields:
        raise ConfigError("--fields needs a source whose samples are dicts.")
    return job.pipeline.trace(example), setup_of(job.pipeline).key


def _inputs(graph: Graph, encoded: list) -> str:
    kinds = {
        key: "a JPEG or PNG file's bytes" if key in encoded else x.type for key, x in graph.inputs.items()
    }
    return ", ".join(f"{key} ({kind})" for key, kind in kinds.items())
