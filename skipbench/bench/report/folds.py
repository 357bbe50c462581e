"""Means over nnU-Net's five folds of the hippocampus, which is the figure that papers give."""

from collections import defaultdict
from statistics import fmean

from skipbench.bench.report.board import Board, Row
from skipbench.bench.report.entry_words import model_words, optimizer_words
from skipbench.bench.report.tables import Table, score_text
from skipbench.configs.base import digest
from skipbench.configs.data import FOLDS, Hippocampus

FOLDS_KEY = (
    "Validation Dice on the hippocampus, as the mean of nnU-Net's five folds. "
    "An entry is listed once it has every seed of every fold."
)
SCORES = {"Dice": "val_dice", "anterior": "val_dice_1", "posterior": "val_dice_2"}


def fold_table(board: Board) -> Table:
    alike: dict[str, list[Row]] = defaultdict(list)
    for row in (row for track in board.tracks for row in track.rows if row.complete):
        data = row.entry.track.data
        if isinstance(data, Hippocampus) and data.fold is not None:
            identity = row.entry.identity()
            del identity["track"]["data"]["fold"]
            alike[digest(identity)].append(row)
    whole = sorted((rows for rows in alike.values() if len(rows) == FOLDS), key=lambda rows: -_mean(rows, "val_dice"))
    cells = tuple(
        (
            model_words(rows[0].entry.model),
            optimizer_words(rows[0].entry),
            f"{rows[0].entry.track.samples:,}",
            *(score_text("val_dice", _mean(rows, name)) for name in SCORES.values()),
        )
        for rows in whole
    )
    return Table(("model", "optimiser", "samples a fold", *SCORES), cells, frozenset({"model", "optimiser"}))


def _mean(rows: list[Row], metric: str) -> float:
    return fmean(record.score(metric) or 0 for row in rows for record in row.records)
