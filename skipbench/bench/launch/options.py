"""How and where to run. None of this is part of a run's id."""

from dataclasses import dataclass
from pathlib import Path

from skipbench.bench.jobs import WandbMode
from skipbench.bench.launch.pool import RUNS_PER_GPU


@dataclass(frozen=True)
class Slurm:
    partition: str | None = None
    gpus: int = 1
    minutes: int = 240
    cpus: int = 4
    memory_gb: int | None = None
    account: str | None = None


@dataclass(frozen=True)
class Launch:
    out: Path | str = "runs"
    data_dir: Path | str | None = None
    devices: str = "auto"
    devices_per_run: int | None = None
    threads: int | None = None
    wandb: WandbMode = "offline"
    slurm: Slurm | None = None
    checkpoint_seconds: float = 60
    save_predictions: bool = False
    runs_per_gpu: int = RUNS_PER_GPU
    # None compiles where that is known to pay.
    compile: bool | None = None
    mps: bool = False
