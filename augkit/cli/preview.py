"""`augkit preview`."""

import tempfile
import webbrowser
from argparse import Namespace
from pathlib import Path

from augkit.cli.arguments import Parser, number
from augkit.cli.destinations import destination
from augkit.cli.jobs import make_jobs


def add_arguments(parser: Parser) -> None:
    parser.add_overrides()
    parser.add_argument(
        "-o", "--out", metavar="FILE", help=".html or .png (default: a page in a temporary folder)"
    )
    parser.add_argument("--open", action="store_true", help="show it in the browser")
    parser.add_number("--samples", 6, "how many samples, from all over the source")
    parser.add_argument(
        "--indices",
        type=lambda text: [number(0)(word) for word in text.split(",")],
        metavar="I,J,...",
        help="these samples instead",
    )
    parser.add_number("--draws", 4, "draws of each sample")
    parser.add_epoch()


def run(arguments: Namespace) -> None:
    from augkit.inspection.previews.gallery import Preview, check_suffix
    from augkit.inspection.previews.variants import Subject

    if path := arguments.out and destination(arguments.out):
        check_suffix(path)
    subjects = [Subject(job.name, job.pipeline, job.source) for job in make_jobs(arguments)]
    samples = list(dict.fromkeys(arguments.indices)) if arguments.indices else arguments.samples
    preview = Preview(subjects, samples, arguments.draws, arguments.epoch)
    path = path or Path(tempfile.mkdtemp(prefix="augkit-")) / "preview.html"
    preview.save(path)
    print(path)
    if arguments.open:
        webbrowser.open(path.as_uri())
