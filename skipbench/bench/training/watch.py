"""The callback that follows a run: curves, divergence, checkpoints and stop signals."""

import logging
import math
import signal
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from statistics import fmean
from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer

from skipbench.bench.jobs import Interrupted, Job
from skipbench.bench.training import checkpoints, hardware, ranks
from skipbench.bench.training.task import Task
from skipbench.datamodules import StepDataModule

CURVE_POINTS = 100
MAX_VALIDATIONS = 20
# The first steps also grow the heap and choose kernels, so a run's speed leaves them out.
WARM_STEPS = 2
# Validation in between takes a few percent of a run at most.
SAMPLES_PER_VALIDATED_EXAMPLE = 15
# Slurm, through submitit, announces the time limit with USR2.
STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGINT", "SIGUSR2") if hasattr(signal, name)]

log = logging.getLogger(__name__)


@dataclass
class History:
    """Plain values only: it goes into checkpoints."""

    dtype: str
    threads: int
    compiled: bool = False
    step: int = 0
    seconds: float = 0.0
    # The part of `step` and `seconds` that went into warming up, after each start.
    warm_steps: int = 0
    warm_seconds: float = 0.0
    diverged: bool = False
    losses: list[float] = field(default_factory=list)
    curves: dict[str, list[tuple[int, float]]] = field(default_factory=dict)

    def note(self, name: str, value: float) -> None:
        if math.isfinite(value):
            self.curves.setdefault(name, []).append((self.step, float(f"{value:.6g}")))


class Watch(Callback):
    def __init__(
        self,
        job: Job,
        task: Task,
        data: StepDataModule,
        history: History,
        optimizer_state: dict[str, Any] | None,
        on_new_points: Callable[[], None],
    ) -> None:
        self.job, self.task, self.data, self.history = job, task, data, history
        self.optimizer_state, self.on_new_points = optimizer_state, on_new_points
        self.signal: int | None = None
        self.total = task.entry.steps
        self.point_every = math.ceil(self.total / CURVE_POINTS)
        validated = data.count("val") if "val" in data.track.data.splits else math.inf
        validations = min(MAX_VALIDATIONS, data.track.samples / (SAMPLES_PER_VALIDATED_EXAMPLE * validated))
        self.validate_every = math.ceil(self.total / max(1, int(validations)))
        # Left on the device until a curve needs them, so that a step never waits for the host.
        self._losses: list[torch.Tensor] = []

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.optimizer_state:
            trainer.optimizers[0].load_state_dict(self.optimizer_state)
        # Here, to replace Lightning's handler, which exits with status 0 and saves nothing.
        self._handlers = {number: signal.signal(number, self._on_signal) for number in STOP_SIGNALS}
        self._clock = self._saved_at = self._reported_at = time.perf_counter()

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, outputs: Any, *_: Any) -> None:
        history = self.history
        history.step = self.task.step
        self._losses.append(outputs["loss"])
        last = history.step == self.total
        if trainer.global_step <= WARM_STEPS:
            before = history.seconds
            self._collect()
            history.warm_steps += 1
            history.warm_seconds += history.seconds - before
        if history.step % self.point_every == 0 or last:
            self._collect()
            loss, history.losses = fmean(history.losses), []
            history.note("loss", loss)
            history.diverged = trainer.should_stop = not math.isfinite(loss)
            self.on_new_points()
        if history.step % self.validate_every == 0 and not last and not history.diverged:
            self._validate()
        now = time.perf_counter()
        if now - self._reported_at > 0.5 and trainer.is_global_zero:
            self.job.report_progress(history.step)
            self._reported_at = now
        stopping, due = ranks.on_any(self.signal is not None, now - self._saved_at > self.job.checkpoint_seconds)
        # The last step is saved too, so that a failure in scoring costs no training.
        if stopping or due or last:
            self._checkpoint(trainer)
        if stopping:
            raise Interrupted(self.signal or signal.SIGTERM)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.restore_signals()
        if self.signal:
            raise Interrupted(self.signal)

    def restore_signals(self) -> None:
        for number, handler in getattr(self, "_handlers", {}).items():
            signal.signal(number, handler)
        self._handlers = {}

    def _on_signal(self, number: int, frame: Any) -> None:
        self.signal = self.signal or number

    def _collect(self) -> None:
        if self._losses:
            by_rank = ranks.gather(torch.stack(self._losses).tolist())
            self.history.losses += [sum(step) / len(step) for step in zip(*by_rank, strict=True)]
            self._losses = []
        now = time.perf_counter()
        self.history.seconds += now - self._clock
        self._clock = now

    def _validate(self) -> None:
        self._collect()
        score = self.data.track.task.scores[0]
        with hardware.autocast(self.history.dtype, str(self.data.device)):
            self.history.note(f"val_{score}", self.task.evaluate(self.data.eval_dataloader("val")).scores[score])
        self._clock = time.perf_counter()

    def _checkpoint(self, trainer: Trainer) -> None:
        self._collect()
        if trainer.is_global_zero:
            content = {
                "history": asdict(self.history),
                "network": self.task.network.state_dict(),
                "optimizer": trainer.optimizers[0].state_dict(),
            }
            try:
                checkpoints.save_step(self.job.store.work(self.job.run), self.history.step, content)
            except OSError as error:
                log.warning("No checkpoint at step %d: %s. Training goes on.", self.history.step, error)
        self._saved_at = time.perf_counter()
