"""Checks before anything trains: the devices exist, the data reads, and every network takes a step."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

import torch

from skipbench.bench.launch.estimates import Trial, by_workload
from skipbench.bench.launch.options import Launch
from skipbench.bench.launch.pool import Pool, make_pool, parse_devices
from skipbench.bench.launch.processes import describe_failure
from skipbench.bench.training import hardware
from skipbench.bench.training.finetune import inherit
from skipbench.bench.training.tasks import build_task, load_data
from skipbench.bench.training.trainer import needs_synced_norms
from skipbench.bench.training.trial import TrialRun
from skipbench.configs.entries import Entry
from skipbench.configs.layers import located


@dataclass(frozen=True)
class Checked:
    pool: Pool
    trials: dict[str, Trial]
    # What `precision: auto` means on the pool's devices.
    dtype: str


def check(entries: Sequence[Entry], launch: Launch, runs: int, with_data: bool) -> Checked:
    pool = _pool(launch, runs)
    device = pool.devices[0].name
    hardware.tune_process(pool.threads)
    for entry in {entry.id: entry for entry in entries}.values():
        with located(entry.name):
            if entry.parent:
                inherit(build_task(entry).network, entry, build_task(entry.parent).network.state_dict())
            if pool.per_run > 1 and not launch.slurm:
                needs_synced_norms(build_task(entry).to(device), pool.per_run)
    if with_data:
        for entry in {entry.track.id: entry for entry in entries}.values():
            load_data(entry, 0, launch.data_dir, "cpu")
    trials = {}
    for key, entry in by_workload(entries).items():
        with located(entry.name):
            trials[key] = _trial(entry, pool, on_login_node=launch.slurm is not None)
    return Checked(pool, trials, hardware.dtype_for("auto", device))


def _pool(launch: Launch, runs: int) -> Pool:
    gpus, cores = parse_devices("cpu" if launch.slurm else launch.devices, torch.cuda.device_count())
    free = {index: torch.cuda.mem_get_info(index)[0] for index in gpus}
    host = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    # Someone who names several GPUs for a single run means it to use them all.
    per_run = launch.devices_per_run or (len(gpus) if gpus and runs == 1 and launch.devices != "auto" else 1)
    pool = make_pool(free, cores, host, runs, per_run, launch.threads, launch.runs_per_gpu)
    for device in pool.devices if gpus and launch.mps else ():
        device.uuid = str(torch.cuda.get_device_properties(device.name).uuid)
    return pool


def _trial(entry: Entry, pool: Pool, on_login_node: bool) -> Trial:
    device = pool.devices[0].name
    # A login node gets two examples at a time: enough to find a fault and to order the runs.
    pieces = max(1, entry.recipe.batch // 2) if on_login_node else pool.per_run
    try:
        trial = TrialRun(entry, device, hardware.dtype_for(entry.recipe.precision, device), pieces)
        peak = trial.peak_memory()
        return Trial(trial.seconds_per_step() * pieces / pool.per_run, peak, pool.at_once)
    except Exception as error:
        if not describe_failure(error.__cause__ if isinstance(error.__cause__, Exception) else error).out_of_memory:
            raise
        # That fails this entry's runs alone, when their turn comes.
        return Trial(0.0, pool.devices[0].memory, pool.at_once)
