"""The LightningModule for images as targets: super-resolution, and fitting the identity."""

import torch
import torch.nn.functional as F
from torch import Tensor
from torchmetrics.functional.image import peak_signal_noise_ratio, structural_similarity_index_measure

from skipbench.bench.training.task import Evaluation, Observed, Task
from skipbench.datamodules.base import Batch, channels_last
from skipbench.datamodules.images import to_pixels

# An exact copy would score infinity.
MAX_PSNR = 100.0


class Regressor(Task):
    def loss(self, prediction: Tensor, target: Tensor) -> Tensor:
        return (prediction - target).square().mean()

    def observe(self, batch: Batch) -> Observed:
        inputs, targets = batch
        prediction = self(inputs).float().cpu()
        inputs, targets = inputs.cpu(), targets.cpu()
        observed = _quality(prediction, targets) | {"loss": (prediction - targets).square().flatten(1).mean(1)}
        if inputs.shape != targets.shape:
            bicubic = F.interpolate(inputs, targets.shape[2:], mode="bicubic")
            observed |= {f"bicubic_{name}": value for name, value in _quality(bicubic, targets).items()}
        return observed

    def summarise(self, observed: Observed) -> Evaluation:
        return Evaluation({name: values.double().mean().item() for name, values in observed.items()})


def _quality(prediction: Tensor, target: Tensor) -> Observed:
    """Per image, on RGB from 0 to 1, borders included."""
    # SSIM's convolution is twice as fast in this layout.
    prediction, target = channels_last(to_pixels(prediction)), channels_last(to_pixels(target))
    psnr = peak_signal_noise_ratio(prediction, target, 1.0, reduction="none", dim=(1, 2, 3))
    with torch.autocast("cpu", enabled=False):
        ssim = structural_similarity_index_measure(prediction, target, data_range=1.0, reduction="none")
    assert isinstance(ssim, Tensor)
    return {"psnr": psnr.clamp(max=MAX_PSNR).view(-1), "ssim": ssim.view(-1)}
