"""Under torchrun or srun, every rank runs the whole command, and together they train one run at a time."""

import os
import subprocess

lazy import torch

from skipbench.bench.jobs import Placement
from skipbench.bench.launch.options import Launch
from skipbench.bench.launch.pool import available_cores, parse_devices


def launched_rank() -> tuple[int, int, int] | None:
    """This process's rank, its rank on this node, and the number of ranks, if something else started them."""
    for names in (
        ("RANK", "LOCAL_RANK", "WORLD_SIZE"),
        ("SLURM_PROCID", "SLURM_LOCALID", "SLURM_STEP_NUM_TASKS"),
    ):
        if all(name in os.environ for name in names) and int(os.environ[names[2]]) > 1:
            rank, local, world = (int(os.environ[name]) for name in names)
            return rank, local, world
    return None


def speaks() -> bool:
    """Whether this is the one process that prints results."""
    return (launched_rank() or (0,))[0] == 0


def place_this_process(launch: Launch) -> Placement:
    rank, local, world = launched_rank() or (0, 0, 1)
    gpus, _ = parse_devices(launch.devices, torch.cuda.device_count())
    allotted = os.environ.get("SLURM_CPUS_PER_TASK") or os.environ.get("OMP_NUM_THREADS")
    threads = launch.threads or int(allotted or max(1, available_cores() // world))
    rendezvous = "env://" if world == 1 or "MASTER_ADDR" in os.environ else _slurm_rendezvous()
    return Placement(f"cuda:{gpus[local % len(gpus)]}" if gpus else "cpu", threads, rank, world, rendezvous)


def _slurm_rendezvous() -> str:
    host = "127.0.0.1"
    if int(os.environ.get("SLURM_STEP_NUM_NODES", 1)) > 1:
        command = ["scontrol", "show", "hostnames", os.environ["SLURM_STEP_NODELIST"]]
        host = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[0]
    port = os.environ.get("MASTER_PORT") or 15_000 + int(os.environ["SLURM_JOB_ID"]) % 15_000
    return f"tcp://{host}:{port}"
