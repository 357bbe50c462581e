"""A recipe's optimiser, schedule and frozen parameters."""

import math

import torch
from torch import nn

from skipbench.configs.entries import Entry, Recipe
from skipbench.models.tokens import Embedding, TokenHead
from skipbench.models.vit import Attention


def optimizer(network: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    trained = [parameter for parameter in network.parameters() if parameter.requires_grad]
    decayed = [parameter for parameter in trained if recipe.decay == "all" or parameter.ndim > 1]
    spared = [parameter for parameter in trained if recipe.decay != "all" and parameter.ndim <= 1]
    groups = [
        {"params": decayed, "weight_decay": recipe.weight_decay},
        {"params": spared, "weight_decay": 0.0},
    ]
    groups = [group for group in groups if group["params"]]
    if recipe.optimizer == "adamw":
        return torch.optim.AdamW(groups, recipe.peak_rate, betas=(recipe.momentum, 0.999), fused=True)
    return torch.optim.SGD(groups, recipe.peak_rate, recipe.momentum, nesterov=recipe.nesterov, fused=True)


def learning_rate(entry: Entry, step: int) -> float:
    recipe, total = entry.recipe, entry.steps
    warmup = round(recipe.warmup * total)
    if step < warmup:
        # Stepped schedules warm up at a tenth of the rate, as He 2015 does; the others ramp.
        return recipe.peak_rate * (0.1 if recipe.schedule == "steps" else (step + 1) / warmup)
    done = min(1, (step - warmup) / max(1, total - warmup))
    factors = {
        "constant": 1,
        "linear": 1 - done,
        "cosine": (1 + math.cos(math.pi * done)) / 2,
        "steps": 0.1 ** sum(step >= drop * total for drop in recipe.drops),
    }
    return recipe.peak_rate * factors[recipe.schedule]


def freeze(network: nn.Module, recipe: Recipe) -> None:
    """Attention-only fine-tuning trains attention, the head and the positions (Touvron 2022)."""
    if recipe.train_only is None:
        return
    network.requires_grad_(False)
    for module in network.modules():
        if isinstance(module, Attention):
            module.requires_grad_(True)
        elif isinstance(module, TokenHead):
            module.output.requires_grad_(True)
        elif isinstance(module, Embedding) and isinstance(module.position, nn.Parameter):
            module.position.requires_grad_(True)
