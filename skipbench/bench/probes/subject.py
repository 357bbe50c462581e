"""What a probe is given, and what it hands back."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor, nn
from torch.nn.modules.batchnorm import _BatchNorm

from skipbench.bench.report.records import Heat, Line, Lines
from skipbench.bench.training.task import Task
from skipbench.configs.tracks import Segmentation
from skipbench.datamodules import StepDataModule
from skipbench.datamodules.base import Batch

# Each volume is worth a great many small images.
IMAGES_PER_VOLUME = 32


class Refused(Exception):
    """The probe would mean nothing on this network; the message says why."""


@dataclass
class Finding:
    values: dict[str, float]
    panels: list[Lines | Heat] = field(default_factory=list)


@dataclass
class Subject:
    """A copy of the network that is the probe's to spoil: it may add hooks and leave them."""

    task: Task
    data: StepDataModule
    untrained: bool = False

    @property
    def network(self) -> nn.Module:
        return self.task.network

    def _count(self, examples: int) -> int:
        return max(2, examples // IMAGES_PER_VOLUME) if isinstance(self.data.track.task, Segmentation) else examples

    def batch(self, examples: int) -> Batch:
        """Training examples as the run saw them, whatever its batch size."""
        examples = self._count(examples)
        batches = [self.data.train_batch(step) for step in range(math.ceil(examples / self.data.batch))]
        inputs, targets = (torch.cat(part)[:examples] for part in zip(*batches, strict=True))
        return inputs.to(self.task.weight_dtype), targets

    def frozen(self) -> nn.Module:
        """The network in eval mode. An untrained BatchNorm has no statistics yet, so it gets one batch's."""
        if self.untrained:
            norms = [module for module in self.network.modules() if isinstance(module, _BatchNorm)]
            self.network.eval()
            for norm in norms:
                norm.train().momentum = 1.0
            with torch.no_grad():
                self.network(self.batch(128)[0])
            self.untrained = False
        return self.task.eval().network

    def held_out(self, examples: int) -> list[Batch]:
        """From the validation split, where the track has one."""
        split, size = self.data.track.data.splits[1], self.data.eval_batch_size
        count = min(self._count(examples), self.data.count(split))
        return [self.data.examples(split, start, min(start + size, count)) for start in range(0, count, size)]

    def score(self, batches: Iterable[Batch]) -> float:
        self.frozen()
        track = self.data.track
        found = self.task.evaluate(batches).scores[track.task.scores[0]]
        return found if math.isfinite(found) else track.worst(track.metric) or 0.0


def _stored(value: float) -> float | None:
    return float(f"{value:.5g}") if math.isfinite(value) else None


def lines(x_label: str, y_label: str, x: Iterable[float], series: dict[str, Sequence[float]], log: str = "") -> Lines:
    """`log` names the axes that are logarithmic: "x", "y" or both."""
    drawn = tuple(Line(name=name, y=tuple(map(_stored, values))) for name, values in series.items())
    return Lines(x_label=x_label, y_label=y_label, x=tuple(x), lines=drawn, log=log)


def heat(title: str, x_label: str, y_label: str, cells: Tensor, extent: tuple[float, float] | None = None) -> Heat:
    rows = tuple(tuple(map(_stored, row)) for row in cells.tolist())
    return Heat(title=title, x_label=x_label, y_label=y_label, cells=rows, extent=extent)
