"""HighResNet (Li 2017): dilation in place of downsampling, so short skips are all it needs."""

from torch import nn

from skipbench.configs.families import HighResNet
from skipbench.configs.tracks import Shape
from skipbench.models.joins import Site, make_join
from skipbench.models.layers import PaddedShortcut, Parts
from skipbench.models.network import Chain
from skipbench.models.stack import Stack, Unit


def build_highresnet(spec: HighResNet, shape: Shape) -> Chain:
    """Each unit is x + C R N C R N x; the stages double both width and dilation."""
    parts = Parts(spec, shape)
    count = (spec.depth - 2) // 2
    units, reads = [], spec.width
    for index in range(count):
        dilation = 2 ** (3 * index // count)
        width = spec.width * dilation
        branch = nn.Sequential(
            *parts.activate(reads),
            parts.conv(reads, width, dilation=dilation),
            *parts.activate(width),
            parts.conv(width, width, dilation=dilation),
            *parts.regularisers(index, count),
        )
        join = make_join(spec.short, Site(width, 1, index, count))
        shortcut = PaddedShortcut(width - reads, 1) if width > reads else None
        head = parts.side_head(width) if index < count - 1 else None
        units.append(Unit(branch, join, shortcut, head=head, recompute=spec.recompute))
        reads = width
    stem = nn.Sequential(parts.conv(shape.channels, spec.width), *parts.activate(spec.width))
    if shape.head == "mask":
        head = nn.Sequential(parts.conv(reads, shape.outputs, 1), parts.norm(shape.outputs))
    else:
        head = nn.Sequential(*parts.activate(reads), parts.head(reads))
    return Chain(spec, stem, [Stack(units)], head)
