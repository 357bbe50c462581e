"""Which runs a study needs, given those that have finished. A search makes that depend on results."""

from collections.abc import Mapping
from statistics import fmean

from skipbench.bench.report.records import RunRecord
from skipbench.configs.entries import Entry, Run
from skipbench.configs.studies import Arm, Study

Finished = Mapping[str, RunRecord]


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


def arm_records(study: Study, arm: Arm, finished: Finished) -> dict[int, RunRecord]:
    entry = chosen_entry(study, arm, finished)
    runs = [Run(entry=entry, seed=seed) for seed in study.seeds] if entry else []
    return {run.seed: finished[run.id] for run in runs if run.id in finished}


def known_runs(study: Study, finished: Finished, guess: bool = False) -> list[Run]:
    """The runs known so far, parents first. With `guess`, an unfinished search's first candidate stands in."""
    runs: dict[str, Run] = {}

    def add(run: Run) -> None:
        if parent := run.parent:
            add(parent)
        runs.setdefault(run.id, run)

    for arm in study.arms:
        entry = chosen_entry(study, arm, finished) or (arm.candidates[0] if guess else None)
        for run in tuning_runs(study, arm) + [Run(entry=entry, seed=seed) for seed in study.seeds if entry]:
            add(run)
    return list(runs.values())
