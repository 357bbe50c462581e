"""The static site. It opens from disk and loads nothing from elsewhere."""

import json
import re
from importlib import resources
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from skipbench.bench.report.board import CHECKING, READING, Board, Row, TrackBoard
from skipbench.bench.report.exports import row_fields
from skipbench.bench.report.folds import FOLDS_KEY, fold_table
from skipbench.bench.report.site import charts
from skipbench.bench.report.study_report import TABLE_KEY
from skipbench.bench.report.tables import Table, score_text, wiring_table
from skipbench.configs.entries import Entry
from skipbench.configs.metrics import metric_label

ASSETS = ("site.css", "site.js")
# The field that sorts each column, where its text would sort wrongly.
SORTED_BY = {
    "rank": "rank",
    "seeds": "seeds",
    "over skipless twin": "over_twin",
    "over ViT": "over_vit",
    "parameters": "parameters",
    "FLOPs": "flops",
    "memory": "peak_memory_bytes",
    "samples/s": "samples_per_second",
}


def write_site(board: Board, folder: Path) -> None:
    pages = Environment(
        loader=PackageLoader(__name__), autoescape=True, undefined=StrictUndefined, trim_blocks=True, auto_reload=False
    )
    (folder / "entries").mkdir(parents=True, exist_ok=True)
    for old in (folder / "entries").iterdir():
        if re.fullmatch(r"[0-9a-f]{16}\.(html|yaml)", old.name):
            old.unlink()
    for name in ASSETS:
        (folder / name).write_bytes((resources.files(__name__) / "templates" / name).read_bytes())
    studies = [(report, report.draw(folder / "figures" / report.study.id)) for report in board.studies]
    tracks = [_track(track) for track in board.tracks]
    index = pages.get_template("index.html").render(
        studies=studies,
        tracks=tracks,
        keys=(READING, CHECKING),
        table_key=TABLE_KEY,
        folds=fold_table(board),
        folds_key=FOLDS_KEY,
    )
    (folder / "index.html").write_text(index, "utf-8")
    for track in board.tracks:
        for row, cells in zip(track.rows, (table := track.table()).rows, strict=True):
            facts = list(zip(table.header, cells, strict=True))
            page = pages.get_template("entry.html").render(track=track, row=row, facts=facts, **_entry(row, board))
            (folder / "entries" / f"{row.entry.id}.html").write_text(page, "utf-8")
            (folder / "entries" / f"{row.entry.id}.yaml").write_text(reproducing_study(row.entry), "utf-8")


def reproducing_study(entry: Entry) -> str:
    """A study file, in the JSON subset of YAML, whose last arm is exactly this entry."""
    lineage = [entry]
    while parent := lineage[0].parent:
        lineage.insert(0, parent)
    names = [f"parent {number}" for number in range(1, len(lineage))] + [entry.name]
    arms = {
        name: each.model_dump(mode="json", include={"model", "recipe", "track"}) | ({"from": names[n - 1]} if n else {})
        for n, (name, each) in enumerate(zip(names, lineage, strict=True))
    }
    return json.dumps({"seeds": entry.track.seeds, "arms": arms}, indent=2) + "\n"


def _track(track: TrackBoard) -> dict[str, Any]:
    table, fields = track.table(), [row_fields(row) for row in track.rows]
    sorted_by = SORTED_BY | {metric_label(track.track.metric): "mean"}
    keys = [[each[sorted_by[name]] if name in sorted_by else None for name in table.header] for each in fields]
    scatters = [
        charts.score_against_cost(track, cost, label)
        for cost, label in (("flops", "FLOPs"), ("peak_memory_bytes", "bytes of memory"))
    ]
    return {
        "board": track,
        "table": table,
        "rows": list(zip(track.rows, table.rows, keys, strict=True)),
        "charts": scatters,
    }


def _entry(row: Row, board: Board) -> dict[str, Any]:
    metrics = row.entry.track.metrics
    seeds = [
        (
            str(r.run.seed),
            *(score_text(name, r.score(name)) for name in metrics),
            "yes" * r.diverged,
            r.environment.commit or "",
        )
        for r in row.records
    ]
    probes = {
        (probe.probe.kind, probe.step): probe
        for probe in sorted(board.probes.get(row.entry.id, []), key=lambda p: -p.run.seed)
    }
    return {
        "seeds": Table(
            ("seed", *map(metric_label, metrics), "diverged", "commit"), tuple(seeds), frozenset({"commit"})
        ),
        "curves": charts.curves(row.records),
        "wiring": wiring_table(row.records[0].wiring),
        "probes": [(probe, [*map(charts.panel, probe.panels)]) for probe in probes.values()],
        "spec": json.dumps(
            row.entry.model_dump(mode="json", include={"model", "recipe", "track", "numerics"}), indent=2
        ),
        "own_parts": bool(row.entry.plugins) or not row.entry.track.data.public,
    }
