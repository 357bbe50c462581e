"""The tuned baseline: skipbench's own network in a bare loop on one fixed batch, and the machine's matmul peak."""

import time

import torch

from skipbench.bench.training import compiling, hardware
from skipbench.bench.training.cost import count_flops
from skipbench.bench.training.trial import TrialRun
from skipbench.configs.entries import Entry

MATRIX_SIDE = {"cpu": 1536, "cuda": 8192}


def time_tuned(entry: Entry, device: str, threads: int, seconds: float) -> tuple[float, float, bool]:
    """Samples a second, FLOPs a second of a large matrix product in that dtype, and whether a run would compile."""
    hardware.tune_process(threads)
    dtype = hardware.dtype_for(entry.recipe.precision, device)
    trial = TrialRun(entry, device, dtype)
    trial.step()
    trial.seconds_per_step()
    speed = entry.recipe.batch / trial.seconds_per_step(seconds)
    side = MATRIX_SIDE[torch.device(device).type]
    matrix = torch.randn(side, side, device=device, dtype=torch.bfloat16 if dtype == "bf16" else torch.float32)

    def product_seconds() -> float:
        start = time.perf_counter()
        float((matrix @ matrix)[0, 0])
        return time.perf_counter() - start

    pays = compiling.pays(trial.task, device, count_flops(trial.task.network, entry.track.shape))
    return speed, 2 * side**3 / min(product_seconds() for _ in range(5)), pays
