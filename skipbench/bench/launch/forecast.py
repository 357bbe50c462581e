"""What a study still lacks, and how long training it would take."""

from dataclasses import dataclass
from pathlib import Path

from skipbench.bench.launch import estimates
from skipbench.bench.launch.options import Launch
from skipbench.bench.launch.processes import call
from skipbench.bench.launch.sweep import CHECK
from skipbench.bench.report.selection import known_runs
from skipbench.bench.report.store import Store
from skipbench.configs.entries import Run
from skipbench.configs.studies import Study


@dataclass(frozen=True)
class Forecast:
    # Each run's estimated seconds, or None if it is finished.
    runs: list[tuple[Run, float | None]]
    at_once: int
    # Ids of the unfinished runs that are trained already and lack only probes.
    to_probe: frozenset[str]

    @property
    def seconds(self) -> float:
        return estimates.wall_seconds([seconds for _, seconds in self.runs if seconds], self.at_once)


def forecast_study(study: Study, launch: Launch) -> Forecast:
    """Writes and downloads nothing. Imports torch only for networks that this folder has not timed on these devices."""
    store = Store(Path(launch.out))
    results = store.results()
    known = known_runs(study, results, guess=True)
    entries = {work.run.entry.id: work.run.entry for work in known if work.pending}
    keys = {entry_id: estimates.workload(entry) for entry_id, entry in entries.items()}
    trials = estimates.recall(store, launch, results)
    if untimed := [entry for entry in entries.values() if keys[entry.id] not in trials]:
        trials |= call(CHECK, untimed, launch, len(known), False).trials
    runs = [
        (
            work.run,
            trials[keys[work.run.entry.id]].seconds(work.run.entry, work.untrained, work.probes)
            if work.pending
            else None,
        )
        for work in known
    ]
    at_once = min((trials[key].at_once for key in keys.values()), default=1)
    return Forecast(runs, at_once, frozenset(work.run.id for work in known if work.pending and not work.untrained))
