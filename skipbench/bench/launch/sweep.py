"""Training whatever a study still lacks, in waves: parents before their children, a search before its winners."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rich.console import Console

from skipbench.bench.jobs import Job
from skipbench.bench.launch import estimates, external
from skipbench.bench.launch.local import run_locally
from skipbench.bench.launch.options import Launch
from skipbench.bench.launch.pairing import require_dtype_of_finished
from skipbench.bench.launch.pool import memory_needed
from skipbench.bench.launch.processes import call, interruptible
from skipbench.bench.launch.progress import Display
from skipbench.bench.report.selection import known_runs
from skipbench.bench.report.store import Results, Store
from skipbench.bench.report.wandb_log import published, require_server
from skipbench.configs.entries import Run
from skipbench.configs.errors import SkipbenchError
from skipbench.configs.places import data_folder
from skipbench.configs.studies import Study
lazy from skipbench.bench.launch.slurm import run_on_slurm
lazy from skipbench.bench.launch.worker import execute
lazy from skipbench.bench.training import ranks

CHECK = "skipbench.bench.launch.preflight:check"
SAVE_PREDICTIONS = "skipbench.bench.training.predictions:save_predictions"


@dataclass(frozen=True)
class Sweep:
    results: Results
    trained: int
    # Why each failed run failed, by its label.
    failures: dict[str, str]


def sweep(study: Study, launch: Launch, console: Console) -> Sweep:
    store = Store(Path(launch.out).resolve())
    launch = replace(launch, data_dir=data_folder(launch.data_dir).resolve())
    results = store.results()
    expected = known_runs(study, results, guess=True)
    missing = [work.run.entry for work in expected if work.pending]
    # Any candidate of a search may win, and be trained on the study's own seeds.
    missing += [entry for arm in study.arms_to_run for entry in arm.candidates if missing and len(arm.candidates) > 1]
    if missing and launch.wandb == "online":
        require_server()
    if external.launched_rank():
        return _sweep_in_ranks(study, launch, store, console)
    failures: dict[str, str] = {}
    labels: dict[str, str] = {}
    not_ours = set(results.runs)
    with interruptible():
        checked = call(CHECK, missing, launch, len(expected), True) if missing else None
        store.declare(study, results)
        while jobs := [job for job in _ready(study, launch, store, results) if job.run.id not in failures]:
            assert checked
            # A login node's hardware says nothing of the compute nodes'.
            if not launch.slurm:
                require_dtype_of_finished(study, results, store, checked.dtype)
                estimates.remember(store, launch, checked.trials)
            trials = {job.run.id: checked.trials[estimates.workload(job.run.entry)] for job in jobs}
            seconds = {job.run.id: trials[job.run.id].seconds(job.run.entry, job.trains, job.probes) for job in jobs}
            jobs.sort(key=lambda job: -seconds[job.run.id])
            labels |= {job.run.id: job.run.label for job in jobs}
            with Display(jobs, seconds, None if launch.slurm else checked.pool.at_once, console) as display:
                if launch.slurm:
                    failures |= run_on_slurm(jobs, launch, display)
                else:
                    needs = {key: memory_needed(trial.peak_memory_bytes) for key, trial in trials.items()}
                    failures |= run_locally(jobs, needs, checked.pool, display)
            not_ours |= display.trained_elsewhere
            results = store.results()
        trained = (results.runs.keys() & labels.keys()) - not_ours
        _warn_of_unlogged(trained, launch, store, console)
        if launch.save_predictions:
            _save_predictions(study, launch, store, results, console)
    return Sweep(store.results(), len(trained), {labels[key]: why for key, why in failures.items()})


def _warn_of_unlogged(trained: set[str], launch: Launch, store: Store, console: Console) -> None:
    if launch.wandb != "disabled" and (count := len(trained - published(store.root, launch.wandb))):
        console.print(f"W&B may lack {count} of the runs. Their records are whole, and `skipbench publish` logs them.")


def _save_predictions(study: Study, launch: Launch, store: Store, results: Results, console: Console) -> None:
    for run in (work.run for work in known_runs(study, results)):
        record, folder = results.runs.get(run.id), store.root / "predictions" / run.id
        if record and not record.diverged and run.entry.track.task.kind == "segmentation":
            call(SAVE_PREDICTIONS, run, record, store.weights(results.paths[run.id]), folder, launch)
            console.print(f"Predictions of {run.label}: {folder}", markup=False, highlight=False, soft_wrap=True)


def _ready(study: Study, launch: Launch, store: Store, results: Results) -> list[Job]:
    def weights_of(run: Run) -> Path:
        path = store.weights(results.paths[run.id])
        if not path.exists():
            raise SkipbenchError(
                f"{run.label} has a record, but its weights are not at {path}. Move the record away to retrain."
            )
        return path

    jobs = []
    for work in known_runs(study, results):
        run, parent = work.run, work.run.parent
        if not work.pending or (parent and parent.id not in results.runs):
            continue
        if run.id in results.runs and any(probe.at == "final" for probe in work.probes):
            weights_of(run)
        start = weights_of(parent) if parent else None
        job = Job(
            run, store, launch.data_dir, launch.wandb, study.name, start, launch.checkpoint_seconds, launch.compile
        )
        jobs.append(replace(job, trains=work.untrained, probes=work.probes, found_at=results.paths.get(run.id)))
    return jobs


def _sweep_in_ranks(study: Study, launch: Launch, store: Store, console: Console) -> Sweep:
    placement = external.place_this_process(launch)
    ranks.connect(placement)
    if placement.rank == 0:
        store.declare(study, store.results())
    trained = 0
    while True:
        # The first rank's view of the folder decides, or the ranks could start different runs.
        jobs: Sequence[Job] = ranks.from_first(
            _ready(study, launch, store, store.results()) if placement.rank == 0 else []
        )
        if not jobs:
            ranks.disconnect()
            return Sweep(store.results(), trained, {})
        for job in jobs:
            if placement.rank == 0:
                console.print(f"Training {job.run.label} on {placement.world} ranks.", markup=False, highlight=False)
            trained += execute(job, placement)
            if not job.is_done():
                time.sleep(1)
