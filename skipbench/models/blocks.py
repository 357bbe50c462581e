"""A stack whose join decides how wide it grows: DenseNet's blocks and the U-Net's levels."""

from collections.abc import Callable

from torch import nn

from skipbench.models.joins import Site, make_join
from skipbench.models.layers import Parts
from skipbench.models.stack import Stack, Unit


def growing_stack(
    parts: Parts, reads: int, width: int, count: int, layers: Callable[[int], list[nn.Module]]
) -> tuple[Stack, int]:
    """`layers(n)` makes a branch from n channels to `width`. Returns the stack and its output's width."""
    units = []
    incoming: tuple[int, ...] = (reads,)
    for index in range(count):
        join = make_join(parts.spec.short, Site(width, 1, index, count, incoming))
        reads = sum(incoming)
        branch = nn.Sequential(*layers(reads), *parts.regularisers(index, count))
        shortcut = parts.conv(reads, width, 1) if join.sums and reads != width else None
        units.append(Unit(branch, join, shortcut, recompute=parts.spec.recompute))
        incoming = join.out_widths
    return Stack(units), sum(incoming)
