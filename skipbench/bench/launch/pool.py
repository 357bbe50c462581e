"""Which devices `--devices` means, and which of them a run may have now."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from skipbench.configs.errors import SkipbenchError

# What a process needs beside its counted tensors: libraries or the CUDA context, and the data.
PROCESS_BYTES = 1_500_000_000
# Allocators and kernels' workspaces take more than the tensors do.
MEMORY_MARGIN = 1.5
# Enough to hide each run's start-up and scoring behind the others' steps. More gains nothing, even under MPS.
RUNS_PER_GPU = 5


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def memory_needed(peak_bytes: int) -> int:
    return int(MEMORY_MARGIN * peak_bytes) + PROCESS_BYTES


@dataclass
class Device:
    name: str
    seats: int
    memory: int
    # The memory claimed by each process on it now.
    claims: list[int] = field(default_factory=list)
    # Set where MPS is wanted, which addresses a GPU by it.
    uuid: str | None = None

    def admits(self, need: int) -> bool:
        # A run too large by the estimate still gets to try, alone.
        return not self.claims or (len(self.claims) < self.seats and sum(self.claims) + need <= self.memory)


@dataclass
class Pool:
    devices: list[Device]
    threads: int
    per_run: int

    def claim(self, need: int) -> list[Device] | None:
        """One device for each rank, the emptiest first. CPU ranks share the one device."""
        first = self.devices[0]
        if first.name == "cpu":
            fits = not first.claims or (
                len(first.claims) + self.per_run <= first.seats and first.admits(need * self.per_run)
            )
            chosen = [first] * self.per_run if fits else []
        else:
            free = sorted((each for each in self.devices if each.admits(need)), key=lambda each: len(each.claims))
            chosen = free[: self.per_run]
        if len(chosen) < self.per_run:
            return None
        for device in chosen:
            device.claims.append(need)
        return chosen

    def release(self, devices: Sequence[Device], need: int) -> None:
        for device in devices:
            device.claims.remove(need)

    @property
    def at_once(self) -> int:
        return max(1, sum(device.seats for device in self.devices) // self.per_run)


def parse_devices(devices: str, visible_gpus: int) -> tuple[list[int], int]:
    """The GPUs to use, numbered as CUDA_VISIBLE_DEVICES leaves them, and the CPU cores."""
    cores = available_cores()
    text = devices.replace(" ", "").lower().replace("gpu", "cuda")
    if text == "auto":
        return list(range(visible_gpus)), cores
    if re.fullmatch(r"[1-9]\d{0,3}", text):
        text = f"cuda:{','.join(map(str, range(int(text))))}" if visible_gpus else f"cpu:{text}"
    if match := re.fullmatch(r"cpu(?::([1-9]\d*))?", text):
        if int(match[1] or cores) > cores:
            raise SkipbenchError(f"--devices {devices}: there are only {cores} CPU cores here, and no GPU is in use")
        return [], int(match[1] or cores)
    if match := re.fullmatch(r"cuda(?::(\d+(?:,\d+)*))?", text):
        gpus = list(dict.fromkeys(map(int, match[1].split(",")))) if match[1] else list(range(visible_gpus))
        if not gpus or max(gpus) >= visible_gpus:
            raise SkipbenchError(f"--devices {devices}: torch sees {visible_gpus} GPUs. Check CUDA_VISIBLE_DEVICES.")
        return gpus, cores
    raise SkipbenchError(
        f"--devices {devices}: expected auto, a count, cpu, cpu:CORES, cuda or a list such as cuda:0,1"
    )


def make_pool(
    gpu_memory: dict[int, int],
    cores: int,
    host_memory: int,
    runs: int,
    per_run: int,
    threads: int | None,
    per_gpu: int = RUNS_PER_GPU,
) -> Pool:
    """`runs` counts the whole study and not what is missing, so a resumed study uses the same thread count."""
    if gpu_memory and per_run > len(gpu_memory):
        raise SkipbenchError(f"--devices-per-run {per_run}: only {len(gpu_memory)} GPUs are in use")
    if gpu_memory:
        processes = min(cores, host_memory // (2 * PROCESS_BYTES))
        # Ranks of two runs on one GPU would each wait for the other's collectives.
        seats = 1 if per_run > 1 else max(1, min(per_gpu, processes // len(gpu_memory)))
        return Pool(
            [Device(f"cuda:{index}", seats, free) for index, free in gpu_memory.items()],
            threads or 1,
            per_run,
        )
    # Runs side by side use cores better than threads within one run do.
    threads = threads or max(1, cores // (runs * per_run))
    return Pool([Device("cpu", max(1, cores // threads), host_memory)], threads, per_run)
