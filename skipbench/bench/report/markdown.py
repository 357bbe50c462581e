"""`leaderboard.md`."""

from skipbench.bench.report.board import Board
from skipbench.bench.report.tables import markdown_text

READING = (
    "Scores are means over a track's seeds, ± half their 95 % t interval. Differences are paired by seed. "
    "A row's rank is 1 plus the number of rows that are significantly better, so rows that cannot be told apart "
    "share one; rows that lack a seed are unranked. FLOPs are of one example's forward pass, and memory is the peak "
    "of one training step. Compare speeds only on equal hardware."
)


def leaderboard_markdown(board: Board) -> str:
    blocks = [
        "# Leaderboard",
        "Generated from records by `skipbench leaderboard`. Edits here are overwritten.",
    ]
    if board.studies:
        blocks.append("## Claims")
    for report in board.studies:
        blocks += [
            f"### {markdown_text(report.title)}",
            markdown_text(report.scope),
            *report.verdicts_markdown(),
        ]
    blocks += ["## Tracks", READING]
    for track in board.tracks:
        blocks += [
            f"### {markdown_text(track.track.name)}",
            markdown_text(track.about),
            track.table().markdown(),
        ]
    return "\n\n".join(blocks) + "\n"
