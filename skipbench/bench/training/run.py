"""One run, from its lock to its record."""

import logging
import math
import shutil
import warnings
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import Any

import torch
from filelock import Timeout
from lightning import Trainer
from lightning.pytorch.strategies import DDPStrategy
from lightning.pytorch.utilities.warnings import PossibleUserWarning
from torch.nn.modules.batchnorm import _BatchNorm

from skipbench.bench.describe import trace_wiring
from skipbench.bench.jobs import Job, Placement
from skipbench.bench.report.records import Cost, RunRecord, pack
from skipbench.bench.report.store import write_text
from skipbench.bench.report.wandb_log import RunLog
from skipbench.bench.training import checkpoints, hardware, ranks
from skipbench.bench.training.finetune import inherit
from skipbench.bench.training.task import Evaluation, Task
from skipbench.bench.training.tasks import build_task, load_data
from skipbench.bench.training.trial import TrialRun
from skipbench.bench.training.watch import History, Watch
from skipbench.configs.errors import SkipbenchError
from skipbench.datamodules import StepDataModule
from skipbench.models import Join

RECORD_ALLOWANCE_BYTES = 2_000_000


def execute(job: Job, placement: Placement) -> bool:
    """Trains the run unless it has a record. False if another process is training it."""
    ranks.connect(placement)
    with ExitStack() as held:
        state = "missing"
        if placement.rank == 0:
            try:
                held.enter_context(job.lock())
                state = "finished" if job.store.record(job.run).exists() else "missing"
            except Timeout:
                state = "taken"
        state = ranks.from_first(state)
        if state == "missing":
            _train(job, placement)
        return state != "taken"


def needs_synced_norms(task: Task, world: int) -> bool:
    """Whether BatchNorm's group spans ranks. Refuses a split that would change the result."""
    recipe = task.entry.recipe
    if recipe.batch % world:
        raise SkipbenchError(f"{task.entry.name}: a batch of {recipe.batch} does not split over {world} devices")
    group = recipe.norm_group or recipe.batch
    share = recipe.batch // world
    if share % group == 0 or not any(isinstance(module, _BatchNorm) for module in task.modules()):
        return False
    if group == recipe.batch and task.device.type != "cpu":
        return True
    raise SkipbenchError(
        f"{task.entry.name}: BatchNorm works on groups of {group}, but each of {world} devices gets {share} examples. "
        f"Set recipe.norm_group={share}, which is part of the entry, or use one device a run."
    )


def _train(job: Job, placement: Placement) -> None:
    run, entry, first = job.run, job.run.entry, placement.rank == 0
    work = job.store.work(run)
    saved = checkpoints.load_latest(work)
    dtype = hardware.dtype_for(entry.recipe.precision, placement.device)
    # A resumed run keeps its thread count and dtype, because both shape the arithmetic.
    history = History(**saved["history"]) if saved else History(dtype, placement.threads)
    hardware.tune_process(history.threads)
    data = load_data(entry, run.seed, job.data_dir, placement.device, placement.rank, placement.world)
    cost = TrialRun(entry, placement.device, history.dtype, placement.world).cost()
    task = build_task(entry, run.seed).to(placement.device)
    if saved:
        task.network.load_state_dict(saved["network"])
    elif job.parent_weights:
        inherit(task.network, entry, checkpoints.load(job.parent_weights)["network"])
    task.first_step = data.first_step = history.step
    if first:
        # Holds room for the results, so that a disk that fills meanwhile cannot cost the finished run.
        work.mkdir(parents=True, exist_ok=True)
        size = sum(tensor.nbytes + 1024 for tensor in task.network.state_dict().values())
        (work / "reserved").write_bytes(bytes(size + RECORD_ALLOWANCE_BYTES))
        job.report_progress(history.step)
    with RunLog(run, job.store.root, job.wandb if first else "disabled", job.study) as log:
        if history.step < entry.steps and not history.diverged:
            watch = Watch(job, task, data, history, saved and saved["optimizer"], lambda: log.stream(history.curves))
            try:
                _trainer(task, placement, watch).fit(task, datamodule=data)
            finally:
                watch.restore_signals()
        task.to(placement.device)
        record = _record(job, task, data, history, cost, placement)
        if first:
            (work / "reserved").unlink()
            weights = {name: tensor.cpu() for name, tensor in task.network.state_dict().items()}
            checkpoints.save(job.store.weights(job.store.record(run)), {"network": weights})
            write_text(job.store.record(run), record.model_dump_json() + "\n")
            shutil.rmtree(work)
            log.complete(record)


def _trainer(task: Task, placement: Placement, watch: Watch) -> Trainer:
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", category=PossibleUserWarning)
    device = torch.device(placement.device)
    strategy: Any = "auto"
    if placement.world > 1:
        one_way = any(isinstance(module, Join) and not module.true_gradient for module in task.modules())
        strategy = DDPStrategy(find_unused_parameters=one_way or task.entry.model.family == "custom")
    return Trainer(
        accelerator=device.type,
        devices=1 if device.type == "cpu" else [device.index],
        num_nodes=placement.world,
        strategy=strategy,
        plugins=[ranks.PlacedEnvironment(placement)],
        sync_batchnorm=needs_synced_norms(task, placement.world),
        precision="bf16-mixed" if watch.history.dtype == "bf16" else "32-true",
        max_steps=task.entry.steps - task.first_step,
        max_epochs=-1,
        callbacks=[watch],
        limit_val_batches=0,
        use_distributed_sampler=False,
        barebones=True,
    )


def _record(
    job: Job, task: Task, data: StepDataModule, history: History, cost: Cost, placement: Placement
) -> RunRecord:
    track = job.run.entry.track
    metrics, final = {}, Evaluation({})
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
        train_samples_per_second=float(f"{history.step * job.run.entry.recipe.batch / history.seconds:.5g}"),
        weights_sha256=checkpoints.weights_sha256(task.network.state_dict()),
        environment=hardware.environment(placement, history.dtype),
        finished=datetime.now(UTC),
    )
