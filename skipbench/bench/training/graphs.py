"""A step's forward and backward pass as one CUDA graph. Launched one by one, a small net's kernels leave a GPU idle."""

from typing import Any

import torch
from lightning import Callback, LightningModule, Trainer
from torch import Tensor

from skipbench.bench.jobs import Placement
from skipbench.bench.training.task import Task
from skipbench.configs.entries import Entry
from skipbench.datamodules.base import Batch


def suits(entry: Entry, placement: Placement) -> bool:
    """A graph repeats kernels and no Python, so it would freeze whatever a user's code decides step by step."""
    involves_host = getattr(entry.model, "recompute", False) or getattr(entry.model, "offload", False)
    own_code = entry.plugins or entry.track.data.kind == "custom"
    return placement.device != "cpu" and placement.world == 1 and not involves_host and not own_code


class Graph:
    """Calling it gives a batch's loss and overwrites the gradients, exactly as the eager passes would."""

    def __init__(self, task: Task, batch: Batch, dtype: str) -> None:
        self.batch = batch[0].clone(), batch[1].clone()
        self.graph = torch.cuda.CUDAGraph()

        # Libraries choose their kernels in a first pass, which must not count in BatchNorm's statistics.
        buffers = [buffer.clone() for buffer in task.buffers()]
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            task.both_passes(self.batch, dtype)
        task.zero_grad()
        with torch.cuda.graph(self.graph, stream=stream):
            self.loss = task.both_passes(self.batch, dtype)
        for buffer, kept in zip(task.buffers(), buffers, strict=True):
            buffer.copy_(kept)

    def __call__(self, batch: Batch) -> Tensor:
        for held, given in zip(self.batch, batch, strict=True):
            held.copy_(given)
        self.graph.replay()
        return self.loss


class Graphing(Callback):
    def __init__(self, task: Task, dtype: str) -> None:
        self.task, self.dtype = task, dtype

    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, batch: Batch, *_: Any) -> None:
        # Before the task seeds this step, so recording uses up none of its random numbers.
        self.task.graph = self.task.graph or Graph(self.task, batch, self.dtype)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.task.graph = None
        self.task.zero_grad()
