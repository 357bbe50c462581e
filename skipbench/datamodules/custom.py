"""A user's own LightningDataModule, read in skipbench's order so that arms stay paired and resume stays exact."""

import hashlib
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from lightning import LightningDataModule
from lightning.pytorch.utilities.model_helpers import is_overridden
from torch import Tensor
from torch.utils.data import IterableDataset, default_collate

from skipbench.configs import plugins
from skipbench.configs.data import CustomData
from skipbench.configs.errors import SkipbenchError
from skipbench.datamodules.base import Batch, StepDataModule, channels_last


@contextmanager
def _seeded(seed: int) -> Iterator[None]:
    """A user's transforms may draw from any of the three global generators."""
    states = random.getstate(), np.random.get_state()
    with torch.random.fork_rng(devices=[]):
        random.seed(seed)
        np.random.seed(seed)
        torch.default_generator.manual_seed(seed)
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])


def _datasets(spec: CustomData) -> dict[str, Any]:
    # Seeded, so that a random split is the same split in every run.
    with plugins.blamed_on(spec), _seeded(0):
        module = plugins.load(spec)(**spec.options)
        if not isinstance(module, LightningDataModule):
            raise SkipbenchError(f"{spec.source} must give a LightningDataModule, not {type(module).__name__}")
        module.prepare_data()
        datasets: dict[str, Any] = {}
        for stage, splits in (("fit", ("train", "val")), ("test", ("test",))):
            offered = [split for split in splits if is_overridden(f"{split}_dataloader", module)]
            if offered:
                module.setup(stage)
            datasets |= {split: getattr(module, f"{split}_dataloader")().dataset for split in offered}
    if "train" not in datasets or len(datasets) < 2:
        raise SkipbenchError(f"{spec.source} needs a train_dataloader, and a val_dataloader or a test_dataloader")
    if any(isinstance(dataset, IterableDataset) or not len(dataset) for dataset in datasets.values()):
        raise SkipbenchError(f"{spec.source}: each loader needs a data set that has examples and can be indexed")
    return datasets


def describe_custom(spec: CustomData) -> CustomData:
    """Reads every example once, to learn the shape and to fingerprint the content."""
    content, shapes, labels = hashlib.sha256(), set(), set()
    datasets = _datasets(spec)
    with plugins.blamed_on(spec), _seeded(0):
        for split, dataset in datasets.items():
            content.update(split.encode())
            for index in range(len(dataset)):
                x, label = dataset[index]
                x = torch.as_tensor(x)
                content.update(x.float().numpy().tobytes() + str(float(label)).encode())
                shapes.add(tuple(x.shape))
                labels.add(float(label))
    if len(shapes) > 1 or not 2 <= len(shape := min(shapes)) <= 4:
        found = ", ".join(map(str, sorted(shapes)[:3]))
        raise SkipbenchError(f"{spec.source}: inputs must share one shape of channels and 1 to 3 axes, not {found}")
    if any(label < 0 or not label.is_integer() for label in labels):
        raise SkipbenchError(f"{spec.source}: labels must be whole numbers from 0")
    return spec.replace(
        fingerprint=content.hexdigest()[:16],
        channels=shape[0],
        grid=shape[1:],
        classes=int(max(labels)) + 1,
        splits=tuple(datasets),
    )


class CustomDataModule(StepDataModule):
    _loaded: dict[str, Any]

    def load(self) -> None:
        assert isinstance(self.track.data, CustomData)
        self.eval_batch_size = self.batch
        if not hasattr(self, "_loaded"):
            self._loaded = _datasets(self.track.data)

    def count(self, split: str) -> int:
        return len(self._loaded[split])

    def augmented(self, draws: Tensor) -> Batch:
        return self._collate("train", draws.tolist())

    def examples(self, split: str, start: int, stop: int) -> Batch:
        return self._collate(split, [[index, index] for index in range(start, stop)])

    def _collate(self, split: str, draws: list[list[int]]) -> Batch:
        examples = []
        for index, seed in draws:
            with _seeded(seed):
                examples.append(self._loaded[split][index])
        x, labels = default_collate(examples)
        return channels_last(x.to(self.device, torch.float32)), labels.to(self.device, torch.long).flatten()
