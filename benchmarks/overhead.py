"""What a real run costs over the tuned bare loop: python benchmarks/overhead.py [MODEL...]

The two take turns step by step in one process, so a machine whose speed drifts slows both alike.
"""

import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from skipbench.bench.jobs import Job, Placement
from skipbench.bench.launch.pool import available_cores
from skipbench.bench.launch.worker import execute
from skipbench.bench.report.store import Store
from skipbench.bench.speed.compare import MODELS, timed_entry
from skipbench.bench.training.trial import TrialRun
from skipbench.bench.training.watch import Watch
from skipbench.configs.entries import Run

SECONDS, MIN_STEPS, WARM_STEPS = 12, 20, 4


class Finished(BaseException):
    pass


class TakingTurns(Watch):
    def on_train_start(self, *arguments):
        super().on_train_start(*arguments)
        self.bare = TrialRun(self.task.entry, "cpu", self.history.dtype)
        self.turns, self.resumed = [], time.perf_counter()

    def on_train_batch_end(self, *arguments):
        super().on_train_batch_end(*arguments)
        paused = time.perf_counter()
        self.bare.step()
        self.turns.append((paused - self.resumed, time.perf_counter() - paused))
        timed = self.turns[WARM_STEPS:]
        if len(timed) >= MIN_STEPS and sum(map(sum, timed)) > SECONDS:
            raise Finished(*(sum(seconds) / len(timed) for seconds in zip(*timed, strict=True)))
        self.resumed = time.perf_counter()

    def _validate(self):
        """Scoring is no part of either speed."""


print("| model | run, ms a step | tuned loop | run's speed over the loop's |\n|---|--:|--:|--:|")
for model in sys.argv[1:] or MODELS:
    with tempfile.TemporaryDirectory() as out, mock.patch("skipbench.bench.training.run.Watch", TakingTurns):
        job = Job(Run(entry=timed_entry(model, {}), seed=0), Store(Path(out)))
        try:
            execute(job, Placement(threads=available_cores()))
        except Finished as finished:
            run, bare = finished.args
            print(f"| {model} | {1000 * run:.1f} | {1000 * bare:.1f} | {bare / run:.2f} |", flush=True)
