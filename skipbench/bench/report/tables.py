"""Tables of plain text, the wording of their cells, and their forms. Whatever a cell holds stays text."""

import csv
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from skipbench.bench.report.records import Wire
from skipbench.bench.report.statistics import Estimate
from skipbench.configs.metrics import metric

MISSING = "\N{EN DASH}"
LATEX_NAMES = {
    "\\": "textbackslash",
    "~": "textasciitilde",
    "^": "textasciicircum",
    "<": "textless",
    ">": "textgreater",
    "|": "textbar",
    "±": "textpm",
    MISSING: "textendash",
}


@dataclass(frozen=True)
class Table:
    header: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    # The columns that hold words. The others hold numbers, and are set flush right.
    words: frozenset[str] = frozenset()

    def columns(self, names: Sequence[str]) -> Table:
        kept = [self.header.index(name) for name in names]
        return Table(tuple(names), tuple(tuple(row[index] for index in kept) for row in self.rows), self.words)

    def markdown(self) -> str:
        rule = ["---" if name in self.words else "--:" for name in self.header]
        lines = [[*map(markdown_text, self.header)], rule, *([*map(markdown_text, row)] for row in self.rows)]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)

    def latex(self) -> str:
        columns = "".join("l" if name in self.words else "r" for name in self.header)
        header, *rows = [" & ".join(map(latex_text, row)) + r" \\" for row in (self.header, *self.rows)]
        return "\n".join(
            [
                rf"\begin{{tabular}}{{{columns}}}",
                r"\toprule",
                header,
                r"\midrule",
                *rows,
                r"\bottomrule",
                r"\end{tabular}",
            ]
        )


def wiring_table(wiring: Sequence[Wire]) -> Table:
    header = ("from", "merges", "join", "skip carries", "branch gives")
    rows = tuple((wire.place, str(wire.count), wire.join, wire.skip, wire.branch) for wire in wiring)
    return Table(header, rows, frozenset(header) - {"merges"})


def one_line(text: str) -> str:
    """Without line breaks or control characters, which a terminal would obey."""
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def markdown_text(text: str) -> str:
    escaped = re.sub(r"([\\`*_\[\]<>|&~$#!@]|:(?=\S)|(?<=www)\.)", r"\\\1", one_line(text))
    # At the start of a line, these would open a list.
    return re.sub(r"^(\d*)([-+.)])(?= )", r"\1\\\2", escaped)


def latex_text(text: str) -> str:
    def escaped(letter: str) -> str:
        if letter in LATEX_NAMES:
            return rf"\{LATEX_NAMES[letter]}{{}}"
        return f"\\{letter}" if letter in "&%$#_{}" else f"{{{letter}}}" if letter in "[]*" else letter

    return "".join(map(escaped, one_line(text)))


def csv_text(header: list[str], rows: list[list[str | float | None]]) -> str:
    """A spreadsheet would run text that starts like a formula, so such text gets a leading apostrophe."""
    buffer = io.StringIO()
    csv.writer(buffer).writerow(header)
    for row in rows:
        cells = [one_line(cell) if isinstance(cell, str) else cell for cell in row]
        csv.writer(buffer).writerow(
            [f"'{c}" if isinstance(c, str) and c.startswith(tuple("=+-@")) else c for c in cells]
        )
    return buffer.getvalue()


def score_text(name: str, value: float | None) -> str:
    return MISSING if value is None else f"{value:.{metric(name).digits}f}"


def estimate_text(name: str, estimate: Estimate | None, signed: bool = False) -> str:
    if estimate is None:
        return MISSING
    digits, half = metric(name).digits, estimate.half_width()
    return f"{estimate.mean:{'+' * signed}.{digits}f}" + (f" ± {half:.{digits}f}" if math.isfinite(half) else "")


def quantity(value: float, unit: str = "") -> str:
    power = min(4, int(math.log10(max(1, float(f"{value:.3g}")))) // 3)
    return f"{value / 1000**power:.3g} {('', 'k', 'M', 'G', 'T')[power]}{unit}".strip()


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"
