"""The `augkit` command. Each subcommand is a module with `add_arguments(parser)` and `run(arguments)`."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from augkit.cli.arguments import Parser
from augkit.errors import AugkitError, ConfigError, suggestion
from augkit.terminal import format_table

# Modules are imported only when they run, which keeps --help quick.
COMMANDS = {
    "preview": ("preview", "show samples beside their draws, as a page or a picture"),
    "explain": ("explain", "print the graph, what was fused, and the output signature"),
    "list": ("listing", "list the augmentations, their parameters, the recipes and the sources"),
    "bench": ("bench", "measure throughput, and where the time goes"),
    "check": ("check", "run a dataset through a pipeline, and report what would hurt training"),
    "export": ("export", "write augmented data as a dataset, or the pipeline as a SavedModel or ONNX"),
    "sweep": ("sweep", "rank the policies of a sweep, from its folder"),
    "convert": ("convert", "print a pipeline of Albumentations or torchvision as a recipe's YAML"),
    "compile": ("compilation", "compile every CPU kernel into the cache, as for a container image"),
}
EXAMPLES = """\
  augkit preview pipeline=yolo source=coco source.annotations=instances.json --open
  augkit preview -m aug@pipeline.steps.color=none,color_jitter,rand_augment
  augkit check pipeline=imagenet source=image_folder source.root=train"""
FAILED, INTERRUPTED = 2, 130  # `check` exits with 1 for what it finds


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # file names may hold what the terminal's encoding cannot
            stream.reconfigure(errors="backslashreplace")
    try:
        status = _run(words)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # the reader, such as head, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return FAILED
    except (AugkitError, OSError) as error:
        if "--traceback" in words:
            raise
        print(f"augkit: {error}", file=sys.stderr)
        return FAILED
    except KeyboardInterrupt:
        print("augkit: interrupted", file=sys.stderr)
        return INTERRUPTED


def _run(words: list[str]) -> int:
    if not words or words[0] in ("-h", "--help", "help"):
        commands = format_table((), [(f"  {name}", text) for name, (_, text) in COMMANDS.items()], left=2)
        print(f"usage: augkit COMMAND [OVERRIDE ...] [OPTIONS]\n\ncommands:\n{commands}\n")
        print(f"examples:\n{EXAMPLES}\n\n`augkit COMMAND --help` lists a command's options.")
        return 0
    if words[0] not in COMMANDS:
        raise ConfigError(f"there is no command {words[0]!r}. {suggestion(words[0], COMMANDS)}")
    module, text = COMMANDS[words[0]]
    command = import_module(f"augkit.cli.{module}")
    parser = Parser(words[0], f"{text[0].upper()}{text[1:]}.")
    command.add_arguments(parser)
    return command.run(parser.parse(words[1:])) or 0
