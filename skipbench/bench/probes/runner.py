"""Taking a run's missing probes. Weights from the middle of training come from one replay of the run."""

import copy
import math
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from importlib import import_module
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer

from skipbench.bench.jobs import Job, Placement
from skipbench.bench.probes.at_loss import step_at_loss
from skipbench.bench.probes.subject import Finding, Refused, Subject
from skipbench.bench.report.records import ProbeRecord, RunRecord
from skipbench.bench.report.store import read_record, write_text
from skipbench.bench.report.wandb_log import log_probes
from skipbench.bench.training import checkpoints, compiling, hardware
from skipbench.bench.training.tasks import build_task, initial_task, load_data
from skipbench.bench.training.trainer import build_trainer
from skipbench.configs.base import derive_seed
from skipbench.configs.probes import AtLoss, ProbeSpec
from skipbench.datamodules import StepDataModule

Weights = dict[str, torch.Tensor]


def take_probes(job: Job, placement: Placement) -> None:
    run = job.run
    record = read_record(job.record, RunRecord) if job.record.exists() else None
    hardware.tune_process(record.environment.threads if record else placement.threads)
    data = load_data(run.entry, run.seed, job.data_dir, placement.device)
    missing = [spec for spec in job.probes if not job.store.probe(run, spec).exists()]
    steps = set()
    for spec in missing:
        with suppress(Refused):
            steps.add(_step(spec, record))
    weights = dict(_weights(job, record, steps, data, placement))
    taken = []
    for spec in missing:
        finding, refusal, step = Finding({}), None, None
        try:
            step = _step(spec, record)
            finding = measure(_subject(job, weights[step], data, step), spec)
        except Refused as reason:
            refusal = str(reason)
        values = {name: value for name, value in finding.values.items() if math.isfinite(value)}
        taken.append(
            ProbeRecord(
                run=run,
                probe=spec,
                step=step,
                values=values,
                panels=tuple(finding.panels),
                refused=refusal,
                environment=hardware.environment(placement, "fp32"),
                finished=datetime.now(UTC),
            )
        )
        write_text(job.store.probe(run, spec), taken[-1].model_dump_json() + "\n")
    log_probes(taken, job.store.root, job.wandb, job.study)


def measure(subject: Subject, spec: ProbeSpec) -> Finding:
    torch.manual_seed(derive_seed(subject.task.seed, "probe", spec.kind))
    return import_module(f"skipbench.bench.probes.{spec.kind.replace('-', '_')}").measure(subject, spec)


def _subject(job: Job, weights: Weights, data: StepDataModule, step: int) -> Subject:
    entry = job.run.entry
    # Recomputing would run each hook twice, and it changes no value.
    if getattr(entry.model, "recompute", False):
        entry = entry.replace(model=entry.model.replace(recompute=False))
    task = build_task(entry, job.run.seed).to(data.device)
    task.entry = job.run.entry
    task.network.load_state_dict(weights)
    # Half-precision weights are probed in fp32, which holds them exactly.
    task.network.to(torch.promote_types(task.weight_dtype, torch.float32))
    return Subject(task, data, untrained=step == 0 and not entry.parent)


def _step(spec: ProbeSpec, record: RunRecord | None) -> int:
    if spec.at == "init":
        return 0
    if record is None or record.diverged:
        raise Refused("the run diverged" if record else "the run has not been trained")
    if isinstance(spec, AtLoss):
        return step_at_loss(record, spec)
    total = record.run.entry.steps
    return total if spec.at == "final" else max(1, round(spec.at * total))


def _weights(
    job: Job, record: RunRecord | None, steps: set[int], data: StepDataModule, placement: Placement
) -> Iterator[tuple[int, Weights]]:
    total = job.run.entry.steps
    if 0 in steps:
        yield 0, initial_task(job.run, job.parent_weights).network.state_dict()
    if total in steps:
        yield total, checkpoints.load(job.store.weights(job.record))["network"]
    if record and (between := steps - {0, total}):
        yield from replay(job, record, between, data, placement).items()


def replay(
    job: Job, record: RunRecord, steps: set[int], data: StepDataModule, placement: Placement
) -> dict[int, Weights]:
    task, snapshots = initial_task(job.run, job.parent_weights), {}

    class Snapshots(Callback):
        def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, *_: Any) -> None:
            if task.step in steps:
                snapshots[task.step] = copy.deepcopy(task.network.state_dict())

    dtype = record.environment.dtype
    if record.environment.compiled and compiling.warm_up(task.entry, placement.device, dtype, 1, required=False):
        compiling.compile_step(task)
    build_trainer(task, placement, dtype, max(steps), Snapshots()).fit(task, datamodule=data)
    return snapshots
