"""Convolutional parts for one, two and three spatial axes."""

from dataclasses import dataclass
from math import gcd

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skipbench.configs.families import Family, Norm
from skipbench.configs.tracks import Shape
from skipbench.models import kernels

CONVOLUTIONS = (nn.Conv1d, nn.Conv2d, nn.Conv3d)


class Conv3d(nn.Conv3d):
    def forward(self, input: Tensor) -> Tensor:
        in_bf16 = torch.is_autocast_enabled("cpu") or self.weight.dtype == torch.bfloat16
        if input.device.type != "cpu" or not in_bf16:
            return super().forward(input)
        # On CPUs, bf16 returns garbage weight gradients for very thin maps, which would pass for divergence.
        if min(input.shape[2:]) <= 2 * self.stride[0] * self.dilation[0]:
            bias = None if self.bias is None else self.bias.float()
            with torch.autocast("cpu", enabled=False):
                return self._conv_forward(input.float(), self.weight.float(), bias).bfloat16()
        if self.dilation[0] > 1 and self.bias is None:
            return kernels.dilated_conv3d(input, self.weight, self.dilation[0])
        return super().forward(input)


class InstanceNorm(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))

    def forward(self, x: Tensor) -> Tensor:
        return kernels.instance_norm(x, self.weight, self.bias)


class DropPath(nn.Module):
    """Stochastic depth: drops a whole branch, sample by sample."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, y: Tensor) -> Tensor:
        return y * F.dropout(y.new_ones(len(y), *[1] * (y.ndim - 1)), self.rate, self.training)


class PaddedShortcut(nn.Module):
    """Shortcut A: keeps every `stride`-th position, and fills the new channels on both sides with zeros."""

    def __init__(self, extra: int, stride: int) -> None:
        super().__init__()
        self.extra, self.stride = extra, stride

    def forward(self, x: Tensor) -> Tensor:
        # Sliced with the channels last, so that the gradient comes back in that layout too.
        x = x.movedim(1, -1)[(slice(None),) + (slice(None, None, self.stride),) * (x.ndim - 2)]
        return F.pad(x, (self.extra // 2, self.extra - self.extra // 2)).movedim(-1, 1)


class Halve(nn.Module):
    """The mean of each block of two positions a side."""

    def forward(self, x: Tensor) -> Tensor:
        pool = (F.avg_pool1d, F.avg_pool2d, F.avg_pool3d)[x.ndim - 3]
        return pool(x, [min(2, side) for side in x.shape[2:]])


class GlobalMean(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        # With the channels last, so that the gradient comes back in that layout too.
        return x.movedim(1, -1).flatten(1, -2).mean(1)


class Unfold(nn.Module):
    """Pixel shuffle for any rank: spreads channels over a grid that is `factor` times finer."""

    def __init__(self, factor: int) -> None:
        super().__init__()
        self.factor = factor

    def forward(self, x: Tensor) -> Tensor:
        grid = x.shape[2:]
        rank = len(grid)
        x = x.unflatten(1, (-1, *[self.factor] * rank))
        interleaved = [axis for index in range(rank) for axis in (2 + rank + index, 2 + index)]
        return x.permute(0, 1, *interleaved).reshape(*x.shape[:2], *[side * self.factor for side in grid])


@dataclass(frozen=True)
class Parts:
    """Makes layers of the rank and norm that one network uses."""

    spec: Family
    shape: Shape

    def conv(self, reads: int, width: int, kernel: int = 3, stride: int = 1, dilation: int = 1) -> nn.Module:
        kind = (nn.Conv1d, nn.Conv2d, Conv3d)[self.shape.rank - 1]
        # A norm's shift makes a bias redundant; without a norm there would be no offset at all.
        return kind(reads, width, kernel, stride, dilation * (kernel // 2), dilation, bias=self.spec.norm == "none")

    def double(self, reads: int, width: int) -> nn.Module:
        kind = (nn.ConvTranspose1d, nn.ConvTranspose2d, nn.ConvTranspose3d)[self.shape.rank - 1]
        return kind(reads, width, 2, 2)

    def norm(self, width: int, kind: Norm | None = None) -> nn.Module:
        match kind or self.spec.norm:
            case "batch":
                return (nn.BatchNorm1d, nn.BatchNorm2d, nn.BatchNorm3d)[self.shape.rank - 1](width)
            case "instance":
                return InstanceNorm(width)
            case "group":
                return nn.GroupNorm(gcd(8, width), width)
            case "layer":
                return nn.GroupNorm(1, width)
            case "none":
                return nn.Identity()

    def activate(self, width: int) -> list[nn.Module]:
        # In place only on a norm's fresh output; without a norm the input may be the stream itself.
        return [self.norm(width), nn.ReLU(inplace=self.spec.norm != "none")]

    def regularisers(self, index: int, count: int) -> list[nn.Module]:
        """For the end of a branch. Stochastic depth rises linearly to its rate at the last unit (Huang 2016)."""
        layers: list[nn.Module] = [nn.Dropout(self.spec.dropout)] if self.spec.dropout else []
        if self.spec.stochastic_depth:
            layers.append(DropPath(self.spec.stochastic_depth * (index + 1) / count))
        return layers

    def head(self, width: int) -> nn.Module:
        shape = self.shape
        if shape.head == "label":
            return nn.Sequential(GlobalMean(), nn.Linear(width, shape.outputs))
        kernel = 3 if shape.upscale > 1 else 1
        outputs = shape.outputs * shape.upscale**shape.rank
        output = OUTPUT_CONVOLUTIONS[shape.rank - 1](width, outputs, kernel, padding=kernel // 2)
        return nn.Sequential(output, *([Unfold(shape.upscale)] if shape.upscale > 1 else []))

    def side_head(self, width: int) -> nn.Module | None:
        return self.head(width) if self.spec.deep_supervision else None


# Their own types, so that initialisation can tell them from the layers that feed a ReLU.
class OutputConv1d(nn.Conv1d): ...


class OutputConv2d(nn.Conv2d): ...


class OutputConv3d(Conv3d): ...


OUTPUT_CONVOLUTIONS = (OutputConv1d, OutputConv2d, OutputConv3d)
