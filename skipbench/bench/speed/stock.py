"""The stock baseline: a Lightning script as tutorials write it, with torchvision's and MONAI's transforms."""

import logging
import os
import time
import warnings
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from lightning import Callback, LightningModule, Trainer
from PIL import Image
from torch import Tensor
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

from skipbench.bench.launch.pool import available_cores
from skipbench.bench.speed.stock_networks import stock_network
from skipbench.bench.training.watch import WARM_STEPS
from skipbench.configs.entries import Entry
from skipbench.configs.tracks import Shape
lazy from skipbench.bench.training.monai_parts import losses
lazy from skipbench.bench.training.monai_parts import transforms as medical


class Pictures(Dataset[tuple[Tensor, Tensor | int]]):
    def __init__(self, shape: Shape) -> None:
        self.shape, size = shape, shape.grid[0] * shape.upscale
        self.pixels = np.random.default_rng(0).integers(256, size=(5000, size, size, 3), dtype=np.uint8)
        self.augment = transforms.Compose([transforms.RandomCrop(size, padding=4), transforms.RandomHorizontalFlip()])
        self.to_tensor = transforms.Compose([transforms.ToTensor(), transforms.Normalize([0.5] * 3, [0.25] * 3)])

    def __len__(self) -> int:
        return 50_000

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor | int]:
        picture = self.augment(Image.fromarray(self.pixels[index % len(self.pixels)]))
        if self.shape.head == "label":
            return self.to_tensor(picture), index % self.shape.outputs
        return self.to_tensor(picture.resize(self.shape.grid)), self.to_tensor(picture)


class Patches(Dataset[tuple[Tensor, Tensor]]):
    def __init__(self, entry: Entry) -> None:
        shape, keys = entry.track.shape, ["image", "label"]
        grid = [side + 8 for side in shape.grid]
        self.case = {"image": torch.randn(shape.channels, *grid), "label": torch.randint(shape.outputs, (1, *grid))}
        warp = medical.RandAffined(
            keys, prob=0.3, rotate_range=(0.17,) * 3, scale_range=(0.1,) * 3, mode=("bilinear", "nearest")
        )
        steps = [medical.RandSpatialCropd(keys, shape.grid), warp, medical.RandScaleIntensityd("image", 0.1, 1.0)]
        self.transform: Any = medical.Compose(steps)

    def __len__(self) -> int:
        return 50_000

    def __getitem__(self, index: int) -> tuple[Tensor, Tensor]:
        case = self.transform(self.case)
        return case["image"].as_tensor(), case["label"].as_tensor().long()


class Tutorial(LightningModule):
    def __init__(self, entry: Entry) -> None:
        super().__init__()
        (self.network, self.origin), self.recipe = stock_network(entry), entry.recipe
        self.criterion: Any = F.mse_loss if entry.track.shape.head == "image" else F.cross_entropy
        if entry.track.shape.head == "mask":
            self.criterion = losses.DiceCELoss(include_background=False, to_onehot_y=True, softmax=True)

    def training_step(self, batch: tuple[Tensor, Tensor], index: int) -> Tensor:
        loss = self.criterion(self.network(batch[0]), batch[1])
        self.log("train_loss", loss)
        return loss

    def configure_optimizers(self) -> torch.optim.Optimizer:
        if self.recipe.optimizer == "adamw":
            return torch.optim.AdamW(self.parameters(), self.recipe.learning_rate)
        return torch.optim.SGD(self.parameters(), 0.01, momentum=0.9, weight_decay=self.recipe.weight_decay)


class Stopwatch(Callback):
    def __init__(self, seconds: float) -> None:
        self.seconds, self.start, self.steps_a_second = seconds, 0.0, 0.0

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, outputs: Any, *_: Any) -> None:
        if trainer.global_step <= WARM_STEPS or time.perf_counter() - self.start > self.seconds:
            # Reading the loss waits for a GPU to catch up.
            float(outputs["loss"])
            if trainer.global_step <= WARM_STEPS:
                self.start = time.perf_counter()
            else:
                self.steps_a_second = (trainer.global_step - WARM_STEPS) / (time.perf_counter() - self.start)
                trainer.should_stop = True


def time_stock(entry: Entry, device: str, seconds: float) -> tuple[float, str]:
    """Samples a second, start-up aside, and where the network is from. It needs a process that is not tuned."""
    logging.getLogger("lightning.pytorch").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    for name in [name for name in os.environ if name.startswith("SLURM_")]:
        del os.environ[name]
    shape, where, watch = entry.track.shape, torch.device(device), Stopwatch(seconds)
    data = Patches(entry) if shape.head == "mask" else Pictures(shape)
    # With few cores, loader processes only take them from the model.
    workers = min(8, available_cores() - 1) if where.type == "cuda" else min(4, available_cores() // 4)
    context = "fork" if workers else None
    loader = DataLoader(
        data,
        entry.recipe.batch,
        True,
        num_workers=workers,
        multiprocessing_context=context,
        pin_memory=where.type == "cuda",
    )
    quiet: dict[str, Any] = {
        "logger": False,
        "enable_checkpointing": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
    }
    devices = 1 if where.type == "cpu" else [where.index]
    trainer = Trainer(
        accelerator=where.type,
        devices=devices,
        max_epochs=-1,
        callbacks=[watch],
        gradient_clip_val=entry.recipe.clip_norm,
        **quiet,
    )
    tutorial = Tutorial(entry)
    trainer.fit(tutorial, loader)
    return watch.steps_a_second * entry.recipe.batch, tutorial.origin
