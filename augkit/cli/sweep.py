"""`augkit sweep`: the table of a sweep, from its folder."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from augkit.cli.arguments import Parser
from augkit.cli.destinations import destination
from augkit.config.sweeps import records, tables
from augkit.config.sweeps.plot import write_plot
from augkit.config.sweeps.ranking import DIRECTIONS, rank
from augkit.errors import ConfigError, check_choice
from augkit.storage.listing import locate


def add_arguments(parser: Parser) -> None:
    parser.add_argument("folder", metavar="FOLDER", help="a sweep's folder, such as multirun/DATE/TIME")
    parser.add_argument("--metric", metavar="NAME", help="the result that ranks the policies")
    parser.add_choice("--better", DIRECTIONS, "which way that result improves")
    parser.add_argument("--baseline", metavar="POLICY", help="its values or its overrides, such as none")
    parser.add_argument("--repeats", metavar="KEYS", help="the keys that repeat a policy, as in seed,fold")
    parser.add_argument("--csv", metavar="FILE", help="write a row for each policy")
    parser.add_argument("--jobs-csv", metavar="FILE", help="write a row for each job")
    parser.add_argument("--plot", metavar="FILE", help="draw the ranking, as .png, .svg or .pdf")


def run(arguments: Namespace) -> None:
    folder = Path(locate(arguments.folder, "FOLDER", "folder"))
    if arguments.plot:
        check_choice("--plot's ending", Path(arguments.plot).suffix.lower(), (".png", ".svg", ".pdf"))
    sweep, jobs = records.read(folder)
    if not jobs:
        raise ConfigError(
            f"no job has left a {records.RESULT} in {folder}. Jobs do so from their start, if the app's "
            "defaults list has `- override hydra/callbacks: sweep_table`."
        )
    first = next((name for job in jobs.values() for name in job.results), None)
    if arguments.metric not in (None, sweep.metric or first):
        sweep.better = None  # that was the direction of another metric
    sweep = replace(
        sweep,
        metric=arguments.metric or sweep.metric,
        better=arguments.better or sweep.better,
        baseline=arguments.baseline or sweep.baseline,
        repeats=arguments.repeats.split(",") if arguments.repeats else sweep.repeats,
    )
    ranking = rank(sweep, jobs)
    print(tables.as_text(ranking))
    if arguments.csv:
        tables.write_policies(ranking, destination(arguments.csv, "--csv"))
    if arguments.jobs_csv:
        tables.write_jobs(ranking, destination(arguments.jobs_csv, "--jobs-csv"))
    if arguments.plot:
        write_plot(ranking, destination(arguments.plot, "--plot"))
