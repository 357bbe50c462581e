"""When a run's training step goes through `torch.compile`, and how."""

import logging
from typing import Any

import torch
lazy from torch._inductor import config

from skipbench.bench.training.task import Task
from skipbench.bench.training.trial import TrialRun
from skipbench.configs.entries import Entry
from skipbench.configs.errors import SkipbenchError
from skipbench.models.joins.history import DepthAttention
from skipbench.models.joins.lanes import Lanes

# Their steps are mostly small elementwise operations, which fuse well. Other nets gain 3 % at most on a CPU.
JOINS_THAT_GAIN = (Lanes, DepthAttention)
# Forward FLOPs over a whole run, from which the gain outweighs a cold compilation.
FLOPS_THAT_PAY = 5e12

log = logging.getLogger(__name__)


def pays(task: Task, device: str, flops: int) -> bool:
    """By the entry and never by a timing, so that a repeated run takes the same path to the same weights."""
    gains = any(isinstance(module, JOINS_THAT_GAIN) for module in task.modules())
    return device == "cpu" and gains and flops * task.entry.track.samples >= FLOPS_THAT_PAY


def compile_step(task: Task) -> None:
    """Scoring and probes stay eager. torch keeps the kernels on disk, where other seeds find them."""
    config.compile_threads = torch.get_num_threads()
    # Eager's random numbers keep compiled arms paired with the others.
    options: dict[str, Any] = {"fallback_random": True}
    task.training_loss = torch.compile(task.training_loss, dynamic=False, options=options)  # type: ignore[method-assign]


def warm_up(entry: Entry, device: str, dtype: str, world: int, required: bool) -> bool:
    """Compiles on a throw-away step, before the run's clock starts. Returns whether that worked."""
    trial = TrialRun(entry, device, dtype, world)
    compile_step(trial.task)
    try:
        trial.step()
    except Exception as error:
        if required:
            raise SkipbenchError(f"--compile: {str(error).strip().splitlines()[0]}") from error
        log.warning("Training without torch.compile, which failed: %s", error)
        return False
    return True
