"""Figures of training curves and probes."""

import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from skipbench.bench.report.records import Heat, Lines, ProbeRecord, RunRecord
from skipbench.bench.report.store import atomically
from skipbench.bench.report.tables import one_line
from skipbench.configs.families import skipless
from skipbench.configs.metrics import metric_label

# Okabe and Ito's colours, which colour-blind readers can tell apart.
OKABE_ITO = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
# Further arms get these, from Paul Tol.
COLOURS = (*OKABE_ITO, "#882255", "#332288", "#999933", "#44AA99")
LOOKS: Any = (("-", "o"), ("--", "s"), (":", "^"), ("-.", "x"))
STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
}


def plain(text: str) -> str:
    """A dollar sign in a name is a dollar sign, and not the start of a formula."""
    return one_line(text).replace("$", r"\$")


def _colours(arms: Mapping[str, Sequence[object]]) -> list[str]:
    """Of the arms that have something to draw. Each keeps its colour in every figure of its study."""
    return [colour for colour, records in zip(cycle(COLOURS), arms.values()) if records]


def save(figure: Figure, path: Path) -> None:
    with atomically(path) as file:
        figure.savefig(file, format="png", dpi=130, metadata={"Software": None})


@rc_context(STYLE)
def draw_curves(title: str, arms: dict[str, list[RunRecord]], path: Path) -> None:
    """A row for each track: the training loss, and beside it each seed's final score."""
    drawn = [(name, records) for name, records in arms.items() if records]
    rows: dict[str, list[tuple[str, list[RunRecord], str]]] = defaultdict(list)
    for (name, records), colour in zip(drawn, _colours(arms), strict=True):
        rows[records[0].run.entry.track.id].append((name, records, colour))
    figure = Figure(figsize=(11, 3.3 * len(rows) + 0.3), layout="constrained")
    for row, (losses, scores) in zip(rows.values(), figure.subplots(len(rows), 2, squeeze=False), strict=True):
        track = row[0][1][0].run.entry.track
        for place, (_, records, colour) in enumerate(row):
            _draw_loss(losses, records, colour)
            found = [record.score(track.metric) or 0 for record in records]
            hollow = skipless(records[0].run.entry.model)
            scores.plot(
                found, [place] * len(found), "o", color=colour, fillstyle="none" if hollow else "full", alpha=0.8
            )
        labels = [plain(name[:40]) + " (diverged)" * any(r.diverged for r in records) for name, records, _ in row]
        scores.set_yticks(range(len(row)), labels)
        for label, (*_, colour) in zip(scores.get_yticklabels(), row, strict=True):
            label.set_color(colour)
        scores.set(xlabel=f"{metric_label(track.metric)}, a point for each seed", ylim=(len(row) - 0.5, -0.5))
        losses.set(xlabel=f"optimiser step on {plain(track.name[:40])}", ylabel="training loss: mean and range")
        # A spike would flatten the rest.
        every = [value for _, records, _ in row for record in records for _, value in record.curves.get("loss", ())]
        if every and max(every) > (top := 1.3 * np.quantile(every, 0.95)) > min(every):
            losses.set_ylim(0.95 * min(every), top)
    figure.suptitle(f"{plain(title)}: dashed lines and hollow points have no skips", x=0.01, ha="left", size=11)
    save(figure, path)


def _draw_loss(axes: Axes, records: list[RunRecord], colour: str) -> None:
    if curves := [np.array(record.curves["loss"]) for record in records if record.curves.get("loss")]:
        length = min(map(len, curves))
        steps, values = curves[0][:length, 0], np.stack([curve[:length, 1] for curve in curves])
        axes.plot(steps, values.mean(0), "--" if skipless(records[0].run.entry.model) else "-", color=colour)
        axes.fill_between(steps, values.min(0), values.max(0), color=colour, alpha=0.15, linewidth=0)


@rc_context(STYLE)
def draw_probe(title: str, arms: dict[str, list[ProbeRecord]], path: Path) -> None:
    """Line panels set the arms side by side, averaged over seeds. Maps show each arm's first seed."""
    handles = [Line2D([], [], color=colour) for colour in _colours(arms)]
    arms = {name: records for name, records in arms.items() if records}
    plots = list(
        dict.fromkeys(p.y_label for records in arms.values() for p in records[0].panels if isinstance(p, Lines))
    )
    maps = [(name, p) for name, records in arms.items() for p in records[0].panels if isinstance(p, Heat)]
    count = max(1, len(plots) + len(maps))
    columns = 2 if count == 4 else min(3, count)
    rows = -(-count // columns)
    figure = Figure(figsize=(4 * columns + 2.2, 3.3 * rows + 0.3), layout="constrained")
    panels = [figure.add_subplot(rows, columns, number + 1) for number in range(count)]
    for axes, y_label in zip(panels, plots, strict=False):
        by_arm = [
            [p for r in records for p in r.panels if isinstance(p, Lines) and p.y_label == y_label]
            for records in arms.values()
        ]
        _draw_lines(axes, by_arm, handles)
    for axes, (name, panel) in zip(panels[len(plots) :], maps, strict=False):
        alike = np.concatenate([np.array(p.cells, float).ravel() for _, p in maps if p.x_label == panel.x_label])
        limits = np.nanmin(alike), np.nanmax(alike)
        extent = None
        if panel.extent:
            low, high = panel.extent
            half = (high - low) / max(1, len(panel.cells) - 1) / 2
            extent = (low - half, high + half, low - half, high + half)
        image = axes.imshow(
            np.array(panel.cells, float), origin="lower", aspect="auto", extent=extent, vmin=limits[0], vmax=limits[1]
        )
        axes.set(xlabel=plain(panel.x_label), ylabel=plain(panel.y_label))
        axes.set_title(f"{plain(name[:40])}\n{plain(panel.title)}", size=9)
        axes.grid(False)
        for axis in (axes.xaxis, axes.yaxis) if extent is None else ():
            axis.set_major_locator(MaxNLocator(integer=True))
        figure.colorbar(image, ax=axes)
    if plots:
        figure.legend(handles, [plain(name[:40]) for name in arms], loc="outside right center", frameon=False)
    over = "; lines are means over seeds" * (bool(plots) and any(len(records) > 1 for records in arms.values()))
    figure.suptitle(plain(title) + over, x=0.01, ha="left", size=11)
    save(figure, path)


def _draw_lines(axes: Axes, by_arm: list[list[Lines]], handles: list[Line2D]) -> None:
    first = next(panels[0] for panels in by_arm if panels)
    names = list(dict.fromkeys(line.name for panels in by_arm for panel in panels for line in panel.lines))
    looks = dict(zip(names, cycle(LOOKS)))
    in_logs = "y" in first.log
    for panels, handle in zip(by_arm, handles, strict=True):
        for name in names:
            seeds = [line.y for panel in panels if panel.x == panels[0].x for line in panel.lines if line.name == name]
            if seeds and len(seeds[0]) == len(panels[0].x):
                values = np.ma.masked_invalid(np.array(seeds, float))
                mean = np.ma.exp(np.ma.log(values).mean(0)) if in_logs else values.mean(0)
                style, marker = looks[name]
                axes.plot(
                    panels[0].x,
                    mean,
                    color=handle.get_color(),
                    linestyle=style,
                    marker=marker,
                    markersize=8 if len(mean) == 1 else 3.5 * (len(mean) < 40),
                )
    axes.set(xlabel=plain(first.x_label), ylabel=textwrap.fill(plain(first.y_label), 38))
    if in_logs and any(np.ma.count(line.get_ydata()) for line in axes.lines):
        axes.set_yscale("log")
    if len(first.x) == 1:
        axes.set_xticks(first.x)
    elif "x" in first.log:
        axes.set_xscale("log")
    elif all(float(x).is_integer() for x in first.x):
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if any(names):
        keys = [
            Line2D([], [], color="0.3", linestyle=style, marker=marker, markersize=3.5)
            for style, marker in looks.values()
        ]
        axes.legend(keys, [*map(plain, names)], fontsize=8, framealpha=0.6)
