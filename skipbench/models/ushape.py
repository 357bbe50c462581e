"""The U-shaped skeleton: an encoder, a decoder, and a long join between them at every resolution."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from skipbench.configs.families import DenseNet, UNet
from skipbench.models.joins import Site, make_join
from skipbench.models.kernels import resize_linearly
from skipbench.models.layers import Parts
from skipbench.models.network import Network

# (channels read, level, whether in the encoder) -> a block and its output's width.
# Below the top level, an encoder block begins by halving the resolution.
MakeBlock = Callable[[int, int, bool], tuple[nn.Module, int]]


class Level(nn.Module):
    """decode(join(encoded, up(what the level below returns)))"""

    def __init__(self, spec: UNet | DenseNet, parts: Parts, make_block: MakeBlock, site: Site, below: int) -> None:
        super().__init__()
        self.up = parts.double(below, site.width)
        self.join = make_join(spec.long, site)
        self.decode, self.width = make_block(sum(self.join.out_widths), site.count - 1 - site.index, False)
        self.head = parts.side_head(self.width) if site.index < site.count - 1 else None


class UShape(Network):
    def __init__(self, spec: UNet | DenseNet, parts: Parts, levels: int, make_block: MakeBlock) -> None:
        super().__init__(spec)
        self.offload, self.shape = spec.offload, parts.shape
        self.encoder, self.encoder_heads = nn.ModuleList(), nn.ModuleList()
        widths = [parts.shape.channels]
        for level in range(levels):
            block, width = make_block(widths[-1], level, True)
            self.encoder.append(block)
            widths.append(width)
            if head := parts.side_head(width):
                self.encoder_heads.append(head)
        self.levels: list[Level] = []
        below = widths.pop()
        for index in range(levels - 1):
            self.levels.append(Level(spec, parts, make_block, Site(widths.pop(), 1, index, levels - 1), below))
            below = self.levels[-1].width
        self.decoder = nn.ModuleList(self.levels)
        self.head = parts.head(below)

    def supervised(self, x: Tensor, heads: bool) -> tuple[Tensor, list[Tensor]]:
        grid, multiple = x.shape[2:], 2 ** len(self.levels)
        # Two positions at the bottom at least, or a norm over them would erase the signal.
        extra = [max(-side % multiple, 2 * multiple - side) for side in grid]
        if any(extra):
            x = F.pad(x, [amount for each in reversed(extra) for amount in (0, each)])
        full = x.shape[2:]
        held, predictions = [], []
        with self._storage(x):
            for level, encode in enumerate(self.encoder):
                x = encode(x)
                if heads and len(self.encoder_heads):
                    predictions.append(self.encoder_heads[level](x))
                if level < len(self.levels) and self.levels[0].join.keeps_skip:
                    held.append(x.cpu() if self.offload else x)
        for stage in self.levels:
            x = stage.up(x)
            x = stage.join.close(stage.join((held.pop().to(x.device),) if held else (), x))
            x = stage.decode(x)
            if heads and stage.head is not None:
                predictions.append(stage.head(x))
        output, *sides = [self._fit(each, full, grid) for each in (self.head(x), *predictions)]
        return output, sides

    def _storage(self, x: Tensor) -> AbstractContextManager[Any]:
        # In training the encoder's own backward pass holds the same tensors, so those must move as well.
        offloads = self.offload and x.device.type != "cpu"
        return torch.autograd.graph.save_on_cpu(pin_memory=x.is_cuda) if offloads else nullcontext()

    def _fit(self, prediction: Tensor, padded: torch.Size, grid: torch.Size) -> Tensor:
        """Brings a dense prediction from any level to the output's resolution, without the padding."""
        if self.shape.head == "label":
            return prediction
        size = [side * self.shape.upscale for side in padded]
        if list(prediction.shape[2:]) != size:
            prediction = resize_linearly(prediction, size)
        return prediction[(slice(None), slice(None), *[slice(side * self.shape.upscale) for side in grid])]
