"""One run, from its last checkpoint to its record."""

import math
import shutil
from datetime import UTC, datetime

from skipbench.bench.describe import trace_wiring
from skipbench.bench.jobs import Job, Placement
from skipbench.bench.report import origins
from skipbench.bench.report.records import Cost, RunRecord, pack
from skipbench.bench.report.store import write_text
from skipbench.bench.report.wandb_log import RunLog
from skipbench.bench.training import checkpoints, compiling, hardware
from skipbench.bench.training.task import Evaluation, Task
from skipbench.bench.training.tasks import initial_task, load_data
from skipbench.bench.training.trainer import build_trainer
from skipbench.bench.training.trial import TrialRun
from skipbench.bench.training.watch import History, Watch
from skipbench.datamodules import StepDataModule

RECORD_ALLOWANCE_BYTES = 2_000_000


def train(job: Job, placement: Placement) -> None:
    run, entry, first = job.run, job.run.entry, placement.rank == 0
    work = job.store.work(run)
    saved = checkpoints.load_latest(work)
    dtype = hardware.dtype_for(entry.recipe.precision, placement.device)
    # A resumed run keeps its thread count, dtype and compilation, because they shape the arithmetic.
    history = History(**saved["history"]) if saved else History(dtype, placement.threads)
    hardware.tune_process(history.threads)
    data = load_data(entry, run.seed, job.data_dir, placement.device, placement.rank, placement.world)
    cost = TrialRun(entry, placement.device, history.dtype, placement.world).cost()
    task = initial_task(run, job.parent_weights).to(placement.device)
    if saved:
        task.network.load_state_dict(saved["network"])
    else:
        history.compiled = compiling.pays(task, placement.device, cost.flops) if job.compile is None else job.compile
    if history.compiled and history.step < entry.steps:
        history.compiled = compiling.warm_up(entry, placement.device, history.dtype, placement.world, bool(job.compile))
    if history.compiled:
        compiling.compile_step(task)
    task.first_step = data.first_step = history.step
    if first:
        # Holds room for the results, so that a disk that fills meanwhile cannot cost the finished run.
        work.mkdir(parents=True, exist_ok=True)
        size = sum(tensor.nbytes + 1024 for tensor in task.network.state_dict().values())
        (work / "reserved").write_bytes(bytes(size + RECORD_ALLOWANCE_BYTES))
        origins.remember(job.store, run)
        job.report_progress(history.step)
    with RunLog(run, job.store.root, job.wandb if first else "disabled", job.study) as log:
        if history.step < entry.steps and not history.diverged:
            watch = Watch(job, task, data, history, saved and saved["optimizer"], lambda: log.stream(history.curves))
            try:
                build_trainer(task, placement, history.dtype, entry.steps, watch).fit(task, datamodule=data)
            finally:
                watch.restore_signals()
        task.to(placement.device)
        record = _record(job, task, data, history, cost, placement)
        if first:
            (work / "reserved").unlink()
            weights = {name: tensor.cpu() for name, tensor in task.network.state_dict().items()}
            checkpoints.save(job.store.weights(job.record), {"network": weights})
            write_text(job.record, record.model_dump_json() + "\n")
            shutil.rmtree(work)
            log.complete(record)


def _record(
    job: Job, task: Task, data: StepDataModule, history: History, cost: Cost, placement: Placement
) -> RunRecord:
    track = job.run.entry.track
    metrics: dict[str, float] = {}
    final = Evaluation({})
    for split in () if history.diverged else track.data.splits:
        with hardware.autocast(history.dtype, placement.device):
            final = task.evaluate(data.eval_dataloader(split))
        metrics |= {f"{split}_{name}": score for name, score in final.scores.items()}
    # The loss can be finite to the end while the last update, or a norm's statistics, are not.
    diverged = history.diverged or not all(map(math.isfinite, metrics.values()))
    if diverged:
        metrics, final = {}, Evaluation({})
    if (validation := f"val_{track.task.scores[0]}") in metrics:
        history.note(validation, metrics[validation])
    # A run that never got past warming up is timed whole.
    warm_steps, warm_seconds = (
        (history.warm_steps, history.warm_seconds) if history.step > history.warm_steps else (0, 0)
    )
    timed_samples = (history.step - warm_steps) * job.run.entry.recipe.batch
    return RunRecord(
        run=job.run,
        diverged=diverged,
        metrics=metrics,
        curves={name: tuple(points) for name, points in history.curves.items()},
        predictions=pack(final.predictions) if final.predictions else None,
        cases={f"{track.data.splits[-1]}_{name}": scores for name, scores in final.cases.items()},
        subjects=final.subjects,
        cost=cost,
        wiring=trace_wiring(task.network, track.shape),
        train_seconds=round(history.seconds, 3),
        train_samples_per_second=float(f"{timed_samples / (history.seconds - warm_seconds):.5g}"),
        warm_steps=warm_steps,
        warm_seconds=round(warm_seconds, 3),
        weights_sha256=checkpoints.weights_sha256(task.network.state_dict()),
        environment=hardware.environment(placement, history.dtype, history.compiled),
        finished=datetime.now(UTC),
    )
