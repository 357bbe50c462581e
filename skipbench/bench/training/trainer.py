"""The Lightning Trainer of one run, on one device or as one rank of several."""

import logging
import warnings
from typing import Any

import torch
from lightning import Callback, Trainer
from lightning.pytorch.strategies import DDPStrategy
from lightning.pytorch.utilities.warnings import PossibleUserWarning
from torch.nn.modules.batchnorm import _BatchNorm

from skipbench.bench.jobs import Placement
from skipbench.bench.training import graphs, ranks
from skipbench.bench.training.task import Task
from skipbench.configs.errors import SkipbenchError
from skipbench.models import Join


def build_trainer(task: Task, placement: Placement, dtype: str, last_step: int, callback: Callback) -> Trainer:
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    warnings.filterwarnings("ignore", category=PossibleUserWarning)
    # From inside Lightning, about a torch class that it uses.
    warnings.filterwarnings("ignore", message=".*LeafSpec.*")
    device = torch.device(placement.device)
    strategy: Any = "auto"
    if placement.world > 1:
        one_way = any(isinstance(module, Join) and not module.true_gradient for module in task.modules())
        strategy = DDPStrategy(find_unused_parameters=one_way or task.entry.model.family == "custom")
    return Trainer(
        accelerator=device.type,
        devices=1 if device.type == "cpu" else [device.index],
        num_nodes=placement.world,
        strategy=strategy,
        plugins=[ranks.PlacedEnvironment(placement)],
        sync_batchnorm=needs_synced_norms(task, placement.world),
        precision="bf16-mixed" if dtype == "bf16" else "32-true",
        max_steps=last_step - task.first_step,
        max_epochs=-1,
        callbacks=[callback, *[graphs.Graphing(task, dtype)] * graphs.suits(task.entry, placement)],
        limit_val_batches=0,
        use_distributed_sampler=False,
        barebones=True,
    )


def needs_synced_norms(task: Task, world: int) -> bool:
    """Whether BatchNorm's group spans ranks. Refuses a split that would change the result."""
    recipe = task.entry.recipe
    if recipe.batch % world:
        raise SkipbenchError(f"{task.entry.name}: a batch of {recipe.batch} does not split over {world} devices")
    group = recipe.norm_group or recipe.batch
    share = recipe.batch // world
    if share % group == 0 or not any(isinstance(module, _BatchNorm) for module in task.modules()):
        return False
    if group == recipe.batch and task.device.type != "cpu":
        return True
    raise SkipbenchError(
        f"{task.entry.name}: BatchNorm works on groups of {group}, but each of {world} devices gets {share} examples. "
        f"Set recipe.norm_group={share}, which is part of the entry, or use one device a run."
    )
