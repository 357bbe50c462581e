"""Peak memory and step time against input size, and the bytes that are held only for skips."""

import weakref
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves

from skipbench.bench.probes.subject import Finding, Subject, lines
from skipbench.bench.training import hardware
from skipbench.bench.training.cost import MemoryMeter
from skipbench.bench.training.trial import TrialRun, noise_batch
from skipbench.configs.probes import Memory
from skipbench.models import Join, Stream
from skipbench.models.joins.history import History


class SkipMeter(MemoryMeter):
    """A tensor is held only for a skip from its last other use until its merge, unless autograd keeps it anyway.

    In training, concatenation also leaves copies of earlier outputs for the backward pass.
    """

    def __init__(self, network: nn.Module, inputs: Tensor) -> None:
        super().__init__(inputs.device, [inputs, *network.parameters(), *network.buffers()])
        self.clock = 0
        self.last_use: dict[int, int] = {}
        self.waits: list[tuple[int, int, int, weakref.ref[Any]]] = []
        self.copies: list[tuple[int, weakref.ref[Any]]] = []
        joins = [join for join in network.modules() if isinstance(join, Join) and join.keeps_skip]
        hooks = [join.register_forward_pre_hook(self._merging) for join in joins]
        histories = [join for join in joins if isinstance(join, History)]
        for join in histories:
            vars(join)["concatenate"] = self._watched(join.concatenate)
        with self:
            output = network(inputs)
        self.for_skips = self._most_waiting() + sum(size for size, copy in self.copies if copy())
        del output
        for hook in hooks:
            hook.remove()
        for join in histories:
            del vars(join)["concatenate"]

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = super().__torch_dispatch__(func, types, args, kwargs)
        self.clock += 1
        self.last_use |= {
            id(x.untyped_storage()): self.clock for x in tree_leaves((args, result)) if isinstance(x, Tensor)
        }
        return result

    def _merging(self, join: nn.Module, arguments: tuple[Stream, Tensor]) -> None:
        for storage in {id(x.untyped_storage()): x.untyped_storage() for x in arguments[0]}.values():
            self.waits.append((self.last_use.get(id(storage), 0), self.clock, storage.nbytes(), weakref.ref(storage)))

    def _watched(self, concatenate: Callable[[Stream], Tensor]) -> Callable[[Stream], Tensor]:
        def watched(stream: Stream) -> Tensor:
            copy = concatenate(stream)
            self.copies.append((sum(x.nbytes for x in stream[:-1]), weakref.ref(copy.untyped_storage())))
            return copy

        return watched

    def _most_waiting(self) -> int:
        # Whatever outlives the forward pass is kept for the backward pass, skip or no skip.
        waits = [(start, end, size) for start, end, size, storage in self.waits if storage() is None]
        return max((sum(size for start, end, size in waits if start < now <= end) for _, now, _ in waits), default=0)


def measure(subject: Subject, spec: Memory) -> Finding:
    entry, device = subject.task.entry, str(subject.data.device)
    dtype, shape = hardware.dtype_for(entry.recipe.precision, device), entry.track.shape
    # A ViT's position code fixes its input size.
    zooms = (1.0,) if entry.model.family == "vit" else spec.zooms
    rows, sizes = [], []
    for zoom in zooms:
        zoomed = replace(shape, grid=tuple(max(4, round(side * zoom)) for side in shape.grid))
        trial = TrialRun(entry, device, dtype)
        trial.batch = noise_batch(zoomed, entry.recipe.batch, device)
        peak, inputs = trial.peak_memory(), trial.batch[0].to(trial.task.weight_dtype)
        seconds = trial.seconds_per_step()
        with hardware.autocast(dtype, device):
            in_training = SkipMeter(trial.task.network, inputs)
        with hardware.autocast(dtype, device), torch.no_grad():
            in_inference = SkipMeter(trial.task.network.eval(), inputs)
        rows.append((peak, in_inference.peak, in_training.for_skips, in_inference.for_skips, seconds))
        sizes.append(inputs[0, 0].numel())
    training, inference, skips_training, skips_inference, times = zip(*rows, strict=True)
    values = {
        "training": training[-1] / 1e6,
        "inference": inference[-1] / 1e6,
        "skips_training": skips_training[-1] / training[-1],
        "skips_inference": skips_inference[-1] / inference[-1],
        "seconds": times[-1],
    }

    def megabytes(name: str, peaks: Any, skips: Any) -> Any:
        series = {"peak": [each / 1e6 for each in peaks], "only for skips": [each / 1e6 for each in skips]}
        return lines("voxels in an input", f"MB in {name}", sizes, dict(series), "xy")

    timing = lines("voxels in an input", "seconds a training step", sizes, {"": times}, "xy")
    return Finding(
        values,
        [megabytes("training", training, skips_training), megabytes("inference", inference, skips_inference), timing],
    )
