"""The `skipbench` command. Its modules import lazily, so that `--help` is instant."""

import sys

import typer

from skipbench.bench.cli import catalogue, data, measuring, reporting, training
from skipbench.configs.errors import SkipbenchError

app = typer.Typer(
    help="Settle by experiment what skip connections do. Start with: skipbench run quickstart",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(training.run)
app.command()(training.train)
app.command()(measuring.probe)
app.command()(reporting.leaderboard)
app.command()(reporting.publish)
app.command()(reporting.submit)
app.command()(reporting.verify)
app.command("list")(catalogue.list_bundled)
app.command()(catalogue.describe)
app.command()(measuring.speed)
app.add_typer(data.app, name="data")


def main() -> None:
    try:
        app(prog_name="skipbench")
    except SkipbenchError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
