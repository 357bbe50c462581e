"""Printing results. A user's names are never read as markup."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import rich.table
from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.text import Text
from typer import Exit

lazy from skipbench.bench.jobs import Interrupted
lazy from skipbench.bench.report.study_report import TABLE_KEY, StudyReport
lazy from skipbench.bench.report.tables import Table, one_line

COLOURS = {"supported": "green", "contradicted": "red", "inconclusive": "yellow"}
PIPED_WIDTH = 240


def console() -> Console:
    terminal = Console(markup=False, highlight=False, emoji=False)
    if not terminal.is_terminal:
        terminal.width = PIPED_WIDTH
    return terminal


def say(text: str = "") -> None:
    console().print(text, soft_wrap=True)


@contextmanager
def exit_on_signal() -> Iterator[None]:
    try:
        yield
    except Interrupted as stop:
        raise Exit(128 + stop.signal) from None


def show_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def show_table(table: Table) -> None:
    shown = rich.table.Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for name in table.header:
        shown.add_column(Text(name), justify="left" if name in table.words else "right", overflow="fold")
    for row in table.rows:
        shown.add_row(*(Text(one_line(cell)) for cell in row))
    console().print(shown)


def show_report(report: StudyReport) -> None:
    out = console()
    out.print(f"\n{one_line(report.title)}", style="bold")
    out.print(report.scope)
    show_table(report.table())
    out.print(TABLE_KEY, *map(one_line, report.notes() + report.published()), sep="\n")
    for verdict in report.verdicts:
        label = (verdict.label.upper(), f"bold {COLOURS.get(verdict.outcome, '')}")
        out.print(Text.assemble("\n", label, f": {one_line(verdict.claim.statement)}"))
        for reason in verdict.reasons():
            out.print(Padding.indent(Text(one_line(reason)), 2))
