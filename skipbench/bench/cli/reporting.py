"""The commands that read records."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from skipbench.bench.cli.output import say
from skipbench.configs.errors import SkipbenchError

Folders = Annotated[
    list[Path] | None, Argument(help="Folders of records. The default is runs/, or results/ without it.")
]


def default_folders() -> list[Path]:
    return [Path("results") if Path("results").is_dir() and not Path("runs").is_dir() else Path("runs")]


def leaderboard(
    folders: Folders = None,
    output: Annotated[Path, Option(help="The Markdown file.", dir_okay=False)] = Path("leaderboard.md"),
    check: Annotated[bool, Option("--check", help="Write nothing; fail if the Markdown file is stale.")] = False,
) -> None:
    """Write the leaderboard from records."""
    from skipbench.bench.report import publishing
    from skipbench.bench.report.markdown import leaderboard_markdown
    from skipbench.bench.report.store import write_text

    board = publishing.leaderboard(*(folders or default_folders()))
    text = leaderboard_markdown(board)
    if check:
        if not output.is_file() or output.read_text("utf-8") != text:
            raise SkipbenchError(f"{output} does not match the records. Run this command without --check.")
        return say(f"{output} is up to date.")
    write_text(output, text)
    say(f"Wrote {output}.")
