"""`augkit export`."""

from argparse import Namespace

from augkit.cli import export_ops
from augkit.cli.arguments import Parser
from augkit.cli.destinations import destination
from augkit.cli.jobs import make_jobs
from augkit.errors import ConfigError

OPS_FORMATS = ("saved_model", "onnx")  # of the pipeline itself, not of its results
FORMATS = ("tfrecord", "folder", "coco", *OPS_FORMATS)


def add_arguments(parser: Parser) -> None:
    parser.add_overrides()
    parser.add_argument(
        "-o",
        "--out",
        required=True,
        metavar="PATH",
        help="a new folder, or an .onnx file; with -m, the folder gets one for each variant",
    )
    parser.add_choice("--format", FORMATS, "what to write", required=True)
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier export in that folder")
    parser.add_argument(
        "--without",
        type=lambda text: text.split(","),
        default=[],
        metavar="FIELD,...",
        help="fields to leave out",
    )
    parser.add_number("--copies", 1, "draws of each sample, from epochs 0, 1 and so on")
    parser.add_choice("--images", ("png", "jpeg"), "how images are stored (default: png)", default="png")
    parser.add_number("--quality", 95, "of JPEG files, up to 100")
    parser.add_number("--shard-size", 10_000, "records in each TFRecord file")
    parser.add_number("--batch-size", 16, "samples in a batch, among which mixing steps find their partners")
    parser.add_choice(
        "--on-error", ("raise", "skip"), "for samples that fail (default: raise)", default="raise"
    )
    group = parser.add_argument_group("for saved_model and onnx")
    group.add_argument(
        "--fields", type=lambda text: text.split(","), metavar="FIELD,...", help="the inputs (default: image)"
    )
    group.add_argument("--decoded", action="store_true", help="a SavedModel takes pixels, and not files")
    group.add_argument("--load", metavar="FILE", help="a saved pipeline, in place of a config")
    group.add_argument("--trust-code", action="store_true", help="run the custom operators in that file")


def run(arguments: Namespace) -> None:
    if arguments.format in OPS_FORMATS:
        return export_ops.run(arguments, destination(arguments.out))
    if arguments.fields or arguments.decoded or arguments.load or arguments.trust_code:
        raise ConfigError("--fields, --decoded, --load and --trust-code are for saved_model and onnx only.")
    from augkit.export.datasets.dataset import Export  # numba is slow to import
    from augkit.export.datasets.staging import check_target, staged

    if arguments.quality > 100:
        raise ConfigError(f"--quality runs from 1 to 100, not to {arguments.quality}.")
    target = destination(arguments.out)
    check_target(target, arguments.overwrite)
    exports = [Export(job, arguments) for job in make_jobs(arguments)]
    places = [str(number) if len(exports) > 1 else "" for number in range(len(exports))]
    with staged(target, arguments.overwrite) as folder:
        reports = [
            one.write(folder / place, target / place) for one, place in zip(exports, places, strict=True)
        ]
    print("\n".join(reports))
