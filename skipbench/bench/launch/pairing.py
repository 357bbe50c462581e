"""Refusing to train runs that could not be compared with those that have finished."""

from skipbench.bench.report.selection import known_runs
from skipbench.bench.report.store import Results, Store
from skipbench.configs.errors import SkipbenchError
from skipbench.configs.studies import Study


def require_dtype_of_finished(study: Study, results: Results, store: Store, dtype: str) -> None:
    """`dtype` is what `precision: auto` means on this hardware."""
    if not study.claims:
        return
    auto = [work for work in known_runs(study, results) if work.run.entry.recipe.precision == "auto"]
    # A run that has begun keeps its dtype wherever it is resumed.
    fresh = {
        (work.run.entry.track.id, work.run.seed)
        for work in auto
        if work.untrained and not store.work(work.run).exists()
    }
    for run in (work.run for work in auto):
        record = results.runs.get(run.id)
        if record and record.environment.dtype != dtype and (run.entry.track.id, run.seed) in fresh:
            raise SkipbenchError(
                f"{run.label} was trained in {record.environment.dtype}, but this hardware trains in {dtype}, and only "
                f"runs of one dtype pair. Carry on with hardware like the {record.environment.hardware}, or train the "
                f"whole study here with --set recipe.precision={dtype}."
            )
