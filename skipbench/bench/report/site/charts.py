"""The geometry of the site's small charts. A template draws them as SVG, a hundred times faster than matplotlib."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from matplotlib.ticker import MaxNLocator

from skipbench.bench.report.board import Row, TrackBoard
from skipbench.bench.report.records import Heat, Lines, RunRecord
from skipbench.bench.report.tables import quantity
from skipbench.configs.families import skipless
from skipbench.configs.metrics import metric_label

LEFT, RIGHT, TOP, BOTTOM = 62, 404, 12, 222
MAX_LABELLED, MAX_LETTERS = 40, 22
LETTER_WIDTH, LINE_HEIGHT = 7.2, 14
TICKS = MaxNLocator(5, steps=[1, 2, 5, 10])


@dataclass
class Axis:
    label: str
    values: Sequence[float]
    start: float
    end: float
    log: bool = False

    def __post_init__(self) -> None:
        scaled = [self._scaled(value) for value in self.values] or [0.0]
        margin = 0.05 * (max(scaled) - min(scaled)) or 0.05 * abs(scaled[0]) or 1
        # Logarithmic ticks have two digits, so a narrower axis could hold none.
        margin = max(margin, 0.1 - (max(scaled) - min(scaled)) / 2) if self.log else margin
        self.low, self.high = min(scaled) - margin, max(scaled) + margin

    def _scaled(self, value: float) -> float:
        return math.log10(max(value, 1e-300)) if self.log else value

    def place(self, value: float) -> float:
        return round(
            self.start + (self._scaled(value) - self.low) / (self.high - self.low) * (self.end - self.start), 1
        )

    def ticks(self) -> list[tuple[float, str]]:
        steps = [float(step) for step in TICKS.tick_values(self.low, self.high) if self.low <= step <= self.high]
        values = dict.fromkeys(
            float(f"{10 ** min(step, 300):.2g}") if self.log else round(step, 12) + 0.0 for step in steps
        )
        return [(self.place(value), quantity(value) if 10_000 <= value < 1e15 else f"{value:g}") for value in values]


@dataclass
class Point:
    row: Row
    x: float
    y: float
    low: float
    high: float
    # Where its label is: 1 to the right, -1 to the left, 0 nowhere.
    side: int = 0
    radius: int = 4

    @property
    def hollow(self) -> bool:
        return skipless(self.row.entry.model)

    @property
    def label(self) -> str:
        name = self.row.name
        return name if len(name) <= MAX_LETTERS else f"{name[: MAX_LETTERS - 1]}\N{HORIZONTAL ELLIPSIS}"


@dataclass
class Chart:
    x: Axis
    y: Axis
    title: str = ""
    lines: list[tuple[str, list[tuple[float, float]]]] = field(default_factory=list)
    points: list[Point] = field(default_factory=list)
    # x, y, width, height, opacity
    cells: list[tuple[float, float, float, float, float]] = field(default_factory=list)


def _chart(x_label: str, y_label: str, xs: Sequence[float], ys: Sequence[float], log: str = "") -> Chart:
    return Chart(Axis(x_label, xs, LEFT, RIGHT, "x" in log), Axis(y_label, ys, BOTTOM, TOP, "y" in log))


def _lines(x_label: str, y_label: str, series: dict[str, Sequence[tuple[float, float]]], log: str = "") -> Chart:
    every = [point for points in series.values() for point in points]
    chart = _chart(x_label, y_label, [x for x, _ in every], [y for _, y in every], log)
    chart.lines = [(name, [(chart.x.place(x), chart.y.place(y)) for x, y in points]) for name, points in series.items()]
    return chart


def curves(records: Sequence[RunRecord]) -> list[Chart]:
    labels = {"loss": "training loss"} | {name: metric_label(name) for name in records[0].run.entry.track.metrics}
    return [
        _lines("optimiser step", label, {f"seed {r.run.seed}": r.curves.get(name, ()) for r in records})
        for name, label in labels.items()
        if any(len(r.curves.get(name, ())) > 1 for r in records)
    ]


def panel(drawn: Lines | Heat) -> Chart:
    if isinstance(drawn, Lines):
        series: dict[str, Sequence[tuple[float, float]]] = {
            line.name: [
                (x, y)
                for x, y in zip(drawn.x, line.y, strict=False)
                if y is not None and (y > 0 or "y" not in drawn.log)
            ]
            for line in drawn.lines
        }
        return _lines(drawn.x_label, drawn.y_label, series, drawn.log)
    known = [
        (column, row, value)
        for row, line in enumerate(drawn.cells)
        for column, value in enumerate(line)
        if value is not None
    ]
    xs, ys, values = zip(*known, strict=True) if known else ((0,), (0,), (0,))
    start, step = (drawn.extent[0], (drawn.extent[1] - drawn.extent[0]) / max(1, *xs)) if drawn.extent else (0, 1)

    def at(index: float) -> float:
        return start + index * step

    chart = _chart(drawn.x_label, drawn.y_label, (at(-0.5), at(max(xs) + 0.5)), (at(-0.5), at(max(ys) + 0.5)))
    width, height = chart.x.place(at(1)) - chart.x.place(at(0)), chart.y.place(at(0)) - chart.y.place(at(1))
    low, high = min(values), max(values)
    chart.title = f"{drawn.title}: faint {low:.3g}, solid {high:.3g}"
    chart.cells = [
        (
            chart.x.place(at(x - 0.5)),
            chart.y.place(at(y + 0.5)),
            width,
            height,
            round(0.08 + 0.92 * (value - low) / (high - low or 1), 2),
        )
        for x, y, value in known
    ]
    return chart


def score_against_cost(track: TrackBoard, cost: str, label: str) -> Chart:
    costs = [getattr(row.records[0].cost, cost) for row in track.rows]
    spans = [row.score.interval() if row.score.count > 1 else (row.score.mean,) * 2 for row in track.rows]
    chart = _chart(label, metric_label(track.track.metric), costs, [end for span in spans for end in span], "x")
    chart.title = "Bars are 95 % intervals. Hollow points have no skips. Each point links to its entry."
    chart.points = [
        Point(row, chart.x.place(x), chart.y.place(row.score.mean), chart.y.place(low), chart.y.place(high))
        for row, x, (low, high) in zip(track.rows, costs, spans, strict=True)
    ]
    _label(chart.points)
    return chart


def _label(points: Sequence[Point]) -> None:
    """Best first, each on a side where its name covers no point and no other name."""
    taken = [(point.x - point.radius, point.x + point.radius, point.y) for point in points]
    for point in points[:MAX_LABELLED]:
        gap, width = 2 * point.radius, LETTER_WIDTH * len(point.label)
        for side in (1, -1):
            left, right = sorted((point.x + side * gap, point.x + side * (gap + width)))
            covers = (start < right and left < end and abs(y - point.y) < LINE_HEIGHT for start, end, y in taken)
            if left >= LEFT and right <= RIGHT and not any(covers):
                point.side = side
                taken.append((left, right, point.y))
                break
