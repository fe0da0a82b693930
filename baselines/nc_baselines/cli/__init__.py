"""The `nc-envs` command. Each command's heavy imports are lazy, so that `--help` is quick."""

import os
import sys

import typer

from nc_baselines.cli.bench import bench, report
from nc_baselines.cli.identify import identify
from nc_baselines.cli.listing import listing
from nc_baselines.cli.train import run, train
from nc_baselines.cli.tsp import tsp

WORDED = (ValueError, TypeError, OSError, RuntimeError, ModuleNotFoundError)  # for users already

app = typer.Typer(
    help="Which controller is best on your plant, and at what price in data and time?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command("list")(listing)
for command in (bench, report, train, run, identify, tsp):
    app.command()(command)


def main() -> None:
    """Run a command. Any error ends as one line, unless NC_TRACEBACK is set."""
    try:
        app()
    except Exception as error:
        if os.environ.get("NC_TRACEBACK"):
            raise
        cause = " ".join(str(error).split())
        if not isinstance(error, WORDED):
            cause = f"{type(error).__name__}: {cause} (NC_TRACEBACK=1 shows where.)"
        print("Error:", cause, file=sys.stderr)
        sys.exit(2)
