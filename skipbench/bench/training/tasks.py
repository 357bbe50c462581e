"""The LightningModule and DataModule of a run."""

from pathlib import Path

import torch

from skipbench.bench.training import checkpoints
from skipbench.bench.training.classification import Classifier
from skipbench.bench.training.finetune import inherit
from skipbench.bench.training.regression import Regressor
from skipbench.bench.training.segmentation import Segmenter
from skipbench.bench.training.task import Task
from skipbench.configs.entries import Entry, Run
from skipbench.datamodules import StepDataModule, build_datamodule

TASKS: dict[str, type[Task]] = {
    "classification": Classifier,
    "super-resolution": Regressor,
    "identity": Regressor,
    "segmentation": Segmenter,
}


def build_task(entry: Entry, seed: int = 0) -> Task:
    return TASKS[entry.track.task.kind](entry, seed)


def initial_task(run: Run, parent_weights: Path | None) -> Task:
    task = build_task(run.entry, run.seed)
    if parent_weights:
        inherit(task.network, run.entry, checkpoints.load(parent_weights)["network"])
    return task


def load_data(
    entry: Entry, seed: int, data_dir: Path | str | None, device: str, rank: int = 0, world: int = 1
) -> StepDataModule:
    data = build_datamodule(entry.track, entry.recipe.batch, seed, data_dir)
    data.device, data.rank, data.world = torch.device(device), rank, world
    data.setup()
    return data
