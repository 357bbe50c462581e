"""The commands that read records."""

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from skipbench.bench.cli import options
from skipbench.bench.cli.output import say, show_json
from skipbench.configs.errors import SkipbenchError
lazy from skipbench.bench import submit as submitting
lazy from skipbench.bench import verify as verifying
lazy from skipbench.bench.launch.options import Launch
lazy from skipbench.bench.report import exports, publishing, wandb_board
lazy from skipbench.bench.report.markdown import leaderboard_markdown
lazy from skipbench.bench.report.site import write_site
lazy from skipbench.bench.report.store import write_text
lazy from skipbench.bench.report.tables import one_line

Folders = Annotated[list[Path] | None, Argument(help="Folders of records. The default is results/ and runs/.")]


def default_folders(out: Path = Path("runs"), published_only: bool = False) -> list[Path]:
    present = [folder for folder in (Path("results"), out) if folder.is_dir()]
    return present[: 1 if published_only else None] or [out]


def leaderboard(
    folders: Folders = None,
    output: Annotated[Path, Option(help="The Markdown file.", dir_okay=False)] = Path("leaderboard.md"),
    check: Annotated[bool, Option("--check", help="Write nothing; fail if the Markdown file is stale.")] = False,
    site: Annotated[Path | None, Option(help="Also write a static site into this folder.", file_okay=False)] = None,
    csv: Annotated[Path | None, Option(help="Also write the rows as CSV.", dir_okay=False)] = None,
    latex: Annotated[Path | None, Option(help="Also write the tables as LaTeX.", dir_okay=False)] = None,
    as_json: options.Json = False,
) -> None:
    """Write the leaderboard from records."""
    folders = folders or default_folders(published_only=check)
    board = publishing.leaderboard(*folders)
    if check:
        if not output.is_file() or output.read_text("utf-8") != leaderboard_markdown(board):
            command = " ".join(map(str, ["skipbench leaderboard", *folders]))
            raise SkipbenchError(f"{output} does not match the records. Run: {command}")
        return say(f"{output} is up to date.")
    for path, render in (
        (output, leaderboard_markdown),
        (csv, exports.leaderboard_csv),
        (latex, exports.leaderboard_latex),
    ):
        if path:
            write_text(path, render(board))
    if site:
        write_site(board, site)
    if as_json:
        return show_json({"rows": exports.all_rows(board), "studies": [report.as_json() for report in board.studies]})
    written = [path for path in (output, csv, latex, site and site / "index.html") if path]
    say(f"Wrote {', '.join(map(str, written))} from {' and '.join(map(str, folders))}.")


def publish(
    folders: Folders = None, out: options.Out = Path("runs"), wandb: options.WandbOption = options.Wandb.offline
) -> None:
    """Log existing records, the leaderboard and the verdicts to W&B. Nothing is trained or logged twice."""
    if wandb == options.Wandb.disabled:
        raise SkipbenchError("--wandb disabled leaves nothing to publish to")
    added = wandb_board.publish(*(folders or default_folders(out)), out=out, mode=wandb.value)
    where = (
        "" if wandb == options.Wandb.online else f" under {out / 'wandb'}. Nothing was sent; --wandb online does that"
    )
    say(f"Added {added} W&B run{'s' * (added != 1)}{where}.")


def submit(
    folder: Annotated[Path, Argument(help="The folder to take records from.")] = Path("runs"),
    entry: Annotated[
        list[str] | None, Option(help="A name or id. The default is every complete entry on public data.")
    ] = None,
    to: Annotated[Path, Option(help="The folder to copy them to.", file_okay=False)] = Path("results"),
    data_dir: options.DataDir = None,
) -> None:
    """Check finished entries and gather their records for a pull request."""
    new = submitting.submit(folder, to, entry or (), Launch(data_dir=data_dir))
    say(f"Copied {len(new)} records to {to}. Nothing was sent. Next: `skipbench leaderboard {to}`, then commit both.")


def verify(
    folder: Annotated[Path | None, Argument(help="The default is results/, or runs/ without it.")] = None,
    rerun: Annotated[bool, Option("--rerun", help="Also train each entry's first seed again.")] = False,
    stamp: Annotated[
        bool, Option("--stamp", help="Note in the folder what passed, for the leaderboard to show.")
    ] = False,
    data_dir: options.DataDir = None,
    devices: options.Devices = "auto",
    as_json: options.Json = False,
) -> None:
    """Check records: schema, track, budget and seeds, and scores against the stored predictions."""
    folder = folder or default_folders(published_only=True)[0]
    found = verifying.verify(folder, Launch(data_dir=data_dir, devices=devices), rerun)
    counts = Counter(found.checked.values())
    if as_json:
        show_json({"problems": found.problems, "checked": counts, "notes": found.notes})
    if found.problems:
        raise SkipbenchError("\n  ".join([f"{folder} does not pass:", *map(one_line, found.problems)]))
    if stamp:
        found.stamp(folder)
    if not as_json:
        say(f"{counts.total()} runs are consistent.")
        say(f"Of those, {counts['predictions']} also passed on their predictions, and {counts['rerun']} on a rerun.")
        say("\n".join([*map(one_line, found.notes), "Consistency is not proof of honest training."]))
