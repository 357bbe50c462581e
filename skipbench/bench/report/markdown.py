"""`leaderboard.md`."""

from skipbench.bench.report.board import CHECKING, READING, Board
from skipbench.bench.report.exports import verdict_table
from skipbench.bench.report.folds import FOLDS_KEY, fold_table
from skipbench.bench.report.tables import markdown_text


def leaderboard_markdown(board: Board) -> str:
    blocks = ["# Leaderboard", "Generated from records by `skipbench leaderboard`. Edits here are overwritten."]
    if board.studies:
        blocks += ["## Claims", verdict_table(board).columns(["study", "claim", "verdict"]).markdown()]
    for report in board.studies:
        blocks += [f"### {markdown_text(report.title)}", markdown_text(report.scope), *report.verdicts_markdown()]
        blocks += (f"> {markdown_text(figure)}" for figure in report.published())
    blocks += ["## Tracks", READING, CHECKING]
    for track in board.tracks:
        blocks += [f"### {markdown_text(track.track.name)}", markdown_text(track.about), track.table().markdown()]
    if (folds := fold_table(board)).rows:
        blocks += ["## Five folds", FOLDS_KEY, folds.markdown()]
    return "\n\n".join(blocks) + "\n"
