"""DenseNet (Huang 2016). For segmentation, its blocks stand in the U-shaped skeleton."""

from torch import nn

from skipbench.configs.families import DenseNet
from skipbench.configs.tracks import Shape
from skipbench.models.blocks import growing_stack
from skipbench.models.layers import Halve, Parts
from skipbench.models.network import Chain, Network
from skipbench.models.stack import Stack
from skipbench.models.ushape import UShape

BLOCKS = 3


def build_densenet(spec: DenseNet, shape: Shape) -> Network:
    parts = Parts(spec, shape)
    if shape.head == "mask":
        return UShape(spec, parts, BLOCKS, lambda reads, level, encodes: _level(spec, parts, reads, level, encodes))
    reads = _stem_width(spec)
    stem = parts.conv(shape.channels, reads)
    body: list[nn.Module] = []
    for number in range(1, BLOCKS + 1):
        block, reads = _block(spec, parts, reads)
        for unit in block.units[: -1 if number == BLOCKS else None]:
            unit.head = parts.side_head(spec.growth)
        body.append(block)
        if number < BLOCKS:
            transition, reads = _transition(spec, parts, reads, halves=shape.head == "label")
            body.append(transition)
    return Chain(spec, stem, [*body, nn.Sequential(*parts.activate(reads))], parts.head(reads))


def _stem_width(spec: DenseNet) -> int:
    return 2 * spec.growth if spec.block == "bc" else 16


def _block(spec: DenseNet, parts: Parts, reads: int) -> tuple[Stack, int]:
    """Each layer is N R C to `growth` channels. BC puts a 1 x 1 N R C to four times that in front."""

    def layers(reads: int) -> list[nn.Module]:
        if spec.block == "basic":
            return [*parts.activate(reads), parts.conv(reads, spec.growth)]
        inner = 4 * spec.growth
        return [
            *parts.activate(reads),
            parts.conv(reads, inner, 1),
            *parts.activate(inner),
            parts.conv(inner, spec.growth),
        ]

    count = (spec.depth - 4) // (BLOCKS * (2 if spec.block == "bc" else 1))
    return growing_stack(parts, reads, spec.growth, count, layers)


def _transition(spec: DenseNet, parts: Parts, reads: int, halves: bool) -> tuple[nn.Module, int]:
    # Never below the growth rate: a chain has nothing to compress.
    width = max(reads // 2, spec.growth) if spec.block == "bc" else reads
    return nn.Sequential(*parts.activate(reads), parts.conv(reads, width, 1), *([Halve()] if halves else [])), width


def _level(spec: DenseNet, parts: Parts, reads: int, level: int, encodes: bool) -> tuple[nn.Module, int]:
    entry: nn.Module
    if encodes and level:
        entry, width = _transition(spec, parts, reads, halves=True)
    else:
        width = _stem_width(spec) * 2**level
        entry = parts.conv(reads, width, 3 if encodes else 1)
    block, width = _block(spec, parts, width)
    closing = [] if encodes else parts.activate(width)
    return nn.Sequential(entry, block, *closing), width
