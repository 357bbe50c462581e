"""A throw-away training step, which shows that an entry works and what it costs."""

import time

import torch

from skipbench.bench.report.records import Cost
from skipbench.bench.training.cost import MemoryMeter, count_flops, count_parameters
from skipbench.bench.training.tasks import build_task
from skipbench.configs import plugins
from skipbench.configs.entries import Entry
from skipbench.configs.tracks import Shape
from skipbench.datamodules.base import Batch, channels_last


def noise_batch(shape: Shape, size: int, device: str) -> Batch:
    inputs = channels_last(torch.randn(size, shape.channels, *shape.grid, device=device))
    if shape.head == "image":
        grid = [side * shape.upscale for side in shape.grid]
        return inputs, channels_last(torch.randn(size, shape.outputs, *grid, device=device))
    return inputs, torch.randint(shape.outputs, (size, *shape.grid * (shape.head == "mask")), device=device)


class TrialRun:
    """Steps on noise of the right shape, so it needs no data."""

    def __init__(self, entry: Entry, device: str, dtype: str, world: int = 1) -> None:
        self.entry, self.device, self.dtype = entry, torch.device(device), dtype
        self.task = build_task(entry).to(device)
        self.optimizer = self.task.configure_optimizers()
        self.batch = noise_batch(entry.track.shape, max(1, entry.recipe.batch // world), device)

    def step(self) -> None:
        self.optimizer.zero_grad()
        with plugins.blamed_on(*self.entry.plugins):
            self.task.both_passes(self.batch, self.dtype)
        self.task.on_before_optimizer_step(self.optimizer)
        self.optimizer.step()

    def peak_memory(self) -> int:
        network = self.task.network
        # The optimiser's state is made only after the first step's activations are gone, so stand-ins hold its place.
        moments = 2 if self.entry.recipe.optimizer == "adamw" else 1
        state = [torch.empty_like(p) for p in network.parameters() if p.requires_grad for _ in range(moments)]
        with MemoryMeter(self.device, [*network.parameters(), *network.buffers(), *self.batch, *state]) as meter:
            self.optimizer.register_step_pre_hook(lambda *_: state.clear())
            self.step()
        return meter.peak

    def cost(self) -> Cost:
        network, peak = self.task.network, self.peak_memory()
        flops = count_flops(network, self.entry.track.shape)
        return Cost(parameters=count_parameters(network), flops=flops, peak_memory_bytes=peak)

    def seconds_per_step(self, timed_for: float = 0.1) -> float:
        start, steps = time.perf_counter(), 0
        while not steps or time.perf_counter() - start < timed_for:
            self.step()
            steps += 1
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        return (time.perf_counter() - start) / steps
