"""Small images, held on the training device as bytes and augmented a batch at a time."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from skipbench.configs.data import Cifar, Shapes
from skipbench.configs.tracks import Classification, Regression
from skipbench.datamodules.base import Batch, StepDataModule, channels_last
from skipbench.datamodules.cifar import cifar_archive, read_cifar
from skipbench.datamodules.download import fetch
from skipbench.datamodules.shapes import generate_shapes

# One scale for all sets and tasks, close to CIFAR's own, so that a fine-tuned model sees what its parent saw.
MEAN, SPREAD = 0.475, 0.25


def to_pixels(x: Tensor) -> Tensor:
    """From what networks see back to the range 0 to 1."""
    return (x * SPREAD + MEAN).clamp(0, 1)


class ImageDataModule(StepDataModule):
    """Pairs an image with its label, with itself (identity), or a shrunken image with the full one."""

    _splits: dict[str, tuple[Tensor, Tensor]] | None = None

    @property
    def task(self) -> Classification | Regression:
        assert isinstance(self.track.task, Classification | Regression)
        return self.track.task

    @property
    def draws_device(self) -> torch.device:
        return self.device

    def prepare_data(self) -> None:
        if isinstance(self.track.data, Cifar):
            fetch(cifar_archive(self.track.data), self.data_dir)

    def is_at_hand(self) -> bool:
        spec = self.track.data
        return not isinstance(spec, Cifar) or cifar_archive(spec).is_in(self.data_dir)

    def load(self) -> None:
        spec = self.track.data
        assert isinstance(spec, Cifar | Shapes)
        if self._splits is None:
            splits = read_cifar(spec, self.data_dir) if isinstance(spec, Cifar) else generate_shapes(spec)
            self._splits = {name: (_resized(x, spec.size), y) for name, (x, y) in splits.items() if len(x)}
            # Padded once, so that a shifted crop is one gather.
            images, labels = self._splits["train"]
            self._splits["train"] = F.pad(images, (0, 0, *[self.task.shift] * 4)), labels
        self._splits = {name: (x.to(self.device), y.to(self.device)) for name, (x, y) in self._splits.items()}

    def split(self, name: str) -> tuple[Tensor, Tensor]:
        assert self._splits is not None, "call setup() first"
        return self._splits[name]

    def count(self, split: str) -> int:
        return len(self.split(split)[1])

    def draw_augmentation(self, random: np.random.RandomState, count: int) -> np.ndarray:
        offsets = random.randint(2 * self.task.shift + 1, size=(count, 2))
        return np.column_stack([offsets, random.randint(2, size=count) * self.task.flip])

    def augmented(self, draws: Tensor) -> Batch:
        images, labels = self.split("train")
        index, top, left, flipped = draws.unsqueeze(-1).unbind(1)
        line = torch.arange(self.track.data.grid[0], device=draws.device)
        rows, columns = top + line, left + torch.where(flipped == 1, line.flip(0), line)
        # Selecting whole pixels by one flat number is four times as fast as indexing three axes.
        side, channels = images.shape[2:]
        pixels = ((index * side + rows) * side)[:, :, None] + columns[:, None]
        crops = images.view(-1, channels).index_select(0, pixels.flatten()).view(*pixels.shape, channels)
        return self._pair(crops, labels[index[:, 0]])

    def examples(self, split: str, start: int, stop: int) -> Batch:
        images, labels = self.split(split)
        margin = self.task.shift if split == "train" else 0
        inside = slice(margin, margin + self.track.data.grid[0])
        return self._pair(images[start:stop, inside, inside], labels[start:stop])

    def _pair(self, images: Tensor, labels: Tensor) -> Batch:
        x = channels_last(images.permute(0, 3, 1, 2).float().sub_(255 * MEAN).div_(255 * SPREAD))
        if isinstance(self.task, Classification):
            return x, labels
        grid = self.track.shape.grid
        return (x if grid == x.shape[2:] else F.interpolate(x, grid, mode="bicubic", antialias=True)), x


def _resized(images: Tensor, size: int) -> Tensor:
    if images.shape[1] != size:
        parts = [
            F.interpolate(part.permute(0, 3, 1, 2).float(), (size, size), mode="bicubic", antialias=True)
            .round()
            .clamp(0, 255)
            .byte()
            for part in images.split(1000)
        ]
        images = torch.cat(parts).permute(0, 2, 3, 1)
    return images.contiguous()
