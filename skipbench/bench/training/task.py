"""What the LightningModules of all tasks share: the network, the recipe, and scoring that ranks cannot skew."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor, nn

from skipbench.bench.training import hardware, ranks, recipes
from skipbench.configs.base import derive_seed
from skipbench.configs.entries import Entry
from skipbench.datamodules.base import Batch, channels_last
from skipbench.models import Network, build_network

# What one batch gives for scoring, example by example along the first axis, on the host.
Observed = dict[str, Tensor]


# The precisions that hold the weights themselves in another type. Plain `bf16` is autocast.
WEIGHT_DTYPES = {"fp16-true": torch.float16, "bf16-true": torch.bfloat16, "fp64": torch.float64}


@dataclass
class Evaluation:
    scores: dict[str, float]
    predictions: bytes | None = None
    cases: dict[str, tuple[float | None, ...]] = field(default_factory=dict)
    subjects: tuple[int, ...] = ()


class Task(LightningModule):
    def __init__(self, entry: Entry, seed: int = 0) -> None:
        super().__init__()
        self.entry, self.seed = entry, seed
        self.first_step = 0
        # Where set, it stands for zeroing the gradients and for both passes.
        self.graph: Callable[[Batch], Tensor] | None = None
        self.network = build_network(entry.model, entry.track.shape, seed)
        self.network.to(WEIGHT_DTYPES.get(entry.recipe.precision, torch.float32))
        for parameter in self.network.parameters() if isinstance(self.network, Network) else ():
            parameter.data = channels_last(parameter.data)
        recipes.freeze(self.network, entry.recipe)
        self._observed: list[Observed] = []

    def loss(self, prediction: Tensor, target: Tensor) -> Tensor:
        """A mean over examples, so that splitting a batch over ranks leaves its gradient unchanged."""
        raise NotImplementedError

    def observe(self, batch: Batch) -> Observed:
        raise NotImplementedError

    def summarise(self, observed: Observed) -> Evaluation:
        raise NotImplementedError

    @property
    def weight_dtype(self) -> torch.dtype:
        return next(self.network.parameters()).dtype

    def forward(self, x: Tensor) -> Tensor:
        return self.network(x.to(self.weight_dtype))

    def training_loss(self, batch: Batch) -> Tensor:
        inputs, targets = batch
        group = self.entry.recipe.norm_group
        if not group or group >= len(inputs):
            return self._group_loss(inputs, targets)
        return torch.stack([*map(self._group_loss, inputs.split(group), targets.split(group), strict=True)]).mean()

    def _group_loss(self, inputs: Tensor, targets: Tensor) -> Tensor:
        if not (isinstance(self.network, Network) and (weight := self.network.spec.deep_supervision)):
            return self.loss(self(inputs), targets)
        prediction, sides = self.network.supervised(inputs.to(self.weight_dtype), heads=True)
        return self.loss(prediction, targets) + sum(weight / len(sides) * self.loss(side, targets) for side in sides)

    def both_passes(self, batch: Batch, dtype: str) -> Tensor:
        """Forward and backward, for callers outside Lightning's loop."""
        with hardware.autocast(dtype, str(self.device)):
            loss = self.training_loss(batch)
        loss.backward()
        return loss.detach()

    @property
    def step(self) -> int:
        return self.first_step + self.global_step

    def on_train_batch_start(self, batch: Batch, batch_idx: int) -> None:
        # Functions of the step alone, so a resumed run needs no generator or scheduler state.
        seed = derive_seed(self.seed, "step", self.first_step + self.trainer.fit_loop.total_batch_idx, self.global_rank)
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(seed)
        for group in self.trainer.optimizers[0].param_groups:
            group["lr"] = recipes.learning_rate(self.entry, self.step)

    def training_step(self, batch: Batch, batch_idx: int) -> Tensor:
        loss = (self.graph or self.training_loss)(batch)
        if self.loggers:
            self.log("train_loss", loss, prog_bar=True)
        return loss

    def optimizer_zero_grad(self, *arguments: Any, **options: Any) -> None:
        if not self.graph:
            super().optimizer_zero_grad(*arguments, **options)

    def backward(self, *arguments: Any, **options: Any) -> None:
        if not self.graph:
            super().backward(*arguments, **options)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return recipes.optimizer(self.network, self.entry.recipe)

    def on_before_optimizer_step(self, optimizer: torch.optim.Optimizer) -> None:
        if self.entry.recipe.clip_norm:
            nn.utils.clip_grad_norm_(self.parameters(), self.entry.recipe.clip_norm, foreach=True)

    @torch.no_grad()
    def evaluate(self, batches: Iterable[Batch]) -> Evaluation:
        was_training = self.training
        ranks.share_buffers(self.eval())
        observed = [self.observe(batch) for batch in batches]
        self.train(was_training)
        return self._summarise_ranks(observed)

    def _summarise_ranks(self, own: list[Observed]) -> Evaluation:
        # Ranks took batches in turn; interleaving restores the order of one device.
        batches = [batch for turn in zip_longest(*ranks.gather(own)) for batch in turn if batch is not None]
        return self.summarise({name: torch.cat([batch[name] for batch in batches]) for name in batches[0]})

    # The same scoring, for a user's own `Trainer.validate` and `Trainer.test`.

    def validation_step(self, batch: Batch, *_: Any) -> None:
        self._observed.append(self.observe(batch))

    test_step = validation_step

    def on_validation_epoch_end(self) -> None:
        self._log_scores("val")

    def on_test_epoch_end(self) -> None:
        self._log_scores("test")

    def _log_scores(self, split: str) -> None:
        scores = self._summarise_ranks(self._observed).scores
        self.log_dict({f"{split}_{name}": score for name, score in scores.items()})
        self._observed = []
