"""The leaderboard for papers and spreadsheets."""

import math

from skipbench.bench.report.board import Board, Row
from skipbench.bench.report.entry_words import model_words, optimizer_words
from skipbench.bench.report.statistics import Estimate
from skipbench.bench.report.tables import Table, csv_text, latex_text

Cell = str | float | None


def _interval(name: str, estimate: Estimate | None) -> dict[str, Cell]:
    values = (estimate.mean, *estimate.interval()) if estimate else (math.nan,) * 3
    return {
        name + end: value if math.isfinite(value) else None
        for end, value in zip(("", "_low", "_high"), values, strict=True)
    }


def row_fields(row: Row) -> dict[str, Cell]:
    """Unrounded numbers, one to a column."""
    track, (speed, hardware) = row.entry.track, row.speed
    return {
        "track": track.name,
        "track_id": track.id,
        "rank": row.rank,
        "entry": row.name,
        "entry_id": row.entry.id,
        "model": model_words(row.entry.model),
        "optimizer": optimizer_words(row.entry),
        "studies": row.studies,
        "metric": track.metric,
        **_interval("mean", row.score),
        "seeds": len(row.records),
        "diverged": sum(record.diverged for record in row.records),
        **_interval("over_twin", row.over_twin),
        **_interval("over_vit", row.over_vit),
        **row.records[0].cost.model_dump(),
        "samples_per_second": speed,
        "hardware": hardware,
        "checked": row.checked,
    }


def all_rows(board: Board) -> list[dict[str, Cell]]:
    return [row_fields(row) for track in board.tracks for row in track.rows]


def leaderboard_csv(board: Board) -> str:
    rows = all_rows(board)
    return csv_text(list(rows[0]) if rows else [], [list(row.values()) for row in rows])


def leaderboard_latex(board: Board) -> str:
    """The columns up to FLOPs without the model's words, which is what fits on a page."""
    parts = [r"% Needs \usepackage{booktabs}."]
    for track in board.tracks:
        table = track.table()
        narrow = table.columns([name for name in table.header[: table.header.index("FLOPs") + 1] if name != "model"])
        caption = latex_text(f"{track.track.name}. {track.about} Means ± half their 95 % interval.")
        parts += [r"\begin{table}", r"\centering\small", rf"\caption{{{caption}}}", narrow.latex(), r"\end{table}"]
    return "\n".join(parts) + "\n"


def verdict_table(board: Board) -> Table:
    header = ("study", "claim", "verdict", "evidence", "scope")
    rows = [
        (report.title, verdict.claim.statement, verdict.label, " ".join(verdict.reasons()), report.scope)
        for report in board.studies
        for verdict in report.verdicts
    ]
    return Table(header, tuple(rows), frozenset(header))
