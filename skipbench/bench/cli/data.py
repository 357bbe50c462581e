"""The commands that fetch and inspect data."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from skipbench.bench.cli import options
from skipbench.bench.cli.output import say, show_json
lazy from skipbench.bench.api import load_entry
lazy from skipbench.bench.data_check import check_data
lazy from skipbench.bench.training.tasks import load_data

app = Typer(help="Fetch a data set, or check a set of scans.", no_args_is_help=True)


@app.command()
def get(name: Annotated[str, Argument(help="A bundled data set.")], data_dir: options.DataDir = None) -> None:
    """Download, check and prepare a data set now, for machines that will have no network."""
    entry = load_entry("unet", name)
    data = load_data(entry, 0, data_dir, "cpu")
    counts = ", ".join(f"{data.count(split):,} {split}" for split in entry.track.data.splits)
    say(f"{name} is ready ({counts}): {'generated' if entry.track.data.generated else f'in {data.data_dir}'}.")


@app.command()
def check(
    path: Annotated[str, Argument(help="A folder or CSV list of scans, one NIfTI file, hippocampus or phantoms.")],
    out: options.Out = Path("runs"),
    data_dir: options.DataDir = None,
    picture: Annotated[Path | None, Option(help="Where to draw the slices, in place of OUT/slices.png.")] = None,
    as_json: options.Json = False,
) -> None:
    """Check a set of scans as a run would, summarise it and draw slices."""
    picture = picture or out / "slices.png"
    summary = check_data(path, picture, data_dir)
    if as_json:
        return show_json(summary)
    for name, value in summary.items():
        say(f"{name:28}{_words(value)}")
    say(f"Slices: {picture}")


def _words(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_words(each)}" for key, each in value.items())
    return ", ".join(f"{each:g}" for each in value) if isinstance(value, list) else str(value)
