"""Which runs a study needs, given those that have finished. A search makes that depend on results."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

from skipbench.bench.report.records import RunRecord, probe_id
from skipbench.bench.report.store import Results
from skipbench.configs.entries import Entry, Run
from skipbench.configs.probes import ProbeSpec
from skipbench.configs.studies import Arm, Study

Finished = Mapping[str, RunRecord]


@dataclass(frozen=True)
class Work:
    """A run, and what it still lacks."""

    run: Run
    untrained: bool
    probes: tuple[ProbeSpec, ...]

    @property
    def pending(self) -> bool:
        return self.untrained or bool(self.probes)


def tuning_runs(study: Study, arm: Arm) -> list[Run]:
    seeds = study.search.seeds if study.search and len(arm.candidates) > 1 else ()
    return [Run(entry=entry, seed=seed) for entry in arm.candidates for seed in seeds]


def chosen_entry(study: Study, arm: Arm, finished: Finished) -> Entry | None:
    """The candidate with the best validation score, or None while the search is unfinished."""
    tuning = tuning_runs(study, arm)
    if any(run.id not in finished for run in tuning):
        return None

    def validation(entry: Entry) -> float:
        metric = f"val_{entry.track.task.scores[0]}"
        return fmean(finished[run.id].score(metric) or 0 for run in tuning if run.entry.id == entry.id)

    return max(arm.candidates, key=validation) if tuning else arm.candidates[0]


def known_runs(study: Study, results: Results, guess: bool = False) -> list[Work]:
    """The runs known so far, parents first. With `guess`, an unfinished search's first candidate stands in."""
    runs: dict[str, Run] = {}
    probes: dict[str, dict[str, ProbeSpec]] = defaultdict(dict)

    def add(run: Run) -> None:
        if parent := run.parent:
            add(parent)
        runs.setdefault(run.id, run)

    for arm in study.arms_to_run:
        entry = chosen_entry(study, arm, results.runs) or (arm.candidates[0] if guess else None)
        final = [Run(entry=entry, seed=seed) for seed in study.seeds if entry]
        for run in tuning_runs(study, arm) + final:
            add(run)
        for run in final:
            probes[run.id] |= {probe_id(run, probe): probe for probe in study.probes_of(arm)}
    return [
        Work(
            run,
            study.train and key not in results.runs,
            tuple(p for name, p in probes[key].items() if name not in results.probes),
        )
        for key, run in runs.items()
    ]
