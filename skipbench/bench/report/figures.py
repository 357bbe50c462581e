"""Figures of training curves."""

from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from skipbench.bench.report.records import RunRecord
from skipbench.bench.report.store import atomically
from skipbench.bench.report.tables import one_line
from skipbench.configs.families import skipless
from skipbench.configs.metrics import metric_label

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
STYLE = {
    # A dollar sign in an arm's name is a dollar sign.
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.alpha": 0.25,
}


def save(figure: Figure, path: Path) -> None:
    with atomically(path) as file:
        figure.savefig(file, format="png", dpi=130, metadata={"Software": None})


@rc_context(STYLE)
def draw_curves(title: str, arms: dict[str, list[RunRecord]], path: Path) -> None:
    arms = {name: records for name, records in arms.items() if records}
    names = list(dict.fromkeys(name for records in arms.values() for record in records for name in record.curves)) or [
        "loss"
    ]
    figure = Figure(figsize=(4.2 * len(names) + 1.8, 3.6), layout="constrained")
    panels = dict(zip(names, figure.subplots(1, len(names), squeeze=False)[0], strict=True))
    handles = []
    for index, records in enumerate(arms.values()):
        line = "--" if skipless(records[0].run.entry.model) else ("-", "-.", ":")[index // len(COLOURS) % 3]
        handles.append(Line2D([], [], color=COLOURS[index % len(COLOURS)], linestyle=line))
        for name, axes in panels.items():
            _draw_arm(
                axes,
                [np.array(record.curves[name]) for record in records if record.curves.get(name)],
                handles[-1],
            )
    for name, axes in panels.items():
        axes.set(xlabel="optimiser step", ylabel="training loss" if name == "loss" else metric_label(name))
        axes.set_xlim(left=0)
    # Most of the story is below where the loss starts, and a spike would flatten it.
    losses = [value for records in arms.values() for record in records for _, value in record.curves.get("loss", ())]
    if losses and "loss" in panels and max(losses) > (top := 1.3 * np.quantile(losses, 0.95)) > min(losses):
        panels["loss"].set_ylim(0.95 * min(losses), top)
    diverged = [sum(record.diverged for record in records) for records in arms.values()]
    labels = [
        one_line(name)[:40] + f" ({count} diverged)" * (count > 0) for name, count in zip(arms, diverged, strict=True)
    ]
    if handles:
        figure.legend(handles, labels, loc="outside right center", frameon=False)
    figure.suptitle(
        f"{one_line(title)}: mean and range over seeds; dashed lines have no skips",
        x=0.01,
        ha="left",
        size=11,
    )
    save(figure, path)


def _draw_arm(axes: Axes, curves: list[np.ndarray], look: Line2D) -> None:
    if not curves:
        return
    length = min(map(len, curves))
    steps, values = curves[0][:length, 0], np.stack([curve[:length, 1] for curve in curves])
    colour, marker = look.get_color(), "o" if length < 25 else ""
    axes.plot(steps, values.mean(0), color=colour, linestyle=look.get_linestyle(), marker=marker, markersize=4)
    if length == 1:
        axes.vlines(steps, values.min(0), values.max(0), color=colour, alpha=0.5)
    else:
        axes.fill_between(steps, values.min(0), values.max(0), color=colour, alpha=0.15, linewidth=0)
