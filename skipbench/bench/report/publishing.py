"""From folders of records to the leaderboard."""

from pathlib import Path

from skipbench.bench.report.board import Board
from skipbench.bench.report.store import Results
from skipbench.configs.errors import SkipbenchError


def read_folders(*folders: Path | str) -> Results:
    for folder in folders:
        if not Path(folder).is_dir():
            raise SkipbenchError(f"there is no folder {folder}")
    results = Results.read(map(Path, folders))
    if not (results.runs or results.probes):
        raise SkipbenchError(f"no records in {', '.join(map(str, folders))}. `skipbench run quickstart` makes some.")
    return results


def leaderboard(*folders: Path | str) -> Board:
    """Merges the folders' records into one board."""
    return Board.of(read_folders(*folders))
