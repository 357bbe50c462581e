"""The order of the data: an endless stream of shuffled epochs, cut into batches and shared out over ranks."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import LightningDataModule
from torch import Tensor

from skipbench.configs.base import derive_seed
from skipbench.configs.errors import SkipbenchError
from skipbench.configs.places import data_folder
from skipbench.configs.tracks import Track

Batch = tuple[Tensor, Any]


def random_state(*key: int | str) -> np.random.RandomState:
    # The legacy generator, because NumPy promises that its streams never change.
    return np.random.RandomState(divmod(derive_seed(*key), 2**32))


def channels_last(x: Tensor) -> Tensor:
    layout = {4: torch.channels_last, 5: torch.channels_last_3d}.get(x.ndim, torch.contiguous_format)
    # With one channel `contiguous` changes nothing, yet a convolution picks its output's layout by the strides.
    return x.contiguous(memory_format=layout).to(memory_format=layout)


@dataclass
class Batches:
    """Batches by number. `numbers` is asked only when iteration begins, so it sees a resumed trainer's step."""

    make: Callable[[int], Batch]
    numbers: Callable[[], range]

    def __len__(self) -> int:
        return len(self.numbers())

    def __iter__(self) -> Iterator[Batch]:
        yield from map(self.make, self.numbers())


class StepDataModule(LightningDataModule):
    """`batch` is the global batch: with several ranks, each gets its slice of the very same examples."""

    eval_batch_size = 250
    # Training metrics come from this many training examples, in eval mode and without augmentation.
    scored_train_examples = 5000

    def __init__(self, track: Track, batch: int, seed: int = 0, data_dir: Path | str | None = None) -> None:
        super().__init__()
        self.track, self.batch, self.seed = track, batch, seed
        self.data_dir = data_folder(data_dir)
        self.device = torch.device("cpu")
        self.rank, self.world = 0, 1
        self.first_step = 0
        self._epochs: dict[int, Tensor] = {}

    def load(self) -> None:
        """Reads the data, onto `self.device` where it fits. Calling it again costs next to nothing."""
        raise NotImplementedError

    def is_at_hand(self) -> bool:
        """Whether loading needs no download."""
        return True

    def count(self, split: str) -> int:
        raise NotImplementedError

    def draw_augmentation(self, random: np.random.RandomState, count: int) -> np.ndarray:
        """(count, k) whole numbers that decide how each example of an epoch is augmented."""
        return random.randint(2**31, size=(count, 1))

    def augmented(self, draws: Tensor) -> Batch:
        """Column 0 of `draws` is each example's index; the rest come from `draw_augmentation`."""
        raise NotImplementedError

    def examples(self, split: str, start: int, stop: int) -> Batch:
        raise NotImplementedError

    @property
    def draws_device(self) -> torch.device:
        return torch.device("cpu")

    def setup(self, stage: str = "fit") -> None:
        if self.trainer is not None:
            self.device = self.trainer.strategy.root_device
            self.rank, self.world = self.trainer.global_rank, self.trainer.world_size
        if self.batch % self.world:
            raise SkipbenchError(f"recipe.batch: {self.batch} does not split over {self.world} devices")
        self.load()

    def train_batch(self, step: int) -> Batch:
        share, size = self.batch // self.world, self.count("train")
        start = step * self.batch + self.rank * share
        epochs = range(start // size, (start + share - 1) // size + 1)
        self._epochs = {epoch: self._epoch(epoch) for epoch in epochs}
        pieces = [
            draws[max(0, start - epoch * size) : start + share - epoch * size] for epoch, draws in self._epochs.items()
        ]
        return self.augmented(torch.cat(pieces).to(self.draws_device))

    def _epoch(self, epoch: int) -> Tensor:
        if epoch in self._epochs:
            return self._epochs[epoch]
        random, size = random_state(self.seed, "epoch", epoch), self.count("train")
        draws = np.column_stack([random.permutation(size), self.draw_augmentation(random, size)])
        return torch.from_numpy(draws).long().to(self.draws_device)

    def train_dataloader(self) -> Batches:
        def numbers() -> range:
            done = self.trainer.global_step * self.trainer.accumulate_grad_batches if self.trainer else 0
            start = self.first_step + done
            return range(start, start + -(-self.count("train") // self.batch))

        return Batches(self.train_batch, numbers)

    def eval_dataloader(self, split: str) -> Batches:
        """Whole batches go to the ranks in turn, unpadded, so every example is scored once, as on one device."""
        size, step = self.count(split), self.eval_batch_size
        if split == "train":
            size = min(size, self.scored_train_examples)
        starts = range(0, size, step)[self.rank :: self.world]
        return Batches(lambda start: self.examples(split, start, min(start + step, size)), lambda: starts)

    def val_dataloader(self) -> Batches | list[Batches]:
        return self.eval_dataloader("val") if "val" in self.track.data.splits else []

    def test_dataloader(self) -> Batches:
        return self.eval_dataloader(self.track.data.splits[-1])
