"""One live display of the runs under way and the time left. Off a terminal, a line for each run that ends."""

import time
from collections import Counter
from collections.abc import Sequence
from types import TracebackType
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn

from skipbench.bench.jobs import Job
from skipbench.bench.launch.estimates import wall_seconds
from skipbench.bench.report.records import RunRecord
from skipbench.bench.report.store import read_record
from skipbench.bench.report.tables import duration, score_text
from skipbench.configs.metrics import metric_label

MAX_ROWS = 16


class Display:
    def __init__(self, jobs: Sequence[Job], seconds: dict[str, float], at_once: int | None, console: Console) -> None:
        """`at_once` is None for runs on other machines, where `seconds` tells only their relative lengths."""
        self.seconds, self.at_once, self.console = seconds, at_once, console
        self.unfinished = {job.run.id: job for job in jobs}
        self.count = len(jobs)
        # The share of each run that was done when first seen, and that is done now.
        self.resumed: dict[str, float] = {}
        self.done: dict[str, float] = {}
        # When each run was first and last seen under way.
        self.first_seen: dict[str, float] = {}
        self.last_seen: dict[str, float] = {}
        self.rows: dict[str, TaskID] = {}
        self.trained_elsewhere: set[str] = set()
        columns = [TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()]
        columns.append(TextColumn("{task.fields[note]}", markup=False))
        self.progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
        self.overall = self.progress.add_task("All runs", total=sum(seconds.values()), note="")
        self.start = time.monotonic()

    def __enter__(self) -> Self:
        counts = Counter("training" if job.trains else "probing" for job in self.unfinished.values())
        doing = " and ".join(f"{verb} {count} run{'s' * (count > 1)}" for verb, count in counts.items())
        self.say(f"{doing.capitalize()}{self.time_left(', about {}')}.")
        if not self.progress.disable:
            self.progress.start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if not self.progress.disable:
            self.progress.stop()

    def say(self, text: str) -> None:
        self.console.print(text, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def running(self, job: Job, where: str) -> None:
        run, step = job.run, job.progress()
        self.last_seen[run.id] = time.monotonic()
        self.first_seen.setdefault(run.id, self.last_seen[run.id])
        if run.id not in self.rows and len(self.rows) < MAX_ROWS:
            self.rows[run.id] = self.progress.add_task(run.label, total=run.entry.steps, note=where)
        if step is not None:
            self.done[run.id] = step / run.entry.steps
            self.resumed.setdefault(run.id, self.done[run.id])
            if run.id in self.rows:
                self.progress.update(self.rows[run.id], completed=step)

    def refresh(self) -> None:
        completed = sum(self.seconds[key] * share for key, share in self.done.items())
        note = f"{self.count - len(self.unfinished)} of {self.count} done{self.time_left(', {} left')}"
        self.progress.update(self.overall, completed=completed, note=note)

    def paused(self, job: Job) -> None:
        if job.run.id in self.rows:
            self.progress.remove_task(self.rows.pop(job.run.id))

    def ended(self, job: Job, failure: str | None = None, elsewhere: bool = False) -> None:
        self.paused(job)
        del self.unfinished[job.run.id]
        if failure:
            outcome = f"failed: {failure}"
        elif not job.trains:
            self.done[job.run.id], outcome = 1, "probed"
        else:
            self.done[job.run.id] = 1
            record, metric = read_record(job.record, RunRecord), job.run.entry.track.metric
            outcome = (
                "diverged" if record.diverged else f"{metric_label(metric)} {score_text(metric, record.score(metric))}"
            )
        if elsewhere:
            self.trained_elsewhere.add(job.run.id)
            outcome += ", trained by another process"
        left = self.time_left(" ({} left)") if self.unfinished else ""
        self.say(f"[{self.count - len(self.unfinished)}/{self.count}] {job.run.label}: {outcome}{left}")

    def time_left(self, phrase: str) -> str:
        """Empty while there is nothing to go by."""
        remaining = [self.seconds[key] * (1 - self.done.get(key, 0)) for key in self.unfinished]
        worked = sum(self.seconds[key] * (share - self.resumed.get(key, 0)) for key, share in self.done.items())
        elapsed = time.monotonic() - self.start
        measured = elapsed > 20 and worked
        if not self.at_once:
            return phrase.format(duration(sum(remaining) * elapsed / worked)) if measured else ""
        busy = sum(self.last_seen[key] - first for key, first in self.first_seen.items())
        # The trial's estimate holds until there is some real progress to go by.
        slowdown = busy / worked if measured else 1
        return phrase.format(duration(slowdown * wall_seconds(remaining, self.at_once)))
